"""The catalog's tables, as numbered migrations. A released migration is never edited."""

import os
import sqlite3
from pathlib import Path
from urllib.parse import quote

from rag_cli.errors import RagError

# AUTOINCREMENT keeps an id from ever naming other text, which is what lets a derived index lag safely.
# Paths are bytes, since a file name need not be UTF-8.
MIGRATIONS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE roots (
        path BLOB PRIMARY KEY,
        options TEXT,  -- JSON; NULL for a path that was removed from inside another root
        device TEXT    -- NULL for a file
    ) WITHOUT ROWID;
    CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL UNIQUE,
        root BLOB NOT NULL,
        signature TEXT NOT NULL,
        recipe TEXT NOT NULL,
        digest TEXT NOT NULL,
        title TEXT NOT NULL,
        language TEXT NOT NULL,
        chunks INTEGER NOT NULL
    );
    CREATE INDEX documents_by_language ON documents (language);
    CREATE TABLE skips (
        path BLOB PRIMARY KEY,
        root BLOB NOT NULL,
        signature TEXT NOT NULL,
        recipe TEXT NOT NULL,
        reason TEXT NOT NULL,
        passing INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        key BLOB NOT NULL,  -- a hash of text
        vector INTEGER,
        text TEXT NOT NULL,  -- as embedded: title, headings and visible text
        body TEXT NOT NULL   -- JSON: the section path and the blocks
    );
    CREATE INDEX chunks_by_document ON chunks (document, vector);
    CREATE INDEX chunks_by_vector ON chunks (vector) WHERE vector IS NOT NULL;
    CREATE INDEX chunks_pending ON chunks (key) WHERE vector IS NULL;
    CREATE TABLE vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key BLOB NOT NULL UNIQUE,
        data BLOB NOT NULL  -- little-endian float16
    );
    CREATE TABLE released (vector INTEGER PRIMARY KEY);  -- vectors that lost a chunk and may be unused
    CREATE TRIGGER release AFTER DELETE ON chunks WHEN old.vector IS NOT NULL
    BEGIN INSERT OR IGNORE INTO released VALUES (old.vector); END;
    INSERT INTO meta VALUES ('identity', lower(hex(randomblob(6)))), ('revision', 0);
    """,
    # It only adds columns, so it is instant, and `Catalog` can read a read-only index that is still at format 1.
    """
    ALTER TABLE documents ADD COLUMN stated TEXT NOT NULL DEFAULT '';  -- JSON properties; '' until it is read again
    ALTER TABLE documents ADD COLUMN checksum BLOB;  -- of the row and its chunks
    ALTER TABLE vectors ADD COLUMN checksum INTEGER;
    INSERT INTO meta SELECT 'documents', count(*) FROM documents;
    """,
    # A chunk's body may now hold a row's `exact` values, a BibTeX `entry` or `links`, on which an earlier rag fails.
    "",
)
FORMAT = len(MIGRATIONS)


def connect(file: Path, *, read_only: bool = False, alone: bool = False) -> sqlite3.Connection:
    """An older format is read as it is. Its first writer migrates it."""
    address = str(file)
    if read_only:  # SQLite's readers share a file beside the log. Without a log they would have to make both.
        address = f"file:{quote(os.fsencode(file))}?{'mode=ro' if log_of(file).exists() else 'immutable=1'}"
    db = sqlite3.connect(address, uri=read_only, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        if alone:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if _version(db, file.parent) == 0:
            migrate(db, file.parent)
        db.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA trusted_schema = OFF;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -32000"
        )
    except BaseException:
        db.close()
        raise
    return db


def log_of(file: Path) -> Path:
    return file.with_name(f"{file.name}-wal")


def migrate(db: sqlite3.Connection, folder: Path) -> None:
    """Bring the catalog to the current format, one whole step at a time."""
    while (version := _version(db, folder)) != FORMAT:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[version]} PRAGMA user_version = {version + 1}; COMMIT")
        except sqlite3.OperationalError:
            db.rollback()
            if _version(db, folder) == version:  # Otherwise another process took the step first.
                raise


def _version(db: sqlite3.Connection, folder: Path) -> int:
    if (version := int(db.execute("PRAGMA user_version").fetchone()[0])) > FORMAT:
        raise RagError(
            f"The index in {folder} has format {version}, and this rag reads up to format {FORMAT}. "
            "Upgrade rag to use it."
        )
    return version
