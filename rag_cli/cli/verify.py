"""`rag verify`."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import console, count, progress_bar, safe, say, say_json, set_volume
from rag_cli.cli.questions import places_of, run_batch
from rag_cli.cli.sources import loose_sources, namer, open_sources
from rag_cli.errors import RagError, UnreadableError

if TYPE_CHECKING:
    from rag_cli.api import Index
    from rag_cli.cli.render import Namer
    from rag_cli.records import Verification

STYLES = {"supported": "green", "contradicted": "bold red", "not_found": "yellow"}


@o.including(filters=o.filter_flags, index=o.index_flags)
def verify(
    index: list[Path],
    filters: dict[str, Any],
    file: Annotated[
        Path | None, Argument(metavar="FILE", readable=False, help="The text to check; - for stdin.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", readable=False, help="Check against this file, with no index."),
    ] = None,
    within: o.Within = None,
    batch: Annotated[
        bool, Option("--batch", help='Read a text, or {"text"} with "id", "in" or "source", from each line of stdin.')
    ] = False,
    reader: o.Reader = None,
    checker: o.Checker = None,
    threads: o.Threads = None,
    update: o.Update = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Check each sentence of a text against the documents. Exits with 1 unless all are supported."""
    from rag_cli.jobs import verify as texts
    from rag_cli.models.loader import Models
    from rag_cli.serialize import verification_json
    from rag_cli.settings import Settings

    set_volume(quiet=quiet, verbose=verbose)
    uses_stdin = file in (None, Path("-"))
    if batch and not uses_stdin:
        raise RagError("--batch reads its texts from stdin. Leave out the argument.")
    if uses_stdin and Path("-") in (sources or ()):
        raise RagError("--from - takes stdin for the source, so give the text as a file.")
    loose = loose_sources(index, sources, is_stdin_taken=uses_stdin)
    flags = {"reader": reader, "checker": checker, "threads": threads, "update": update}
    with ExitStack() as stack:
        # A batch whose lines bring their own source needs no index.
        opened: Callable[[], Index] = cache(lambda: stack.enter_context(open_sources(index, loose, flags)))
        models = stack.enter_context(closing(Models(Settings.resolve(**flags))))

        def one(request: dict[str, Any]) -> dict[str, Any]:
            text, source = request.get("text"), request.get("source")
            if not isinstance(text, str) or not isinstance(source, str | None):
                raise RagError('The object needs a "text" that is a string, and "source" must be one too.')
            with progress_bar() as progress:
                if source is None:
                    checked = opened().verify(
                        text,
                        draft=None if batch else _draft(file),
                        progress=progress,
                        within=places_of(request) or within or (),
                        **filters,
                    )
                else:
                    checked = texts.verify(text, texts.in_text(source), models, progress)
            name = namer(opened(), loose) if source is None else str
            if not as_json:
                _print(checked, name)
            return verification_json(checked, name)

        if batch:
            run_batch(one, as_json=as_json, plain_key="text")
        result = one({"text": _read(file)})
    if as_json:
        say_json(result)
    raise Exit(0 if result["supported"] else 1)


def _draft(file: Path | None) -> Path:
    """/dev/stdin leads to the file that a shell has put there. Under `rag serve`, the stream has that file's name."""
    if file and file != Path("-"):
        return file
    name = getattr(sys.stdin, "name", "<stdin>")
    return Path("/dev/stdin" if name == "<stdin>" else name)


def _read(file: Path | None) -> str:
    from rag_cli.formats.source import MAX_FILE_BYTES
    from rag_cli.jobs.verify import text_of

    if file is None and sys.stdin.isatty():
        raise RagError("No text was given. Name a file, or pipe the text in.")
    path = None if file == Path("-") else file
    try:
        with path.open("rb") if path else sys.stdin.buffer as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        return text_of(data, path.name if path else "stdin.md")
    except OSError as error:
        raise RagError(f"{file} cannot be read: {error.strerror}. To check a sentence, pipe it in.") from None
    except UnreadableError as error:
        raise RagError(f"{path or 'The text'} {error}") from None


def _print(checked: "Verification", name: "Namer") -> None:
    from rich.padding import Padding
    from rich.text import Text

    from rag_cli.cli.render import INDENT, PLACE, capitalized, place, warn

    screen, citations = console(sys.stdout), {citation.n: citation for citation in checked.citations}
    for claim in checked.claims:
        lines = [Text(safe(capitalized(claim.note)))] if claim.note else []
        for cited in map(citations.__getitem__, claim.citations):
            quote = safe(" ".join(cited.quote.split()))
            lines.append(Text.assemble((place(cited.passage, cited.lines, name), PLACE), f"  »{quote}«"))
        verdict = (claim.verdict.replace("_", " "), STYLES[claim.verdict])
        screen.print(Text.assemble(verdict, ": ", safe(claim.text)), soft_wrap=not sys.stdout.isatty())
        for line in lines:
            if sys.stdout.isatty():
                screen.print(Padding(line, (0, 0, 0, INDENT), expand=False))
            else:
                say(" " * INDENT + line.plain)
        say()
    tally = Counter[str](claim.verdict for claim in checked.claims)
    counts = ", ".join(f"{tally[verdict]:,} {verdict.replace('_', ' ')}" for verdict in STYLES if verdict in tally)
    say(f"{count(len(checked.claims), 'sentence')}: {counts}." if tally else "The text makes no claim to check.")
    warn((citation.passage for citation in checked.citations), 0)
