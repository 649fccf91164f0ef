"""BibTeX and BibLaTeX files, parsed by bibtexparser. Each entry is a reference, and may describe an indexed file."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote

from bibtexparser import model
from bibtexparser.entrypoint import parse_string
from bibtexparser.library import Library
from bibtexparser.middlewares import RemoveEnclosingMiddleware
from bibtexparser.middlewares.names import parse_single_name_into_parts, split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

from rag_cli.blocks import Block, Entry
from rag_cli.errors import UnreadableError
from rag_cli.formats import plain
from rag_cli.formats.papers.imprint import DOI
from rag_cli.formats.source import Reading, Source
from rag_cli.text.dates import ANY_YEAR
from rag_cli.text.visible import clean

logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # It would print each damaged entry.

_NOT_CITED = ("abstract", "annotation", "annote", "comment", "crossref", "file", "pdf")
_KEY = re.compile(r"[^\s,{}\\%#~\"]+")
_DATE = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2])(?:-[0-3]\d)?)?")
_LINKED = re.compile(r"(?:\\.|[^;\\])+")
_DESCRIBED = re.compile(r"(?:\\.|[^:\\])*:(?![\\/]{2})(.+?):[\w /+.-]*(?::.*)?")
"""JabRef, Zotero and Mendeley write a file as description:path:type. Better BibTeX writes the path alone."""
_LATEX = LatexNodes2Text()


def read(source: Source) -> Reading:
    library = parse_string(source.text())
    if not (library.entries or library.failed_blocks):
        return plain.read(source)
    fields = {entry.key: _fields(entry) for entry in library.entries}
    blocks, failed = [], []
    for part in library.blocks:
        source.beat()
        line = (part.start_line or 0) + 1
        if whole := _parsed(part):
            entry = _entry(whole, _inherited(_fields(whole), fields))
            blocks.append(Block(part.raw or "", "reference", line=line, entry=entry))
        elif isinstance(part, model.ParsingFailedBlock):
            blocks.append(Block(part.raw or "", "reference", line=line))
            failed.append(line)
    reason = f"has a damaged or repeated entry on line {failed[0] if failed else 0}. Mend it, and it will be matched."
    return Reading(blocks, gap=UnreadableError(reason) if failed else None)


def _parsed(part: model.Block) -> model.Entry | None:
    """Some publishers export a `keywords` field for each keyword, and the library sets such an entry aside."""
    if isinstance(part, model.DuplicateFieldKeyBlock) and isinstance(part.ignore_error_block, model.Entry):
        return RemoveEnclosingMiddleware().transform_entry(part.ignore_error_block, Library())
    return part if isinstance(part, model.Entry) else None


def _fields(entry: model.Entry) -> dict[str, str]:
    return {field.key.lower(): " ".join(clean(str(field.value)).split()) for field in entry.fields}


def _inherited(own: dict[str, str], others: Mapping[str, dict[str, str]]) -> dict[str, str]:
    """With what it takes from the book or proceedings that its `crossref` names."""
    parent = others.get(own.get("crossref", ""), {})
    book = {"booktitle": parent["title"]} if "title" in parent else {}
    return book | {name: value for name, value in parent.items() if name not in ("title", "doi", *_NOT_CITED)} | own


def _entry(entry: model.Entry, fields: dict[str, str]) -> Entry:
    date = _DATE.match(fields.get("date", "")) or re.search(ANY_YEAR, fields.get("year", ""))
    doi = DOI.search(_text(fields.get("doi", "")) or unquote(fields.get("url", "").partition("doi.org")[2]))
    names = split_multiple_persons_names(fields.get("author") or fields.get("editor", ""))
    return Entry(
        key=entry.key if _KEY.fullmatch(entry.key) else "",
        kind=entry.entry_type,
        title=_text(fields.get("title", "")),
        authors=tuple(filter(None, (_name(name) for name in names if name != "others"))),
        date=date[0] if date else "",
        doi=doi[0].lower() if doi else "",
        files=tuple(_paths(fields.get("file") or fields.get("pdf", ""))),
        fields=tuple((name, value) for name, value in fields.items() if name not in _NOT_CITED),
    )


def _name(name: str) -> str:
    parts = parse_single_name_into_parts(name, strict=False)
    return _text(parts.merge_first_name_first)


def _text(latex: str) -> str:
    """People leave & and % bare, and mean the signs."""
    if re.search(r"[\\$~]|--", latex):
        with suppress(LookupError, AttributeError, TypeError, ValueError, RecursionError):  # A macro lacks arguments.
            latex = _LATEX.latex_to_text(re.sub(r"(?<!\\)[&%]", r"\\\g<0>", latex))
    return " ".join(re.sub("[{}]", "", latex).split())


def _paths(field: str) -> Iterator[str]:
    for link in _LINKED.findall(field.replace("$\\backslash$", "/")):
        path = found[1] if (found := _DESCRIBED.fullmatch(link)) else link
        path = unquote(path.removeprefix("file://")) if path.startswith("file://") else path
        yield re.sub(r"\\([:;_&%#$\\])|[{}]", lambda sign: sign[1] or "", path.strip()).replace("\\", "/")
