"""Finds the table that a question is about, and decides whether its best plan may be shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime

from rag_cli.models.interfaces import Embedder
from rag_cli.models.loader import Models
from rag_cli.models.vocabulary import has_word
from rag_cli.records import Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import View
from rag_cli.tables.choose import Choice, choose, trust_features, word_features
from rag_cli.tables.comparisons import date_conditions
from rag_cli.tables.grids import first_row, is_spreadsheet
from rag_cli.tables.linking import Links, Mention
from rag_cli.tables.plan import Condition
from rag_cli.tables.planner import Planner
from rag_cli.tables.results import Computed, Unplaced
from rag_cli.tables.scorer import probability, score, weights
from rag_cli.tables.sources import Source, evidence_of, sources_of
from rag_cli.tables.unpivot import IN_TEXT
from rag_cli.tables.values import value_conditions
from rag_cli.tables.words import stems
from rag_cli.text.numbers import stated_scale

TRUSTED = 0.5
"""The probability of being right at which an answer is shown."""
TRUSTED_ELSEWHERE = 0.9
"""The same, where another table has more of the question's words, or this has none and is one file of several."""
AGREED = 0.9
"""One row, or a formula of two, is trusted if it accounts for every word, and this share of readings comes to it."""
ASKS_FOR = 1.0
"""A formula accounts for a word that adds this much to its score, as "ratio" does."""
CLOSE = 0.25
"""Another table whose answer is trusted within this of the best makes the question ambiguous."""
FOR_A_TABLE = 0.5
"""The probability of being a question for a table at which it is kept from the prose, even with no answer."""
SURELY_FOR_A_TABLE = 0.9
"""The same, where the search put prose first."""


def answer_over_tables(
    question: str,
    view: View,
    models: Models,
    passages: Sequence[Passage],
    allowed: set[int] | None,
    route: float,
    *,
    write_sql: bool,
) -> Computed | Unplaced | None:
    today = datetime.now().astimezone().date()

    def is_word(word: str) -> bool:
        return has_word(models.token_limit(view.catalog.embedder[0]).tokenizer, word)

    with sources_of(view.catalog, passages, allowed) as sources:
        fits = {source: _fit(question, source, today, is_word) for source in sources}
        close = sorted((s for s in sources if fits[s] >= max(fits.values()) - 1), key=lambda s: -fits[s])
        only_rows = all(is_spreadsheet(passage.path) for passage in passages)
        if not close:
            return None
        embedder = models.embedder(view.catalog.embedder[0]) if view.has_vectors else None
        choices = [_choice(question, source, embedder, today, is_word) for source in close]
        trust = {choice: _trust(choice, route) for choice in choices}
        least = max(fits[close[0]] - 1, 0 if len({passage.path for passage in passages}) > 1 else -1)
        needed = {c: TRUSTED if fits[c.source] > least else TRUSTED_ELSEWHERE for c in choices}
        trusted = sorted((c for c in choices if trust[c] >= needed[c]), key=lambda c: (-int(fits[c.source]), -trust[c]))
        best = (trusted or choices)[0]
        if _is_for_reader(best, route, bool(trusted)):
            return None
        if not (trusted or only_rows or route >= (FOR_A_TABLE if first_row(passages[0]) else SURELY_FOR_A_TABLE)):
            return Unplaced(_doubt(best), may_be_prose=True)
        if write_sql:
            return _by_model(best, bool(trusted), view.catalog, models)
        if not trusted:
            return Unplaced(_doubt(best), is_unrelated=not fits[close[0]])
        for other in trusted[1:2]:
            is_close = fits[other.source] > fits[best.source] - 1 and trust[other] > trust[best] - CLOSE
            if is_close and other.result.values != best.result.values:
                names = " and ".join(choice.source.forms[0].source for choice in (best, other))
                return Unplaced(f"Two tables fit the question, in {names}. Name one, or pick its file with --in.")
        return _computed(best, view.catalog)


def _by_model(choice: Choice, trusted: bool, catalog: Catalog, models: Models) -> Computed | Unplaced:
    """A query can run and still be a misreading, so a trusted plan that disagrees is shown beside it."""
    from rag_cli.tables.written import answer_by_model

    written, own = answer_by_model(choice.planner.links, catalog, models.generator()), choice.result
    if isinstance(written, Unplaced) or not trusted:
        return written
    if all(set(stems(value)) & set(stems(written.value)) for value in own.values):
        return written
    return replace(written, notes=(*written.notes, f"Read another way, it is {own.text}: {own.working}."))


def _fit(question: str, source: Source, today: date, is_word: Callable[[str], bool]) -> float:
    """How many of the question's words the table has. A near spelling counts half, as does a period."""
    exact, near = set[int](), set[int]()
    for table in source.forms:
        links = Links(question, table, None, today, is_word)
        content = {n for n, word in enumerate(links.words) if word.is_content}
        exact |= content & links.in_title
        linked: list[Mention | Condition] = [*links.mentions.values(), *value_conditions(links)]
        for named in linked:
            is_near = any(feature.endswith("misspelt") for feature in named.features)
            (near if is_near else exact).update(content & named.words)
        near.update(n for period in date_conditions(links) for n in content & period.words)
    return len(exact) + len(near - exact) / 2


def _choice(
    question: str, source: Source, embedder: Embedder | None, today: date, is_word: Callable[[str], bool]
) -> Choice:
    own = [Planner(Links(question, table, embedder, today, is_word), weights("plans")) for table in source.forms]
    return choose(source, own, [candidate for planner in own for candidate in planner.candidates()])


def _trust(choice: Choice, route: float) -> float:
    """A sentence with the question's words speaks for the prose, unless it is where the plan's figures stand."""
    plan, trust = choice.candidate.plan, weights("trust")
    route = 1.0 if plan.sides and _is_from_text(choice) else route
    if not choice.result.values:
        return 0.0
    lost = [n for n in choice.left_over if not (plan.sides and choice.planner.support(n, choice.candidate) > ASKS_FOR)]
    is_plain = choice.share >= AGREED and not lost and choice.result.count == (len(plan.sides) or 1)
    return max(probability(trust_features(choice, route, trust), trust), TRUSTED if is_plain else 0)


def _is_from_text(choice: Choice) -> bool:
    table = choice.candidate.plan.table
    return table.unpivoted and any(table.row(rowid).cells[0] == IN_TEXT for rowid in choice.result.cited)


def _is_for_reader(choice: Choice, route: float, trusted: bool) -> bool:
    """A reader can find one cell, or a sentence. It must not be left to count or compare a few rows."""
    plan = choice.candidate.plan
    is_whole = plan.operation == "list" and not (plan.all_conditions or choice.candidate.words)
    if is_whole and not choice.source.is_spreadsheet:  # No row or column is named, so no one column answers.
        return True
    if trusted:
        return plan.operation == "list" and _is_from_text(choice)
    wordy = any("long" in column.traits for column in plan.columns)
    return choice.lookup > 0.5 and (route < FOR_A_TABLE or wordy or not choice.source.is_spreadsheet)


def _doubt(choice: Choice) -> str:
    links, trust = choice.planner.links, weights("trust")
    costs = {n: score(word_features(choice, n, trust), trust) for n in choice.left_over}
    costly = [word for n, word in choice.left_over.items() if costs[n] < -0.7]
    strange = [word for word in costly if f"word|{word.text}" not in trust]
    lost = [links.question[word.start : word.end] for word in strange or costly]
    table = choice.source.forms[0]
    if not choice.result.values:
        conditions = " and ".join(condition.text for condition in choice.candidate.plan.all_conditions)
        return f"Found nothing in {table.source} to work it out from{' where ' if conditions else ''}{conditions}."
    if lost:
        columns = ", ".join(column.name for column in table.columns[:12])
        return f"Could not place “{'”, “'.join(lost)}” in {table.source}, whose columns are {columns}."
    readings = [
        r.plan.describe(("a figure", "one") if r.plan.sides else ()) for r in (choice.result, choice.rival) if r
    ]
    return f"Could not tell what to work out from {table.source}. It may be {', or '.join(readings)}."


def _computed(choice: Choice, catalog: Catalog) -> Computed:
    result, plan = choice.result, choice.candidate.plan
    notes = [*plan.table.notes, *(note for column in plan.columns for note in column.notes)]
    notes += [condition.note for condition in plan.all_conditions if condition.note]
    is_amount = plan.operation not in ("change", "share", "ratio") and plan.aggregate != "count"
    if (scale := stated_scale(plan.table.title)) and is_amount and not set("%") & set(result.text):
        notes.append(f"The table gives its amounts in {scale}s.")
    cited = evidence_of(catalog, plan.table, result.cited or [1])
    is_lookup = plan.operation == "list" and result.count == 1
    return Computed(result.text, result.working, plan.sql, result.count, cited, tuple(dict.fromkeys(notes)), is_lookup)
