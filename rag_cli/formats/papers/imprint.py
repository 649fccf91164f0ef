"""A paper's own DOI and year, among those of the works that its first page cites."""

import re
from collections.abc import Sequence

from rag_cli.formats.pdf.geometry import Phrase
from rag_cli.text.dates import date_of

DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"]*[^\s\".,;:)\]]")
_LABEL = re.compile(r"(?:doi(?: ?:)? ?)?(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/)?$", re.IGNORECASE)
_LEADS_IN = re.compile(r"(?:\b[a-z]+:? ?|[(\[])$")
_PLACEHOLDER = re.compile(r"(?i)x{3}|n{4}|/0+(?:\.0+)?$")
_ARXIV = re.compile(r"arXiv:(?:[a-z.-]+/)?(\d\d)[01]\d\.?\d{3,5}v\d+ +\[")
"""The stamp in the margin. A citation of a preprint has no version and subject."""
_YEAR = r"(?<![\d./–-])((?:19|20)\d\d)(?![\d/–-]|\.\d)"
_STATED = (
    re.compile(rf"(?:Published|Publication date)(?: online| on)?:? (?:\d\d? )?(?:[A-Z][a-z]+\.? )?(?:\d\d?, )?{_YEAR}"),
    re.compile(rf"(?:©|ⓒ|Ó|Copyright)(?: ?c| \(c\))? ?(?:(?:The )?Author(?:s|\(s\))?,? )?{_YEAR}"),
)
_HISTORY = re.compile(r"(?i)receiv|revis|accept|submit|download|access|retriev")
_DATELINE_WORDS = 6


def is_preprint(text: str) -> bool:
    return bool(_ARXIV.search(text))


def doi_of(cells: Sequence[Phrase]) -> str:
    """The one DOI that no sentence leads up to. Of two, neither is taken."""
    found = set()
    for n, cell in enumerate(cells):
        for match in DOI.finditer(cell.text):
            before = _LABEL.sub("", cell.text[: match.start()][-100:], count=1) or _line_above(cells[:n], cell)
            is_cut = match.end() == len(cell.text) and match[0][-1] in "-/_"
            if not (_LEADS_IN.search(before) or is_cut or _PLACEHOLDER.search(match[0])):
                found.add(match[0].lower())
    return found.pop() if len(found) == 1 else ""


def _line_above(earlier: Sequence[Phrase], cell: Phrase) -> str:
    """In the same paragraph."""
    near = (one for one in earlier if 0 < cell.y - one.y < 1.4 * cell.size and abs(one.left - cell.left) < cell.size)
    return next((one.text for one in near if len(one.text) > 40 and abs(one.size - cell.size) < 0.1), "")


def year_of(cells: Sequence[Phrase], title: Sequence[Phrase], edge: str) -> str:
    """From the journal's line above the title, or else the publication, copyright, preprint or dateline."""
    text = "\n".join([*(cell.text for cell in cells), edge])
    above = [cell.text for cell in cells if title and cell.y < title[0].y and not _HISTORY.search(cell.text)]
    heads = {year for line in above if not is_preprint(line) for year in re.findall(_YEAR, line)}
    if len(heads) == 1:
        return str(heads.pop())
    if stated := next(filter(None, (pattern.search(text) for pattern in _STATED)), None):
        return stated[1]
    if stamp := _ARXIV.search(text):
        return f"{19 if stamp[1] > '90' else 20}{stamp[1]}"
    below = (cell.text for cell in cells if title and 0 < cell.y - title[-1].y < 250 and cell.text[-1] != ".")
    datelines = (line for line in below if len(line.split()) <= _DATELINE_WORDS and not _HISTORY.search(line))
    return next(filter(None, map(date_of, datelines)), "")
