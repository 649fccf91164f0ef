"""`rag ask` and `rag quiz`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.asking import Asking, asking
from rag_cli.cli.output import say, set_volume, shown, wants_markdown
from rag_cli.cli.questions import handle, read_question
from rag_cli.cli.sources import Sources, loose_sources, namer, open_sources, remember_sources, takes_stdin


@o.including(how=asking, models=o.model_flags, index=o.index_flags)
def ask(
    index: list[Path],
    how: Asking,
    models: dict[str, Any],
    question: Annotated[list[str] | None, Argument(metavar="QUESTION", help="The question; - for stdin.")] = None,
    sources: Sources = None,
    batch: o.Batch = False,
    form: Annotated[
        Literal["text", "markdown", "pandoc"],
        Option("--format", help="With markdown, the sources become links. With pandoc, they are cited by key."),
    ] = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Answer a question from the documents, with its sources. Exits with 1 if they do not answer it."""
    from rag_cli.cli.answers import AnswerPrinter
    from rag_cli.cli.pandoc import pandoc_of
    from rag_cli.serialize import answer_json

    set_volume(quiet=quiet, verbose=verbose)
    loose = loose_sources(index, sources, is_stdin_taken=takes_stdin(question, batch=batch))
    markdown, short = wants_markdown(form, as_json=as_json), how.options["short"]
    asked, silent = read_question(question, batch=batch), as_json or form == "pandoc"
    with open_sources(index, loose, models) as opened:
        name = namer(opened, loose)

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            with AnswerPrinter(name, sources=how.sources, silent=silent, short=short, markdown=markdown) as printer:
                answer = opened.ask(
                    text,
                    within=places,
                    on_claim=printer.claim,
                    on_source=printer.source,
                    progress=printer.progress,
                    **how.options,
                )
                remember_sources(answer, opened, index)
                if form == "pandoc":
                    keys = {document.path: document.key for document in opened.documents()}
                    say(pandoc_of(answer, keys, sources=how.sources))
                printer.finish(answer, pending=not (batch or loose))
            return answer_json(answer, None if loose else opened.path, name), not answer.declined

        handle(asked, how.within, one, as_json=as_json, echo=form == "text")


@o.including(filters=o.filter_flags, options=o.question_flags("explain"), models=o.model_flags, index=o.index_flags)
def quiz(
    index: list[Path],
    filters: dict[str, Any],
    options: dict[str, Any],
    models: dict[str, Any],
    topic: Annotated[list[str] | None, Argument(metavar="TOPIC", help="The clue's answer; - for stdin.")] = None,
    within: o.Within = None,
    no_sources: o.NoSources = False,
    batch: o.Batch = False,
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
