"""`rag extract`: asks each document the same questions. A cell stays empty unless its answer passes the check."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rag_cli.answer.candidate import Context
from rag_cli.answer.profiles import warm_up
from rag_cli.answer.short import holders_of
from rag_cli.documents.sentences import length
from rag_cli.errors import RagError
from rag_cli.jobs.across import BUDGET, Reply, reply_of
from rag_cli.models.loader import Models
from rag_cli.records import Cell, Progress, Row
from rag_cli.search.find import require_text
from rag_cli.search.question import Focus, Question, parse
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import AskOptions, Filters
from rag_cli.store.store import View
from rag_cli.verify.check import YES_NO
from rag_cli.verify.cite import quote_of

OPTIONS = AskOptions(short=True, budget=BUDGET)
MOST_WORDS = 25
CUTOFF = 0.45
"""A little under a question's, since a field is worded for no one document. Any lower, and more cells are wrong."""


def extract(
    view: View, fields: Mapping[str, str], models: Models, filters: Filters, progress: Progress
) -> Iterator[Row]:
    questions = questions_of(fields)
    require_text(view)
    documents = sorted(view.catalog.documents(allowed_documents(view.catalog, filters)), key=lambda d: d.path)
    warm_up(models)
    models.warm_reader()
    for done, document in enumerate(documents):
        cells: dict[str, Cell] = {}
        for name, question in questions.items():
            progress("extracting", done * len(questions) + len(cells), len(documents) * len(questions))
            cells[name] = _cell(view, replace(question, focus=Focus({document.id})), models)
        yield Row(document.path, cells)


def questions_of(fields: Mapping[str, str]) -> dict[str, Question]:
    if not isinstance(fields, Mapping) or not fields:
        raise RagError('No field was given. Give each a name and a question, as rent="What is the rent?".')
    for name, text in fields.items():
        if not (isinstance(name, str) and name.strip()):
            raise RagError(f'The field {text!r:.80} has no name. Write it as rent="What is the rent?".')
        if not (isinstance(text, str) and text.strip()):
            raise RagError(f'The field {name:.80} has no question. Write it as rent="What is the rent?".')
    return {name: parse(text) for name, text in fields.items()}


def _cell(view: View, question: Question, models: Models) -> Cell:
    reply = reply_of(Context(view, models, OPTIONS, cutoff=CUTOFF), "", question)
    if not (reply and _is_value(reply)):
        return Cell()
    as_spelled = not YES_NO.match(reply.text) and re.search(f"(?i){re.escape(reply.text)}", reply.evidence[0].text)
    return Cell(as_spelled[0] if as_spelled else reply.text, quote_of(reply.evidence))


def _is_value(reply: Reply) -> bool:
    """A label is not, as "End date" is in "Start date: End date: 4 May". Nor is a passage, or a model's words."""
    words = reply.text.rstrip(" :：")
    places = re.finditer(rf"(?i){re.escape(words)} *(?P<colon>[:：](?!//))?", reply.evidence[0].text)
    labels = [bool(place["colon"]) for place in places]
    is_given = reply.computed or YES_NO.match(words) or holders_of(words, reply.evidence)
    return bool(is_given) and length(words) <= MOST_WORDS and words == reply.text and not (labels and all(labels))
