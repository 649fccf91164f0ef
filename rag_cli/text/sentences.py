"""Finds where sentences end. It errs towards too few breaks: a long quote beats half a sentence."""

import re

from rag_cli.text.dates import MONTH_NAMES, MONTHS

_END = re.compile(r"""[.!?…؟।]['"”’)*_]*(?:\[[^\[\]\n]{1,20}\])*\s+|[。！？]['"”’」』）]*\s*""")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(.\-\[\"“])(?:[^\W\d_]|Mrs?|Ms|Drs?|Prof|St|Sr|Jr|Mt|Ft|Gen|Col|Lt|Sgt|Capt|Rev|Gov|Sen|Rep|Hon|Inc|Ltd"
    r"|Co|Corp|Bros|[Nn]os?|Nr|[Vv]ol|[Ff]igs?|Art|Sec|Ch|pp|vs|cf|ca|al|approx|Ph"
    r"|Abs|Abb|Mio|Mrd|Tsd|bzw|bzgl|evtl|ggf|inkl|sog|[Vv]gl|zzgl"
    rf"|{'|'.join(name.title() for name in MONTHS if name.title() not in MONTH_NAMES)})\\?$"
)
_ORDINAL = re.compile(r"(?:^[\s>*+-]*|\b(?:am|im|vom|zum|zur|beim|ab|bis|seit|des|dem|der|den|das) )\d{1,3}\\?$")
_GERMAN_DAY = re.compile(
    r"(?<=\d)(?<!\d{3})\.\s(?:(?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember|Jahrhunderts?)\b"
    r"|(?:April|August|September|November)\s\d{4})"
)
"""The point of "1. März". Where English has the same name for the month, a year must follow."""
LONGEST = 500
"""Characters past which an unpunctuated stretch is broken at its line ends."""


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Start and end offsets that cover the text. A sentence keeps the space that follows it."""
    spans: list[tuple[int, int]] = []
    start = 0
    for end in [*sentence_ends(text), len(text)]:
        if end - start > LONGEST and not re.search(r"[.!?。]\W*$", text[end - 8 : end]):
            for line in re.finditer(r"\n+(?=[^\n])", text[start:end]) if "\n" in text[start:end] else ():
                spans.append((spans[-1][1] if spans else 0, start + line.end()))
        if end > start:
            spans.append((spans[-1][1] if spans else 0, end))
        start = end
    return spans


def sentence_ends(text: str) -> list[int]:
    """Where one sentence has ended and another has begun."""
    ends: list[int] = []
    for match in _END.finditer(text):
        if match.end() == len(text):
            break
        before = text[max(ends[-1] if ends else 0, match.start() - 16) : match.start()]
        is_ordinal = _ORDINAL.search(before) or _GERMAN_DAY.match(text, match.start())
        dotted = match[0].startswith(".") and (_ABBREVIATION.search(before) or is_ordinal)
        if not dotted and not (text[match.end()].islower() and match[0][0] in ".!?…" and "\n" not in match[0]):
            ends.append(match.end())
    return ends


def sentences(text: str) -> list[str]:
    return [sentence for start, end in sentence_spans(text) if (sentence := text[start:end].strip())]
