"""Builds the plans that a question could mean over a table, and scores them.

A plan is a head (what to work out, from which columns) and a selection (which rows). Its score is a sum over its
parts, so the best heads and the best selections are found apart, and only they are tried together.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, pairwise, product
from operator import and_
from typing import NamedTuple

from rag_cli.tables.columns import Column
from rag_cli.tables.planner.comparisons import periods_in
from rag_cli.tables.planner.conditions import joined_conditions, single_conditions
from rag_cli.tables.planner.linking import Links
from rag_cli.tables.planner.plan import FORMULAS, Aggregate, Condition, Operation, Plan, Term
from rag_cli.tables.scorer import Weights, score, steps
from rag_cli.tables.words import stems
from rag_cli.text.dates import YEAR

CONDITIONS = 11
SELECTIONS = 7
HEADS = 30
MARGIN = 8.0
"""A head and a selection that score this far under the best plan are not tried together."""
CLEARLY = 1.5
TERMS = 3
MOST_FIGURES = 12
SAMPLE = 2000
"""A plan is judged by the rows that it picks among the first so many."""
_SHAPES: dict[Operation, tuple[Aggregate, ...]] = {
    "value": ("count", "distinct", "sum", "mean", "median", "extreme", "range"),
    "per": ("sum", "count"),
    "group": ("count", "sum", "mean"),
    "breakdown": ("count", "sum", "mean"),
    "list": ("",),
    "top": ("",),
    "edge": ("",),
    "neighbour": ("",),
    "difference": ("count", "sum"),
    "minus": ("count", "sum"),
    "change": ("count", "sum"),
    "ratio": ("count", "sum"),
    "share": ("count", "sum"),
}
_GROUPED = ("per", "group", "breakdown")
_TELLING = (
    "money", "cents", "whole", "date", "names", "clock", "percent", "year", "product", "gap", "month", "heading",
    "item", "count beside money",
)  # fmt: skip


class Part(NamedTuple):
    features: tuple[str, ...]
    score: float


@dataclass(frozen=True)
class Candidate:
    plan: Plan
    parts: tuple[Part, ...]
    words: frozenset[int]
    """The positions of the words that it accounts for."""
    score: float


class Planner:
    def __init__(self, links: Links, weights: Weights) -> None:
        self.links, self.weights = links, weights
        self.form = "report" if links.table.unpivoted else "list"
        self._roles: dict[str, list[tuple[Term, Part]]] = {}
        self._cues: dict[str, Part] = {}
        self._masks: dict[str, int] = {}
        self.singles = single_conditions(links)

    def candidates(self, breadth: int = 1) -> list[Candidate]:
        """Best first. Fitting asks for more `breadth`, to find right plans that still score badly."""
        pairs = product(_best(self._heads(), breadth * HEADS), self._selections())
        found: list[Candidate] = []
        best = -math.inf
        for head, rows in sorted(pairs, key=lambda pair: -pair[0].score - pair[1].score):
            if head.score + rows.score < best - breadth * MARGIN:
                break
            for candidate in self._combined(head, rows):
                found.append(candidate)
                best = max(best, candidate.score)
        return _best(found, len(found))

    def shortfall(self, position: int, plan: Plan) -> float:
        """How much more a word speaks for some other operation or aggregate, as "average" does against a sum."""

        def worth(operation: Operation, aggregate: Aggregate) -> float:
            word = self.links.at(position)
            return score([f"do {operation}|{word}", f"take {aggregate}|{word}"], self.weights)

        best = max(worth(operation, aggregate) for operation, own in _SHAPES.items() for aggregate in own)
        return best - worth(plan.operation, plan.aggregate)

    def support(self, position: int, candidate: Candidate) -> float:
        """How much a word speaks for this plan, as "priciest" does for the highest price."""
        word = self.links.words[position]
        naming = re.compile(rf"[|:](?:{re.escape(word.text)}|{re.escape(word.stem)})(?:\||$)")
        return score((f for part in candidate.parts for f in part.features if naming.search(f)), self.weights)

    def _part(self, features: Iterable[str]) -> Part:
        own = tuple(features)
        return Part(own, score(own, self.weights))

    def _candidate(self, plan: Plan, parts: Iterable[Part], words: frozenset[int]) -> Candidate:
        own = tuple(parts)
        return Candidate(plan, own, words, sum(p.score for p in own) + sum(self.covers[n].score for n in words))

    @cached_property
    def covers(self) -> list[Part]:
        """What it is worth to account for each word."""
        return [
            self._part(
                [
                    "covers",
                    f"covers|{self.form}",
                    *(["covers|capital"] if word.capital else []),
                    *(["covers|title"] if in_title else []),
                ]
                + (["covers|digits"] if word.text[0].isdigit() else [])
                if word.is_content
                else ["covers|function word"]
            )
            for n, word in enumerate(self.links.words)
            for in_title in [n in self.links.in_title]
        ]

    @cached_property
    def conditions(self) -> list[Candidate]:
        """The likely conditions, each alone in a plan, best first."""

        def alone(condition: Condition) -> Candidate:
            plan = Plan(self.links.table, "list", conditions=(condition,))
            return self._candidate(plan, [self._part(condition.features)], condition.words)

        singles = _best(map(alone, self.singles), 2 * CONDITIONS)
        singles = [own for own in singles if not any(_outweighs(other, own) for other in singles)]
        joined = joined_conditions(self.links, [single.plan.conditions[0] for single in singles])
        return _best([*singles[:CONDITIONS], *_best(map(alone, joined), 4)], 2 * CONDITIONS)

    @cached_property
    def _grams(self) -> list[str]:
        """The question's words and pairs of words. Those that spell out a cell are marked, since they ask nothing."""
        links = self.links
        named = [c for c in self.singles if c.kind == "is" and c.column.kind == "text" and not c.is_ordinary]
        whole = {n for c in named if len(c.words) > 1 or any("share:4" in f for f in c.features) for n in c.words}
        periods = periods_in(links.question, links.words, links.today, day_first=True)
        whole |= {n for period in periods for n in period.words if links.at(n) == "last"}  # "last month"
        header = {n for term, mention in links.mentions.items() if term.form == "cell" for n in mention.words}
        marked = [("~" if n in whole | header else "") + links.at(n) for n in range(len(links.words))]
        masked = ["^", *("CELL" if n in whole else "COLUMN" if n in header else w for n, w in enumerate(marked)), "$"]
        endings = ["-est" for word in marked if word.endswith("est") and word[0] != "~"]
        return list(dict.fromkeys(["", links.opening + "?", *marked, *endings, *map(" ".join, pairwise(masked))]))

    @cached_property
    def _row_noun(self) -> frozenset[int]:
        """The "projects" of "how many projects", where a column of that name tells the rows apart."""
        keys = (c for c in self.links.table.columns if c.kind == "text" and "unique" in c.traits)
        return frozenset().union(*(self.links.mention_of(column).words for column in keys))

    @cached_property
    def asks_for(self) -> str:
        """The word that asks, and what the word after it names: "how many cell" for "how many tents"."""
        links = self.links
        columns = [column for column in links.table.columns if links.focus in links.mention_of(column).words]
        cells = [c.column for c in self.singles if c.kind == "is" and links.focus in c.words and not c.is_ordinary]
        for name, own in (("column", columns), ("cell", cells)):
            if own:
                return f"{links.opening} {name} {own[0].kind} {'unique' in own[0].traits}"
        return f"{links.opening} {'title' if links.focus in links.in_title else 'other'}"

    @cached_property
    def _asks_for_a_quantity(self) -> bool:
        """Beside a column "Nights", "how many nights" is its figures, and not a number of rows."""
        links = self.links
        if links.opening != "how many" or links.focus < 0:
            return False
        columns = links.table.columns
        amounts = [c.name for c in columns if c.kind == "number" and not {"serial", "year"} & set(c.traits)]
        headings = [value for c in columns if "heading" in c.traits for value in c.values]
        return links.words[links.focus].text in map(str.lower, [*amounts, *headings])

    @cached_property
    def _date_order(self) -> str:
        """The last row is the latest only where the dates rise."""
        traits = next((column.traits for column in self.links.table.columns if column.kind == "date"), ["none"])
        return next((trait for trait in traits if trait in ("none", "rising", "falling")), "mixed")

    def _cue(self, name: str) -> Part:
        """The question's wording, as evidence for an operation, an aggregate or a direction."""
        if name not in self._cues:
            self._cues[name] = self._part(f"{name}|{gram}" for gram in self._grams)
        return self._cues[name]

    def _role(self, role: str) -> list[tuple[Term, Part]]:
        """The terms best fitted to be shown, grouped by, measured or ordered by."""
        if role not in self._roles:
            scored = [
                (term, self._part(self._role_features(role, term))) for term in self.links.terms if _can(role, term)
            ]
            worth = {term: sum(self.covers[n].score for n in self.links.mentions[term].words) for term, _ in scored}
            ranked = sorted(scored, key=lambda pair: -pair[1].score - worth[pair[0]])
            self._roles[role] = ranked[:TERMS] + [pair for pair in ranked[TERMS:] if pair[0].form == "product"][:1]
        return self._roles[role]

    def _role_features(self, role: str, term: Term) -> Iterator[str]:
        links, side = self.links, "measure" if role in ("measure", "order") else "show"
        traits = [*term.traits, *self._standing(term)]
        for fact in (*links.mentions[term].features, *traits):
            yield from (f"{role}:|{fact}", f"{side}s|{fact}")
        yield from (f"{side}s|{links.opening}|{trait}" for trait in traits)
        names = stems(term.name)[:3] if term.form == "cell" and not links.table.unpivoted else []
        names += [f"<{trait}>" for trait in traits if trait in _TELLING]
        for word in dict.fromkeys(word.stem for word in links.words if word.is_content and word.text.isalpha()):
            yield from (f"{side}s|{word}|{name}" for name in names)
        yield from (f"{side}s|{links.opening}?|{name}" for name in names)
        yield from (f"{side}s|{self.asks_for}|{name}" for name in names if links.opening == "how many")

    def _standing(self, term: Term) -> list[str]:
        """Whether it is the first, or the only, column of its kind."""
        column = term.columns[0]

        def kind(traits: list[str]) -> set[str]:
            return set(traits) & {"text", "date", "number", "codes", "serial", "year", "identifier"}

        alike = [other for other in self.links.table.columns if kind(other.traits) == kind(column.traits)]
        place = "only" if len(alike) == 1 else "first" if column is alike[0] else "last" if column is alike[-1] else ""
        standing = [f"{place} {' '.join(sorted(kind(column.traits)))}"] if term.form == "cell" else []
        has_money = any({"money", "cents"} & set(other.traits) for other in self.links.table.columns)
        return standing + (
            ["count beside money"] if has_money and {"whole", "money"} & {*term.traits} == {"whole"} else []
        )

    def _heads(self) -> Iterator[Candidate]:
        nothing: list[tuple[Term | None, Part]] = [(None, Part((), 0.0))]
        dated = f"{self.form}|years in header:{any(re.fullmatch(YEAR, s) for s in self.links.header_stems)}"
        for operation, aggregates in _SHAPES.items():
            for aggregate in aggregates:
                if self.form == "report" and not _suits_report(operation, aggregate):
                    continue
                if aggregate in ("count", "distinct") and self._asks_for_a_quantity:
                    continue
                shown = "group" if operation in _GROUPED or aggregate == "distinct" else "" if aggregate else "show"
                measured = (
                    "order" if operation == "top" else "" if aggregate in ("", "count", "distinct") else "measure"
                )
                shape = f"{operation} {aggregate}"
                cues = [self._cue(f"do {operation}"), self._cue(f"take {aggregate}")]
                priors = [f"{shape}|{fact}" for fact in (self.form, self.links.opening, self.asks_for)]
                cues.append(self._part([shape, *priors, dated]))
                shows, measures = (self._role(role) if role else nothing for role in (shown, measured))
                for (show, a), (measure, b) in product(shows, measures):
                    plan = Plan(self.links.table, operation, aggregate, show, measure)
                    named = [self.links.mentions[term].words for term in (show, measure) if term]
                    named += [self._row_noun] if aggregate == "count" else []
                    facts = [f"{shape}|shows {trait}" for trait in (show.traits if show else ())]
                    if measure and measure.form == "cell":  # A balance, a price or a pace is seldom added up.
                        facts += [f"{aggregate} of|{fact}" for fact in (*stems(measure.name)[-2:], *measure.traits)]
                    if operation == "edge":
                        facts.append(f"edge|dates:{self._date_order}")
                    if show and measure:
                        facts.append(f"{operation}|same:{show.columns == measure.columns} {'date' in show.traits}")
                    yield from self._directed(plan, [*cues, a, b, self._part(facts)], frozenset().union(*named))

    def _directed(self, plan: Plan, parts: list[Part], words: frozenset[int]) -> Iterator[Candidate]:
        """Each way up, and with each small number in the question as the "3" of "top 3" or of "third"."""
        if plan.operation not in ("top", "group", "edge", "neighbour") and plan.aggregate != "extreme":
            yield self._candidate(plan, parts, words)
            return
        traits = plan.measure.traits if plan.measure else []
        scale = "time" if {"date", "year"} & set(traits) else "rank" if "serial" in traits else "size"
        scale = {"edge": "time", "neighbour": "step"}.get(plan.operation, scale)
        for descending in (True, False):
            own, directed = [*parts, self._cue(f"{scale} {descending}")], replace(plan, descending=descending)
            yield self._candidate(directed, own, words)
            for n, word in enumerate(self.links.words if plan.operation in ("top", "group", "edge") else ()):
                if word.number in range(2, 21):
                    count, name = int(word.number or 0), "skip" if word.is_ordinal else "limit"
                    cut = replace(directed, skip=count - 1) if word.is_ordinal else replace(directed, limit=count)
                    around = ["", f"after:{self.links.at(n - 1)}", f"before:{self.links.at(n + 1)}"]
                    yield self._candidate(cut, [*own, self._part(f"{name}|{fact}" for fact in around)], words | {n})

    def _selections(self) -> list[Candidate]:
        found = []
        for size in range(4):
            for chosen in combinations(self.conditions, size):
                conditions = tuple(each.plan.conditions[0] for each in chosen)
                if all(_compatible(a, b) for a, b in combinations(conditions, 2)):
                    shared = sum(bool(a.words & b.words) for a, b in combinations(conditions, 2))
                    facts = [f"{self.form}|conditions:{size}", *([f"{self.form}|overlap"] if shared else [])]
                    plan = Plan(self.links.table, "list", conditions=conditions)
                    parts = [*(each.parts[0] for each in chosen), self._part(facts)]
                    found.append(self._candidate(plan, parts, frozenset().union(*(each.words for each in chosen))))
        ranked = _best(found, len(found))
        paired = [rows for rows in ranked[SELECTIONS:] if any(len(c.sides) == 2 for c in rows.plan.conditions)]
        return [*ranked[:SELECTIONS], *paired[:2], *found[: found[0] not in ranked[:SELECTIONS]]]

    def _combined(self, head: Candidate, rows: Candidate) -> Iterator[Candidate]:
        operation, conditions = head.plan.operation, rows.plan.conditions
        is_cut = head.plan.limit > 1 or head.plan.skip  # The 3 of "top 3" is not also a cell.
        if _is_pointless(head.plan, conditions) or (
            is_cut and any(self.links.words[n].number for n in head.words & rows.words)
        ):
            return
        for common, sides, order in _sides(self.links, operation, conditions):
            plan = replace(head.plan, conditions=common, sides=sides)
            plan = replace(plan, by_size=self._is_all_spending(plan))
            if self._lists_bare_figures(plan) or (sides and self._misreads_formula(plan, rows.words)):
                continue
            shape = f"{operation} {plan.aggregate}"
            facts = [*order, *self._row_features(plan, shape)]
            facts += [f"{self.form}|word used twice"] if head.words & rows.words else []
            for c in conditions:
                facts.append(f"{shape}|{c.kind} {c.column.traits[0] if self.form == 'report' else _spread(c.column)}")
                for role, term in (("show", plan.show), ("measure", plan.measure)):
                    if term and c.column in term.columns:
                        facts.append(f"{operation}|{role} is filtered:{c.kind} {term.form}")
            if plan.show and operation in ("group", "top"):  # "By cash or by card?" asks for one of the two.
                choices = [c.column for c in conditions if "or|by:or" in c.features]
                facts += [f"shows a choice:{column in plan.show.columns}" for column in choices]
                facts += [f"shows one side:{c.column in plan.show.columns}" for c in conditions if len(c.sides) == 2]
            if self.form == "report":
                facts.append(f"{shape}|fixed:{' '.join(sorted(c.column.name for c in conditions))}")
            yield self._candidate(plan, [*head.parts, *rows.parts, self._part(facts)], head.words | rows.words)

    def _lists_bare_figures(self, plan: Plan) -> bool:
        """Dozens of amounts, with nothing to tell them apart, answer no question."""
        traits = set(plan.show.traits) if plan.show and plan.operation == "list" else set()
        is_amount = "number" in traits and not traits & {"year", "serial"}
        return is_amount and self._rows(plan)[0].bit_count() > MOST_FIGURES

    @cached_property
    def _named_totals(self) -> dict[str, frozenset[int]]:
        """The test for each total of a report that the question names in full, and the words that name it."""
        return {
            c.sql: c.words for c in self.singles if c.kind == "is" and {"item|total", "item|share:4"} <= {*c.features}
        }

    def _misreads_formula(self, plan: Plan, words: frozenset[int]) -> bool:
        """No figure adds in an unasked period. A named total is used, alone, and is no share of a part."""
        totals = self._named_totals
        added = [side for condition in plan.all_conditions for side in condition.sides]
        is_total = [any(condition.sql in totals for condition in side) for side in plan.sides]
        return (
            any(not side.words or side.sql in totals for side in added)
            or not all(own <= words for own in totals.values())
            or (plan.operation == "share" and is_total == [True, False] and bool(plan.sides[1]))
        )

    def _row_features(self, plan: Plan, shape: str) -> list[str]:
        """Whether it picks none, one, two, a few or many rows, and whether their amounts are negative."""
        rows = min(self._rows(plan), key=int.bit_count)
        picked = steps(rows.bit_count(), 0, 1, 2, 5) if plan.table.size <= SAMPLE else 4
        features = [f"{shape}|rows:{picked}", f"{self.form}|rows:{picked}"]
        if plan.measure and "signed" in plan.measure.traits and self.form == "list":
            negative = rows & self._mask(f"{plan.measured} < 0")
            signs = "positive" if not negative else "negative" if negative == rows else "mixed"
            features += [
                f"signs|{signs}",
                f"signs|{signs} {shape}",
                f"signs|{signs} {'spending' in plan.measure.traits}",
            ]
        return features

    def _is_all_spending(self, plan: Plan) -> bool:
        """Where a bank's rows are all payments, the biggest is the most negative."""
        if not plan.measure or "spending" not in plan.measure.traits:
            return False
        incoming = self._mask(f"{plan.measure.sql} > 0")
        return not any(rows & incoming for rows in self._rows(plan))

    def _rows(self, plan: Plan) -> list[int]:
        """The rows of each side, a bit each."""
        measured = self._mask(f"{plan.measure.sql} IS NOT NULL" if plan.measure else "1")
        return [
            reduce(and_, (self._mask(condition.sql) for condition in (*plan.conditions, *side)), measured)
            for side in plan.sides or [()]
        ]

    def _mask(self, test: str) -> int:
        if test not in self._masks:
            table = self.links.table
            rows = table.db.execute(f"SELECT rowid FROM {table.sql} WHERE rowid <= {SAMPLE} AND ({test})")
            self._masks[test] = sum(1 << rowid for (rowid,) in rows)
        return self._masks[test]


def _best(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)[:count]


def _outweighs(one: Candidate, other: Candidate) -> bool:
    """The wording alone settles "in March" against "since March". That March has no rows must not."""
    [a], [b] = one.plan.conditions, other.plan.conditions
    is_rival = a.column is b.column and a.column.kind == "date" and a.words == b.words
    return is_rival and (a.kind, b.kind) == ("is", "compares") and one.score > other.score + CLEARLY


def _spread(column: Column) -> str:
    return f"{column.kind} {'unique' if 'unique' in column.traits else 'repeats'}"


def _suits_report(operation: Operation, aggregate: Aggregate) -> bool:
    """Its rows are cells, so their order means nothing, and their number little."""
    counted = aggregate in ("count", "distinct", "median") and operation != "value"
    return operation not in ("per", "breakdown", "edge", "neighbour") and not counted


def _is_pointless(head: Plan, conditions: Sequence[Condition]) -> bool:
    """Whether it ranks or groups what its conditions have already narrowed to one."""
    if head.operation == "neighbour":
        return not conditions
    is_same = head.measure and any(c.kind == "is" and (c.column,) == head.measure.columns for c in conditions)
    if is_same and head.operation == "value" and head.aggregate == "sum":  # The sum of Rating where Rating is 5.
        return True
    fixed = [c.column for c in conditions if c.kind in ("is", "means") and c.column.kind == "text" and c.is_one]
    ranks = head.operation in (*_GROUPED, "top", "edge") or head.aggregate == "distinct"
    if ranks and head.show and head.show.form == "cell" and head.show.columns[0] in fixed:
        return True
    return head.operation in _GROUPED and any("unique" in column.traits for column in fixed)


def _can(role: str, term: Term) -> bool:
    computed = term.form in ("product", "gap")
    if role in ("show", "group"):
        return not computed
    if role == "measure" and "identifier" in term.traits:
        return False
    return computed or (term.form == "cell" and term.columns[0].kind in ("number", "date" if role == "order" else ""))


def _compatible(a: Condition, b: Condition) -> bool:
    """Each needs a word of its own, and one column cannot be two things."""
    if a.words and b.words and not (a.words - b.words and b.words - a.words):
        return False
    if a.column is b.column and a.when and b.when and {a.kind, b.kind} == {"is", "compares"}:
        return False  # "March through May" is not March alone.
    return a.column is not b.column or bool({a.kind, b.kind} & {"compares", "not"})


_Split = tuple[tuple[Condition, ...], tuple[tuple[Condition, ...], ...], list[str]]


def _sides(links: Links, operation: Operation, conditions: tuple[Condition, ...]) -> Iterator[_Split]:
    """The ways to divide conditions between two figures: those in common, each side's own, and features."""
    if operation not in FORMULAS:
        yield conditions, (), []
        return
    for chosen in conditions:
        rest = tuple(condition for condition in conditions if condition is not chosen)
        if operation == "share" and not chosen.outgoing:
            around = [f"after:{links.at(min(chosen.words, default=0) - 1)}", chosen.kind, chosen.column.traits[0]]
            last = all(max(other.words, default=0) <= max(chosen.words, default=0) for other in rest)
            yield rest, ((chosen,), ()), [f"part of all|{fact}" for fact in (*around, f"last:{last}")]
        if len(chosen.sides) != 2:
            continue
        for turned, (a, b) in enumerate([chosen.sides, chosen.sides[::-1]]):
            timed = bool(a.when and b.when and a.when != b.when)
            if timed and operation in ("minus", "change"):  # A change runs forwards in time.
                if a.when > b.when:
                    yield rest, ((a,), (b,)), [f"{operation}|in time"]
            elif not (turned and operation in ("difference", "ratio")):
                after = [f"{n} after:{links.at(min(side.words, default=0) - 1)}" for n, side in enumerate((a, b))]
                facts = [f"turned:{turned}", f"timed:{timed}", *after]
                yield rest, ((a,), (b,)), [f"{operation}|{fact}" for fact in facts]
