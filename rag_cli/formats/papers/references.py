"""Finds lists of references in any document, since a cited title is not what the document says.

An entry is told by its form. Under a heading such as "References" one is enough, and elsewhere it takes three in full.
So a referee's address, a review of the literature and the remarks in an annotated list all stay text.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from rag_cli.blocks import Block
from rag_cli.text.terms import fold
from rag_cli.text.visible import block_text

_HEADING = re.compile(
    r"\W*(?:(?:\d+|[ivx]+|[a-z])[.)]? )?(?:(?:selected|cited|notes and|list of) )?"
    r"(?:references?(?: cited| and notes| list)?|bibliogra[fp]\w+|(?:works|literature) cited|literature?|sources"
    r"|citations|further reading|(?:literatur|quellen)verzeichnis|quellen|referenc?ias|referenzen|referenties"
    r"|literatuur|riferimenti bibliografici|литература|список литературы|参考文献)\W*"
)
_LABEL = re.compile(r"(?:\[[^\]\n]{1,40}\]:?|\(?\d{1,4}[.)]?(?!\d)|[-*•^↑|]|\s){0,8}")
_NUMBERED = re.compile(r"\d+\. |\[\d+\]")
_CAPITAL = "[A-ZÀ-ÞĀ-žΑ-ΩА-Я]"
_FAMILY = rf"(?:(?:van|von|de[nrl]?|d[ai]|l[ae]) ){{0,2}}{_CAPITAL}[\w'’¨´`-]+(?: {_CAPITAL}[\w'’-]+)?"
_AUTHOR = re.compile(
    rf"{_FAMILY},? (?:{_CAPITAL}\.[ -]?){{1,4}}(?:[,;:(&]|and |et al|\d|(?={_CAPITAL}))"  # Doe, A. B.
    rf"|{_FAMILY} [A-Z]{{1,3}}(?:[,.:]| \(| et al)"  # Doe AB,
    rf"|(?:{_CAPITAL}\.[ -]?){{1,4}}{_FAMILY}(?:[,.:]| \(| and | & | et al)"  # A. B. Doe,
    rf"|{_FAMILY}, {_CAPITAL}\w+(?:\.|, (?:and|et al)| \(| {_CAPITAL}\.)"  # Doe, Anna.
    rf"|{_CAPITAL}\w+ (?:{_CAPITAL}\. ?){{0,2}}{_FAMILY}(?:\. |(?:,| and|, and) {_CAPITAL}\w+ {_CAPITAL})"  # Anna Doe.
)
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d[a-z]?(?:[).,;:*]|$)")
_SET_OFF_YEAR = re.compile(r"(?:[(.,;:]|[(.,;:] [A-Z]\w+\.?) ?(?:1[6-9]|20)\d\d[a-z]?(?:[).,;:]|$)")
"""In a sentence, a year has a word before or after it."""
_LOCATOR = re.compile(
    r"\d ?\(\d{1,3}(?:[-–]\d+)?\)"
    r"|(?:\d[:,]|\bpp?\.|\bpages|\bS\.) ?[A-Ze]?\d+ ?(?:[-–]+ ?[A-Z]?\d+(?:[.,)]|$| \()|\(\d{4}\))"
    r"|\d{4}, \d+, \d|\b10\.\d{4,9}/|\barXiv\b|\bISBN\b|\b[Vv]ol\. ?\d|\bIn:? (?:Proc|Advances)"
)
_IN_A_SENTENCE = re.compile(r"\d{4}[a-z]?\) [a-z]")
"""As in "Doe (2011) found"."""
_LEAST_NAMES = 0.4
"""The share of an entry's words that are names or figures. Prose has fewer."""
_UNDER_NO_HEADING = 3
_GAP = 400
"""The characters between two entries of one list."""
_LONGEST = 3000


class _Form(IntEnum):
    PROSE = 0
    PART = 1
    """It could be an entry, or the end of one."""
    ENTRY = 2
    FULL = 3
    """It has authors, a year, and a volume, pages or the like."""


def with_references(blocks: list[Block]) -> list[Block]:
    marked = {n for found in _lists(blocks) for n in found}
    return [block.as_text(block.text, "reference") if n in marked else block for n, block in enumerate(blocks)]


def _lists(blocks: Sequence[Block]) -> Iterator[list[int]]:
    run: dict[int, _Form] = {}
    is_headed, gap, full = False, 0, 0
    for n, block in enumerate([*blocks, Block("References")]):
        first, _, rest = block.text.partition("\n")
        opens = block.kind != "code" and len(first) < 50 and bool(_HEADING.fullmatch(fold(first)))
        # In a PDF, a running header or a line in bold may pass for a heading in the middle of a list.
        if opens or gap > _GAP or (block.kind == "heading" and not block.page):
            if max(run.values(), default=0) >= _Form.ENTRY and (is_headed or full >= _UNDER_NO_HEADING):
                yield _entries(blocks, run)
            is_headed = opens or (is_headed and gap <= _GAP and not run)
            run, gap, full = {}, 0, 0
        text = _text(block.as_text(rest) if opens else block) if is_headed or run or _YEAR.search(block.text) else ""
        if form := _form(text):
            if is_headed or run or form >= _Form.ENTRY:
                run[n] = form
            full += max(form is _Form.FULL, sum(_form(line) is _Form.FULL for line in text.split("\n")))
        gap = 0 if form or not (run or is_headed) else gap + len(block.text)


def _text(block: Block) -> str:
    """A PDF's numbered list may be taken for a table. Any other table is one."""
    is_text = block.kind in ("text", "item") or (block.page and block.kind in ("row", "header"))
    return block_text(block)[:_LONGEST] if is_text and block.markup in ("", "markdown") else ""


def _form(text: str) -> _Form:
    label = _LABEL.match(text)
    text = text[label.end() if label else 0 :].replace("\n", " ").strip()
    has_year, has_locator = _SET_OFF_YEAR.search(text), _LOCATOR.search(text)
    if not text or (_IN_A_SENTENCE.search(text) and not has_locator):
        return _Form.PROSE
    words = [word for word in text.split() if "://" not in word] or [text]
    names = sum(not word[0].islower() for word in words) / len(words)
    if not (has_year or has_locator):
        is_listed = label and label[0].strip() and ("[" in label[0] or _AUTHOR.match(text))
        return _Form.PART if is_listed and names >= _LEAST_NAMES / 2 else _Form.PROSE
    if _AUTHOR.match(text) and names >= _LEAST_NAMES / 2 and "@" not in text:
        return _Form.FULL if has_locator and _YEAR.search(text) else _Form.ENTRY
    return _Form.PROSE if names < _LEAST_NAMES else _Form.ENTRY if has_year and has_locator else _Form.PART


def _entries(blocks: Sequence[Block], run: dict[int, _Form]) -> list[int]:
    """What is numbered between two entries is one too. So is any scrap in a PDF, whose entries may be cut up."""
    first, last = min(run), max(run)
    if not blocks[first].page:
        return [n for n in range(first, last + 1) if n in run or _NUMBERED.match(blocks[n].text)]
    is_cut = last + 1 < len(blocks) and blocks[last + 1].text[:1].islower()
    opened = first > 0 and run[first] < _Form.FULL and _AUTHOR.match(_LABEL.sub("", blocks[first - 1].text, count=1))
    return [n for n in range(first - bool(opened), last + 1 + is_cut) if blocks[n].kind != "heading"]
