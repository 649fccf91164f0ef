"""Picks the sentences that sum a text up, from its start to its end. It needs no model.

The text is cut into as many parts as there is room for sentences, and each part gives the sentence that has most of
its subject's words. A word names a subject if it comes in bursts: "remote" does, and "basically", which is spread
evenly, does not (residual IDF, Church and Gale 1995). Words that the summary already has count for less.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, groupby

from rag_cli.documents.sentences import evenly, first_line, length, soundness
from rag_cli.records import Evidence
from rag_cli.text.dates import dates_in
from rag_cli.text.numbers import CURRENCY
from rag_cli.text.terms import content_terms, terms

SENTENCE = 26
"""The words that a sentence is reckoned to take."""
STRETCH = 12
"""The sentences within which a word that comes again makes a burst."""
SOUND, WHOLE = 0.45, 0.7
OPENS_PARAGRAPH, OPENS_SECTION, OPENS_CHAPTER, OPENS_OR_CONCLUDES = 1.1, 1.3, 1.6, 2.5
SETTLES = 2.0
"""What a sum of money or a date multiplies a sentence's worth by."""
EVEN = {"spoken": 0.15, "written": 1.0}
"""The weight of a word that is spread evenly. In writing it is the main subject, and in speech a habit."""
IN_HEADING, IN_TOPIC, SAID = 0.5, 4.0, 0.4
"""What is added to a word's weight in a heading and in the topic, and what it is multiplied by once it is said."""
PROSE_SHARE = 0.15
"""With less prose than this, a file is a table or a program, and gets an outline."""
BOILERPLATE = 3
"""A sentence whose opening and closing words come together this often is a formula, and says nothing of its place."""
_MONEY = re.compile(rf"[{CURRENCY}] ?\d|\d ?[{CURRENCY}]")


def pick(units: Sequence[Evidence], most_words: int, language: str, topic: str = "") -> list[Evidence]:
    """In reading order. Together they have at most `most_words`, unless the one best sentence has more."""
    sizes = {unit: length(unit.text) for unit in units}
    if sum(sizes.values()) <= most_words:
        return list(units)
    if not has_prose(units):
        return _outline(units, most_words)
    form = _candidates(units)
    held = {unit: content_terms(unit.text, language) for unit in form}
    weights = _weights(held, language, topic)
    chosen: set[Evidence] = set()

    def best_of(part: Sequence[Evidence], room: float) -> list[Evidence]:
        def worth(unit: Evidence) -> float:
            said = sum(weights[term] for term in held[unit])
            return form[unit] * said / (sizes[unit] + SENTENCE)

        return sorted((unit for unit in part if sizes[unit] <= room and unit not in chosen), key=worth)[-1:]

    def take(part: Sequence[Evidence], kept_back: float = 0.0) -> None:
        for unit in best_of(part, most_words - kept_back - sum(sizes[unit] for unit in chosen)):
            chosen.add(unit)
            weights.update({term: weights[term] * SAID for term in held[unit]})

    parts = split(list(form), max(1, most_words // SENTENCE))
    for done, part in enumerate([parts[0], *parts[:0:-1]]):  # The start and the end choose first.
        take(part, kept_back=(len(parts) - done - 1) * SENTENCE * 0.9)
    for _ in parts:  # What room is left goes first to the sections that have had no word.
        heard = set(map(_section, chosen))
        if most_words - sum(sizes[unit] for unit in chosen) >= SENTENCE * 0.7:
            take([unit for unit in form if form[unit] >= 1 and _section(unit) not in heard] or list(form))
    return [unit for unit in form if unit in chosen] or best_of(list(form), math.inf)


def has_prose(units: Sequence[Evidence]) -> bool:
    return sum(len(unit.text) for unit in units if soundness(unit)) > PROSE_SHARE * sum(len(u.text) for u in units)


def split(units: Sequence[Evidence], count: int) -> list[list[Evidence]]:
    """Up to `count` runs of even weight. A section weighs the root of its length, so a short conclusion is not lost."""
    weights: list[float] = []
    for _, run in groupby(units, key=_section):
        sizes = [len(unit.text) for unit in run]
        root = math.sqrt(sum(sizes))
        weights += [size / root for size in sizes]
    step = sum(weights) / count
    numbers = (int((end - weight / 2) / step) for end, weight in zip(accumulate(weights), weights, strict=True))
    return [[unit for _, unit in run] for _, run in groupby(zip(numbers, units, strict=True), key=lambda pair: pair[0])]


def _section(unit: Evidence) -> object:
    return unit.passage.path, unit.passage.chunk.section[:2]


def _candidates(units: Sequence[Evidence]) -> dict[Evidence, float]:
    """The sentences that could stand alone, each with the worth of its form and its place."""
    sound = {unit: soundness(unit) for unit in units}
    depth = 1 + (len({unit.passage.chunk.section[:1] for unit in units if sound[unit]}) == 1)  # Below a title.

    def chapters(some: Sequence[Evidence]) -> list[list[Evidence]]:
        return [list(run) for _, run in groupby(some, key=lambda unit: unit.passage.chunk.section[:depth])]

    frames = Counter(map(_frame, units))
    # A list of references or of contents has a sentence that looks whole here and there.
    in_prose = {u for run in chapters(units) if sum(sound[u] >= WHOLE for u in run) > len(run) / 5 for u in run}
    tests: tuple[Callable[[Evidence], bool], ...] = (
        lambda unit: sound[unit] >= SOUND,
        lambda unit: frames[_frame(unit)] < BOILERPLATE,
        in_prose.__contains__,
    )
    kept = list({unit.text: unit for unit in reversed(units) if sound[unit]}.values())[::-1]
    for passes in tests:
        if len(passed := list(filter(passes, kept))) > len(kept) / 10:  # Or else the text is simply like that.
            kept = passed
    whole = [unit for unit in kept if sound[unit] >= WHOLE]
    places = {next(run): OPENS_PARAGRAPH for _, run in groupby(whole, key=lambda unit: id(unit.block))}
    places |= {next(run): OPENS_SECTION for _, run in groupby(whole, key=lambda unit: unit.passage.chunk.section)}
    places |= {run[0]: OPENS_CHAPTER for run in chapters(whole)}
    long = [run for run in chapters(whole) if len(run) > 2 and not run[0].block.speaker]
    places |= {run[0]: OPENS_OR_CONCLUDES for run in long[:1] + long[-1:]}
    settles = {unit: SETTLES if _has_sum_or_date(unit.text) else 1.0 for unit in kept}
    return {unit: sound[unit] ** 2 * places.get(unit, 1.0) * settles[unit] for unit in kept}


def _has_sum_or_date(text: str) -> bool:
    return bool(_MONEY.search(text) or next(dates_in(text), None))


def _frame(unit: Evidence) -> tuple[str, ...]:
    pieces = unit.text.split()
    return (*pieces[:3], *pieces[-2:])


def _weights(held: Mapping[Evidence, list[str]], language: str, topic: str) -> dict[str, float]:
    lists = list(held.values())
    counts = Counter(term for own in lists for term in own)
    stretches = [{term for own in lists[n : n + STRETCH] for term in own} for n in range(0, len(lists), STRETCH)]
    spread = Counter(term for stretch in stretches for term in stretch)
    headed = set(terms(" ".join({unit.source for unit in held}), language))
    is_talk = len({unit.block.speaker for unit in held}) > 1
    even = EVEN["spoken" if is_talk else "written"]
    wanted, weights = set(content_terms(topic, language)), {}
    for term, count in counts.items():
        by_chance = len(stretches) * (1 - math.exp(-count / len(stretches)))
        burst = max(0.0, math.log2(by_chance / spread[term]))
        # In most languages the short words are the empty ones.
        weight = math.log(1 + count) * (even + burst) * (min(len(term), 6) / 6 if term.isascii() else 1) ** 2
        weights[term] = weight + (IN_HEADING if term in headed else 0) + (IN_TOPIC if term in wanted else 0)
    return weights


def _outline(units: Sequence[Evidence], most_words: int) -> list[Evidence]:
    """Rows at even steps, or the first line of each definition."""
    runs = groupby(units, key=lambda unit: unit.block.part if unit.block.kind == "code" else id(unit))
    lines = [first_line(next(run)) for _, run in runs]
    usual = sum(length(unit.text) for unit in lines) / len(lines)
    return [lines[n] for n in evenly(range(len(lines)), max(1, int(most_words / usual)))]
