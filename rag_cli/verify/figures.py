"""Whether the sources have a claim's quantity, and have it for the same thing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rag_cli.records import Evidence
from rag_cli.text.dates import years_in
from rag_cli.text.quantities import Quantity, quantities_in
from rag_cli.text.terms import content_terms, fold
from rag_cli.verify.arithmetic import Stated, Working, computed, converted, same_size, same_unit

_TABLE_SCALE = re.compile(
    r"(?:\bin |\(|[$€£¥] ?)(thousand|million|billion)s\b|[$€£¥(]['’]?(000)s?\b(?!,)", re.IGNORECASE
)
_CLAUSE_ENDS = (re.compile(r"[;；]|\b(?:and|but|while|whereas|or|und|aber)\b"), re.compile(r", |[，(\n]"))
_SIDES = {"above": 1, "least": 1, "below": -1, "most": -1, "from": 2, "to": -2}
"""Bounds that add up to zero are opposites."""
_BOUNDS = {
    "above": "more than",
    "least": "at least",
    "below": "less than",
    "most": "at most",
    "from": "from",
    "to": "to",
}


@dataclass(frozen=True)
class Fault:
    reason: str
    rival: Evidence | None = None
    """The source that says something else, where one does."""


@dataclass(frozen=True)
class Figures:
    """The quantities that one claim is checked against."""

    claim: str
    question: str
    near: Sequence[Stated]
    wider: Sequence[Stated]
    """Those in the rest of the passages."""
    titles: str
    language: str

    def check(self, claimed: Quantity, clause: frozenset[str]) -> Fault | Working | None:
        """None where the quantity is not the sources' but is no fault either, such as "one" in "one of them"."""
        stated = [*self.near, *self.wider]
        said = clause | _terms(self.question, self.language)
        same = [s for s in stated if self._is_verbatim(claimed, s)]
        rival = self._rival(claimed, same, said)
        if not same or rival:
            same = [s for s in stated if s in same or self._is_same(claimed, s)]
            rival = self._rival(claimed, same, said)
        if same and not rival:
            return _as_stated(claimed, max(same, key=lambda s: len(s.label & clause)), same, clause)
        if claimed.kind == "number":
            workings = (w for s in stated if s.quantity.kind == "number" and (w := converted(claimed, s)))
            if working := next(workings, None) or computed(claimed, self._named(stated), self.claim, self.question):
                return working
        return self._fault(claimed, rival or _nearest(claimed, self.near, clause), certain=bool(rival))

    def _named(self, stated: Sequence[Stated]) -> Sequence[Stated]:
        """Where the claim or the question names rows of a table, a sum may not draw on the others."""
        said = _terms(f"{self.question} {self.claim}", self.language)
        rows = {s: s.label - _terms(s.column, self.language) for s in stated if s.is_cell}
        return [s for s, row in rows.items() if len(row & said) > len(row) / 3] or stated

    def _is_verbatim(self, claimed: Quantity, stated: Stated) -> bool:
        """Decided without a look at what units or dates mean."""
        own = stated.quantity
        if own.kind in ("date", "time"):
            is_part = claimed.kind != "number" or claimed.is_year or not claimed.unit
            return is_part and bool(re.search(rf"(?<![\d:]){re.escape(fold(claimed.text))}(?![\d:])", fold(own.text)))
        is_bare = claimed.unit != "%" and (not claimed.unit or not own.unit or claimed.is_year)
        same_words = (claimed.noun == own.noun or is_bare) and (claimed.per == own.per or "" in (claimed.per, own.per))
        return claimed.kind in ("number", "ordinal") and same_words and _same_number(claimed, stated, self.claim)

    def _is_same(self, claimed: Quantity, stated: Stated) -> bool:
        own = stated.quantity
        if {claimed.kind, own.kind} & {"date", "time"}:
            return _same_moment(claimed, stated, self.titles)
        if claimed.unit == "%" and own.unit != "%":
            has_percent = re.search(r"%|percent", stated.source.in_context, re.IGNORECASE)
            return not own.unit and bool(has_percent) and _same_number(claimed, stated, self.claim)
        if not (_same_number(claimed, stated, self.claim) and same_unit(claimed, own)):
            return False
        is_thing = own.unit and not own.has_sign and own.noun != "degre" and claimed.noun not in stated.label
        if is_thing and claimed.measure and not own.measure:
            return False  # "Two months" is not "two episodes", though it may be "two further months".
        # "26 lanes" is not borne out by "26 months" where the source counts its lanes too.
        counted = [s.label for s in self.near if s.quantity.noun == claimed.noun != own.noun]
        return not counted or (claimed.noun in stated.label and stated.label not in counted)

    def _rival(self, claimed: Quantity, same: Sequence[Stated], said: frozenset[str]) -> Stated | None:
        """The figure of the row, column, year or clause that the claim names, where it names none that has its own."""

        def beats(other: Stated, own: Stated) -> bool:
            units = {own.quantity.noun, other.quantity.noun}
            theirs, ours = other.label - own.label - units, own.label - other.label - units
            is_other_year = (
                other.source is own.source and years_in(" ".join(ours)) and years_in(" ".join(theirs & said))
            )
            is_named = bool(is_other_year) or len(theirs & said) >= max(1, 0.75 * len(theirs))
            return is_named and len(ours & said) <= 0.25 * len(ours) and "respectively" not in own.source.text

        cells = (s for s in self.wider if s.is_cell)
        others = (s for s in (*self.near, *cells) if same and s not in same and _alike(claimed, s))
        return next((other for other in others if all(beats(other, own) for own in same)), None)

    def _fault(self, claimed: Quantity, rival: Stated | None, *, certain: bool) -> Fault | None:
        def has(text: str) -> bool:
            is_plain = claimed.kind != "date" and claimed.text.isdigit() and claimed.text in content_terms(text)
            return is_plain or any(fold(q.text) == fold(claimed.text) for q in quantities_in(text, self.language))

        if not certain:
            # The asker's own case may be repeated, unless the source gives another figure that is no mere limit.
            is_open = not rival or abs(_SIDES.get(rival.quantity.bound, 0)) == 1
            is_titled = has(self.titles) or (claimed.is_year and claimed.digits in years_in(self.titles))
            if (is_titled and (claimed.is_year or not rival)) or (is_open and has(self.question)):
                return None
            # Small numbers in words are as often pronouns, or the writer's own count.
            is_loose = claimed.spelled and claimed.value <= 10 and not (claimed.value > 1 and claimed.measure)
            is_loose = is_loose or (claimed.spelled and (claimed.kind == "ordinal" or claimed.unit == "%"))
            if is_loose and not (rival and claimed.unit and _alike(claimed, rival, measured=True)):
                return None
        if not rival:
            return Fault(f"the source does not have {_shown(claimed)}.")
        return Fault(f"the source says {_shown(rival.quantity)}, not {_shown(claimed)}.", rival.source)


def stated_in(source: Evidence, language: str) -> Iterator[Stated]:
    text, quantities = source.text, quantities_in(source.text, language)
    if source.block.kind != "row":
        for quantity, clause in zip(quantities, clauses(text, quantities, language), strict=True):
            yield Stated(quantity, source, clause)
        return
    # A table may be "In millions, except per share".
    around = f"{text} {source.lead_in} {source.passage.text}"
    match = None if re.search(r"\bper\b", text, re.IGNORECASE) else _TABLE_SCALE.search(around)
    scale = (match[1] or "thousand").lower() if match else ""
    row = _terms(re.split(r" — | \| ", text)[0], language)
    for quantity in quantities:
        cell = re.split("; | — ", text[max(0, quantity.span[0] - 200) : quantity.span[0]])[-1]
        column = cell.rpartition(": ")[0]
        is_scaled = not (quantity.unit == "%" or quantity.is_year or quantity.scale)
        yield Stated(quantity, source, row | _terms(column, language), column, scale * is_scaled)


def clauses(text: str, quantities: Sequence[Quantity], language: str) -> list[frozenset[str]]:
    """For each quantity, the terms of its part of the sentence, which is cut between figures of one sort."""
    sorts: dict[object, list[Quantity]] = {}
    for quantity in quantities:
        sorts.setdefault((quantity.kind, quantity.is_year, quantity.has_sign and quantity.unit), []).append(quantity)
    found: dict[Quantity, frozenset[str]] = {}
    for group in sorts.values():
        parts, start, members = [], 0, [group[0]]
        for before, after in pairwise(group):
            ends = (pattern.search(text, before.span[1], after.span[0]) for pattern in _CLAUSE_ENDS)
            if end := next(filter(None, ends), None):
                parts.append((text[start : end.start()], members))
                start, members = end.end(), []
            members.append(after)
        for part, inside in [*parts, (text[start:], members)]:
            own = _terms(part, language) - _terms(" ".join(q.text for q in inside), language)
            found |= dict.fromkeys(inside, own)
    return [found[quantity] for quantity in quantities]


def _terms(text: str, language: str) -> frozenset[str]:
    return frozenset([*content_terms(text, language), *map(str, years_in(text))])


def _same_number(claimed: Quantity, stated: Stated, claim: str) -> bool:
    return claimed.digits == stated.quantity.digits if claimed.is_year else same_size(claimed, stated, claim)


def _same_moment(claimed: Quantity, stated: Stated, titles: str) -> bool:
    own, around = stated.quantity, f"{titles} {stated.source.passage.text}"
    if not claimed.moments:  # A year, a day of the month or an hour, standing alone.
        return any(claimed.digits in (*m, m[0] and m[0] % 12) for m in own.moments) and (
            claimed.kind == "ordinal" or claimed.is_year or not claimed.unit
        )
    if "time" in (claimed.kind, own.kind):
        is_hour = own.kind == "number" and not own.unit  # As in "open 9–5".
        return bool(claimed.moments & ({(own.digits, 0), (own.digits + 12, 0)} if is_hour else own.moments))
    # The year may stand in a heading, and the day at the other end of a range such as "3–5 March".
    ends = re.findall(
        rf"(\d+)\w{{0,2}} ?[-–&] ?{(date := re.escape(own.text))}|{date} ?[-–&] ?(\d+)", stated.source.text
    )
    days = [int(first or last) for first, last in ends]
    return any(
        month == their_month
        and day in (None, their_day, *days)
        and (year in (None, their_year) or (their_year is None and year in years_in(around)))
        for year, month, day in claimed.moments
        for their_year, their_month, their_day in own.moments
    )


def _alike(claimed: Quantity, stated: Stated, *, measured: bool = False) -> bool:
    """Whether the one could stand in the other's place. With `measured`, weeks are like months."""
    own = stated.quantity
    if claimed.kind != own.kind or claimed.is_year != own.is_year:
        return measured and claimed.is_year and own.kind == "date" and bool(years_in(own.text))
    if claimed.noun == own.noun or claimed.is_year or (stated.is_cell and not own.unit):
        return True
    if not measured:
        return claimed.is_duration and own.is_duration
    is_money = [quantity.has_sign and quantity.unit != "%" for quantity in (claimed, own)]
    if claimed.measure and own.measure:
        return claimed.measure.dimension == own.measure.dimension or claimed.digits == own.digits
    return all(is_money)


def _nearest(claimed: Quantity, near: Sequence[Stated], clause: frozenset[str]) -> Stated | None:
    """The quantity that the source has where the claim has its own."""
    is_bare = claimed.kind == "number" and not (claimed.unit or claimed.is_year)
    placed = (s for s in near if len(s.label & clause) >= max(len(clause) / 2, 2 * (is_bare and not s.is_cell)))
    alike = (s for s in placed if _alike(claimed, s, measured=True))
    return max(alike, key=lambda s: (len(s.label & clause), s.quantity.digits == claimed.digits), default=None)


def _as_stated(claimed: Quantity, best: Stated, same: Sequence[Stated], clause: frozenset[str]) -> Fault | Working:
    own, side = best.quantity, _SIDES.get(claimed.bound, 0)
    # "Under 60% fails" agrees with "at least 60% passes", so the rest of the clause must be the source's.
    is_reversed = side and all(side + _SIDES.get(s.quantity.bound, 0) == 0 for s in same)
    if is_reversed and len(clause - best.label) <= 1 + len(clause) / 4:
        theirs, ours = (f"{_BOUNDS[q.bound]} {_shown(q)}" for q in (own, claimed))
        return Fault(f"the source says {theirs}, not {ours}.", best.source)
    note = f"The table's figures are in {best.table_scale}s." if best.table_scale and not claimed.scale else None
    is_reworded = claimed.kind == own.kind and fold(claimed.text) not in fold(own.text)
    words = own.text + claimed.phrase.removeprefix(claimed.text) if claimed.has_sign == own.has_sign else own.text
    return Working(note, (best,), words if is_reworded and not claimed.spelled else None)


def _shown(quantity: Quantity) -> str:
    return quantity.phrase if quantity.per or (not quantity.is_year and quantity.measure) else quantity.text
