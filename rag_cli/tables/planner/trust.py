"""The features by which a plan is trusted: how far it stands out, and what becomes of the words that it leaves."""

from collections.abc import Container

from rag_cli.tables.planner.choose import Choice
from rag_cli.tables.scorer import score, steps, weights
from rag_cli.tables.words import stems

AGREED = 0.9
"""The share of the plans that come to one answer, at which that is as good as unopposed."""
COSTLY = -0.7
"""In log-odds of being right. A word whose loss costs more is named to the user."""


def lost_words(choice: Choice) -> list[str]:
    """The words that may matter and that the plan does not use, as they were typed."""
    trust, question = weights("trust"), choice.planner.links.question
    costly = [word for n, word in choice.left_over.items() if score(word_features(choice, n, trust), trust) < COSTLY]
    strange = [word for word in costly if f"word|{word.text}" not in trust]
    return [question[word.start : word.end] for word in strange or costly]


def trust_features(choice: Choice, route: float, known: Container[str]) -> list[str]:
    """`route` is the probability that the question is for a table. `known` has the features that have weights."""
    plan, links = choice.candidate.plan, choice.planner.links
    shape = f"{plan.operation} {plan.aggregate}"
    values = choice.run.values
    features = ["", shape, choice.planner.form, f"{shape}|{links.opening}", f"{shape}|values:{min(len(values), 3)}"]
    features += [f"share>{n}" for n in range(steps(choice.share, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96))]
    if plan.sides:
        features += ["formula", *(f"formula|share>{n}" for n in range(steps(choice.share, 0.5, 0.75, 0.9)))]
    features += [f"rival>{n}" for n in range(steps(choice.rival_share / choice.share, 0.1, 0.3, 0.6))]
    if not choice.left_over:
        is_plain = choice.share >= AGREED and choice.run.count == (len(plan.sides) or 1)
        features += ["every word", f"every word|{choice.planner.form}", *(["every word|plain"] if is_plain else [])]
    if plan.sides and choice.is_from_text:  # The sentence that has the question's words is where the figures stand.
        route, features = 1.0, [*features, "from text"]
    features += [f"route>{n}" for n in range(steps(route, 0.3, 0.5, 0.7, 0.9, 0.97))]
    features += [f"opens:{links.at(0)}", f"conditions:{len(plan.all_conditions)}"]
    features += ["zero"] if values == ["0"] else []
    features += [f"{shape}|{choice.planner.asks_for}", f"{shape}|rows:{min(choice.run.count, 2)}"]
    features += [f"{links.opening}?|shows {trait}" for trait in (plan.show.traits if plan.show else ["nothing"])]
    if plan.aggregate == "count":  # It may be a quantity that is wanted.
        amounts = [column for column in links.table.columns if column.kind == "number" and column not in plan.columns]
        features += [f"count beside|{stem}" for column in amounts[:6] for stem in stems(column.name)[:1]]
    for role, term in (("show", plan.show), ("measure", plan.measure)):
        if term:
            facts = links.mentions[term].features
            features += [f"{role}|{fact}" for fact in facts if fact.startswith(("named", "means:", "means most"))]
            features += [f"{role}|long"] if "long" in term.traits else []
    telling = ("|share:", "|misspelt", "|several", "|outdone", "|rivals:", "|long", "figure|distance", "|ordinary")
    of_conditions = [f"condition|{condition.kind}" for condition in plan.all_conditions]
    of_conditions += [f for own in plan.all_conditions for f in own.features if any(name in f for name in telling)]
    features += dict.fromkeys(of_conditions)  # A formula's two sides are one doubt, and not two.
    negated = any(condition.kind in ("not", "has") for condition in plan.all_conditions)
    unused = [n for n in range(len(links.words)) if n not in choice.candidate.words]
    way = "formula" if plan.sides else negated
    features += [f"small word|{links.at(n)} {way}" for n in unused if not links.words[n].is_content]
    shortfall = max((choice.planner.shortfall(n, plan) for n in unused), default=0.0)
    features += [f"shortfall>{n}" for n in range(steps(shortfall, 0.5, 1, 1.5, 2, 3))]
    return features + [feature for n in choice.left_over for feature in word_features(choice, n, known)]


def word_features(choice: Choice, position: int, known: Container[str]) -> list[str]:
    """What is lost by leaving a word out."""
    links, plan = choice.planner.links, choice.candidate.plan
    word = links.words[position]
    if position in links.in_title:
        return ["left|title"]
    features = [f"word|{word.text}"] if f"word|{word.text}" in known else []
    support = [
        f"left|supports>{n}" for n in range(steps(choice.planner.support(position, choice.candidate), 0.3, 0.7, 1))
    ]
    cells = [c for c in choice.planner.singles if position in c.words and c.kind == "is" and c.column.kind != "number"]
    if cells and not all(condition.is_ordinary for condition in cells):
        whole = any(c.column.kind == "date" or any("share:4" in feature for feature in c.features) for c in cells)
        return [*features, f"left|{choice.planner.form} cell:{whole} {bool(features)}"]
    features += ["left|ordinary, in a cell"] if cells else []
    if any(position in mention.words for mention in links.mentions.values()):
        return [*features, *support, f"left|header {plan.aggregate == 'count'}"]
    if word.stem in stems(choice.source.prose):
        return [*features, "left|prose"]
    if word.text[0].isdigit():
        return ["left|figure"]
    kind = "known" if f"word|{word.text}" in known else "unknown"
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
