"""A second search, in the documents' likely words, for a question that the first passages did not answer."""

import re
from dataclasses import replace

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.gather import Found, gather
from rag_cli.answer.generate import generated
from rag_cli.answer.prompt import reply_to
from rag_cli.search.question import Focus, Question
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.terms import STEMMED, WORD, content_terms, terms

LEAST_CHUNKS = 5
"""A word that stands in so many chunks of one document, and in no other, names that document."""
SECOND = 0.8
"""The confidence that the second passages need, as two tries give a wrong yes two chances."""


def searched_again(context: Context, found: Found) -> Candidate | None:
    view, question = context.view, found.question
    if not (document := view.catalog.document(found.passages[0][0].passage.path)):
        return None
    title = " ".join(
        word for word in re.split(r"[\s_]+", document.title or document.path.stem) if not re.search(r"\d", word)
    )[-80:]
    typed = question.typed or question.text
    language = f"\nAsk it in {document.language.title()}." if document.language in STEMMED[1:] else ""
    text = reply_to("reword", f"Document: {title}", typed + language, context.models.generator())
    if not text.endswith(("?", "？")):
        return None
    again = gather(
        view, _within(view, question, _untitled(text, title, question), document), context.models, context.options
    )
    if not again.passages:
        return None
    both = replace(question, typed=f"{typed} (that is: {text})")
    context = context.with_options(always=False)  # The first answer is there for that.
    own = generated(context, replace(again, question=both, mismatch=None), least=SECOND)
    return replace(own, evidence=())


def _untitled(text: str, title: str, question: Question) -> str:
    """The generator brings in the title that it was shown. Inside that document, it stands everywhere."""
    added = set(content_terms(title)).difference(terms(question.text))
    return _without(text, added) if len(question.focus.documents or ()) == 1 else text


def _without(text: str, unwanted: set[str]) -> str:
    rest = WORD.sub(lambda word: "" if unwanted.intersection(terms(word[0])) else word[0], text)
    return " ".join(rest.split()) if content_terms(rest) else text


def _within(view: View, question: Question, text: str, document: Document) -> Question:
    """A party's name stands all over its contract, and there it would outweigh what is asked."""
    counts = {term: view.keywords.count([term]) for term in content_terms(question.text)}
    naming = {t for t, count in counts.items() if LEAST_CHUNKS <= count == view.keywords.count([t], [document.id])}
    if not (naming and question.focus.documents is None and document.chunks < view.keywords.size):
        return question.reworded(text)
    return replace(question.reworded(_without(text, naming)), focus=Focus({document.id}))
