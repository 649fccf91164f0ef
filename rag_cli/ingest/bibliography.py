"""The key by which each document is cited, and the documents as a BibTeX file."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from rag_cli.blocks import Entry
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document
from rag_cli.text.terms import fold, is_function_word

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "{": "(", "}": ")"}
)
_PERSON = re.compile(r"(?!.* and )[^\W\d_][^\d_,@(]*(?:, [^\d_,@(]+)?", re.IGNORECASE)
_LONGEST_KEY = 60


def keys_of(documents: Collection[Document]) -> dict[Path, str]:
    """Where two works would share a key, both get an ending, so that a citation can fail but never change its meaning.

    A key from the user's BibTeX file gives way only to another such key. Those files themselves are not cited.
    """
    works: dict[str, dict[object, list[Document]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        if not document.is_bibtex:
            entry = document.entry
            work = (fold(entry.title), entry.date[:4]) if entry else document.digest
            works[(entry and entry.key) or _made_key(document)][work].append(document)
    keys: dict[Path, str] = {}
    for key, rivals in works.items():
        listed = [copies for copies in rivals.values() if copies[0].entry]
        for copies in rivals.values():
            is_own = len(rivals) == 1 or listed == [copies]
            ending = "" if is_own else f"-{zlib.crc32(os.fsencode(min(copy.path for copy in copies))):08x}"
            keys |= {copy.path: key + ending for copy in copies}
    return keys


def _made_key(document: Document) -> str:
    """As in "doe2011caffeine", for a PDF with a title and a person's name. Otherwise it is the file's name."""
    known = document.properties
    author = "".join(known.authors[:1])
    if document.path.suffix.lower() == ".pdf" and known.title and " " in author and _PERSON.fullmatch(author):
        word = next((word for word in _words(known.title) if not is_function_word(word)), "")
        return "".join([*_words(author.partition(",")[0].rpartition(" ")[2]), _year(document), word])[:_LONGEST_KEY]
    return "-".join(_words(document.path.stem))[:_LONGEST_KEY].rstrip("-") or "document"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def _year(document: Document) -> str:
    """When a file was made does not say when the work came out."""
    known = document.properties
    is_stamp = known.date_source == "properties" and document.path.suffix.lower() == ".pdf" and not document.entry
    return "" if is_stamp or known.date_source == "file" else known.date[:4]


def bibtex_of(catalog: Catalog, ids: Collection[int] | None) -> str:
    """An entry for each document, by key: the user's own where there is one."""
    from bibtexparser import model
    from bibtexparser.entrypoint import write_string
    from bibtexparser.library import Library

    documents = sorted(catalog.documents(), key=lambda document: document.path, reverse=True)
    keys = keys_of(documents)
    chosen = {keys[d.path]: d for d in documents if d.path in keys and (ids is None or d.id in ids)}
    entries = []
    for key in sorted(chosen):
        entry = chosen[key].entry or _made_entry(chosen[key])
        entries.append(model.Entry(entry.kind, key, [model.Field(*field) for field in entry.fields]))
    return write_string(Library(list(entries)))


def _made_entry(document: Document) -> Entry:
    """Braces keep a title's capitals, and keep a name that is no person's in one piece."""
    known = document.properties
    title = known.title or os.fsencode(document.path.name).decode(errors="replace")
    names = (_escaped(name) if _PERSON.fullmatch(name) else f"{{{_escaped(name)}}}" for name in known.authors)
    fields = {"author": " and ".join(names), "title": f"{{{_escaped(title)}}}", "year": _year(document)}
    fields["doi"] = re.sub(r"[{}\\]", "", known.doi)
    return Entry(kind="misc", fields=tuple((name, value) for name, value in fields.items() if value))


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)
