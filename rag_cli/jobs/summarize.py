"""`rag summarize`: a summary of each document."""

import time
from collections.abc import Iterator
from dataclasses import replace

from rag_cli.answer.decide import delivered
from rag_cli.answer.profiles import profile_of
from rag_cli.answer.summary import summary
from rag_cli.models.loader import Models
from rag_cli.records import Answer, OnClaim
from rag_cli.search.find import require_text
from rag_cli.search.question import Focus, parse
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import Filters, Paths, as_tuple, require_number
from rag_cli.store.store import View
from rag_cli.verify.cite import Citations


def summaries(
    view: View, paths: Paths, models: Models, filters: Filters, words: int, about: str | None, on_claim: OnClaim
) -> Iterator[Answer]:
    require_number("words", words, 1)
    require_text(view)
    topic = parse(about).text if about is not None else ""
    allowed = allowed_documents(view.catalog, filters)
    if places := as_tuple("paths", paths):
        allowed = Focus(allowed_documents(view.catalog, Filters(within=places))).among(allowed)
    for document in sorted(view.catalog.documents(allowed), key=lambda document: document.path):
        started = time.perf_counter()
        asked = f"Summarize {document.path.name}" + (topic and f" on {topic}")
        answer = Answer(asked, profile=profile_of(models), model=models.generator_name, pending=view.pending)
        candidate = summary(view, Focus({document.id}), models, words, topic, Citations())
        answer = delivered(answer, "absent" if candidate.doubt else "answered", candidate, on_claim)
        yield replace(answer, path=document.path, seconds=time.perf_counter() - started)
