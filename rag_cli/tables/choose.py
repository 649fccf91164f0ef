"""Runs the likeliest plans, takes the answer that most of their probability gives, and says how far to trust it."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from rag_cli.tables.execute import Result
from rag_cli.tables.plan import Plan
from rag_cli.tables.planner import SAMPLE, Candidate, Planner
from rag_cli.tables.scorer import steps
from rag_cli.tables.sources import Source
from rag_cli.tables.words import Word, stems
from rag_cli.text.numbers import read_number

RUN = 12
RUN_IF_LARGE = 3
BOTH = 0.1
"""How likely, beside the best plan, a name or its figure must be to be given too."""


@dataclass(frozen=True, eq=False)
class Choice:
    source: Source
    planner: Planner
    candidate: Candidate
    result: Result
    share: float
    """The probability of all the plans that give this answer."""
    rival: Result | None
    rival_share: float
    lookup: float
    """The probability that the question only asks for a cell."""

    @property
    def left_over(self) -> dict[int, Word]:
        """The words of substance that the plan does not account for."""
        words = enumerate(self.planner.links.words)
        return {n: word for n, word in words if word.is_content and n not in self.candidate.words}


def choose(source: Source, own: Sequence[Planner], candidates: Sequence[Candidate]) -> Choice:
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    odds = [math.exp(candidate.score - ranked[0].score) for candidate in ranked]
    total, count = sum(odds), RUN_IF_LARGE if source.forms[0].size > SAMPLE else RUN
    shares: dict[frozenset[str], float] = defaultdict(float)
    first: dict[frozenset[str], tuple[Candidate, Result]] = {}
    for candidate, odd in zip(ranked[:count], odds, strict=False):
        if odd > 0.25 / count:
            result = Result(candidate.plan)
            answer = frozenset(map(_plain, result.values))
            shares[answer] += odd / total
            first.setdefault(answer, (candidate, result))
    best, *others = sorted(shares, key=lambda answer: -shares[answer])
    if (twin := next((o for o in others[:1] if _name_and_figure(first[best][0].plan, first[o][0].plan)), None)) and (
        shares[twin] > BOTH * shares[best]
    ):
        named = max(first[best], first[twin], key=lambda pair: pair[0].plan.operation == "top")[0]
        first[best], shares[best] = (named, Result(named.plan, with_figure=True)), shares[best] + shares[others.pop(0)]
    candidate, result = first[best]
    planner = next(planner for planner in own if planner.links.table is candidate.plan.table)
    rival, rival_share = (first[others[0]][1], shares[others[0]]) if others else (None, 0.0)
    lookup = sum(odd for each, odd in zip(ranked, odds, strict=True) if each.plan.operation == "list") / total
    return Choice(source, planner, candidate, result, shares[best], rival, rival_share, lookup)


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


def trust_features(choice: Choice, route: float, known: Container[str]) -> list[str]:
    """`route` is the probability that the question is for a table. `known` has the features that have weights."""
    plan, links = choice.candidate.plan, choice.planner.links
    shape = f"{plan.operation} {plan.aggregate}"
    values = choice.result.values
    features = ["", shape, choice.planner.form, f"{shape}|{links.opening}", f"{shape}|values:{min(len(values), 3)}"]
    features += [f"share>{n}" for n in range(steps(choice.share, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96))]
    features += [f"rival>{n}" for n in range(steps(choice.rival_share / choice.share, 0.1, 0.3, 0.6))]
    features += [f"route>{n}" for n in range(steps(route, 0.3, 0.5, 0.7, 0.9, 0.97))]
    features += [f"opens:{links.at(0)}", f"conditions:{len(plan.all_conditions)}"]
    features += ["zero"] if values == ["0"] else []
    features += [f"{shape}|{choice.planner.asks_for}", f"{shape}|rows:{min(choice.result.count, 2)}"]
    features += [f"{links.opening}?|shows {trait}" for trait in (plan.show.traits if plan.show else ["nothing"])]
    if plan.aggregate == "count":  # It may be a quantity that is wanted.
        amounts = [column for column in links.table.columns if column.kind == "number" and column not in plan.columns]
        features += [f"count beside|{stem}" for column in amounts[:6] for stem in stems(column.name)[:1]]
    for role, term in (("show", plan.show), ("measure", plan.measure)):
        if term:
            facts = links.mentions[term].features
            features += [f"{role}|{fact}" for fact in facts if fact.startswith(("named", "means:", "means most"))]
            features += [f"{role}|long"] if "long" in term.traits else []
    for condition in plan.all_conditions:
        features.append(f"condition|{condition.kind}")
        telling = ("|share:", "|misspelt", "|several", "|outdone", "|rivals:", "|long", "figure|distance")
        features += [feature for feature in condition.features if any(name in feature for name in telling)]
    negated = any(condition.kind in ("not", "has") for condition in plan.all_conditions)
    unused = [n for n in range(len(links.words)) if n not in choice.candidate.words]
    features += [f"small word|{links.at(n)} {negated}" for n in unused if not links.words[n].is_content]
    regret = max((choice.planner.regret(n, plan) for n in unused), default=0.0)
    features += [f"regret>{n}" for n in range(steps(regret, 0.5, 1, 1.5, 2, 3))]
    return features + [feature for n in choice.left_over for feature in word_features(choice, n, known)]


def word_features(choice: Choice, position: int, known: Container[str]) -> list[str]:
    """What is lost by leaving a word out."""
    links, plan = choice.planner.links, choice.candidate.plan
    word = links.words[position]
    if position in links.in_title:
        return ["left|title"]
    features = [f"word|{word.text}"] if f"word|{word.text}" in known else []
    support = [
        f"left|supports>{n}" for n in range(steps(choice.planner.support(position, choice.candidate), 0.3, 1, 2, 4))
    ]
    cells = [c for c in choice.planner.singles if position in c.words and c.kind == "is" and c.column.kind != "number"]
    if cells:
        whole = any(c.column.kind == "date" or any("share:4" in feature for feature in c.features) for c in cells)
        return [*features, f"left|{choice.planner.form} cell:{whole} {bool(features)}"]
    if any(position in mention.words for mention in links.mentions.values()):
        return [*features, *support, f"left|header {plan.aggregate == 'count'}"]
    if word.stem in stems(choice.source.prose):
        return [*features, "left|prose"]
    if word.text[0].isdigit():
        return ["left|figure"]
    kind = "known" if features else "unknown"
    facts = ["", f"after:{links.at(position - 1)}", f"before:{links.at(position + 1)}", f"shape:{plan.aggregate}"]
    facts += [f"before a linked word:{position + 1 in choice.candidate.words | links.in_title}"]
    marks = {"verb": word.text.endswith("ed"), "capital": word.capital, "plural": word.text.endswith("s")}
    facts += [mark for mark, holds in marks.items() if holds]
    facts += [f"asked for:{plan.aggregate == 'count'} {bool(plan.all_conditions)}"] if position == links.focus else []
    if links.closeness:
        closeness, columns = links.closeness[position], links.table.columns
        used = max(closeness[place] for place in [*map(columns.index, plan.columns), -1])
        facts += [f"means>{n}" for n in range(steps(used, 0.1, 0.2, 0.3, 0.45))]
        values = zip(links.categories, closeness[len(columns) : -1], strict=True)
        like = max((near for (column, _), near in values if column not in plan.columns), default=0.0)
        facts += [f"like a value>{n}" for n in range(steps(like - used, 0, 0.1, 0.2))]
    facts += ["superlative"] if word.text.endswith("est") else []
    facts += [f"narrowed:{bool(plan.all_conditions)} {bool(plan.show)}"]
    # A table from a page is asked about in the page's words. One's own records are asked about in their own.
    is_own = not {"i", "we", "my", "our", "me", "us"}.isdisjoint(other.text for other in links.words)
    return [*features, *support, *(f"{side}|{fact}" for side in (kind, f"{kind} own:{is_own}") for fact in facts)]
