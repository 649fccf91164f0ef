"""A typed table in SQLite, with an index of its cells' words and each row's place in the catalog."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import chain, repeat
from typing import Self

from rag_cli.tables.columns import SAMPLE, Column, Typed, Variant, quote_name, quote_text, typed_column
from rag_cli.tables.grids import Grid, Row, shown
from rag_cli.tables.merge import drop_repeats, parts_of
from rag_cli.tables.parts import Part, distinct
from rag_cli.tables.words import stems
from rag_cli.text.dates import date_of, spelled
from rag_cli.text.numbers import CURRENCY, Number, decimal_mark, read_number

LONGEST_INDEXED = 300
"""Characters of a cell that a question can name it by."""
NAMED = 24
"""The most files that a note lists."""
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
    """Which files and sheets went in, and what was left out."""
    summaries: list[str] = field(default_factory=list)
    """The totals and the like that were left out."""
    repeating: list[str] = field(default_factory=list)
    """The stems of the files that lost rows because another has them."""
    unpivoted: bool = False

    @property
    def sql(self) -> str:
        return quote_name(self.name)

    @classmethod
    def load(cls, db: sqlite3.Connection) -> Self:
        about = json.loads(db.execute("SELECT json FROM _about").fetchone()[0])
        columns = [Column(**own | {"variants": [Variant(**v) for v in own["variants"]]}) for own in about["columns"]]
        return cls(db, **about | {"columns": columns})

    def fill(self, typed: Sequence[Typed], rows: Iterable[Row]) -> None:
        types = {"text": "TEXT COLLATE NOCASE", "number": "REAL", "date": "TEXT"}
        values = {f"{own.column.sql} {types[own.column.kind]}": own.values for own in typed}
        values |= {_side(own.column, kind): cells for own in typed for kind, cells in own.sides.items()}
        self.db.executescript(f"{_SCHEMA} CREATE TABLE {self.sql} ({', '.join(values)});")
        marks = ", ".join("?" * len(values))
        about = {key: value for key, value in vars(self).items() if key != "db"}
        with self.db:
            self.db.executemany(f"INSERT INTO {self.sql} VALUES ({marks})", zip(*values.values(), strict=True))
            written = (("\x1f".join(map(shown, row.cells)), row.chunk, row.block) for row in rows)
            self.db.executemany("INSERT INTO _written VALUES (?, ?, ?)", written)
            for place, own in enumerate(typed):
                for value in dict.fromkeys(own.values if own.column.kind == "text" else ()):
                    words = set(stems(str(value or "")[:LONGEST_INDEXED]))
                    entries = [(word, len(words), place, value) for word in words]
                    self.db.executemany("INSERT INTO _words VALUES (?, ?, ?, ?)", entries)
            self.db.execute("INSERT INTO _about VALUES (?)", [json.dumps(about, default=asdict)])

    def row(self, rowid: int) -> Row:
        """The row as it was written."""
        cells, chunk, block = self.db.execute("SELECT * FROM _written WHERE rowid = ?", [rowid]).fetchone()
        return Row(tuple(cells.split("\x1f")), chunk, block)

    def cell(self, rowid: int, column: Column) -> str:
        return self.row(rowid).cells[self.columns.index(column)]

    def units_of(self, columns: Sequence[Column], rowids: Sequence[int]) -> list[Number]:
        """Numbers from those cells, for their unit. A currency may stand in the header instead."""
        like = []
        for column in columns:
            cells = [] if column.unit else [self.cell(rowid, column) for rowid in rowids]
            like += [number for cell in cells if (number := read_number(cell, column.mark) or read_number(cell, ","))]
            like += [Number(0, column.unit)] if column.unit else []
            if not any(number.unit for number in like):
                like += [Number(0, sign, True) for sign in CURRENCY if sign in column.name]
        return like

    @contextmanager
    def seen_as(self, column: Column, variant: Variant) -> Iterator[None]:
        """For the while, a view of the same name hides the table from every query."""
        side, value = _side(column, variant.kind), variant.value
        value = quote_text(value) if isinstance(value, str) else value
        varied = {
            "unit": f"iif({side} = {value}, {column.sql}, NULL)",
            "year": f"iif(substr({column.sql}, 1, 4) = {value}, {column.sql}, NULL)",
            "ambiguous": side,
            "unread": f"iif({side}, {value}, {column.sql})",
        }
        cells = ", ".join(f"{varied[variant.kind] if own is column else own.sql} AS {own.sql}" for own in self.columns)
        self.db.execute(f"CREATE TEMP VIEW {self.sql} AS SELECT rowid AS rowid, {cells} FROM main.{self.sql}")
        try:
            yield
        finally:
            self.db.execute(f"DROP VIEW temp.{self.sql}")


def _side(column: Column, kind: str) -> str:
    """No header begins with a tab."""
    return quote_name(f"\t{kind} {column.name}")


def sql_name(name: str) -> str:
    plain = re.sub(r"\W+", "_", name.lower()).strip("_")[:40]
    return plain if plain[:1].isalpha() and not plain.startswith("sqlite") else f"table_{plain}"


def build(grids: Sequence[Grid], db: sqlite3.Connection) -> Table:
    """One table from grids of one kind. The file and the section become columns."""
    every = parts_of(grids)
    repeats = list(drop_repeats(every))
    last = dict(repeats)  # A part that went bit by bit is named once.
    repeats = [(part, reason) for part, reason in repeats if part.places or last[part] == reason]
    parts = [part for part in every if part.places] or every[:1]
    cells = _joined(parts)
    mark = decimal_mark(cell for own in cells.values() for cell in own[:SAMPLE])
    typed = [typed_column(name, own, mark) for name, own in cells.items()]
    for own in typed:
        if lacking := [part.label for part in parts if own.column.name not in part.columns]:
            own.column.notes.append(f"There is no column {own.column.name} in {listing(lacking)}.")
    for name, added in _places(parts, is_dated=any(own.column.kind == "date" for own in typed)).items():
        cells[unique := distinct([*cells, name])[-1]] = added
        typed.append(typed_column(unique, added, mark))
    names, captions = list(dict.fromkeys(part.name for part in parts)), list({grid.caption for grid in grids})
    shared = [word for word in re.findall(r"[^\W_]+", names[0]) if all(word in name for name in names)]
    places, summaries = [place for part in parts for place in part.places], [s for p in parts for s in p.summaries]
    table = Table(
        db,
        sql_name(" ".join(shared)),
        source=names[0] if len(names) == 1 else f"{len(names)} {'sheets' if parts[0].sheet else 'files'}",
        title=" ".join([*shared, *(captions if len(captions) == 1 else ())]),
        columns=[own.column for own in typed],
        size=len(places),
        notes=_notes(parts, [reason for _, reason in repeats], len(summaries)),
        summaries=summaries,
        repeating=sorted({part.path.stem for part, _ in repeats}),
    )
    table.fill(typed, (Row(own, *place) for own, place in zip(zip(*cells.values(), strict=True), places, strict=True)))
    return table


def _joined(parts: Sequence[Part]) -> dict[str, list[str]]:
    """The columns that all parts have come first."""
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return {
        name: list(chain.from_iterable(part.columns.get(name) or repeat("", len(part.places)) for part in parts))
        for name in sorted(names, key=lambda name: not all(name in part.columns for part in parts))
    }


def _places(parts: Sequence[Part], *, is_dated: bool) -> dict[str, list[str]]:
    """Where rows have dates of their own, a file called 2022-04 is "the April file". Otherwise it is their date."""

    def named(name: str) -> str:
        month = spelled(day) if is_dated and len(day := date_of(name)) == len("2022-04") else ""
        return f"{name} ({month})" if month and month[:3].lower() not in name.lower() else name

    files = [name for part in parts for name in repeat(named(part.name), len(part.places))]
    columns = {"File": files, "Section": [name for part in parts for name in part.sections]}
    return {name: cells for name, cells in columns.items() if len(set(cells)) > 1}


def _notes(parts: Sequence[Part], repeats: Sequence[str], summaries: int) -> list[str]:
    labels = list(dict.fromkeys(part.label for part in parts))
    notes = [f"Read from {listing(labels)}."] if len(labels) > 1 or repeats else []
    notes += [f"Left out: {reason}." for reason in repeats[:NAMED]]
    rows = "1 row that sums" if summaries == 1 else f"{summaries:,} rows that sum"
    return notes + ([f"Left out: {rows} up others."] if summaries else [])


def listing(names: Sequence[str]) -> str:
    names = names if len(names) <= NAMED else [*names[: NAMED - 1], f"{len(names) - NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
