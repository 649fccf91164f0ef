"""The planner's entry point: the table that a question is about, its likeliest plans, and how far to trust them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.models.interfaces import Embedder
from rag_cli.models.loader import Models
from rag_cli.models.vocabulary import has_word
from rag_cli.records import Passage
from rag_cli.store.store import View
from rag_cli.tables.columns import Column
from rag_cli.tables.grids import first_row
from rag_cli.tables.planner.candidates import Planner
from rag_cli.tables.planner.choose import Choice, choose
from rag_cli.tables.planner.comparisons import date_conditions
from rag_cli.tables.planner.linking import Links, Mention
from rag_cli.tables.planner.plan import Condition
from rag_cli.tables.planner.trust import lost_words, trust_features
from rag_cli.tables.planner.values import value_conditions
from rag_cli.tables.results import Result
from rag_cli.tables.scorer import probability, weights
from rag_cli.tables.sources import Source
from rag_cli.tables.table import Table
from rag_cli.tables.words import is_misspelt, stems
from rag_cli.text.dates import MONTH_NAMES, MONTHS, date_of
from rag_cli.text.periods import local_today
from rag_cli.text.terms import WORD

TRUSTED = 0.5
"""The probability of being right at which an answer is shown."""
TRUSTED_ELSEWHERE = 0.9
"""The same, where another table has more of the question's words, or this has none and is one file of several."""
CLOSE = 0.25
"""Another table whose answer is trusted within this of the best makes the question ambiguous."""
FOR_A_TABLE = 0.5
"""The probability of being a question for a table at which it is kept from the prose, even with no answer."""
SURELY_FOR_A_TABLE = 0.9
"""The same, where the search put prose first."""
Cells = list[tuple[str, Column, Sequence[str]]]


@dataclass(frozen=True)
class Proposal:
    table: Table
    results: list[Result]
    """Best first."""
    trust: float
    doubt: str | None
    cells: Cells
    """Words of the question, and the cells that they may mean."""
    has_lost_word: bool
    """A word that may matter, and is not one that any question has, fits nothing in the table."""
    may_be_prose: bool
    """A sentence may still answer it. A few rows may not, since it seems to count or compare them."""
    is_unrelated: bool
    """No table has any word of it, and other files were found too."""


def propose(
    question: str, sources: Sequence[Source], passages: Sequence[Passage], route: float, view: View, models: Models
) -> Proposal | None:
    """None where it is for a reader of passages. `route` is the probability that it is a question for a table."""
    today = local_today()

    def is_word(word: str) -> bool:
        return has_word(models.token_limit(view.catalog.embedder[0]).tokenizer, word)

    question = WORD.sub(lambda word: _month_meant(word[0], is_word), question)
    fits = {source: _fit(question, source, today, is_word) for source in sources}
    if not (close := sorted((s for s in sources if fits[s] >= max(fits.values()) - 1), key=lambda s: -fits[s])):
        return None
    embedder = models.embedder(view.catalog.embedder[0]) if view.has_vectors else None
    choices = [_choice(question, source, embedder, today, is_word) for source in close]
    trust = {choice: _trust(choice, route) for choice in choices}
    is_alone = len(sources) == 1 and all(is_spreadsheet(passage.path) for passage in passages)
    least = max(fits[close[0]] - 1, -1 if is_alone or len({passage.path for passage in passages}) == 1 else 0)
    needed = {c: TRUSTED if fits[c.source] > least else TRUSTED_ELSEWHERE for c in choices}
    trusted = sorted((c for c in choices if trust[c] >= needed[c]), key=lambda c: (-int(fits[c.source]), -trust[c]))
    best = (trusted or choices)[0]
    if _is_for_reader(best, route, bool(trusted)):
        return None
    runs, doubt = [best.run, best.rival], _unnamed_period(best) if trusted else _doubt(best)
    for other in trusted[1:2]:
        is_close = fits[other.source] > fits[best.source] - 1 and trust[other] > trust[best] - CLOSE
        if is_close and other.run.values != best.run.values:
            names = " and ".join(choice.source.forms[0].source for choice in (best, other))
            runs[1], doubt = (
                other.run,
                f"Two tables fit the question, in {names}. Name one, or pick its file with --in.",
            )
    only_rows = all(is_spreadsheet(passage.path) for passage in passages)
    is_kept = trusted or only_rows or route >= (FOR_A_TABLE if first_row(passages[0]) else SURELY_FOR_A_TABLE)
    lost = [] if trusted else lost_words(best)
    return Proposal(
        best.planner.links.table,
        [result for run in runs if run and best.run.values and (result := run.result())],
        trust[best],
        doubt,
        _cells(best),
        has_lost_word=not all(map(best.planner.links.is_ordinary, stems(" ".join(lost)))),
        may_be_prose=not is_kept,
        is_unrelated=not (trusted or fits[close[0]] or (is_alone and not lost)),
    )


def _month_meant(word: str, is_word: Callable[[str], bool]) -> str:
    """The search mends a slip only by the documents' words, and a date in figures has none."""
    month = next((name for name in MONTH_NAMES if is_misspelt(word.lower(), name.lower())), None)
    return month.lower() if month and word.lower() not in MONTHS and not is_word(word.lower()) else word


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
    return probability(trust_features(choice, route, weights("trust")), weights("trust")) if choice.run.values else 0.0


def _is_for_reader(choice: Choice, route: float, trusted: bool) -> bool:
    """A reader can find one cell, or a sentence. It must not be left to count or compare a few rows.

    Of a document's tables, only a report's figures are looked up here. A manual's or a form's are read as passages.
    """
    plan = choice.candidate.plan
    if plan.operation == "list" and not choice.source.is_spreadsheet and not plan.table.unpivoted:
        return True
    named = [condition.column.kind for condition in plan.all_conditions if condition.kind == "is"]
    if plan.operation == "list" and not choice.run.values and named == ["text"] and len(plan.all_conditions) == 1:
        return True  # A figure that is merged down several rows counts in the first alone, and is shown in all.
    if trusted:
        return plan.operation == "list" and (choice.is_from_text or not (plan.all_conditions or choice.candidate.words))
    wordy = any("long" in column.traits for column in plan.columns)
    return choice.lookup > 0.5 and (route < FOR_A_TABLE or wordy or not choice.source.is_spreadsheet)


def _cells(choice: Choice) -> Cells:
    words = choice.planner.links.words
    conditions = [each.plan.conditions[0] for each in choice.planner.conditions]
    named = [own for own in conditions if own.values and own.kind in ("is", "means") and not own.is_ordinary]
    return [(" ".join(words[n].text for n in sorted(own.words)), own.column, own.values) for own in named]


def _unnamed_period(choice: Choice) -> str | None:
    """Of a column for each month, the planner would take any."""
    links, measure = choice.planner.links, choice.candidate.plan.measure
    dated = [column for column in links.table.columns if column.kind == "number" and date_of(column.name)]
    if measure and len(dated) > 1 and any(c in dated and not links.mention_of(c).words for c in measure.columns):
        return f"{links.table.source} has a column for each of several periods, and the question names none."
    return None


def _doubt(choice: Choice) -> str:
    table = choice.source.forms[0]
    if not choice.run.values:
        conditions = " and ".join(condition.text for condition in choice.candidate.plan.all_conditions)
        return f"Found nothing in {table.source} to work it out from{' where ' if conditions else ''}{conditions}."
    if lost := lost_words(choice):
        columns = ", ".join(column.name for column in table.columns[:12])
        return f"Could not place “{'”, “'.join(lost)}” in {table.source}, whose columns are {columns}."
    return f"Could not tell what to work out from {table.source}."
