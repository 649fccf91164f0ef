"""`rag search`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import log, on_one_line, require_one_format, say, set_volume
from rag_cli.cli.questions import handle, read_question
from rag_cli.cli.sources import Sources, loose_sources, namer, open_sources, remember_shown, takes_stdin


@o.including(filters=o.filter_flags, options=o.question_flags("mode", "rerank"), index=o.index_flags)
def search(
    index: list[Path],
    filters: dict[str, Any],
    options: dict[str, Any],
    query: Annotated[list[str] | None, Argument(metavar="QUERY", help="What to look for; - for stdin.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many hits.")] = 5,
    within: o.Within = None,
    files: Annotated[bool, Option("--files", help="List the best files in place of passages.")] = False,
    every: Annotated[
        bool, Option("--all", help='Every chunk that holds all the words and "exact phrases", in file order.')
    ] = False,
    sources: Sources = None,
    batch: o.Batch = False,
    adapter: o.Adapter = None,
    reranker: o.Reranker = None,
    threads: o.Threads = None,
    update: o.Update = None,
    form: Annotated[
        Literal["text", "vimgrep"], Option("--format", help="With vimgrep, path:line:column:text for each hit.")
    ] = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Find the best passages, without a language model. Exits with 1 if there are none."""
    from rag_cli.cli import render
    from rag_cli.serialize import results_json

    set_volume(quiet=quiet, verbose=verbose)
    require_one_format(form, as_json=as_json)
    loose = loose_sources(index, sources, is_stdin_taken=takes_stdin(query, batch=batch))
    asked = read_question(query, batch=batch)
    flags = {"adapter": adapter, "reranker": reranker, "threads": threads, "update": update}
    with open_sources(index, loose, flags) as opened:
        name = namer(opened, loose)

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            results = opened.search(text, k=k, within=places, files=files, every=every, **options, **filters)
            remember_shown(results.hits, text, opened, index)
            render.warn(results.hits, 0 if batch or every or loose or options["mode"] == "keyword" else results.pending)
            if form == "vimgrep" or (files and not as_json):
                for hit in results.hits:
                    say(render.vimgrep(hit, text, name) if form == "vimgrep" else on_one_line(name(hit.path)))
            elif not as_json:
                render.print_passages(results.hits, query=text, name=name)
            if not results.hits and not as_json:
                log.info("Nothing matches.")
            return results_json(results, name), bool(results.hits)

        handle(asked, within, one, as_json=as_json, echo=form == "text")
