"""Keeps the Tantivy index on disk in step with the catalog.

A marker record, committed with the text, says which catalog the index is of and how far it has come.
A document's first chunk also carries its card: the terms of its name and of its opening.
Its aliases and tags count as words of that chunk. Words that may be compounds are kept in a field of their own too.
"""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Query

from rag_cli.errors import RagError
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document
from rag_cli.text.compounds import compound_pattern, long_words
from rag_cli.text.terms import terms

FOLDER = "keywords"
LAYOUT = 2
"""Raise it when the schema or the terms change, and stored indexes are derived afresh."""
OPENING_TERMS = 250
ALWAYS_VERIFIED = 100 << 20
"""Bytes up to which checksums are cheap enough to verify at every opening."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("chunk", fast=True)
    builder.add_integer_field("document", indexed=True, fast=True)
    builder.add_text_field("kind", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("mark", tokenizer_name="raw", index_option="basic", stored=True)
    for field in ("text", "name", "title", "opening", "long"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    return builder.build()


SCHEMA = _schema()


class Opened(NamedTuple):
    tantivy_index: tantivy.Index
    searcher: tantivy.Searcher
    mark: tuple[int, int]


def term(field: str, value: object) -> Query:
    return Query.term_query(SCHEMA, field, value, index_option="freq")


def inside_compounds(stem: str, score: float) -> Query:
    """The pattern is made of the stem's letters, so nothing that a user typed is syntax."""
    pattern = compound_pattern(stem)
    return (
        Query.const_score_query(Query.regex_query(SCHEMA, "long", pattern), score) if pattern else Query.empty_query()
    )


@contextmanager
def tantivy_errors() -> Iterator[None]:
    """Tantivy reports a full disk as a ValueError, and damage as a panic, which is no Exception."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        raise RagError(
            f"The keyword index failed: {error}. Free some space if the disk is full, then run `rag index check`."
        ) from error


def open_keywords(folder: Path, identity: str, *, thorough: bool = False, read_only: bool = False) -> Opened | None:
    """The stored index, or None if it is missing, damaged or of another catalog."""
    try:
        with tantivy_errors(), _lockable(folder / FOLDER, read_only) as place:
            _verify(folder / FOLDER, thorough)
            index = tantivy.Index.open(str(place))
            index.config_reader("manual")
            searcher = index.searcher()
            [(_, address)] = searcher.search(term("kind", "marker"), 2).hits
            owner, layout, last, count = json.loads(searcher.doc(address)["mark"][0])
    except (RagError, OSError, LookupError, TypeError):
        return None
    return Opened(index, searcher, (last, count)) if (owner, layout) == (identity, LAYOUT) else None


@contextmanager
def _lockable(folder: Path, read_only: bool) -> Iterator[Path]:
    """Tantivy writes a lock file even to read. So it maps a read-only index through a temporary folder of links."""
    if not read_only:
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="rag-") as links:
        for file in folder.iterdir():
            if file.suffix != ".lock":
                Path(links, file.name).symlink_to(file)
        yield Path(links)


def _verify(folder: Path, thorough: bool) -> None:
    """Each segment file ends in a JSON footer with its CRC-32, the footer's length and a magic number."""
    segments = json.loads((folder / "meta.json").read_bytes())["segments"]
    live = {segment["segment_id"].replace("-", "") for segment in segments}
    files = [file for file in folder.iterdir() if file.name[:32] in live]
    if thorough or sum(file.stat().st_size for file in files) <= ALWAYS_VERIFIED:
        for file in files:
            data = memoryview(file.read_bytes())
            end = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
            if json.loads(bytes(data[end:-8]))["crc"] != zlib.crc32(data[:end]):
                raise ValueError(f"{file.name} is damaged")


def catch_up(folder: Path, catalog: Catalog, *, thorough: bool = False, afresh: bool = False) -> bool:
    """Add and delete what the catalog has since; say whether there was any. Needs the writer's lock.

    A deleted document's terms stay in its segment, and Tantivy cannot be told to merge. `afresh` replaces them all.
    """
    identity, mark = catalog.get("identity"), catalog.document_mark()
    opened = open_keywords(folder, identity, thorough=thorough)
    if opened and opened.mark == mark and not afresh:
        return False
    with tantivy_errors():
        if opened and opened.mark[0] <= mark[0]:
            index, (last, count) = opened.tantivy_index, opened.mark
            cards = opened.searcher.search(term("kind", "card"), count + 1).hits
            held = opened.searcher.fast_field_values("document", [address for _, address in cards])
        else:
            shutil.rmtree(folder / FOLDER, ignore_errors=True)
            (folder / FOLDER).mkdir()
            index, last, held = tantivy.Index(SCHEMA, str(folder / FOLDER)), 0, []
            index.config_reader("manual")  # Or a thread of its own would go on reading the files.
        # A killed writer can leave a file under the very name that the next commit wants.
        sweeper = index.writer(15_000_000, 1)
        sweeper.garbage_collect_files()
        sweeper.wait_merging_threads()
        writer = index.writer(96_000_000, 1)
        try:
            for gone in set(held).difference(catalog.document_ids()):
                writer.delete_documents_by_term("document", gone)
            writer.delete_documents_by_term("kind", "marker")
            if afresh:
                writer.delete_all_documents()
            _add(writer, catalog, after=0 if afresh else last)
            writer.add_document(tantivy.Document(kind="marker", mark=json.dumps([identity, LAYOUT, *mark])))
            writer.commit()
        finally:
            writer.wait_merging_threads()
    return True


def in_memory(catalog: Catalog, *, after: int) -> tantivy.Searcher:
    """An index of the documents that the stored one does not have yet."""
    index = tantivy.Index(SCHEMA)
    writer = index.writer(96_000_000, 1)
    _add(writer, catalog, after=after)
    writer.commit()
    writer.wait_merging_threads()
    index.config_reader("manual")
    return index.searcher()


def _add(writer: tantivy.IndexWriter, catalog: Catalog, *, after: int) -> None:
    for document in catalog.documents(after=after):
        chunks = catalog.texts_of(document.id)
        for position, (number, text) in enumerate(chunks):
            record = tantivy.Document()
            record.add_integer("chunk", number)
            record.add_integer("document", document.id)
            record.add_text("text", " ".join(terms(text, document.language)))
            record.add_text("long", " ".join(long_words(text, document.language)))
            if position == 0:
                labels = " ".join((*(properties := document.properties).aliases, *properties.tags))
                record.add_text("text", " ".join(terms(labels, document.language)))
                opening = terms(" ".join(text for _, text in chunks[:4]))[:OPENING_TERMS]
                record.add_text("kind", "card")
                record.add_text("name", " ".join(terms(name_of(document))))
                record.add_text("title", " ".join(terms(document.title)))
                record.add_text("opening", " ".join(opening))
            writer.add_document(record)


def name_of(document: Document) -> str:
    """The file's name and its folders, from the added folder down, and the other names that it gives itself."""
    path, top = document.path.with_suffix(""), document.root.parent
    parts = path.relative_to(top).parts if path.is_relative_to(top) else path.parts[-2:]
    return " ".join((*parts, *document.properties.aliases))
