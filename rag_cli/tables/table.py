"""A typed table in SQLite, with an index of its cells' words and each row's place in the catalog."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

from rag_cli.tables.columns import SAMPLE, Column, Value, quote_name, typed_column
from rag_cli.tables.grids import Grid, Row
from rag_cli.tables.layout import is_section, total_rows, with_whole_header
from rag_cli.tables.words import stems
from rag_cli.text.numbers import decimal_mark

MAX_COLUMNS = 500
LONGEST_INDEXED = 300
"""Characters of a cell that a question can name it by."""
_RESERVED = ("rowid", "oid", "_rowid_")
_SCHEMA = """
    CREATE TABLE _about (json TEXT);
    CREATE TABLE _written (cells TEXT, chunk INTEGER, block INTEGER);
    CREATE TABLE _words (word TEXT, size INTEGER, place INTEGER, value TEXT, PRIMARY KEY (word, place, size, value))
        WITHOUT ROWID;
"""


@dataclass(eq=False)
class Table:
    db: sqlite3.Connection
    name: str
    """As SQL knows it."""
    source: str
    """As the user knows it: "bank" or "12 files"."""
    title: str
    """The words that describe it as a whole: the names of its files, its headings and its caption."""
    columns: list[Column]
    size: int
    notes: list[str] = field(default_factory=list)
    unpivoted: bool = False

    @property
    def sql(self) -> str:
        return quote_name(self.name)

    @classmethod
    def load(cls, db: sqlite3.Connection) -> Self:
        about = json.loads(db.execute("SELECT json FROM _about").fetchone()[0])
        return cls(db, **about | {"columns": [Column(**column) for column in about["columns"]]})

    def fill(self, values: Sequence[Sequence[Value]], rows: Iterable[Row]) -> None:
        """`values` has a list for each column."""
        types = {"text": "TEXT COLLATE NOCASE", "number": "REAL", "date": "TEXT"}
        declared = ", ".join(f"{column.sql} {types[column.kind]}" for column in self.columns)
        self.db.executescript(f"{_SCHEMA} CREATE TABLE {self.sql} ({declared});")
        marks = ", ".join("?" * len(self.columns))
        about = {key: value for key, value in vars(self).items() if key != "db"}
        with self.db:
            self.db.executemany(f"INSERT INTO {self.sql} VALUES ({marks})", zip(*values, strict=True))
            written = (("\x1f".join(row.cells), row.chunk, row.block) for row in rows)
            self.db.executemany("INSERT INTO _written VALUES (?, ?, ?)", written)
            for place, column in enumerate(self.columns):
                for value in dict.fromkeys(values[place] if column.kind == "text" else ()):
                    own = set(stems(str(value or "")[:LONGEST_INDEXED]))
                    entries = [(word, len(own), place, value) for word in own]
                    self.db.executemany("INSERT INTO _words VALUES (?, ?, ?, ?)", entries)
            self.db.execute("INSERT INTO _about VALUES (?)", [json.dumps(about, default=asdict)])

    def row(self, rowid: int) -> Row:
        """The row as it was written."""
        cells, chunk, block = self.db.execute("SELECT * FROM _written WHERE rowid = ?", [rowid]).fetchone()
        return Row(tuple(cells.split("\x1f")), chunk, block)


def sql_name(name: str) -> str:
    plain = re.sub(r"\W+", "_", name.lower()).strip("_")[:40]
    return plain if plain[:1].isalpha() and not plain.startswith("sqlite") else f"table_{plain}"


def mark_of(rows: Sequence[Row]) -> str | None:
    return decimal_mark(cell for row in rows[:SAMPLE] for cell in row.cells)


def build(parts: Sequence[Grid], db: sqlite3.Connection) -> Table:
    """One table from grids with the same header. Totals are left out; the file and the section become columns."""
    parts = [with_whole_header(part) for part in parts]
    width = min(MAX_COLUMNS, *(len(part.header) for part in parts))
    names = list(dict.fromkeys(part.name for part in parts))
    captions = list(dict.fromkeys(part.caption for part in parts))
    rows: list[Row] = []
    extra: dict[str, list[str]] = {"File": [], "Section": []}
    left_out = 0
    for part in parts:
        totals = total_rows([row.cells for row in part.rows], mark_of(part.rows) or ".")
        left_out += len(totals)
        section = part.caption if len(captions) > 1 and len(names) == 1 else ""
        sparse = sum(is_section(row.cells) for row in part.rows[:SAMPLE]) > 0.4 * len(part.rows[:SAMPLE])
        for n, row in enumerate(part.rows):
            if is_section(row.cells) and width > 2 and not sparse:
                section = row.cells[0]
            elif n not in totals:
                rows.append(row)
                extra["File"].append(part.name)
                extra["Section"].append(section)
    extra = {name: cells for name, cells in extra.items() if len(set(cells)) > 1}
    if extra:
        added = zip(rows, *extra.values(), strict=True)
        rows = [row._replace(cells=(*row.cells[:width], *cells)) for row, *cells in added]
    mark = mark_of(rows)
    header = _distinct([*parts[0].header[:width], *extra])
    typed = [typed_column(name, [row.cells[n] for row in rows], mark) for n, name in enumerate(header)]
    notes = [note for part in parts for note in part.notes]
    if left_out:
        notes.append(f"{left_out:,} total {'row was' if left_out == 1 else 'rows were'} left out.")
    source = names[0] if len(names) == 1 else f"{len(names)} files or sheets"
    shared = [word for word in re.findall(r"[^\W_]+", names[0]) if all(word in name for name in names)]
    title = " ".join([*shared, *captions[: len(captions) == 1]])
    table = Table(db, sql_name(" ".join(shared)), source, title, [column for column, _ in typed], len(rows), notes)
    table.fill([values for _, values in typed], rows)
    return table


def _distinct(header: Sequence[str]) -> list[str]:
    """Names that SQL can tell apart, from each other and from its own."""
    seen = Counter(_RESERVED)
    names = []
    for n, written in enumerate(header, 1):
        name = base = written.replace("\0", "") or f"Column {n}"
        while seen[name.lower()]:
            seen[base.lower()] += 1
            name = f"{base} ({seen[base.lower()]})"
        seen[name.lower()] += 1
        names.append(name)
    return names
