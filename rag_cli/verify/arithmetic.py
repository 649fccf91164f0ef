"""Whether a source's quantity bears out a claimed one: as it stands, converted, or worked out with others."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from rag_cli.records import Evidence
from rag_cli.text.dates import years_in
from rag_cli.text.quantities import SCALES, Quantity, quantities_in
from rag_cli.text.terms import terms
from rag_cli.text.units import measure_of

MOST_OPERANDS = 10
_DOWN = re.compile(
    r"\b(?:loss|lost|negative|minus|decreas|declin|fell|fall|drop|down|deficit|below|used|outflow|less)", re.IGNORECASE
)
_UP = re.compile(r"\b(?:profit|gain|increas|rose|rise|grew|growth|positive|surplus|up\b|inflow|earned)", re.IGNORECASE)
# Among enough figures some sum always fits, so an operation counts only where the words call for it.
_SUM = re.compile(r"\b(?:total|sum|together|combined|plus|altogether|in all|both|insgesamt|zusammen)|共", re.IGNORECASE)
_REST = re.compile(r"\b(?:remain|rest\b|left\b|leav|other|else\b)", re.IGNORECASE)
_CHANGE = re.compile(
    r"\b(?:differen|chang|increas|decreas|more|less|fewer|higher|lower|rose|rise|fell|fall|gr[eo]w|declin|drop|up\b"
    r"|down\b|minus|exceed|gap|longer|shorter|older|younger|cheaper|stieg|sank|mehr|weniger)|增|减",
    re.IGNORECASE,
)
_RATIO = re.compile(
    r"\b(?:ratio|times|twice|share|percent|proportion|margin|divided|per\b|fraction)|% of|\dx\b", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Stated:
    """A quantity of a source, with what its sentence or table says of it."""

    quantity: Quantity
    source: Evidence
    label: frozenset[str]
    """The terms that say what it is a figure of: its clause, or its row and column."""
    column: str = ""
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


@dataclass(frozen=True)
class Working:
    shown: str | None
    operands: tuple[Stated, ...]
    in_source_words: str | None
    """What may stand in the claim for the figure."""
    supposed: str = ""
    """The writer's own case, by which a rate was multiplied, such as "three nights"."""


def same_size(claimed: Quantity, stated: Stated, claim: str) -> bool:
    """Whether the number is right, given scale, rounding and sign. Units are not compared."""
    own, value = stated.quantity, abs(stated.signed) * stated.scale
    # With no scale word of its own, a figure may be repeated just as the table prints it.
    as_printed = claimed.scale is None and own.scale is None and claimed.rounds(own.digits)
    # "Over 4,000" is a fair 4,200. It is not a fair 40,000, and one limit does not stand for another.
    side = {"above": 1, "below": -1}.get(claimed.bound, 0) * (own.bound in ("", "about", "from", "to"))
    if not (as_printed or claimed.rounds(value) or 0 < side * (value - claimed.value) <= claimed.value / 4):
        return False
    if stated.signed >= 0:
        return not claimed.minus or bool(_DOWN.search(stated.source.text))
    if claimed.minus or claimed.bracketed or _DOWN.search(claim):
        return True
    is_gain = any(word.lower() not in stated.source.text.lower() for word in _UP.findall(claim))
    return not own.minus and not is_gain  # Brackets also mark what is paid out or taken off.


def converted(claimed: Quantity, stated: Stated) -> Working | None:
    """The same amount in another unit, or over another period."""
    own, value = stated.quantity, abs(stated.signed) * stated.scale
    factor, times = 1.0, ""
    if claimed.noun != own.noun:
        to, of = claimed.measure, own.measure
        if not (to and of and to.dimension == of.dimension):
            return None
        factor = of.size / to.size
        value = value * factor + (of.zero - to.zero) / to.size
    if claimed.per and own.per and claimed.per != own.per:
        to, of = measure_of(claimed.per), measure_of(own.per)
        if not (to and of and to.dimension == of.dimension):
            return None
        periods = max(to.size / of.size, of.size / to.size)
        periods = round(periods) if periods > 10 else periods  # People count 52 weeks to a year.
        value *= periods if to.size > of.size else 1 / periods
        times = f" {'×' if to.size > of.size else '÷'} {periods:.3g}" * (periods != 1)
    elif claimed.noun == own.noun:
        return None
    error, ratio = abs(value - abs(claimed.value)), max(factor, 1 / factor)
    is_exact = abs(ratio - round(ratio)) < 1e-6  # Between miles and kilometres people round more freely.
    is_near = claimed.rounds(value) or (not is_exact and error < max(claimed.step, value / 50))
    if not is_near or (error > value / 25 and claimed.bound != "about"):
        return None
    return Working(f"{own.phrase}{times} {'=' if error < 1e-6 else '≈'} {claimed.phrase}", (stated,), own.phrase)


def computed(claimed: Quantity, stated: Sequence[Stated], claim: str, question: str) -> Working | None:
    """The sum, difference, ratio or percentage change that gives the figure."""
    numbers = (s for s in stated if s.quantity.kind == "number" and not s.quantity.is_year)
    operands = [s for s in numbers if not s.quantity.spelled or s.quantity.noun == claimed.noun][:MOST_OPERANDS]
    percent = claimed.unit == "%"
    if product := _product(claimed, operands, f"{question} {claim}"):
        return product
    direction = -1 if claimed.minus else bool(_UP.search(claim)) - bool(_DOWN.search(claim))
    for value, shown, used in _results(operands, f"{question} {claim}", percent):
        is_amount = not percent and "÷" not in shown
        scale = used[0].scale if is_amount else 1
        fits = claimed.rounds(value * scale) or (claimed.scale is None and claimed.rounds(value))
        if not fits or ("−" in shown and direction * value < 0):
            continue
        if is_amount and not all(same_unit(claimed, operand.quantity) for operand in used):
            continue
        result = f"{value:,.2f}".rstrip("0").rstrip(".") + "%" * percent
        if scale > 1:
            result += f" (in {next(word for word in SCALES if SCALES[word] == scale)}s)"
        texts = [operand.quantity.phrase for operand in used]
        words = " and ".join(texts) if "+" in shown else f"from {texts[1]} to {texts[0]}" if "−" in shown else None
        return Working(f"{shown} = {result}", tuple(used), words)
    return None


def _product(claimed: Quantity, operands: Sequence[Stated], words: str) -> Working | None:
    """A rate times a count that the claim or question gives, or a percentage of an amount in its own sentence."""
    counts = quantities_in(words)
    for stated in (s for s in operands if s.quantity.noun == claimed.noun):
        own, value = stated.quantity, stated.signed * stated.scale
        for count in counts:
            if [count.noun] == terms(own.per) and claimed.rounds(count.value * value):
                return Working(f"{count.phrase} × {own.phrase} = {claimed.phrase}", (stated,), own.phrase, count.phrase)
        for share in (s for s in operands if s.source is stated.source and s.quantity.unit == "%"):
            part = f"{share.quantity.text} of"
            if share is not stated and part in share.source.text and claimed.rounds(share.signed * value / 100):
                return Working(f"{part} {own.phrase} = {claimed.phrase}", (stated,), f"{part} {own.phrase}")
    return None


def same_unit(one: Quantity, other: Quantity) -> bool:
    """False only where both name a unit or a period, and those differ."""
    if one.per and other.per and one.per != other.per:
        first, second = measure_of(one.per), measure_of(other.per)
        if first and second and first != second:
            return False
    if one.noun == other.noun or not (one.unit and other.unit) or {one.noun, other.noun} == {"£", "pound"}:
        return True
    if one.has_sign or other.has_sign:
        return not all(quantity.has_sign or quantity.measure for quantity in (one, other))
    return not (one.measure and other.measure) or one.measure == other.measure


def _results(operands: Sequence[Stated], words: str, percent: bool) -> Iterator[tuple[float, str, Sequence[Stated]]]:
    parts = operands if _SUM.search(words) else [s for s in operands if s.quantity.text in words.split()]
    if parts:
        for group in (*combinations(parts, 2), *combinations(parts, 3), parts):
            if len(group) > 1 and all((s.quantity.unit == "%") == percent for s in group):
                total = sum(s.signed * s.scale for s in group) / group[0].scale
                yield total, " + ".join(s.quantity.text for s in group), group
    shares = (s for s in operands if percent and s.quantity.unit == "%")
    for share in shares if _REST.search(words) else ():
        yield 100 - share.signed, f"100% less {share.quantity.text}", (share,)
    changes, divides = _CHANGE.search(words), _RATIO.search(words)
    for new, old in permutations(operands, 2):
        if (new.quantity.unit == "%") != (old.quantity.unit == "%"):
            continue
        a, b = new.signed, old.signed * old.scale / new.scale
        years = [max(years_in(s.column or " ".join(s.label)), default=0) for s in (new, old)]
        if changes and (not all(years) or years[0] >= years[1]):
            difference = f"{new.quantity.text} − {old.quantity.text}"
            if not percent or new.quantity.unit == "%":
                yield a - b, difference, (new, old)
            if percent and b:
                yield 100 * (a - b) / abs(b), f"({difference}) ÷ {old.quantity.text}", (new, old)
        if divides and b:
            yield a / b * (100 if percent else 1), f"{new.quantity.text} ÷ {old.quantity.text}", (new, old)
