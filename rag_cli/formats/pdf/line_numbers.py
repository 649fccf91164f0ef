"""The line numbers of a manuscript, a bill or a court paper, which would otherwise make a table of its prose.

The numbered rows of a table each begin afresh, so numbers count as those of lines only where sentences run on past
them, or where they go on beside blank lines. The error is to keep them.
"""

import re
from itertools import groupby, pairwise

from rag_cli.formats.pdf.geometry import Phrase, rows_of

_NUMBER = re.compile(r"[0-9]{1,5}")
_STEPS = (1, 5, 10)
_FULL_LINE = 35
_FULL_PAGE = 20


class LineNumbers:
    """Remembers where the last page had them, since a page of headings or short lines shows too little alone."""

    def __init__(self) -> None:
        self._known: list[Phrase] = []

    def strip(self, phrases: list[Phrase]) -> list[Phrase]:
        numbers = [phrase for phrase in phrases if _NUMBER.fullmatch(phrase.text)]
        known, self._known = self._known, []
        for column in _columns(numbers):
            counted = _counting(column)
            if counted and (any(_goes_on(last, counted) for last in known) or _number_lines(counted, phrases)):
                gone = set(map(id, counted))
                phrases = [phrase for phrase in phrases if id(phrase) not in gone]
                self._known.append(counted[-1])
        return phrases


def _overlap(first: Phrase, second: Phrase) -> bool:
    return first.left < second.right and second.left < first.right


def _goes_on(last: Phrase, numbers: list[Phrase]) -> bool:
    """Whether a page counts on from the last in the same margin, or starts again and fills the page as that did."""
    step = int(numbers[0].text) - int(last.text)
    return _overlap(last, numbers[-1]) and (
        step in _STEPS or (last.text == numbers[-1].text and len(numbers) >= _FULL_PAGE)
    )


def _columns(numbers: list[Phrase]) -> list[list[Phrase]]:
    columns: list[list[Phrase]] = []
    for number in sorted(numbers, key=lambda number: number.middle):
        if not columns or not _overlap(columns[-1][-1], number):
            columns.append([])
        columns[-1].append(number)
    return [sorted(column, key=lambda number: number.y) for column in columns]


def _counting(column: list[Phrase]) -> list[Phrase]:
    """The longest run that counts evenly, which leaves out a page number in the same margin."""
    steps = groupby(pairwise(column), lambda pair: int(pair[1].text) - int(pair[0].text))
    run = max((list(pairs) for step, pairs in steps if step in _STEPS), key=len, default=[])
    return [run[0][0], *(second for _, second in run)] if run else []


def _number_lines(numbers: list[Phrase], phrases: list[Phrase]) -> bool:
    own = set(map(id, numbers))
    if len(numbers) < 3 or any(
        _overlap(phrase, numbers[-1]) and numbers[0].y < phrase.y < numbers[-1].y and id(phrase) not in own
        for phrase in phrases
    ):
        return False
    rows = [(number, row) for row in rows_of(phrases) for number in row if id(number) in own]
    beside = [
        min(rest, key=lambda phrase: max(phrase.left - number.right, number.left - phrase.right)).text
        for number, row in rows
        if (rest := [phrase for phrase in row if not _NUMBER.fullmatch(phrase.text)])
    ]
    is_list = numbers[0].text == "1" and all(text[0].islower() for text in beside)
    run_on = sum(len(text) >= _FULL_LINE and text[0].islower() for text in beside)
    if run_on >= max(2, 0.2 * len(beside)) and not is_list:
        return True
    in_margin = id(min(phrases, key=lambda phrase: phrase.left)) in own
    return in_margin and len(numbers) >= _FULL_PAGE and sum(len(row) == 1 for _, row in rows) >= 0.2 * len(numbers)
