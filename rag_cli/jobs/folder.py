"""The candidate for a question about many documents. The generator says how to go about it, and the index must agree.

A count or a date is the catalog's own, and whatever is said of a document has passed the check.
"""

import re
from functools import cache

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.prompt import odds_of, reply_to
from rag_cli.documents.naming import documents_called
from rag_cli.documents.sentences import opening
from rag_cli.jobs import across, catalog
from rag_cli.search.find import find
from rag_cli.search.question import Question, parse
from rag_cli.search.scope import allowed_documents
from rag_cli.store.rows import Document
from rag_cli.text.terms import content_terms, fold, terms

ANY_KIND = ("documents", "files")
"""What the prompt calls documents of no particular kind."""
ASKING = "how many much long total cost"
"""The words with which the prompt asks for a figure."""
JUDGED = 40
"""Of more documents, the kind is told by their names alone."""
NAMED = -1.0
"""The generator's log-odds that suffice for a document that has the kind in its name or title."""
LIKELIEST = 0.5
"""What they must be for the likeliest document, where none has. For a word that is no kind, they hover round 0."""
DESCRIBED = 240
"""Characters of a document's name and its title or opening, from which the generator tells its kind."""


def from_folder(context: Context, question: Question) -> Candidate | None:
    options = context.options
    if context.profile == "small" or options.needs_logits or options.reading:
        return None
    allowed = allowed_documents(context.view.catalog, options)
    if len(context.view.catalog.document_ids() if allowed is None else allowed) < 2:
        return None
    text = question.typed or question.text
    lines = reply_to("route", "", text, context.models.generator()).splitlines() or [""]
    (way, *given), *sides = ([cell.strip() for cell in line.split("|")] for line in lines)
    if way in ("compare", "both") and len(sides) > 1 and all(len(side) == 2 and all(side) for side in sides):
        asked = {name: own if set(terms(own)) >= set(content_terms(name)) else f"{name}: {own}" for name, own in sides}
        is_faithful = _is_faithful(context, " ".join(asked.values()), text) and not options.short
        return across.side_by_side(context, asked, ranked=way == "compare") if is_faithful else None
    if len(given) == 1 and way in catalog.WAYS:
        documents = _of_kind(context, given[0], text, allowed)
        return catalog.answer(context, way, documents, text) if documents else None
    # "Which meeting approved it?" wants one document, which the search finds sooner.
    is_of_one = way != "rank" and given and fold(given[0]) not in fold(text)
    if len(given) == 2 and all(given) and way not in ("search", "first", "last") and not is_of_one:
        documents = _of_kind(context, given[0], text, allowed)
        return across.each_document(context, documents, way, parse(given[1]), text) if documents else None
    return None


def _is_faithful(context: Context, written: str, typed: str) -> bool:
    """A word that neither the user nor any document has is from the prompt's examples."""
    new = set(content_terms(written)).difference(terms(typed), content_terms(ASKING))
    return all(context.view.keywords.count([term]) for term in new)


def _of_kind(context: Context, kind: str, question: str, allowed: set[int] | None) -> catalog.Selection | None:
    view = context.view
    everything = sorted(view.catalog.documents(allowed), key=lambda document: document.path)
    if kind in ANY_KIND:
        return catalog.Selection(everything, len(everything))
    if not (terms(kind) and set(terms(question)).issuperset(terms(kind))):
        return None
    named = documents_called(view, kind, allowed)
    hits = () if named else find(view, parse(kind), context.models, context.options.search)[0]
    likeliest = next((d for d in everything if d.id in named), hits[0].stored.document if hits else None)

    @cache
    def judged(described: str) -> float | None:
        """Without their figures, the documents of a series are one, and cannot be told apart by chance."""
        return odds_of("is-kind", f"File: {described}", f"Is it one of the {kind}?", context.models.generator())

    def is_one(document: Document, least: float = 0.0) -> bool:
        first = None if document.title else opening(view, document)
        described = f"{document.path.name}, {first.text if first else document.title}"
        odds = judged(" ".join(re.sub(r"[\d_\W]+", " ", described).split())[:DESCRIBED])
        return document.id in named if odds is None else odds > (NAMED if document.id in named else least)

    if not (likeliest and is_one(likeliest, least=LIKELIEST)):
        return None
    if len(everything) > JUDGED:
        return catalog.Selection([d for d in everything if d.id in named], len(everything), kind, is_by_name=True)
    return catalog.Selection([d for d in everything if d == likeliest or is_one(d)], len(everything), kind)
