"""A paper's title, authors, year and DOI, from where they stand on its first page.

The title is the largest type that has names under it. A letter or a manual may have that too, so the page must also
show that it is a paper's. Whatever is in doubt stays empty.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from rag_cli.blocks import Properties
from rag_cli.formats.papers.byline import AFFILIATION, lists_a_name, names_in
from rag_cli.formats.papers.imprint import doi_of, is_preprint, year_of
from rag_cli.formats.pdf.geometry import Phrase, Word, rows_of
from rag_cli.formats.source import Reading
from rag_cli.text.terms import squashed

_ABSTRACT = re.compile(
    r"(?i:a ?b ?s ?t ?r ?a ?c ?t|zusammenfassung|kurzfassung|résumé|resumen|resumo|riassunto|samenvatting"
    r"|key ?words(?: and phrases)?|index terms)(?:$| ?[.:—–-]| [A-Z])"
)
_INTRODUCTION = re.compile(r"[1I]\.? ?(?i:introduction|einleitung|introducción)\b")
_CITATION = re.compile(
    r"\w ?\[\d+(?:[,–-] ?\d+)*\]|et al\.|[A-Z][a-z]+\^[\d(a-e]|[A-Z][a-z]+,? \(?(?:19|20)\d\d[a-z]?[);]"
)
_MASTHEAD = re.compile(
    r"^(?:(?:the|international) )*(?:journal|proceedings|transactions|annals)\b|\bjournal$|\bvol(?:\.|ume) ?\d|www\.|://"
    r"|^(?:\w+ ){0,2}(?:article|paper)(?: open access)?$|^open access$|^arxiv:",
    re.IGNORECASE,
)
_LISTED = re.compile(r"^(?:and|AND) |[a-z]\^")
_NOTE_MARK = re.compile(r"(?:\s*[*∗⋆†‡§¶✩☆★,]|(?<=[a-z]{3})\^\w|\[\d\])+$")
_ACCENTS = dict(zip("¨´`ˆ˜ˇ¸˚˝˘˙", "\u0308\u0301\u0300\u0302\u0303\u030c\u0327\u030a\u030b\u0306\u0307", strict=True))
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}]) ?([^\\W\\d_])")
_MOST_PHRASES = 3000
_TITLE_LINES, _BYLINE_ROWS, _CANDIDATES = 5, 40, 6
_ORDINARY_FROM = 200
"""So many blocks show which words the document writes in lower case."""

Row = list[Phrase]


def described(reading: Reading, phrases: Sequence[Phrase], edge: str) -> Reading:
    """With what a paper's first page says in the place of the file's properties. `edge` is the text in its margin."""
    rows = [_cells(row) for row in rows_of(phrases[:_MOST_PHRASES])]
    cells = [cell for row in rows for cell in row]
    text = _text(cells)
    doi = doi_of(cells)
    is_labelled = doi or is_preprint(f"{edge} {text}") or any(_ABSTRACT.match(cell.text) for cell in cells)
    if not (is_labelled or _CITATION.search(text) or any(map(_ends_front, rows))):
        return reading
    prose = " ".join(block.text for block in reading.blocks[:_ORDINARY_FROM])
    ordinary = set(re.findall(r"(?<!\S)[a-z]+(?=[,.]?\s)", prose))
    front = list(takewhile(lambda row: not _ends_front(row), rows))
    titles = _titles(front, _body_size(cells))
    bylines = ((title, _authors(title, rows, ordinary, is_labelled=bool(is_labelled))) for title in titles)
    title, authors = next((pair for pair in bylines if pair[1]), ([], []))
    if not (authors or is_labelled):
        return reading
    own, year = reading.properties, year_of(cells, title, edge)
    found = replace(own, doi=doi, date=year, date_source="text" if year else "")
    if not authors:
        return replace(reading, properties=replace(found, authors=_shown_on(text, own)))
    name = own.title if squashed(own.title) == squashed(_joined(title)) else _joined(title)
    return replace(reading, title=name, properties=replace(found, title=name, authors=tuple(authors)))


def _shown_on(page: str, own: Properties) -> tuple[str, ...]:
    """A paper's file often names its typesetter as the author."""
    return tuple(name for name in own.authors if " " in name and squashed(name) in squashed(page))


def _cells(row: Row) -> Row:
    """The phrases of a row, joined where no more than a wide space parts them. A raised mark becomes an asterisk."""
    cells: Row = []
    for phrase in row:
        last = cells[-1] if cells else None
        if last is None or phrase.left - last.right > 0.9 * max(last.size, phrase.size):
            cells.append(phrase)
        elif len(phrase.words) == 1 and phrase.size < 0.85 * last.size and phrase.y < last.y - 0.15 * last.size:
            cells[-1] = last.part([*last.words, Word("*", phrase.left, phrase.right)])
        else:
            cells[-1] = (phrase if len(last.text) < 3 else last).part(last.words + phrase.words)
    for cell in cells:
        cell.text = _accented(cell.text)
    return cells


def _accented(text: str) -> str:
    """TeX draws an accent before its letter, as a sign of its own."""
    text = _LOOSE_ACCENT.sub(lambda match: match[2].replace("ı", "i") + _ACCENTS[match[1]], text)
    return unicodedata.normalize("NFC", text)


def _body_size(cells: Row) -> float:
    sizes = Counter[float]()
    for cell in cells:
        sizes[round(cell.size, 1)] += len(cell.text)
    return sizes.most_common(1)[0][0]


def _ends_front(row: Row) -> bool:
    return any(_ABSTRACT.match(cell.text) for cell in row) or bool(_INTRODUCTION.match(_text(row)))


def _text(row: Row) -> str:
    return " ".join(cell.text for cell in row)


def _titles(rows: list[Row], body: float) -> list[Row]:
    """The runs of lines that stand out, the largest first."""
    runs: list[Row] = []
    for cell in (cell for row in rows for cell in row if sum(map(str.isalpha, cell.text)) > 1):
        if run := next((run for run in reversed(runs[-4:]) if _continues(run, cell)), None):
            run.append(cell)
        elif cell.size > 1.12 * body or (cell.size > 0.95 * body and (cell.bold or cell.text.isupper())):
            runs.append([cell])
    fitting = (run for run in runs if len(run) <= _TITLE_LINES and not _MASTHEAD.search(_joined(run)))
    return sorted(fitting, key=lambda run: -round(run[0].size))[:_CANDIDATES]


def _continues(run: Row, cell: Phrase) -> bool:
    """A line of small capitals may open in a smaller size."""
    last, slack = run[-1], 0.22 if run[-1].text.isupper() and cell.text.isupper() else 0.04
    is_alike = abs(cell.size - last.size) <= slack * last.size
    is_byline = cell.bold != last.bold and names_in(cell.text, ())
    return is_alike and not is_byline and cell.y - last.y < 2.2 * last.size and _overlaps(cell, run)


def _overlaps(cell: Phrase, others: Row) -> bool:
    return cell.left < max(one.right for one in others) and cell.right > min(one.left for one in others)


def _joined(title: Row) -> str:
    text = ""
    for line in title:
        is_broken = text.endswith("-") and text[-2:-1].isalpha()
        text += line.text if is_broken else f" {line.text}"
    return _NOTE_MARK.sub("", text.strip()[:400]).replace(" *", "")


def _authors(title: Row, rows: list[Row], ordinary: Container[str], *, is_labelled: bool) -> list[str]:
    """The names under a title, or under its subtitle. Without an abstract or the like, their address must follow."""
    below = list(takewhile(lambda row: not _ends_front(row), _under(title, rows)))[:_BYLINE_ROWS]
    last = title[-1]
    for n, row in enumerate(below[:4]):
        names = _names(row, ordinary)
        if len(names) > 1 or (names and not _is_subtitle(row, below[n + 1 : n + 2], ordinary)):
            has_address = AFFILIATION.search(" ".join(map(_text, below[n : n + 6])))
            # After a line in the same type, these may not be the first authors.
            is_first = n == 0 or len(last.text) < 4 or not _is_alike(last, row[0])
            return _byline(below[n:], ordinary) if is_first and (is_labelled or has_address) else []
        is_far = row[0].y - last.y > 2.6 * title[0].size
        # A word or two over another title is a journal's name or a paper's number.
        is_title = row[0].size > title[0].size or len(_text(title).split()) < 3 < len(_text(row).split())
        if is_far or is_title or lists_a_name(_text(row), ordinary):
            break
        last = row[0]
    return []


def _is_subtitle(row: Row, following: list[Row], ordinary: Container[str]) -> bool:
    """Two capitalised words may be a name or a subtitle. They are a subtitle above a list of names in other type."""
    return any(len(_names(one, ordinary)) > 1 and not _is_alike(one[0], row[0]) for one in following)


def _under(title: Row, rows: list[Row]) -> Iterator[Row]:
    """The rows below, without the small print of a column at the side."""
    for row in rows:
        own = [cell for cell in row if cell.y > title[-1].y + 0.5 * cell.size and any(map(str.isalpha, cell.text))]
        inside = [cell for cell in own if _overlaps(cell, title)]
        if inside or (own and own[0].left < title[0].middle < own[-1].right):
            main = max(inside or own, key=lambda cell: len(cell.text))
            yield [cell for cell in own if cell in inside or abs(cell.size - main.size) < 0.05 * main.size]


def _names(row: Row, ordinary: Container[str]) -> list[str]:
    found = [names_in(cell.text, ordinary) for cell in row]
    return [name for names in found for name in names] if found[0] else []


def _is_alike(one: Phrase, other: Phrase) -> bool:
    return abs(one.size - other.size) < 0.03 * one.size and one.bold == other.bold


def _byline(rows: list[Row], ordinary: Container[str]) -> list[str]:
    """The first row's names, and those of later rows in the same type. A town looks like a name, but stands close."""
    first, lines = rows[0][0], [[cell.text for cell in rows[0]]]
    before, was_name = first, True
    for row in rows[1:]:
        cell, end = row[0], lines[-1][-1]
        is_open = end.endswith((",", " and", "&", "-", "·"))
        is_wrapped = was_name and (is_open or len(names_in(end, ordinary)) != 1)
        is_apart = cell.y - before.y > 1.55 * cell.size or not _is_alike(before, first)
        is_listed = was_name and (_LISTED.search(cell.text) or lists_a_name(cell.text, ordinary))
        is_marked = is_listed and "^" in cell.text and abs(cell.size - first.size) < 0.1
        was_name = (is_marked or _is_alike(cell, first)) and not AFFILIATION.search(cell.text.partition(",")[0])
        if was_name and is_wrapped and (joined := _wrapped(end, cell.text, ordinary)):
            lines[-1][-1] = joined
        elif was_name := bool(was_name and (is_apart or is_listed) and _names(row, ordinary)):
            lines.append([cell.text for cell in row])
        elif len(cell.text) > 70 and cell.text[0].islower() and not AFFILIATION.search(cell.text):
            break
        before = cell
    return list(dict.fromkeys(name for line in lines for text in line for name in names_in(text, ordinary)))


def _wrapped(line: str, following: str, ordinary: Container[str]) -> str:
    """The two as one, if that gives more names. A line may break between two names, or inside one."""
    apart, together = f"{line}, {following}", f"{line}{'' if line.endswith('-') else ' '}{following}"
    best = max(line, apart, together, key=lambda text: len(names_in(text, ordinary)))
    return "" if best == line else best
