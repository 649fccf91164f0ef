"""Cuts a text, or a stream of tokens, into whole sentences, without the writer's own citation marks."""

import re
from collections.abc import Iterable, Iterator

from rag_cli.text.dates import ANY_YEAR, dates_in
from rag_cli.text.sentences import sentence_ends
from rag_cli.text.visible import LIST_MARKER

_AUTHOR = r"(?:(?:van|von|de|der) )*[A-ZÀ-Þ][^\W\d]+(?:[-'’ ][A-ZÀ-Þ][^\W\d]+)?"
_PAGE = r"(?:pp?|ch|sec)\.? ?\d+(?:[-–]\d+)?"
_WORK = (
    rf"(?:(?:see|cf\.|e\.g\.,?) )?(?:{_AUTHOR}(?:(?:,|,? (?:and|&)) {_AUTHOR}){{0,5}}(?: et al\.?)?,? {ANY_YEAR}[a-z]?"
    rf"(?:(?:, |: ?)(?:{_PAGE}|\d+))?|{_AUTHOR},? {_PAGE}"
    rf"|(?i:{_PAGE}|ibid\.?|(?:passages?|sources?|page) \d[\d, &and]*))"
)
_MARKS = re.compile(
    # `a[1]` in code is no mark, so a number in brackets needs a space or punctuation on one side.
    r"(?:[ \t]+|(?<=[.,;:!?\"”。])|^)(?:\[\d+(?:\s*[,–-]\s*\d+)*\],? ?(?=\[\d)|\[\d+(?:\s*[,–-]\s*\d+)*\])+"
    r"|(?:\[\d+(?:\s*[,–-]\s*\d+)*\])+(?=[.,]?(?:\s|$))|(?<=[.,;”])[¹²³⁰⁴-⁹]+|(?<=[a-z]{4})[¹²³⁰⁴-⁹]+"
    r"|[ ~]?(?:\[\^[^\]\s]+\]|【[^】]*】|\[(?:[^\[\]@]{0,20} )?-?@[^\[\]]+\]|\[[A-Z][A-Za-z+]{1,5}\d\d\]"
    r"|\\[a-z]*cite[a-z]*\*?(?:\[[^\]]*\]){0,2}\{[^}]*\}"
    rf"|[(\[](?P<work>{_WORK}(?:; {_WORK})*)[)\]]|(?<=et al\.) \({ANY_YEAR}[a-z]?\))"
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_CODE = re.compile(r"```.*?\n[ \t]*```", re.DOTALL)


def split_claims(pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each sentence, line or block of code, with the white space before it, as soon as it is whole."""
    text = ""
    for piece in pieces:
        text += piece
        while end := _first_end(text):
            yield from as_claim(text[:end])
            text = text[len(text[:end].rstrip()) :]
    yield from as_claim(text)


def _first_end(text: str) -> int | None:
    start = len(text) - len(text.lstrip())
    rest = text[start:]
    if rest.startswith("```"):
        block = _CODE.match(rest)
        return start + block.end() if block else None
    # A sentence is not over while a mark that belongs to it may still be arriving.
    ends = [end for end in sentence_ends(rest) if not re.fullmatch(r"\[\d*", rest[end:])][:1]
    ends += [rest.index("\n")] if "\n" in rest else []
    return start + min(ends) if ends else None


def as_claim(text: str) -> Iterator[tuple[str, str]]:
    """The space before it and its words, if it has any."""
    body = text.strip() if text.lstrip().startswith("```") else unmarked(text).strip()
    if any(map(str.isalnum, body)) and not (LIST_MARKER.fullmatch(body + " ") and "\n" in text):
        yield text[: len(text) - len(text.lstrip())], body


def unmarked(text: str) -> str:
    """A link keeps its words. "(March 2024)" is a date, and no author's work."""

    def kept(mark: re.Match[str]) -> str:
        return mark[0] if mark["work"] and any(dates_in(mark["work"])) else ""

    parts = re.split(r"(`[^`]*`)", text)
    return "".join(part if n % 2 else _MARKS.sub(kept, _LINK.sub(r"\1", part)) for n, part in enumerate(parts))
