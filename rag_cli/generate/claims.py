"""Cuts a stream of tokens into whole sentences, without the model's thinking or its own citation marks."""

import re
from collections.abc import Iterable, Iterator

from rag_cli.text.sentences import sentence_ends
from rag_cli.text.visible import LIST_MARKER

_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
# `a[1]` in code is no mark, so a mark needs a space or punctuation before it.
_MARKS = re.compile(
    r"(?:[ \t]+|(?<=[.,;:!?\"”。])|^)(?:\[(?:\^|[Ss]ource )?\d+(?:\s*[,–-]\s*\d+)*\])+|(?:\[\d+\])+(?=[.,]?(?:\s|$))"
)
_CODE = re.compile(r"```.*?\n[ \t]*```", re.DOTALL)


def split_claims(pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each sentence, line or block of code, with the white space before it, as soon as it is whole."""
    raw, done = "", 0
    for piece in pieces:
        raw += piece
        text = _THINKING.sub("", raw)
        while end := _first_end(text[done:]):
            yield from _claim(text[done : done + end])
            done += len(text[done : done + end].rstrip())
    yield from _claim(_THINKING.sub("", raw)[done:])


def _first_end(text: str) -> int | None:
    start = len(text) - len(text.lstrip())
    rest = text[start:]
    if rest.startswith("```"):
        block = _CODE.match(rest)
        return start + block.end() if block else None
    # A sentence is not over while a mark or a tag that belongs to it may still be arriving.
    ends = [end for end in sentence_ends(rest) if not re.fullmatch(r"\[\d*|<\w*", rest[end:])][:1]
    ends += [rest.index("\n")] if "\n" in rest else []
    return start + min(ends) if ends else None


def _claim(text: str) -> Iterator[tuple[str, str]]:
    body = text.strip()
    if not body.startswith("```"):
        parts = re.split(r"(`[^`]*`)", body)
        body = "".join(part if n % 2 else _MARKS.sub("", part) for n, part in enumerate(parts)).strip()
    if any(map(str.isalnum, body)) and not (LIST_MARKER.fullmatch(body + " ") and "\n" in text):
        yield text[: len(text) - len(text.lstrip())], body
