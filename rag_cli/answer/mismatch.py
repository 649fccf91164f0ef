"""Notices when the evidence is about another entity or period than the question asks for.

It errs towards letting a question through: only a plain absence counts.
"""

from rag_cli.documents.dated import date_asked, has_date, is_dated, is_over, is_record
from rag_cli.documents.references import references_in
from rag_cli.records import Evidence
from rag_cli.search.identity import Named
from rag_cli.search.question import Question
from rag_cli.store.keyword_files import name_of
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.dates import spelled, years_in
from rag_cli.text.periods import local_today, parts_of_year
from rag_cli.text.terms import fold, terms, words

LISTED = 5


def mismatch(view: View, question: Question, named: Named, best: Evidence) -> str | None:
    """The reason for doubt, with what the index does have."""
    document = view.catalog.document(best.passage.path)
    if document is None:
        return None
    return (
        _other_entity(view, question, named, document)
        or _other_period(view, question, named, document, best)
        or _other_day(question, document, best)
    )


def _other_entity(view: View, question: Question, named: Named, document: Document) -> str | None:
    if not question.names or document.language != "english" or (named.sure and document.id in named.fit):
        return None
    own = fold(name_of(document))

    def is_in(name: str) -> bool:
        return any(fold(word) in own or view.keywords.count(terms(word)[-1:], [document.id]) for word in words(name))

    if any(map(is_in, question.names)):
        return None
    return f"The nearest passage is in {document.path.name}, which never mentions {' or '.join(question.names)}."


def _other_period(view: View, question: Question, named: Named, document: Document, best: Evidence) -> str | None:
    """A document dated by its name answers for its own year, and for others only where it says so."""
    name = name_of(document)
    own = years_in(name) if any(map(str.isalpha, document.path.stem)) else []
    if not (question.years and own):
        return None
    year, part = question.years[-1], parts_of_year(question.text)
    said = f"{best.lead_in} {best.text}"
    other_part = part and parts_of_year(name) and not part & parts_of_year(name)
    if (year in own or year in years_in(said)) and not other_part:
        return None
    kin = view.catalog.documents(named.fit) if named.sure else [document]
    listed = ", ".join(sorted(d.path.name for d in sorted(kin, key=lambda d: -named.fit.get(d.id, 0))[:LISTED]))
    return f"The nearest passage is not about {' '.join([*sorted(part), str(year)]).upper()}. The index has {listed}."


def _other_day(question: Question, document: Document, best: Evidence) -> str | None:
    """A daily note tells of its own day, and of what is to come. A text tells of yesterday only if it has the date."""
    if not (date := date_asked(question.text, references_in(question.text))):
        return None
    is_daily, is_to_come = is_record(document), date.value[0] != "?" and date.value > local_today().isoformat()
    if is_to_come or not (is_daily or (is_over(date) and len(date.value) > len("2024-03"))):
        return None
    is_said = not (date.is_relative and is_daily) and fold(question.text[slice(*date.span)]) in fold(best.text)
    text = " ".join([best.block.date, *best.passage.chunk.section, best.passage.text])
    if is_said or is_dated(document, date.value) or has_date(text, date.value):
        return None
    return f"The nearest passage is in {document.path.name}, which is not of {spelled(date.value)}."
