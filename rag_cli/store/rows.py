"""The catalog's rows as records, and a chunk as JSON."""

import hashlib
import json
import os
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rag_cli.blocks import Block, Chunk, Entry, Properties, Table
from rag_cli.settings import AddOptions
from rag_cli.store.archives import member_at

BIBTEX = "|bibtex "
"""What the recipe of a BibTeX file holds."""
_ENTRY = '"entry": {'
_DEFAULTS = {field.name: field.default for field in fields(Block)}


class Root(NamedTuple):
    """A path that the user added, or, with no options, removed."""

    path: Path
    options: AddOptions | None
    device: str | None = None


class Document(NamedTuple):
    id: int
    path: Path
    root: Path
    signature: str
    recipe: str
    """Everything but the file's bytes that decides its chunks."""
    digest: str
    title: str
    language: str
    chunks: int
    stated: str = ""
    """Its properties as JSON, and under "entry" the BibTeX entry that describes it.

    Empty where format 1 stored it, and it has not been read since.
    """
    checksum: bytes | None = None

    @property
    def is_bibtex(self) -> bool:
        return BIBTEX in self.recipe

    @property
    def entry(self) -> Entry | None:
        return load_entry(json.loads(self.stated)["entry"]) if _ENTRY in self.stated else None

    def stated_with(self, entry: Entry | None) -> str:
        values = {name: value for name, value in json.loads(self.stated).items() if name != "entry"}
        return json.dumps(values | ({"entry": asdict(entry)} if entry else {}))

    @property
    def properties(self) -> Properties:
        """What its BibTeX entry says goes before what it says itself."""
        own = self.own_properties
        if not (entry := self.entry):
            return own
        own = replace(own, date=entry.date, date_source="properties") if entry.date else own
        return replace(
            own, title=entry.title or own.title, authors=entry.authors or own.authors, doi=entry.doi or own.doi
        )

    @property
    def own_properties(self) -> Properties:
        """With the title that it shows, and the file's own time, where it states no other."""
        values = json.loads(self.stated or "{}")
        values.pop("entry", None)
        found = Properties(**values | {name: tuple(v) for name, v in values.items() if isinstance(v, list)})
        if not found.date:
            with suppress(IndexError, ValueError, OverflowError, OSError):  # No time, or one that no calendar has.
                day = date.fromtimestamp(int(self.signature.split(":")[1]) // 10**9)  # noqa: DTZ012 - the user's day
                found = replace(found, date=day.isoformat(), date_source="file")
        return replace(found, title=found.title or self.title)

    def is_stale(self) -> bool:
        """Whether the file has changed or gone. A file that was only touched has not."""
        if member := member_at(self.path):
            return member.signature.split(":")[::2] != self.signature.split(":")[::2]  # Its size and checksum.
        try:
            if signature(stat := self.path.stat()) == self.signature:
                return False
            if not (self.path.is_file() and self.signature.startswith(f"{stat.st_size}:")):
                return True
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() != self.digest
        except OSError:
            return True


class Skip(NamedTuple):
    path: Path
    root: Path
    signature: str
    recipe: str
    reason: str
    passing: bool


class NewChunk(NamedTuple):
    text: str
    body: str


@dataclass(frozen=True)
class StoredChunk:
    id: int
    document: Document
    key: bytes
    vector: int | None
    text: str
    body: str

    @property
    def chunk(self) -> Chunk:
        return load_chunk(self.body)


def signature(stat: os.stat_result) -> str:
    """Changes when the file does. The change time catches an edit that kept the size and the date."""
    changed = 0 if sys.platform == "win32" else stat.st_ctime_ns  # There, `stat` and `fstat` mean two things by it.
    return f"{stat.st_size}:{stat.st_mtime_ns}:{changed}"


def text_key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def document_checksum(document: Document, chunks: Iterable[tuple[str, str]]) -> bytes:
    """Of all that was read from the file."""
    checksum = hashlib.blake2b(digest_size=16)
    stated = document.stated_with(None) if _ENTRY in document.stated else document.stated
    for parts in chain([(document.digest, document.title, document.language, stated)], chunks):
        checksum.update("\0".join((*parts, "")).encode())
    return checksum.digest()


def vector_checksum(key: bytes, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(key))


def dump_properties(properties: Properties) -> str:
    return json.dumps({name: value for name, value in asdict(properties).items() if value})


def load_entry(values: dict[str, Any]) -> Entry:
    fields = tuple(map(tuple, values["fields"]))
    values.update(authors=tuple(values["authors"]), files=tuple(values["files"]), fields=fields)
    return Entry(**values)


def dump_chunk(chunk: Chunk) -> str:
    tables = list(dict.fromkeys(block.table for block in chunk.blocks if block.table))
    blocks = []
    for block in chunk.blocks:
        values = {name: value for name, usual in _DEFAULTS.items() if (value := getattr(block, name)) != usual}
        values |= {"entry": asdict(block.entry)} if block.entry else {}
        blocks.append(values | {"table": tables.index(block.table)} if block.table else values)
    body = {"section": chunk.section, "tables": [(t.columns, t.caption) for t in tables], "blocks": blocks}
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"))


def load_chunk(text: str) -> Chunk:
    body = json.loads(text)
    tables = [Table(tuple(columns), caption) for columns, caption in body["tables"]]

    def block(values: dict[str, Any]) -> Block:
        table = tables[values["table"]] if "table" in values else None
        values.update(cells=tuple(values.get("cells", ())), exact=tuple(values.get("exact", ())), table=table)
        if "links" in values:
            values["links"] = tuple(values["links"])
        if "entry" in values:
            values["entry"] = load_entry(values["entry"])
        return Block(**values)

    return Chunk(tuple(map(block, body["blocks"])), tuple(body["section"]))
