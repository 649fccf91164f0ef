"""Keeps large spreadsheets typed under `.rag/tables/`. Small ones are typed afresh for each question.

A file there is derived from the catalog, written whole and then renamed. Its name holds the ids of its documents'
versions, and an id is never reused, so a file is either right or unused. Where it cannot be written, the table is
built in memory.
"""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document
from rag_cli.tables.grids import is_spreadsheet, opening_header, parts_of
from rag_cli.tables.table import Table, build

VERSION = 4
"""Raised whenever cells are typed differently."""
LARGE = 400
"""Chunks, which is some 3,000 rows."""


def is_large(documents: Sequence[Document]) -> bool:
    return sum(document.chunks for document in documents) >= LARGE


def large_table(catalog: Catalog, documents: Sequence[Document], header: tuple[str, ...]) -> Table:
    file = _file(catalog, documents, header)
    with suppress(sqlite3.Error, ValueError):
        return _open(file)
    if not catalog.read_only:
        with suppress(OSError, sqlite3.OperationalError):
            _write(file, catalog, documents, header)
            return _open(file)
    return build(parts_of(catalog, documents, header), sqlite3.connect(":memory:"))


def catch_up(catalog: Catalog) -> None:
    """Delete the tables of documents that have changed or gone, and build those that are missing."""
    spreadsheets = [document for document in catalog.documents() if is_spreadsheet(document.path)]
    families: dict[tuple[str, ...], list[Document]] = {}
    for document in sorted(spreadsheets if is_large(spreadsheets) else (), key=lambda document: document.path):
        families.setdefault(opening_header(catalog, document), []).append(document)
    wanted = {_file(catalog, own, header): header for header, own in families.items() if header and is_large(own)}
    for file in set((catalog.folder / "tables").glob("*")) - set(wanted):
        with suppress(OSError):
            file.unlink()
    for file, header in wanted.items():
        if not file.exists():
            with suppress(OSError, sqlite3.OperationalError):  # The next question tries again.
                _write(file, catalog, families[header], header)


def _file(catalog: Catalog, documents: Sequence[Document], header: tuple[str, ...]) -> Path:
    key = json.dumps([VERSION, catalog.get("identity"), [document.id for document in documents], header])
    return catalog.folder / "tables" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.sqlite"


def _open(file: Path) -> Table:
    db = sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)
    try:
        db.execute("PRAGMA trusted_schema = OFF")
        return Table.load(db)
    except BaseException:
        db.close()
        raise


def _write(file: Path, catalog: Catalog, documents: Sequence[Document], header: tuple[str, ...]) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".part", delete=False) as handle:
        draft = Path(handle.name)
    try:
        with closing(sqlite3.connect(draft)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            build(parts_of(catalog, documents, header), db)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
