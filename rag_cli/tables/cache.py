"""Keeps under `.rag/tables/` which spreadsheets belong together, and the large ones typed.

A file there is derived from the catalog, written whole and then renamed. Its name holds the ids of its documents'
versions, and an id is never reused, so a file is either right or unused. Where it cannot be written, its content is
made in memory. So is a table that joins the files of several indexes, as none of them may keep another's text.
"""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.models.files import write_whole
from rag_cli.store.catalog import Catalog
from rag_cli.store.union import home_of
from rag_cli.tables.families import Member, families_of
from rag_cli.tables.grids import Grid, Row, grids_of
from rag_cli.tables.table import Table, build

VERSION = 7
"""Raised whenever tables are joined or cells are typed differently."""
LARGE = 400
"""Chunks, which is some 3,000 rows."""


def families(catalog: Catalog) -> list[list[Member]]:
    with suppress(OSError, ValueError, TypeError):
        kept = json.loads(_families_file(catalog).read_bytes())
        return [[Member(document, tuple(header)) for document, header in family] for family in kept]
    return families_of(catalog)


def is_large(catalog: Catalog, members: Sequence[Member]) -> bool:
    return sum(document.chunks for document in catalog.documents({own.document for own in members})) >= LARGE


def grids_in(catalog: Catalog, members: Sequence[Member]) -> list[Grid]:
    documents = sorted(catalog.documents({member.document for member in members}), key=lambda own: own.path)
    grids = [grid for own in documents for grid in grids_of(catalog, own) if (own.id, grid.header) in members]
    return grids or [Grid(members[0].header, documents[0].path)]


class _Shifted(Table):
    """A table that one of several indexes keeps, with its rows' places under the ids of them all."""

    offset = 0

    def row(self, rowid: int) -> Row:
        row = super().row(rowid)
        return row._replace(chunk=row.chunk + self.offset)


def large_table(catalog: Catalog, members: Sequence[Member]) -> Table:
    (own, offset), *others = {home_of(catalog, member.document) for member in members}
    if own is not catalog and not others:
        table = _Shifted(**vars(large_table(own, [Member(id_ - offset, header) for id_, header in members])))
        table.offset = offset
        return table
    file = _file(catalog, members, ".sqlite")
    with suppress(sqlite3.Error, ValueError):
        return _open(file)
    if not catalog.read_only:
        with suppress(OSError, sqlite3.OperationalError):
            _write(file, catalog, members)
            return _open(file)
    return build(grids_in(catalog, members), sqlite3.connect(":memory:"))


def catch_up(catalog: Catalog) -> None:
    """Delete what was made of documents that have changed or gone, and make what is missing."""
    found, listed = families(catalog), _families_file(catalog)
    wanted = {_file(catalog, family, ".sqlite"): family for family in found if is_large(catalog, family)}
    for file in set(listed.parent.glob("*")) - {*wanted, listed}:
        with suppress(OSError):
            file.unlink()
    with suppress(OSError, sqlite3.OperationalError):  # The next question tries again.
        if found and not listed.exists():
            listed.parent.mkdir(mode=0o700, exist_ok=True)
            write_whole(listed, json.dumps(found).encode())
        for file in [file for file in wanted if not file.exists()]:
            _write(file, catalog, wanted[file])


def _families_file(catalog: Catalog) -> Path:
    return _file(catalog, [(own.id, str(own.path)) for own in catalog.documents() if is_spreadsheet(own.path)], ".json")


def _file(catalog: Catalog, members: Sequence[object], suffix: str) -> Path:
    key = json.dumps([VERSION, catalog.get("identity"), members])
    return catalog.folder / "tables" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}{suffix}"


def _open(file: Path) -> Table:
    db = sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)
    try:
        db.execute("PRAGMA trusted_schema = OFF")
        return Table.load(db)
    except BaseException:
        db.close()
        raise


def _write(file: Path, catalog: Catalog, members: Sequence[Member]) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".part", delete=False) as handle:
        draft = Path(handle.name)
    try:
        with closing(sqlite3.connect(draft)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            build(grids_in(catalog, members), db)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
