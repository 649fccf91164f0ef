"""Which notes link to which. A link finds its note as in Obsidian: by its path, else by its name, else by an alias."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rag_cli.documents.sentences import read_chunks
from rag_cli.formats.registry import format_of
from rag_cli.records import Evidence
from rag_cli.search.question import Focus
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.store.store import View
from rag_cli.text.terms import fold, is_function_word, words


class Link(NamedTuple):
    source: Document
    target: Document | str
    """Only a name where the index has no such note, as when it is yet to be written."""
    quote: Evidence


class Links:
    def __init__(self, view: View) -> None:
        documents = view.catalog.documents()
        notes = (document.id for document in documents if format_of(document.path.name).name == "markdown")
        self._chunks = [
            (stored, [target for block in stored.chunk.blocks for target in block.links])
            for stored in view.catalog.chunks_with('"links":[', notes)
        ]
        self._files, self._aliases = defaultdict[str, list[Document]](list), defaultdict[str, list[Document]](list)
        for document in documents:
            self._files[_name(document.path.name)].append(document)
            for alias in (*document.properties.aliases, document.title):
                self._aliases[fold(alias)].append(document)

    def __bool__(self) -> bool:
        return bool(self._chunks)

    def called(self, *names: str) -> list[Document | str]:
        """What the first name that fits anything stands for. Failing all, what has the words of the last one."""
        known = {name: _last(target) for _, targets in self._chunks for target in targets for name in [_name(target)]}
        every: dict[str, Iterable[Document | str]] = {name: [written] for name, written in known.items()}
        every |= self._aliases | self._files
        for name in (name.strip("[]!?\"'“”`. ").partition("|")[0].partition("#")[0] for name in names):
            wanted = _words(_name(name))
            exact = list(every.get(_name(name), ())) or [o for n in every if _words(n) == wanted for o in every[n]]
            if wanted and exact:
                return [own for own in exact if isinstance(own, Document) and _ends_in(own, name)] or exact
        return list(dict.fromkeys(own for name in every if wanted and wanted <= _words(name) for own in every[name]))

    def to(self, targets: Collection[Document | str], allowed: Collection[int] | None) -> list[Link]:
        """The first link of each note. One from a note to itself does not count."""
        names = {name for own in (self._files, self._aliases) for name in own if any(d in targets for d in own[name])}
        names |= {_name(target) for target in targets if isinstance(target, str)}
        found: dict[Document, Link] = {}
        for link in self._links(allowed, names.__contains__):
            if link.target in targets or isinstance(link.target, str):
                found.setdefault(link.source, link)
        return sorted(found.values(), key=lambda link: link.source.path)

    def out_of(self, sources: Collection[int]) -> list[Link]:
        """The first link to each target, in reading order."""
        found: dict[object, Link] = {}
        for link in self._links(sources, lambda _: True):
            found.setdefault(_name(link.target) if isinstance(link.target, str) else link.target, link)
        return list(found.values())

    def _links(self, sources: Collection[int] | None, is_wanted: Callable[[str], bool]) -> Iterator[Link]:
        for stored, targets in self._chunks:
            for written in targets if sources is None or stored.document.id in sources else ():
                if is_wanted(_name(written)) and (target := self._target(written, stored.document)) != stored.document:
                    yield from (Link(stored.document, target, quote) for quote in _quotes(stored, written)[:1])

    def _target(self, written: str, source: Document) -> Document | str:
        """Of several notes of one name, that beside the link, or else the one with the shortest path."""
        named = self._files.get(_name(written)) or self._aliases.get(_name(written), [])
        beside = Path(os.path.normpath(source.path.parent / written)).as_posix()
        fitting = [own for own in named if _ends_in(own, beside)] or [own for own in named if _ends_in(own, written)]
        return min(fitting or named, key=lambda own: (len(own.path.parts), own.path), default=_last(written))


def _quotes(stored: StoredChunk, written: str) -> list[Evidence]:
    """The sentences of the block that has the link, the one with its name first. A heading is given whole."""
    units = read_chunks([stored], Focus(), headings=True)
    own = [unit for unit in units if written in unit.block.links]
    spellings = (_last(written), _last(written).replace(" ", "%20"))
    own.sort(key=lambda unit: not any(name in unit.passage.chunk.body[slice(*unit.span)] for name in spellings))
    return own


def _last(target: str) -> str:
    return target.rpartition("/")[2]


def _name(target: str) -> str:
    return fold(_last(target)).removesuffix(".md").removesuffix(".markdown").strip()


def _words(name: str) -> set[str]:
    own = words(name.replace("-", " ").replace("_", " "))
    return {word for word in own if not is_function_word(word)} or set(own)


def _ends_in(document: Document, path: str) -> bool:
    folders = fold(path).rpartition("/")[0].lstrip("./")
    return f"/{fold(document.path.parent.as_posix())}".endswith(f"/{folders}") if folders else True
