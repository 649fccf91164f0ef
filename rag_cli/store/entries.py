"""Which entry of the indexed BibTeX files describes a document: by its file, its DOI or its title. In doubt, none."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rag_cli.blocks import Entry, Properties
from rag_cli.store.rows import Document
from rag_cli.text.terms import fold, squashed

_TITLE_WORDS = 4
"""A shorter title must be borne out by an author."""
_PUBLISHED = (".pdf", ".epub")
"""A note that is headed with a paper's title is not that paper."""


class _Listed(NamedTuple):
    entry: Entry
    folder: Path
    """That of its BibTeX file."""


class Entries:
    def __init__(self, files: Iterable[tuple[Path, Iterable[Entry]]]) -> None:
        self._by: dict[tuple[str, str], list[_Listed]] = defaultdict(list)
        for path, entries in sorted(files, key=lambda file: file[0]):
            for entry in entries:
                signs = [("doi", entry.doi), ("title", squashed(entry.title))]
                signs += [sign for file in entry.files for sign in _file_signs(path.parent / file)]
                for sign in dict.fromkeys(sign for sign in signs if sign[1]):
                    self._by[sign].append(_Listed(entry, path.parent))

    def of(self, document: Document) -> Entry | None:
        """Of several BibTeX files that have it, the nearest counts."""
        for found in self._candidates(document, document.own_properties):
            nearest = max((_shared(one.folder, document.path) for one in found), default=0)
            own = [one.entry for one in found if _shared(one.folder, document.path) == nearest]
            if len({(squashed(entry.title), entry.date[:4]) for entry in own}) == 1:
                return own[0]
        return None

    def _candidates(self, document: Document, own: Properties) -> Iterator[list[_Listed]]:
        def fitting(sign: tuple[str, str]) -> list[_Listed]:
            return [one for one in self._by.get(sign, ()) if not own.doi or one.entry.doi in ("", own.doi)]

        path, ending, name = _file_signs(document.path)
        yield self._by.get(path, [])
        yield fitting(("doi", own.doi))
        # The library may have been exported on another machine.
        yield fitting(ending)
        if document.path.suffix.lower() in _PUBLISHED:
            is_long, authors = len(own.title.split()) >= _TITLE_WORDS, _families(own.authors)
            titled = fitting(("title", squashed(own.title)))
            yield [one for one in titled if is_long or authors & _families(one.entry.authors)]
        yield [one for one in fitting(name) if _is_named_after(document.path.stem, one.entry)]


def _file_signs(path: Path) -> list[tuple[str, str]]:
    whole = unicodedata.normalize("NFC", os.path.normpath(path))
    *_, folder, name = ["", *whole.casefold().split(os.sep)]  # noqa: PTH206 - a Path is slow to make
    return [("path", whole), ("ending", f"{folder}/{name}"), ("name", name)]


def _is_named_after(stem: str, entry: Entry) -> bool:
    """Any file may be called "Full Text" or "paper". It must have the entry's words, or a long number."""
    known = {*re.findall(r"[^\W_]{4,}", fold(entry.title)), *_families(entry.authors)} - {"paper", "text", "full"}
    words = re.findall(r"[^\W\d_]+", fold(stem))
    return squashed(stem) == squashed(entry.key) or not known.isdisjoint(words) or sum(map(str.isdigit, stem)) > 5


def _families(names: Iterable[str]) -> set[str]:
    return {fold(name).rpartition(" ")[2] for name in names}


def _shared(folder: Path, path: Path) -> int:
    return len(os.path.commonprefix([folder.parts, path.parts]))  # noqa: RUF071 - of parts, not of characters
