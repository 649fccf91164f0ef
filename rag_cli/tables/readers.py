"""The planner and the generator each read a question. Where they differ, the generator chooses between the two."""

import math
from collections.abc import Sequence

from rag_cli.models.interfaces import Generator
from rag_cli.models.loader import Models
from rag_cli.records import Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import View
from rag_cli.tables.planner.propose import Proposal, propose
from rag_cli.tables.results import Computed, Readings, Result
from rag_cli.tables.sources import evidence_of, sources_of
from rag_cli.tables.variants import settled
from rag_cli.tables.words import stems
from rag_cli.text.numbers import read_number

SURE = 0.95
"""The planner's probability of being right, from which on the generator is spared."""
UNCLEAR = "The question can be read in more than one way."
DISPUTED = 0.85
"""The most that it is trusted where the generator reads the question otherwise."""
RIVAL = 0.4
"""How often the planner's second reading is right where its first is not."""
SECONDED = 1.0
"""What it adds to the log-odds of the generator's query, that the planner's second reading agrees."""


def readings_of(
    question: str,
    view: View,
    models: Models,
    passages: Sequence[Passage],
    allowed: set[int] | None,
    route: float,
    *,
    write_sql: bool,
) -> Readings | None:
    with sources_of(view.catalog, passages, allowed, question) as sources:
        if not (proposal := propose(question, sources, passages, route, view, models)):
            return None
        if proposal.may_be_prose:
            return Readings(doubt=proposal.doubt, is_unrelated=True)
        results, doubt = proposal.results, proposal.doubt
        if write_sql and not proposal.is_unrelated and (doubt or proposal.trust < SURE):
            results, doubt = _with_generator(question, proposal, models.generator())
        outcomes = list(map(settled, results))
        found = tuple(_computed(result, view.catalog) for own, _ in outcomes for result in own)
        return Readings(found, doubt or outcomes[0][1], proposal.is_unrelated)


def _with_generator(question: str, proposal: Proposal, generator: Generator) -> tuple[list[Result], str | None]:
    from rag_cli.tables.written.choose import chosen
    from rag_cli.tables.written.write import written

    own, planned = written(question, proposal, generator), proposal.results
    if isinstance(own, str):
        is_kept = proposal.doubt or chosen(question, planned[:1], [_log_odds(proposal.trust)], generator)
        return planned, proposal.doubt if is_kept else UNCLEAR
    if planned and _agree(planned[0], own) and not proposal.has_lost_word:
        return planned, None
    chances = [proposal.trust, RIVAL * (1 - proposal.trust)]
    others = [(result, chance) for result, chance in zip(planned, chances, strict=False) if not _agree(result, own)]
    results = [own, *(result for result, _ in others)]
    is_rival = any(_agree(result, own) for result in planned[1:])
    priors = [SECONDED if is_rival else 0.0, *(_log_odds(chance) for _, chance in others)]
    choice = chosen(question, results, priors, generator)
    if choice is None:
        return results, proposal.doubt or UNCLEAR
    return [choice, *(result for result in results if result is not choice)], None


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-3), DISPUTED)
    return math.log(chance / (1 - chance))


def _agree(planned: Result, written: Result) -> bool:
    """The generator's rows may have further cells, such as the sum beside a supplier's name."""
    rows = [{_plain(cell) for cell in row} for row in written.labelled[1:]]
    wanted = [{_plain(cell) for cell in row} for row in planned.labelled[1:] or zip(planned.values)]
    return len(rows) == len(wanted) and all(any(own <= row or row <= own for row in rows) for own in wanted)


def _plain(value: str) -> object:
    number = read_number(value)
    return round(abs(number.value), 2) if number else tuple(stems(value))


def _computed(result: Result, catalog: Catalog) -> Computed:
    notes = [*result.table.notes, *(note for column in result.columns for note in column.notes), *result.notes]
    cited = evidence_of(catalog, result.table, result.cited or [1])
    labelled = result.labelled if result.labelled and len(result.labelled[0]) > 1 else ()
    unique = tuple(dict.fromkeys(notes))
    return Computed(
        result.text, result.working, result.sql, result.count, cited, unique, result.is_lookup, labelled, result.ranks
    )
