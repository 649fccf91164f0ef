"""The entry point: work a question out over a table, say why that cannot be done, or leave it to the prose."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.models.loader import Models
from rag_cli.records import Passage
from rag_cli.store.store import View
from rag_cli.tables.grids import first_row
from rag_cli.tables.route import route_features
from rag_cli.tables.scorer import probability, weights

if TYPE_CHECKING:
    from rag_cli.tables.results import Readings

WORTH_TRYING = 0.05
"""The probability of being a question for a table, under which no table is loaded, unless a spreadsheet came first."""


def compute(
    question: str,
    view: View,
    models: Models,
    passages: Sequence[Passage],
    *,
    allowed: set[int] | None = None,
    write_sql: bool = False,
) -> "Readings | None":
    """None means that the question is not one for a table.

    `passages` are what the search found, best first. `allowed` holds the documents that the filters let through.
    With `write_sql` the generator reads the question too.
    """
    if any(block.markup == "property" for passage in passages for block in passage.chunk.blocks[:1]):
        from rag_cli.tables.notes import with_rows

        passages = with_rows(view.catalog, passages, question)
    if not (first := next(filter(None, map(first_row, passages)), None)):
        return None
    features = route_features(question, passages)
    if first.markup == "property":  # Notes are records, as a spreadsheet's rows are.
        features = ["spreadsheet" if feature == "document" else feature for feature in features]
    route = probability(features, weights("route"))
    if route < WORTH_TRYING and not is_spreadsheet(passages[0].path):
        return None
    from rag_cli.tables.readers import readings_of

    return readings_of(question, view, models, passages, allowed, route, write_sql=write_sql)
