"""The documents that words name: a file's name, or words of a name, title, alias, tag or type."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from rag_cli.documents.references import CAPTIONED, Reference, Span
from rag_cli.search.languages import language_asked
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.terms import WORD, fold, is_function_word, terms, words

_TYPES = {
    "email mail message thread": "eml msg mbox",
    "spreadsheet": "xlsx xlsm xlsb xls ods csv tsv",
    "deck presentation slide": "pptx pptm ppsx ppt pps odp",
    "image": "png jpg jpeg tif tiff bmp webp",
    "word": "docx docm doc",
    "excel": "xlsx xlsm xlsb xls",
    "markdown": "md markdown mdx",
    "python": "py",
}
"""What people call the formats. A suffix names itself."""
NAME_WORDS = 6
HEAD = 300
"""The characters at the top of a document, where a statute gives its abbreviation and a paper its authors."""
_ABBREVIATION = re.compile(r"[A-ZÄÖÜ][\w-]*[A-Z]\w*")


class Cited(NamedTuple):
    documents: set[int]
    span: Span
    """Of the place and the name together."""
    is_statute: bool
    """It is cited as "§ 4 BUrlG" is. No other document's § 4 will do, even where the index lacks this one."""


def files_called(view: View, text: str, reference: Reference, allowed: Collection[int] | None) -> tuple[set[int], Span]:
    """The files of that name, and where it stands. A name with spaces begins before the reference does."""
    given = PurePosixPath(fold(reference.value.replace("\\", "/")).lstrip("./~"))
    found = view.keywords.cards("name", terms(given.stem)[-1:], view.keywords.size) if terms(given.stem) else []
    documents = view.catalog.documents(id_ for id_ in found if allowed is None or id_ in allowed)
    before, end = fold(text[: reference.span[1]]), reference.span[1]
    sizes = {}
    for document in documents:
        path, name = fold(document.path.as_posix()), fold(document.path.name)
        if path.endswith(f"/{given}"):
            sizes[document.id] = end - reference.span[0]
        elif " " in name and before.endswith(name):
            sizes[document.id] = len(name)
    longest = max(sizes.values(), default=0)
    return {id_ for id_, size in sizes.items() if size == longest}, (end - longest, end)


def work_cited(view: View, text: str, place: Reference, allowed: Collection[int] | None) -> Cited | None:
    """The statute or paper that is named beside a place, as in "§ 4 BUrlG" or "Figure 2 of Moss"."""
    if place.unit not in ("section", "article", *CAPTIONED):
        return None
    (start, end), languages = place.span, {"english", language_asked(view, text), *view.languages}

    def is_empty(word: str) -> bool:
        return any(is_function_word(word, language) for language in languages)

    after = list(WORD.finditer(re.split(r"[,;:?]|\.(?!\w)", text[end:])[0]))[:NAME_WORDS]
    telling = [word for word in after if not is_empty(word[0])]
    names = [
        (" ".join(word[0] for word in telling[:count]), (start, end + telling[count - 1].end()))
        for count in range(len(telling), 0, -1)
    ]
    names += [(word[1], (word.start(), end)) for word in [re.search(r"([\w-]+),? $", text[:start])] if word]
    is_law = text[start] == "§" or place.unit == "article"
    for name, span in names:
        # The "report" of "What does Table 3 report?" is no name, and that of "Table 3 of the report" is.
        is_verb = not is_law and name.islower() and (span[0] < start or telling[0] is after[0])
        by_head = bool(_ABBREVIATION.match(name)) or (place.unit in CAPTIONED and not name.islower())
        if not (is_empty(name) or is_verb) and (found := _called(view, name, allowed, by_head=by_head)):
            return Cited(found, span, is_law and bool(_ABBREVIATION.match(name)))
    return Cited(set(), place.span, True) if is_law and after and _ABBREVIATION.fullmatch(after[0][0]) else None


def _called(view: View, name: str, allowed: Collection[int] | None, *, by_head: bool) -> set[int]:
    """By its file's name or its title, or else by its head. A contract that cites the statute is not the statute."""

    def holding(field: str) -> list[Document]:
        wanted = [term for word in words(name) for term in terms(word)[:1]]
        found = view.keywords.cards(field, wanted, view.keywords.size)
        return view.catalog.documents(id_ for id_ in found if allowed is None or id_ in allowed)

    def heads(document: Document) -> bool:
        head = " ".join(text for _, text in view.catalog.texts_of(document.id)[:2])[:HEAD]
        return bool(re.search(rf"(?<!\w)(?<!\d )(?<!\d[a-z] ){re.escape(name)}(?!\w)", head))

    if named := holding("name") + holding("title"):
        wanted = _words_of(name)
        same = [d for d in named if wanted in map(_words_of, (*_names(d), d.path.parent.name))]
        return {document.id for document in same or named}
    return {document.id for document in holding("opening") if heads(document)} if by_head else set()


def documents_called(view: View, name: str, allowed: Collection[int] | None, *, exact: bool = False) -> set[int]:
    """Those that every word fits. With `exact`, one that is called just that goes before those with longer names."""
    telling = [word for word in words(name) if not is_function_word(word)]
    if not telling:
        return set()
    documents = view.catalog.documents(allowed)
    found = {document.id for document in documents}
    for word in telling:
        found &= _fitting(view, word, documents)
    wanted = _words_of(name)
    same = {d.id for d in documents if exact and d.id in found and wanted in map(_words_of, _names(d))}
    return same or found


def _fitting(view: View, word: str, documents: Iterable[Document]) -> set[int]:
    stem = terms(word)[0]
    found = {id_ for field in ("name", "title") for id_ in view.keywords.cards(field, [stem], view.keywords.size)}
    listed = next((suffixes for names, suffixes in _TYPES.items() if stem in terms(names)), "")
    suffixes = {f".{suffix}" for suffix in (fold(word), fold(word).removesuffix("s"), *listed.split())}
    return found | {
        document.id
        for document in documents
        if document.path.suffix.lower() in suffixes
        or ('"tags"' in document.stated and stem in terms(" ".join(document.properties.tags)))
    }


def _names(document: Document) -> tuple[str, ...]:
    return (document.path.stem, document.title, *document.properties.aliases)


def _words_of(name: str) -> set[str]:
    """Not their stems: "the leases" are not lease.pdf."""
    return {fold(word) for word in words(name.replace("-", " ").replace("_", " ")) if not is_function_word(word)}
