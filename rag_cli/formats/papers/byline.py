"""The names in a line under a title. It goes by their form, and errs towards finding none."""

import re
from collections.abc import Container
from itertools import takewhile

AFFILIATION = re.compile(
    r"\b(?:Univ|Institu|Istitut|D[eé]part[ae]?ment|Dipartiment|Dept\b|Facult|Fakult|Laborat|Labs?\b|School\b|College"
    r"|[EÉ]cole|Hochschule|Academy|Cent(?:re|er|ro)\b|Hospital|Research\b|Polite[ck]n|Polytech|Observator)",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    r"\b(?:Inc|Ltd|LLC|GmbH|Corp\w*|Company|Limited|Group|Team|Division|Office|Committee|Society|Association|Services?"
    r"|Systems?|Software|Sciences?|Engineering|Technolog\w+|Foundation|Press|Journal|Proceedings|Conference|Article"
    r"|Paper|Report|Review|Guide|Manual|Edition|Version|Draft|Abstract|Introduction|Authors?|Anonymous|Editors?"
    r"|Members?|Fellow|IEEE|USA|UK|United|Street|Road|The|Of|For|With|From|On|In|At)\b",
    re.IGNORECASE,
)
_PARTICLES = frozenset("van von der den de del della di da dos das du la le el al bin ibn ter ten te zu y".split())  # noqa: SIM905
_ASIDE = re.compile(r"\([^()]*\)|\{[^{}]*\}\S*|(?<!\S)[^\s@]*@\S+")
_RAISED = re.compile(r"\^(?:\([^()]*\)|[\w,]+)")
_MARK = re.compile(r"[\d¹²³⁰-⁹]+|\b[a-z]\)|[^\w\s.,:!?/'’‐-]")
"""A note's number or sign, and any other sign that parts two names."""
_HONOUR = re.compile(
    r"^(?:[Bb]y|BY|Dr|Prof|Sir)\b[.:]? "
    r"|\b(?:Ph\.?D|MD|MSc|MPH|BSc|MBBS|DPhil|RN|(?:Senior |Student |Life )?Member|Fellow|IEEE)\b\.?"
)
_SUFFIX = re.compile(r",? (?:Jr|Sr|II|III|IV)\b\.?")
_BETWEEN = re.compile(r",|\b(?:and|AND|und|et al\.?|et)(?=\s|$)")
_WORD = re.compile(r"(?:[^\W\d_]++(?:\.?[-‐'’]|\.?$))+")
_LONGEST = 4000


def names_in(line: str, ordinary: Container[str]) -> list[str]:
    """`ordinary` holds the words that the document also writes in lower case. An affiliation may follow the names."""
    pieces = _pieces(line)
    if pieces and pieces[0].isupper() and not line.isupper():
        pieces = list(takewhile(str.isupper, pieces))
    count = next((n for n, piece in enumerate(pieces) if not _is_name(piece, ordinary)), len(pieces))
    is_byline = count >= len(pieces) - (count > 1) or AFFILIATION.search(" ".join(pieces[count:]))
    return [_written(name) for name in pieces[:count]] if is_byline else []


def lists_a_name(line: str, ordinary: Container[str]) -> bool:
    return len(pieces := _pieces(line)) > 1 and any(_is_name(piece, ordinary) for piece in pieces)


def _pieces(line: str) -> list[str]:
    line = _MARK.sub(",", _ASIDE.sub(",", _RAISED.sub(",", line[:_LONGEST])))
    pieces = (" ".join(piece.split()) for piece in _BETWEEN.split(_HONOUR.sub("", _SUFFIX.sub("", line))))
    return [piece for piece in pieces if sum(map(str.isalpha, piece)) > (1 if piece.istitle() else 2)]


def _is_name(text: str, ordinary: Container[str]) -> bool:
    words = [word for word in text.replace(".", ". ").replace(". -", ".-").split() if word not in _PARTICLES]
    if not 2 <= len(words) <= 5 or AFFILIATION.search(text) or _NOT_A_NAME.search(text):
        return False
    if not all(len(word) < 30 and _WORD.fullmatch(word) and word.removeprefix("d’")[:1].isupper() for word in words):
        return False
    *given, family = words
    has_initial = any(word.endswith(".") for word in given)
    is_phrase = sum(word.lower() in ordinary for word in words) >= max(2, len(words) - 1)
    return len(family.rstrip(".")) > 1 and (has_initial or not is_phrase)


def _written(name: str) -> str:
    name = name.removesuffix(".") if name[-2:-1].islower() else name
    return name.title() if name.isupper() else name
