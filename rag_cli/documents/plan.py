"""Decides what a question is: a look-up, or a job over documents. What the index does not bear out is a look-up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rag_cli.documents.places import is_wanted_whole
from rag_cli.documents.request import Request, understand
from rag_cli.records import Answer
from rag_cli.search.question import Question
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import AskOptions
from rag_cli.store.store import View

Job = Literal[
    "lookup", "list", "definition", "summary", "place", "remarks", "comparison", "backlinks", "links", "tasks"
]


@dataclass(frozen=True)
class Plan:
    question: Question
    job: Job = "lookup"
    subject: str = ""
    """What is to be mentioned, defined, summed up or remarked on."""
    is_count: bool = False
    wants_one: bool = False
    """It speaks of "the report", so it is no use to go through a dozen."""
    missing: str | None = None
    """Says what the question points to that the index does not have."""
    note: str | None = None
    period: str = ""
    """In ISO form, the date that chose the documents, or that is to choose the tasks."""

    def told_in(self, answer: Answer) -> Answer:
        labels = " and ".join(self.question.focus.labels)
        return answer.noting(*filter(None, [self.note, labels and f"The search was kept to {labels}."]))


def plan(view: View, question: Question, options: AskOptions, history: Sequence[Answer] = ()) -> Plan:
    allowed = allowed_documents(view.catalog, options)
    request = understand(view, question, allowed)
    wording, focus = request.wording, request.question.focus
    job, subject = _job(request, is_alone=lambda: len(view.catalog.document_ids() if allowed is None else allowed) == 1)
    if job in ("lookup", "remarks") and focus.blocks and is_wanted_whole(view, request.question):
        job, subject = "place", ""
    if job == "lookup" and not request.is_narrowed:
        focus = question.focus  # The search prefers a document that is named, and does not shut the others out.
    elif job in ("summary", "place") and not (subject or request.period) and history and history[-1].citations:
        # "Summarize it" and "What is on page 2?" are about the document in hand.
        cited = view.catalog.document(history[-1].citations[0].passage.path)
        if cited and not request.is_named and cited.id in (focus.among(allowed) or [cited.id]):
            focus = replace(focus, documents={cited.id})
    is_count, wants_one = bool(wording.span("count")), bool(wording.span("kind", "name")) and not request.is_named
    question = replace(request.question, focus=focus)
    return Plan(question, job, subject, is_count, wants_one, request.missing, request.note, request.period)


def _has_date(request: Request) -> bool:
    return any(reference.kind == "date" for reference in request.wording.references)


def _job(request: Request, is_alone: Callable[[], bool]) -> tuple[Job, str]:
    wording, focus = request.wording, request.question.focus
    subject, intent = request.subject, wording.intent
    is_found = request.is_named or request.is_narrowed
    name = "" if is_found or not wording.span("name", "section") else wording.words("name", "section", "kind")
    whole: Job = "summary" if focus.blocks is None else "place"
    if intent == "list":
        is_unknown = wording.span("name", "kind") and not request.is_named  # As "books" are, in a syllabus.
        return ("lookup" if is_unknown and (not subject or is_alone()) else "list"), subject
    if intent == "tasks" or (intent == "definition" and subject):
        return intent, subject
    if intent == "links" and (linked := wording.words("subject") or wording.words("other")):
        return "backlinks" if subject else "links", linked
    if intent in ("gist", "summary") and not (is_found or subject or name) and _has_date(request):
        return "lookup", ""  # No document is of that time, but one may tell of it.
    if intent == "summary":
        return "summary", subject or name or ("" if focus.speaker else wording.words("speaker"))
    if request.files > 1 and intent in ("comparison", "lookup"):  # Or else one file would answer for all.
        return "comparison", subject if intent == "comparison" else request.question.text
    # "What does the insurance cover?" is no request to go through insurance.pdf.
    if intent == "about" and (request.is_narrowed or (request.is_named and wording.span("kind"))):
        return ("remarks" if subject else whole), subject
    if intent == "gist" and not (subject or name or (wording.span("speaker") and not focus.speaker)):
        return whole, ""
    return "lookup", ""
