"""Runs the likeliest plans, and takes the answer that most of their probability gives."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rag_cli.tables.planner.candidates import SAMPLE, Candidate, Planner
from rag_cli.tables.planner.execute import Run
from rag_cli.tables.planner.plan import Plan
from rag_cli.tables.scorer import Weights
from rag_cli.tables.sources import Source
from rag_cli.tables.unpivot import IN_TEXT
from rag_cli.tables.words import Word
from rag_cli.text.numbers import read_number

RUN = 12
RUN_IF_LARGE = 3
ASKS_FOR = 1.5
"""A word that adds this much to a plan's score has asked for it, as "ratio" or "over" does."""
BOTH = 0.1
"""How likely, beside the best plan, a name or its figure must be to be given too."""
COMPARES = 0.75
"""What some word must add to a comparison, as "under" and "since" do. "Rated 5" is not "rated under 5"."""
_COMPARING = re.compile(r"(?:[<>]=?|between)\|.")


@dataclass(frozen=True, eq=False)
class Choice:
    source: Source
    planner: Planner
    candidate: Candidate
    run: Run
    share: float
    """The probability of all the plans that give this answer."""
    rival: Run | None
    rival_share: float
    lookup: float
    """The probability that the question only asks for a cell."""

    @property
    def is_from_text(self) -> bool:
        """Whether it uses a figure of the sentences round a report's table."""
        table = self.run.plan.table
        return table.unpivoted and any(table.row(rowid).cells[0] == IN_TEXT for rowid in self.run.cited)

    @cached_property
    def left_over(self) -> dict[int, Word]:
        """The words of substance that the plan neither uses nor was asked for by."""
        words = {n: word for n, word in enumerate(self.planner.links.words) if n not in self.candidate.words}
        return {n: w for n, w in words.items() if w.is_content and self.planner.support(n, self.candidate) < ASKS_FOR}


def choose(source: Source, own: Sequence[Planner], candidates: Sequence[Candidate]) -> Choice:
    asked = [each for each in candidates if _is_asked(each.plan, own[0].weights)]
    ranked = sorted(asked or candidates, key=lambda candidate: -candidate.score)
    odds = [math.exp(candidate.score - ranked[0].score) for candidate in ranked]
    total, count = sum(odds), RUN_IF_LARGE if source.forms[0].size > SAMPLE else RUN
    shares: dict[frozenset[str], float] = defaultdict(float)
    first: dict[frozenset[str], tuple[Candidate, Run]] = {}
    alike: dict[frozenset[str], list[Run]] = defaultdict(list)
    for candidate, odd in zip(ranked[:count], odds, strict=False):
        if odd > 0.25 / count:
            result = Run(candidate.plan)
            answer = frozenset(map(_plain, result.values))
            shares[answer] += odd / total
            first.setdefault(answer, (candidate, result))
            alike[answer].append(result)
    best, *others = sorted(shares, key=lambda answer: -shares[answer])
    if (twin := next((o for o in others[:1] if _name_and_figure(first[best][0].plan, first[o][0].plan)), None)) and (
        shares[twin] > BOTH * shares[best]
    ):
        named = max(first[best], first[twin], key=lambda pair: pair[0].plan.operation == "top")[0]
        first[best], shares[best] = (named, Run(named.plan, with_figure=True)), shares[best] + shares[others.pop(0)]
    candidate, result = first[best]
    is_settled = not any(condition.column.variants for condition in candidate.plan.all_conditions)
    if source.is_spreadsheet and result.count == 1 and is_settled and not result.with_figure:
        same = (run for run in alike[best] if ("-" in "".join(run.values)) == ("-" in "".join(result.values)))
        result = min(same, key=lambda run: (run.plan.operation != "list", run.plan.table.unpivoted))  # The plainest.
    planner = next(planner for planner in own if planner.links.table is candidate.plan.table)
    rival, rival_share = (first[others[0]][1], shares[others[0]]) if others else (None, 0.0)
    lookup = sum(odd for each, odd in zip(ranked, odds, strict=True) if each.plan.operation == "list") / total
    return Choice(source, planner, candidate, result, shares[best], rival, rival_share, lookup)


def _is_asked(plan: Plan, weights: Weights) -> bool:
    """Too few of a report's comparisons are fitted on for their words to be known."""
    cues = (filter(_COMPARING.match, own.features) for own in plan.all_conditions if own.kind == "compares")
    return plan.table.unpivoted or all(any(weights.get(cue, 0.0) >= COMPARES for cue in own) for own in cues)


def _plain(value: str) -> str:
    """A cell's "-86.5" and a sum's "£86.50" are one answer."""
    number = read_number(value)
    return f"{abs(number.value)}{'%' if number.unit == '%' else ''}" if number else value


def _name_and_figure(*plans: Plan) -> bool:
    """ "The biggest purchase" may ask for the shop or for the amount. One answer can give both."""
    tops = [plan for plan in plans if plan.operation == "top" and (plan.limit, plan.skip) == (1, 0)]
    if len(tops) != 1 or not (top := tops[0]).measure or top.measure.form != "cell" or top.show is top.measure:
        return False
    return replace(top, operation="value", aggregate="extreme", show=None).sql in (plan.sql for plan in plans)
