"""The SQLite catalog: added paths, documents, chunks and vectors. Everything else is derived from it."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rag_cli.settings import AddOptions
from rag_cli.store import audit
from rag_cli.store.rows import (
    BIBTEX,
    Document,
    NewChunk,
    Root,
    Skip,
    StoredChunk,
    document_checksum,
    load_chunk,
    signature,
    text_key,
    vector_checksum,
)
from rag_cli.store.schema import connect, log_of, migrate

if TYPE_CHECKING:
    from rag_cli.store.entries import Entries

FILE = "catalog.sqlite"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder, self.base = folder, folder.parent
        self._root_path = lru_cache(maxsize=None)(self._path)
        self._entries = lru_cache(maxsize=1)(self._read_entries)
        self._has_lost_bibtex = False
        self._file = folder / FILE
        self.read_only = not (os.access(folder, os.W_OK) and os.access(self._file, os.W_OK))
        self._connect()

    def _connect(self) -> None:
        self._opened = self._state()
        try:
            self._db = connect(self._file, read_only=self.read_only)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
                raise
            # A full disk has no room for the file that SQLite's readers share. One alone needs none.
            self._db = connect(self._file, alone=True)

    def _state(self) -> tuple[str, bool]:
        return signature(self._file.stat()), log_of(self._file).exists()

    def migrate(self) -> None:
        migrate(self._db, self.folder)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def snapshot(self) -> Iterator[int]:
        """Every read inside sees the same state, whose revision is given."""
        if self.read_only and self._state() != self._opened:  # Its owner has written since.
            self._db.close()
            self._connect()
        self._db.execute("BEGIN")
        try:
            yield self.get("revision")
        finally:
            self._db.rollback()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        try:
            last, self._has_lost_bibtex = self._last_id("documents"), False
            yield
            self._match_entries(last)
            self._db.execute("UPDATE meta SET value = value + 1 WHERE key = 'revision'")
            self._db.commit()
        finally:
            self._db.rollback()

    def vacuum(self, patience: float | None) -> bool:
        """Write the file afresh and empty its log. False where a reader keeps the old pages for longer than that."""
        self._db.execute("VACUUM")
        usual = self._one("PRAGMA busy_timeout")
        self._db.execute(f"PRAGMA busy_timeout = {usual if patience is None else round(patience * 1000)}")
        try:
            return not self._one("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {usual}")

    def get(self, key: str) -> Any:
        return self._one("SELECT value FROM meta WHERE key = ?", key)

    @property
    def embedder(self) -> tuple[str, bytes | None]:
        """The embedder's name, and its vector of the probe sentence."""
        return self.get("embedder"), self.get("probe")

    def set(self, **values: object) -> None:
        self._db.executemany("REPLACE INTO meta VALUES (?, ?)", values.items())

    def broken_structure(self) -> str | None:
        return audit.broken_structure(self._db)

    def altered_documents(self) -> list[Path]:
        return [document.path for document in audit.altered_documents(self._db, self.documents())]

    # Roots and skipped files

    def roots(self) -> list[Root]:
        rows = self._db.execute("SELECT path, options, device FROM roots ORDER BY path")
        return [Root(self._path(path), text and AddOptions(**json.loads(text)), device) for path, text, device in rows]

    def put_roots(self, roots: Iterable[Root]) -> None:
        self._db.execute("DELETE FROM roots")
        rows = [(self._bytes(r.path), r.options and json.dumps(asdict(r.options)), r.device) for r in roots]
        self._db.executemany("INSERT INTO roots VALUES (?, ?, ?)", rows)

    def mounts(self) -> list[Path]:
        """The places inside roots, or behind their links, where a drive has been seen."""
        return [self.base / name for name in json.loads(self.get("mounts") or "[]")]

    def add_mounts(self, mounts: Iterable[Path]) -> None:
        self.set(mounts=json.dumps(sorted({os.fsdecode(self._bytes(path)) for path in (*self.mounts(), *mounts)})))

    def skips(self) -> list[Skip]:
        rows = self._db.execute("SELECT * FROM skips ORDER BY path")
        return [Skip(self._path(path), self._root_path(root), *rest) for path, root, *rest in rows]

    def put_skip(self, skip: Skip) -> None:
        row = (self._bytes(skip.path), self._bytes(skip.root), *skip[2:])
        self._db.execute("REPLACE INTO skips VALUES (?, ?, ?, ?, ?, ?)", row)

    def clear_skip(self, path: Path) -> None:
        self._db.execute("DELETE FROM skips WHERE path = ?", [self._bytes(path)])

    # Documents

    def documents(self, ids: Iterable[int] | None = None, *, after: int = 0) -> list[Document]:
        if ids is None:
            rows = self._db.execute("SELECT * FROM documents WHERE id > ? ORDER BY id", [after])
        else:
            rows = self._db.execute(f"SELECT * FROM documents WHERE id {_AMONG}", [json.dumps(list(ids))])
        return [Document(id_, self._path(path), self._root_path(root), *rest) for id_, path, root, *rest in rows]

    def document(self, path: Path | str) -> Document | None:
        found = self._one("SELECT id FROM documents WHERE path = ?", self._bytes(Path(path)))
        return self.documents([found])[0] if found else None

    def document_ids(self) -> list[int]:
        return [row[0] for row in self._db.execute("SELECT id FROM documents")]

    def document_mark(self) -> tuple[int, int]:
        """The highest id ever given, and the count. Any change of text changes one of them."""
        return self._last_id("documents"), self._one("SELECT count(*) FROM documents")

    def count_files(self) -> int:
        """Those that were skipped too."""
        return int(self._one("SELECT (SELECT count(*) FROM documents) + (SELECT count(*) FROM skips)"))

    def languages(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT language, count(*) FROM documents GROUP BY 1 ORDER BY 2 DESC"))

    def put_document(self, document: Document, chunks: Sequence[NewChunk]) -> None:
        """Replace the file's old version. Text that was embedded before keeps its vector."""
        self.remove_document(document.path)
        row = (self._bytes(document.path), self._bytes(document.root), *document[3:-1])
        query = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        number = self._db.execute(query, (*row, document_checksum(document, chunks))).lastrowid
        self._count_documents(1)
        self._db.executemany(
            "INSERT INTO chunks VALUES (NULL, ?1, ?2, (SELECT id FROM vectors WHERE key = ?2), ?3, ?4)",
            ((number, text_key(chunk.text), *chunk) for chunk in chunks),
        )

    def touch_document(self, path: Path, root: Path, signature: str) -> None:
        row = (self._bytes(root), signature, self._bytes(path))
        self._db.execute("UPDATE documents SET root = ?, signature = ? WHERE path = ?", row)

    def remove_document(self, path: Path) -> None:
        if (recipe := self._one("SELECT recipe FROM documents WHERE path = ?", self._bytes(path))) is not None:
            self._db.execute("DELETE FROM documents WHERE path = ?", [self._bytes(path)])
            self._has_lost_bibtex |= BIBTEX in recipe
            self._count_documents(-1)
            self.set(traces=1)
        self.clear_skip(path)

    def _count_documents(self, change: int) -> None:
        """A count kept apart from the rows, by which the audit notices lost ones."""
        self._db.execute("UPDATE meta SET value = value + ? WHERE key = 'documents'", [change])

    def _match_entries(self, last: int) -> None:
        """Give the documents after `last` their BibTeX entries, and all of them if a BibTeX file has changed."""
        if not self._has_lost_bibtex and self._last_id("documents") == last:
            return
        files = tuple(self._db.execute("SELECT id, digest FROM documents WHERE instr(recipe, ?)", [BIBTEX]))
        is_afresh = self._has_lost_bibtex or any(id_ > last for id_, _ in files)
        for document in self.documents(after=0 if is_afresh else last) if files or is_afresh else ():
            if document.stated and (entry := self._entries(files).of(document)) != document.entry:
                row = (document.stated_with(entry), document.id)
                self._db.execute("UPDATE documents SET stated = ? WHERE id = ?", row)

    def _read_entries(self, files: tuple[tuple[int, str], ...]) -> "Entries":
        from rag_cli.store.entries import Entries

        return Entries(
            (file.path, (b.entry for _, body in self.bodies_of(file.id) for b in load_chunk(body).blocks if b.entry))
            for file in self.documents(id_ for id_, _ in files)
        )

    # Chunks

    def count_chunks(self) -> int:
        return int(self._one("SELECT total(chunks) FROM documents"))

    def count_pending(self, documents: Iterable[int] | None = None) -> int:
        query = "SELECT count(*) FROM chunks INDEXED BY chunks_pending WHERE vector IS NULL"
        if documents is None:
            return int(self._one(query))
        return int(self._one(f"{query} AND document {_AMONG}", json.dumps(list(documents))))

    def chunks(self, ids: Iterable[int]) -> list[StoredChunk]:
        return self._chunks(f"id {_AMONG}", json.dumps(list(ids)))

    def chunk_ids(self) -> list[int]:
        return [row[0] for row in self._db.execute("SELECT id FROM chunks ORDER BY id")]

    def chunks_of(self, document: int) -> list[StoredChunk]:
        return self._chunks("document = ?", document)

    def chunks_with(self, fragment: str, documents: Iterable[int]) -> list[StoredChunk]:
        """Those whose stored form holds the fragment. It reads every chunk of the documents."""
        return self._chunks(f"document {_AMONG} AND instr(body, ?)", json.dumps(list(documents)), fragment)

    def bodies_of(self, document: int, limit: int = -1) -> Iterator[tuple[int, str]]:
        """The ids and bodies of a document's chunks, in order, without holding them all."""
        ids = "SELECT id FROM chunks WHERE document = ? ORDER BY id LIMIT ?"
        yield from self._db.execute(f"SELECT id, body FROM chunks WHERE id IN ({ids}) ORDER BY id", [document, limit])

    def headers_of(self, document: int) -> list[tuple[str, ...]]:
        """Of a document's tables. A body names them before its blocks, which are not parsed."""
        start = "substr(body, 1, instr(body, ',\"blocks\":[') - 1) || '}'"
        rows = self._db.execute(f"SELECT DISTINCT {start} FROM chunks WHERE document = ?", [document])
        return list(dict.fromkeys(tuple(columns) for (own,) in rows for columns, _ in json.loads(own)["tables"]))

    def texts_of(self, document: int) -> list[tuple[int, str]]:
        return self._db.execute("SELECT id, text FROM chunks WHERE document = ? ORDER BY id", [document]).fetchall()

    def chunks_with_vectors(self, vectors: Iterable[int]) -> list[tuple[int, int, int]]:
        """Chunk, document and vector ids."""
        query = f"SELECT id, document, vector FROM chunks WHERE vector {_AMONG} AND vector IS NOT NULL"
        return self._db.execute(query, [json.dumps(list(vectors))]).fetchall()

    def pending(self, size: int) -> Iterator[dict[bytes, str]]:
        """The texts that await a vector, by their keys, in batches. Each comes once."""
        query = "SELECT key, text FROM chunks INDEXED BY chunks_pending WHERE vector IS NULL AND key > ? ORDER BY key"
        last = b""
        while batch := dict(self._db.execute(f"{query} LIMIT ?", [last, size])):
            last = max(batch)
            yield batch

    # Vectors

    def put_vector(self, key: bytes, data: bytes) -> int:
        """Store a vector, and give the number of chunks that awaited it."""
        row = (key, data, vector_checksum(key, data))
        number = self._db.execute("INSERT INTO vectors VALUES (NULL, ?, ?, ?)", row).lastrowid
        query = "UPDATE chunks INDEXED BY chunks_pending SET vector = ? WHERE key = ? AND vector IS NULL"
        return self._db.execute(query, [number, key]).rowcount

    def last_vector(self) -> int:
        return self._last_id("vectors")

    def vector_mark(self) -> tuple[int, int]:
        return self.last_vector(), self._one("SELECT count(*) FROM vectors")

    def vector_ids(self, documents: Iterable[int] | None = None) -> list[int]:
        if documents is None:
            return [row[0] for row in self._db.execute("SELECT id FROM vectors INDEXED BY sqlite_autoindex_vectors_1")]
        query = f"SELECT DISTINCT vector FROM chunks WHERE document {_AMONG} AND vector IS NOT NULL"
        return [row[0] for row in self._db.execute(query, [json.dumps(list(documents))])]

    def vectors(self, ids: Iterable[int] | None = None, *, after: int = 0) -> Iterator[list[tuple[int, bytes]]]:
        """Ids and vectors, in batches."""
        if ids is None:
            rows = self._db.execute("SELECT id, data FROM vectors WHERE id > ? ORDER BY id", [after])
        else:
            rows = self._db.execute(f"SELECT id, data FROM vectors WHERE id {_AMONG}", [json.dumps(list(ids))])
        while batch := rows.fetchmany(16384):
            yield batch

    def drop_unused_vectors(self) -> None:
        self._db.execute(
            "DELETE FROM vectors WHERE id IN (SELECT vector FROM released)"
            " AND NOT EXISTS (SELECT 1 FROM chunks WHERE vector = vectors.id)"
        )
        self._db.execute("DELETE FROM released")

    def drop_all_vectors(self) -> None:
        self._db.execute("UPDATE chunks SET vector = NULL")
        self._db.execute("DELETE FROM vectors")

    def _chunks(self, condition: str, *values: object) -> list[StoredChunk]:
        rows = self._db.execute(f"SELECT * FROM chunks WHERE {condition} ORDER BY id", values).fetchall()
        documents = {document.id: document for document in self.documents({row[1] for row in rows})}
        return [StoredChunk(id_, documents[document], *rest) for id_, document, *rest in rows]

    def _one(self, query: str, *values: object) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _last_id(self, table: str) -> int:
        return self._one("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0

    def _bytes(self, path: Path) -> bytes:
        """Relative to the folder that holds the index where possible, so that the two can move together."""
        return os.fsencode((path.relative_to(self.base) if path.is_relative_to(self.base) else path).as_posix())

    def _path(self, stored: bytes) -> Path:
        return self.base / os.fsdecode(stored)
