"""Whether the premise has each quantity of a claim: as it stands, converted, or worked out from others.

Whether the quantity is of the same thing is the model's to judge. It is given the claim in the source's figures.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rag_cli.records import Evidence
from rag_cli.text.dates import years_in
from rag_cli.text.numbers import stated_scale
from rag_cli.text.quantities import Quantity, quantities_in
from rag_cli.text.terms import content_terms, fold
from rag_cli.verify.arithmetic import Stated, Working, computed, converted, same_size, same_unit
from rag_cli.verify.names import IDENTIFIER
from rag_cli.verify.ruling import Finding, contradicted, lacking

_BOUNDS = {"above": "more than", "least": "at least", "below": "less than", "most": "at most"}
_BOUNDS |= {"from": "from", "to": "to", "by": "by"}
_OPPOSED = [{"above", "below"}, {"above", "most"}, {"least", "below"}, {"least", "most"}]
_OPPOSED += [{"from", "to"}, {"by", "to"}, {"by", "from"}]
_NUMBERING = re.compile(r"\b(?:step|passage|source)s? \d\d?\b(?![.,]\d)", re.IGNORECASE)


class Restated(NamedTuple):
    claim: str
    """With converted and computed quantities put back in the source's words."""
    note: str


def check_figures(
    claim: str, sources: Sequence[Evidence], question: str, language: str, own: str = ""
) -> Finding | Restated:
    """`own` is the claim's language, where it is not the sources'."""
    prose = _NUMBERING.sub(_blank, IDENTIFIER.sub(_blank, claim))
    quantities = quantities_in(prose, own or language)
    stated = [each for source in (sources if quantities else ()) for each in _stated_in(source, language)]
    titles = " ".join(f"{s.source} {s.passage.path.stem} {s.lead_in}" for s in sources).replace("_", " ")
    found = {claimed: _borne_out(claimed, stated, claim, question, titles) for claimed in quantities}
    supposed = {working.supposed for working in found.values() if isinstance(working, Working)}
    restated, shown, codes = claim, list[str](), " ".join(m[0] for s in sources for m in IDENTIFIER.finditer(s.text))
    for claimed, outcome in reversed(found.items()):
        if outcome is None and claimed.phrase not in supposed:
            rival = _rival(claimed, [s for s in stated if not any(_is_same(q, s, claim, titles) for q in found)], claim)
            if not _may_be_missing(claimed, rival, f"{titles} {codes}", question):
                if rival:
                    return contradicted(rival.source, _shown(rival.quantity), _shown(claimed))
                return lacking(f"the source does not have {_shown(claimed)}.")
        elif isinstance(outcome, Finding):
            return outcome
        elif outcome:
            restated, shown = outcome.put_in(restated, claimed), [outcome.shown, *shown]
    working = "; ".join(dict.fromkeys(filter(None, shown)))
    scale = next((s.table_scale for s in stated for q in found if not q.scale and _is_same(q, s, claim, titles)), "")
    return Restated(
        restated, f"Recomputed: {working}" if working else scale and f"The table's figures are in {scale}s."
    )


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _stated_in(source: Evidence, language: str) -> list[Stated]:
    """A table may be "In millions, except per share"."""
    is_row = source.block.kind == "row" and not re.search(r"\bper\b", source.text, re.IGNORECASE)
    scale = stated_scale(f"{source.text} {source.lead_in} {source.passage.text}") if is_row else ""
    return [
        Stated(own, source, "" if own.unit == "%" or own.is_year or own.scale else scale)
        for own in quantities_in(source.text, language)
    ]


def _borne_out(
    claimed: Quantity, stated: Sequence[Stated], claim: str, question: str, titles: str
) -> Finding | Working | None:
    if not (same := [each for each in stated if _is_same(claimed, each, claim, titles)]):
        numbers = [each for each in stated if claimed.kind == each.quantity.kind == "number"]
        workings = (working for each in numbers if (working := converted(claimed, each)))
        return next(workings, None) or computed(claimed, numbers, claim, question)
    best, own = same[0], same[0].quantity
    if all({claimed.bound, each.quantity.bound} in _OPPOSED for each in same) and _follows(claim, best.source):
        return contradicted(best.source, *(f"{_BOUNDS[q.bound]} {_shown(q)}" for q in (own, claimed)))
    if claimed.kind == own.kind == "date" and claimed.moments == own.moments and not own.text.isdigit():
        return Working("", own.text)
    is_reworded = claimed.kind == own.kind == "number" and not claimed.spelled and claimed.digits != own.digits
    words = own.text + claimed.phrase.removeprefix(claimed.text) if claimed.has_sign == own.has_sign else own.text
    return Working("", words if is_reworded and claimed.bound not in ("above", "below") else "")


def _follows(claim: str, source: Evidence) -> bool:
    """ "Under 60% fails" agrees with "at least 60% passes", so the rest of the claim must be the source's."""
    own = set(content_terms(claim))
    return len(own.difference(content_terms(source.in_context))) <= 1 + len(own) / 8


def _is_same(claimed: Quantity, stated: Stated, claim: str, titles: str) -> bool:
    own = stated.quantity
    if claimed.moments and own.moments:
        is_time = "time" in (claimed.kind, own.kind)
        context = f"{titles} {stated.source.passage.text}"
        return bool(claimed.moments & own.moments) if is_time else _is_same_date(claimed, own, context)
    if own.kind in ("date", "time"):  # A year, a day of the month or an hour, standing alone.
        is_part = claimed.kind == "ordinal" or claimed.is_year or (claimed.kind == "number" and not claimed.unit)
        return is_part and any(claimed.digits in (*moment, (moment[0] or 0) % 12) for moment in own.moments)
    if claimed.kind == "time":  # As in "open 9–5".
        return not own.unit and not claimed.moments.isdisjoint({(own.digits, 0), (own.digits + 12, 0)})
    if claimed.is_year or claimed.kind == "date":
        return claimed.is_year and claimed.digits == own.digits
    if claimed.unit == "%" != own.unit and (own.unit or not re.search("%|percent", fold(stated.source.in_context))):
        return False
    return same_size(claimed, stated, claim) and same_unit(claimed, own)


def _is_same_date(claimed: Quantity, own: Quantity, context: str) -> bool:
    """The claim may leave out the day or the year, and the source's year may stand in a heading."""
    years = {None, *years_in(context)}
    return "time" not in (claimed.kind, own.kind) and any(
        month == theirs[1] and day in (None, theirs[2]) and year in ({None, theirs[0]} if theirs[0] else years)
        for year, month, day in claimed.moments
        for theirs in own.moments
    )


def _rival(claimed: Quantity, others: Sequence[Stated], claim: str) -> Stated | None:
    """The quantity that the nearest sentence has in the claimed one's place."""

    def is_alike(stated: Stated) -> bool:
        own = stated.quantity
        if claimed.kind != own.kind or claimed.is_year != own.is_year:
            return claimed.is_year and own.kind == "date" and bool(years_in(own.text))
        if claimed.noun == own.noun or claimed.is_year or (stated.is_cell and not own.unit):
            return True
        if claimed.measure and own.measure:
            return claimed.measure.dimension == own.measure.dimension
        return all(each.has_sign and each.unit != "%" for each in (claimed, own))

    said = {term for term in content_terms(claim.replace(claimed.phrase, " ")) if term.isalpha()}
    near = (s for s in others if 2 * len(said.intersection(content_terms(s.source.in_context))) >= len(said))
    return max(filter(is_alike, near), key=lambda s: s.quantity.digits == claimed.digits, default=None)


def _may_be_missing(claimed: Quantity, rival: Stated | None, titles: str, question: str) -> bool:
    def stands_in(text: str) -> bool:
        is_plain = claimed.text.isdigit() and claimed.text in content_terms(text)  # "CS568" has 568.
        return is_plain or any(claimed.agrees(other) for other in quantities_in(text))

    if stands_in(titles) or any(_is_same_date(claimed, other, titles) for other in quantities_in(titles)):
        return claimed.kind == "date" or claimed.is_year or not rival
    if claimed.is_year and claimed.digits in years_in(titles):
        return True
    if stands_in(question):  # The asker's own case may be repeated, unless the source has a figure that is no limit.
        return not rival or rival.quantity.bound in ("above", "least", "below", "most")
    # Small numbers in words are as often pronouns, or the writer's own count.
    is_small = claimed.value <= 10 and not (claimed.value > 1 and claimed.measure)
    is_loose = claimed.spelled and (is_small or claimed.kind == "ordinal" or claimed.unit == "%")
    return is_loose and not (rival and claimed.unit)


def _shown(quantity: Quantity) -> str:
    return quantity.phrase if quantity.per or (not quantity.is_year and quantity.measure) else quantity.text
