"""`rag ask` and `rag quiz`."""

import stat
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.asking import Asking, asking
from rag_cli.cli.output import set_volume, shown, wants_markdown
from rag_cli.cli.questions import handle, read_question
from rag_cli.errors import RagError

if TYPE_CHECKING:
    from rag_cli.api import Answer, Index

Sources = Annotated[
    list[Path] | None,
    Option("--from", metavar="FILE", readable=False, help="Answer from this file, or - for stdin, with no index."),
]


@o.including(how=asking, models=o.model_flags)
def ask(
    how: Asking,
    models: dict[str, Any],
    question: Annotated[list[str] | None, Argument(metavar="QUESTION", help="The question; - for stdin.")] = None,
    sources: Sources = None,
    batch: o.Batch = False,
    index: o.IndexDir = None,
    form: o.Format = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Answer a question from the documents, with its sources. Exits with 1 if they do not answer it."""
    from rag_cli.cli.answers import AnswerPrinter
    from rag_cli.serialize import answer_json

    set_volume(quiet=quiet, verbose=verbose)
    if Path("-") in (sources or ()) and (batch or question in (None, ["-"])):
        raise RagError("--from - takes stdin for the document, so give the question as an argument.")
    markdown, short = wants_markdown(form, as_json=as_json), how.options["short"]
    asked = read_question(question, batch=batch)
    with open_sources(index, sources, models) as opened:
        name = namer(opened, sources)

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            with AnswerPrinter(name, sources=how.sources, silent=as_json, short=short, markdown=markdown) as printer:
                answer = opened.ask(
                    text, within=places, on_claim=printer.claim, on_source=printer.source, **how.options
                )
                remember_sources(answer, opened, index)
                printer.finish(answer, pending=not (batch or sources), heading=text if batch else None)
            return answer_json(answer, None if sources else opened.path, name), not answer.declined

        handle(asked, how.within, one, as_json=as_json, echo=not markdown)


@o.including(filters=o.filter_flags, options=o.question_flags("explain"), models=o.model_flags)
def quiz(
    filters: dict[str, Any],
    options: dict[str, Any],
    models: dict[str, Any],
    topic: Annotated[list[str] | None, Argument(metavar="TOPIC", help="The clue's answer; - for stdin.")] = None,
    within: o.Within = None,
    no_sources: o.NoSources = False,
    batch: o.Batch = False,
    index: o.IndexDir = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Write a Jeopardy clue whose answer is TOPIC, from facts in different passages. Exits with 1 if it cannot."""
    from rag_cli.cli.answers import AnswerPrinter
    from rag_cli.serialize import answer_json

    set_volume(quiet=quiet, verbose=verbose)
    asked = read_question(topic, batch=batch)
    with o.open_index(index, **models) as opened:

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            printer = AnswerPrinter(sources=not no_sources, silent=as_json)
            clue = opened.quiz(text, within=places, **options, **filters)
            remember_sources(clue, opened, index)
            for claim in clue.claims:
                printer.claim(claim)
            printer.finish(clue, pending=not batch)
            return answer_json(clue, opened.path, shown), not clue.declined

        handle(asked, within, one, as_json=as_json)


def open_sources(
    index: Path | None, sources: list[Path] | None, flags: dict[str, Any]
) -> "AbstractContextManager[Index]":
    from rag_cli.api import Index, Settings

    if not sources:
        return o.open_index(index, **flags)
    return Index.temporary(map(_source, sources), settings=Settings.resolve(**flags))


def remember_sources(answer: "Answer", opened: "Index", index: Path | None) -> None:
    """For `rag open`. Those of a temporary index go with it, and older ones must not then pass for the last."""
    from rag_cli import locations
    from rag_cli.store.store import locate

    locations.remember(opened.path, locations.shown_by(answer))
    if (usual := locate(index)) != opened.path:
        locations.forget(usual)


def namer(opened: "Index", sources: list[Path] | None) -> Callable[[Path], str]:
    """What came through a pipe lies beside the temporary index, in a place that means nothing to the user."""
    return lambda path: path.name if sources and path.is_relative_to(opened.path.parent) else shown(path)


def _source(path: Path) -> Path | bytes:
    """A pipe can be read only once, so it is read here."""
    from rag_cli.formats.source import MAX_FILE_BYTES

    if path == Path("-"):
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if path.exists() and stat.S_ISFIFO(path.stat().st_mode):
        with path.open("rb") as pipe:
            return pipe.read(MAX_FILE_BYTES + 1)
    return path
