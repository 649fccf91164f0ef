"""`rag ask`."""

import stat
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import set_volume, shown
from rag_cli.cli.questions import handle, read_question
from rag_cli.errors import RagError

if TYPE_CHECKING:
    from rag_cli.api import Index


def ask(
    question: Annotated[
        list[str] | None, Argument(metavar="QUESTION", help="The question; - for stdin.")
    ] = None,
    k: Annotated[
        int, Option("-k", min=1, metavar="N", help="How many passages to choose evidence from.")
    ] = 5,
    within: o.Within = None,
    sources: Annotated[
        list[Path] | None,
        Option(
            "--from",
            metavar="FILE",
            readable=False,
            help="Answer from this file, or - for stdin, with no index.",
        ),
    ] = None,
    short: Annotated[bool, Option("--short", help="Give only the few words that answer.")] = False,
    always: Annotated[bool, Option("--always", help="Never decline.")] = False,
    no_sources: Annotated[bool, Option("--no-sources", help="Print the answer alone.")] = False,
    budget: Annotated[int | None, Option(min=1, metavar="TOKENS", help="The most evidence to read.")] = None,
    max_tokens: Annotated[int | None, Option(min=1, metavar="TOKENS", help="The longest answer.")] = None,
    temperature: Annotated[
        float, Option(min=0, metavar="T", help="0 always takes the likeliest word.")
    ] = 0.0,
    seed: Annotated[int, Option(min=0, metavar="N", help="The seed, where the temperature is above 0.")] = 0,
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="Decline below this reranker score.")
    ] = None,
    batch: o.Batch = False,
    model: o.Model = None,
    reranker: o.Reranker = None,
    gpu_layers: o.GpuLayers = None,
    threads: o.Threads = None,
    index: o.IndexDir = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Answer a question from the documents, with its sources. Exits with 1 if they do not answer it."""
    from rag_cli.cli import render
    from rag_cli.serialize import answer_json

    set_volume(quiet=quiet, verbose=verbose)
    if Path("-") in (sources or ()) and (batch or question in (None, ["-"])):
        raise RagError("--from - takes stdin for the document, so give the question as an argument.")
    flags = {"model": model, "reranker": reranker, "gpu_layers": gpu_layers, "threads": threads}
    options: dict[str, Any] = {"k": k, "short": short, "always": always, "budget": budget, "seed": seed}
    options |= {"max_tokens": max_tokens, "temperature": temperature}
    with _open(index, sources, flags | {"threshold": threshold}) as opened:

        def name(path: Path) -> str:
            return path.name if sources and path.is_relative_to(opened.path.parent) else shown(path)

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            printer = render.AnswerPrinter(name, sources=not no_sources, marks=not no_sources)
            answer = opened.ask(text, within=places, on_claim=None if as_json else printer.claim, **options)
            if not as_json:
                printer.finish(answer)
            render.warn(
                [citation.passage for citation in answer.citations], 0 if batch or sources else answer.pending
            )
            return answer_json(answer, None if sources else opened.path, name), not answer.declined

        handle(read_question(question, batch=batch), within, one, as_json=as_json)


def _open(
    index: Path | None, sources: list[Path] | None, flags: dict[str, Any]
) -> "AbstractContextManager[Index]":
    from rag_cli.api import Index, Settings

    if not sources:
        return o.open_index(index, **flags)
    return Index.temporary(map(_source, sources), settings=Settings.resolve(**flags))


def _source(path: Path) -> Path | bytes:
    """A pipe can be read only once, so it is read here."""
    from rag_cli.ingest.readers.source import MAX_FILE_BYTES

    if path == Path("-"):
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if path.exists() and stat.S_ISFIFO(path.stat().st_mode):
        with path.open("rb") as pipe:
            return pipe.read(MAX_FILE_BYTES + 1)
    return path
