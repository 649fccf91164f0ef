"""`rag summarize`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import say, say_json, set_volume, wants_markdown
from rag_cli.cli.sources import namer, open_sources, remember_sources
from rag_cli.errors import RagError
from rag_cli.serve.outlets import is_read


@o.including(filters=o.filter_flags, models=o.model_flags, index=o.index_flags)
def summarize(
    index: list[Path],
    filters: dict[str, Any],
    models: dict[str, Any],
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH...", help="Files, folders or globs; - for stdin.")
    ] = None,
    words: Annotated[int, Option(min=1, metavar="N", help="About the longest that each summary may be.")] = 200,
    about: Annotated[str | None, Option(metavar="TOPIC", help="Only what a document says on this topic.")] = None,
    within: o.Within = None,
    no_sources: o.NoSources = False,
    form: o.Format = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Sum up each document from start to end, with sources. Exits with 1 if there is nothing to sum up."""
    from rag_cli.cli.answers import AnswerPrinter
    from rag_cli.search.question import parse
    from rag_cli.serialize import answer_json

    set_volume(quiet=quiet, verbose=verbose)
    if not (paths or within or filters):
        raise RagError("No document was given. Name a file, a folder or a glob.")
    if about is not None:
        parse(about)  # Refused before any file is read.
    markdown = wants_markdown(form, as_json=as_json)
    loose = _not_indexed(paths or [], index)
    with open_sources(index, loose, models) as opened:
        name, has_summary = namer(opened, loose), False
        opened.catch_up()
        named = {document.path for document in opened.documents(within=None if loose else paths)}
        chosen = [document.path for document in opened.documents(within=within, **filters) if document.path in named]
        for path in chosen:
            if len(chosen) > 1 and not (as_json or markdown):
                say(("\n" if path != chosen[0] else "") + f"==> {name(path)} <==".replace("\n", "\\n"))
            printer = AnswerPrinter(name, sources=not no_sources, silent=as_json, brief=True, markdown=markdown)
            [summary] = opened.summarize(path, words=words, about=about, on_claim=printer.claim)
            remember_sources(summary, opened, index)
            printer.finish(summary, pending=bool(about) and not loose, heading=name(path))
            if as_json:
                say_json(answer_json(summary, None if loose else opened.path, name))
            has_summary |= not summary.declined
            if has_summary and not is_read():
                break
    raise Exit(0 if has_summary else 1)


def _not_indexed(paths: list[str], index: list[Path]) -> list[Path] | None:
    """The paths, where they are on disk and one is not in the index. They are then read on the spot."""
    if "-" not in paths:
        if not (paths and all(map(os.path.exists, paths))):
            return None
        with suppress(RagError), o.open_index(index) as opened:
            opened.documents(within=[os.path.realpath(path) for path in paths])
            return None
    return list(map(Path, paths))
