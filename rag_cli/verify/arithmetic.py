"""Whether a source's quantity bears out a claimed one: as it stands, converted, or worked out with others."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

from rag_cli.records import Evidence
from rag_cli.text.dates import years_in
from rag_cli.text.numbers import SCALES
from rag_cli.text.quantities import Quantity, quantities_in
from rag_cli.text.terms import terms
from rag_cli.text.units import measure_of

MOST_OPERANDS = 10
_DOWN = re.compile(
    r"\b(?:loss|lost|negative|minus|decreas|declin|fell|fall|drop|down|deficit|below|used|outflow|less)", re.IGNORECASE
)
_UP = re.compile(r"\b(?:profit|gain|increas|rose|rise|grew|growth|positive|surplus|up\b|inflow|earned)", re.IGNORECASE)
# Among enough figures some sum always fits, so an operation is tried only where the words call for it.
_SUM = re.compile(r"\b(?:total|sum|together|combined|plus|altogether|in all|both)", re.IGNORECASE)
_CHANGE = re.compile(r"\b(?:differen|chang|gap|(?:more|less|fewer|\w+er) than (?![\W]*\d))", re.IGNORECASE)
_RATIO = re.compile(r"\b(?:ratio|times|share|proportion|margin|divided|fraction)|% of|\dx\b", re.IGNORECASE)


class Stated(NamedTuple):
    """A quantity of a source."""

    quantity: Quantity
    source: Evidence
    table_scale: str = ""
    """As "thousand" in a table that is "In thousands"."""

    @property
    def is_cell(self) -> bool:
        return self.source.block.kind == "row"

    @property
    def scale(self) -> float:
        return self.quantity.scale or SCALES.get(self.table_scale, 1)

    @property
    def signed(self) -> float:
        """Before scaling. An accountant's brackets mean minus."""
        own = self.quantity
        return -own.digits if own.minus or (own.bracketed and self.is_cell and not own.is_year) else own.digits

    @property
    def year(self) -> int:
        """Of a cell, the last one named before it, which is its column's."""
        before = self.source.text[: self.quantity.span[0]].rpartition("; ")[2] if self.is_cell else ""
        return max(years_in(before), default=0)


class Working(NamedTuple):
    shown: str
    in_source_words: str
    """What may stand in the claim for the figure, so that the model need not calculate."""
    supposed: str = ""
    """The writer's own case, by which a rate was multiplied, such as "three nights"."""

    def put_in(self, claim: str, claimed: Quantity) -> str:
        before, words = claim[: claimed.span[0]], self.in_source_words
        if words.startswith("from "):  # "Rose by 5" becomes "rose from 10 to 15".
            before = re.sub(r"\bby (?:\w+ )?$", "", before)
        return before + words + claim[claimed.span[1] :] if words else claim


def same_size(claimed: Quantity, stated: Stated, claim: str) -> bool:
    """Whether the number is right, given scale, rounding and sign. Units are not compared."""
    own, value = stated.quantity, abs(stated.signed) * stated.scale
    # With no scale word of its own, a figure may be repeated just as the table prints it.
    as_printed = claimed.scale is None and own.scale is None and claimed.rounds(own.digits)
    # "Over 4,000" is a fair 4,200. It is not a fair 40,000, and one limit does not stand for another.
    side = {"above": 1, "below": -1}.get(claimed.bound, 0) if own.bound in ("", "about", "from", "to", "by") else 0
    if not (as_printed or claimed.rounds(value) or 0 < side * (value - claimed.value) <= claimed.value / 4):
        return False
    if stated.signed >= 0:
        return not claimed.minus or bool(_DOWN.search(stated.source.text))
    if claimed.minus or claimed.bracketed or _DOWN.search(claim):
        return True
    is_gain = any(word.lower() not in stated.source.text.lower() for word in _UP.findall(claim))
    return not own.minus and not is_gain  # Brackets also mark what is paid out or taken off.


def same_unit(one: Quantity, other: Quantity) -> bool:
    """False only where both name a unit or a period, and those differ."""
    periods = {measure_of(one.per), measure_of(other.per)} if one.per and other.per and one.per != other.per else set()
    if len(periods - {None}) > 1:
        return False
    if one.noun == other.noun or not (one.unit and other.unit) or {one.noun, other.noun} == {"£", "pound"}:
        return True
    if one.has_sign or other.has_sign:
        return not all(quantity.has_sign or quantity.measure for quantity in (one, other))
    is_loose = one.noun == "day" and other.noun.endswith(" day")  # Plain "five days" may be said of working days.
    return is_loose or not (one.measure and other.measure) or not set(one.measures).isdisjoint(other.measures)


def converted(claimed: Quantity, stated: Stated) -> Working | None:
    """The same amount in another unit, or over another period."""
    own, value, times = stated.quantity, abs(stated.signed) * stated.scale, ""
    if claimed.per and own.per and claimed.per != own.per:
        to, of = measure_of(claimed.per), measure_of(own.per)
        if not (to and of and to.dimension == of.dimension):
            return None
        periods = max(to.size / of.size, of.size / to.size)
        periods = round(periods) if periods > 10 else periods  # People count 52 weeks to a year.
        value *= periods if to.size > of.size else 1 / periods
        times = f" {'×' if to.size > of.size else '÷'} {periods:.3g}" if periods != 1 else ""
    elif claimed.noun == own.noun:
        return None
    ways = [(1.0, 0.0)] if claimed.noun == own.noun else [
        (of.size / to.size, (of.zero - to.zero) / to.size)
        for to, of in product(claimed.measures, own.measures) if to.dimension == of.dimension
    ]  # fmt: skip
    for factor, offset in ways:
        result, ratio = value * factor + offset, max(factor, 1 / factor)
        error = abs(result - abs(claimed.value))
        is_exact = abs(ratio - round(ratio)) < 1e-6  # Between miles and kilometres people round more freely.
        is_near = claimed.rounds(result) or (not is_exact and error < max(claimed.step, result / 50))
        if is_near and (error <= result / 25 or claimed.bound == "about"):
            return Working(f"{own.phrase}{times} {'=' if error < 1e-6 else '≈'} {claimed.phrase}", own.phrase)
    return None


def computed(claimed: Quantity, stated: Sequence[Stated], claim: str, question: str) -> Working | None:
    """The product, sum, difference, ratio or percentage change that gives the figure."""
    figures = (s for s in stated if not s.quantity.is_year)
    operands = [s for s in figures if not s.quantity.spelled or s.quantity.noun == claimed.noun][:MOST_OPERANDS]
    if found := _product(claimed, operands, f"{question} {claim}"):
        return found
    is_percent = claimed.unit == "%"
    direction = -1 if claimed.minus else bool(_UP.search(claim)) - bool(_DOWN.search(claim))
    for value, shown, used in _results(operands, f"{question} {claim}", is_percent, is_change=bool(direction)):
        is_amount = not is_percent and "÷" not in shown
        scale = used[0].scale if is_amount else 1
        fits = claimed.rounds(value * scale) or (claimed.scale is None and claimed.rounds(value))
        is_alike = all(same_unit(claimed if is_amount else used[0].quantity, each.quantity) for each in used)
        if fits and is_alike and not ("−" in shown and direction * value < 0):
            result = f"{value:,.2f}".rstrip("0").rstrip(".") + ("%" if is_percent else "")
            result += f" (in {next(word for word in SCALES if SCALES[word] == scale)}s)" if scale > 1 else ""
            texts = [each.quantity.phrase for each in used]
            words = " and ".join(texts) if "+" in shown else f"from {texts[1]} to {texts[0]}" if "−" in shown else ""
            return Working(f"{shown} = {result}", words)
    return None


def _product(claimed: Quantity, operands: Sequence[Stated], words: str) -> Working | None:
    """A rate times a count that the claim or question gives, or a percentage of an amount in its own sentence."""
    counts = quantities_in(words)
    for stated in (s for s in operands if s.quantity.noun == claimed.noun):
        own, value = stated.quantity, stated.signed * stated.scale
        for count in counts:
            if [count.noun] == terms(own.per) and claimed.rounds(count.value * value):
                return Working(f"{count.phrase} × {own.phrase} = {claimed.phrase}", own.phrase, count.phrase)
        for share in (s for s in operands if s.source is stated.source and s.quantity.unit == "%"):
            part = f"{share.quantity.text} of"
            if share is not stated and part in share.source.text and claimed.rounds(share.signed * value / 100):
                return Working(f"{part} {own.phrase} = {claimed.phrase}", f"{part} {own.phrase}")
    return None


def _results(
    operands: Sequence[Stated], words: str, is_percent: bool, *, is_change: bool
) -> Iterator[tuple[float, str, Sequence[Stated]]]:
    for group in (*combinations(operands, 2), *combinations(operands, 3), operands) if _SUM.search(words) else ():
        if len(group) > 1 and all((s.quantity.unit == "%") == is_percent for s in group):
            total = sum(s.signed * s.scale for s in group) / group[0].scale
            yield total, " + ".join(s.quantity.text for s in group), group
    for new, old in permutations(operands, 2):
        if (new.quantity.unit == "%") != (old.quantity.unit == "%"):
            continue
        a, b, difference = new.signed, old.signed * old.scale / new.scale, f"{new.quantity.text} − {old.quantity.text}"
        is_comparable = new.quantity.noun == old.quantity.noun and new.year >= (new.year and old.year)
        if (is_change or _CHANGE.search(words)) and is_comparable:
            if not is_percent or new.quantity.unit == "%":
                yield a - b, difference, (new, old)
            if is_percent and b:
                yield 100 * (a - b) / abs(b), f"({difference}) ÷ {old.quantity.text}", (new, old)
        if _RATIO.search(words) and b:
            yield a / b * (100 if is_percent else 1), f"{new.quantity.text} ÷ {old.quantity.text}", (new, old)
