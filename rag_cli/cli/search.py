"""`rag search`."""

from typing import Annotated, Any

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import label, log, say, set_volume, shown
from rag_cli.cli.questions import handle, read_question


@o.including(filters=o.filter_flags, options=o.question_flags("mode", "rerank"))
def search(
    filters: dict[str, Any],
    options: dict[str, Any],
    query: Annotated[list[str] | None, Argument(metavar="QUERY", help="What to look for; - for stdin.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many hits.")] = 5,
    within: o.Within = None,
    files: Annotated[bool, Option("--files", help="List the best files in place of passages.")] = False,
    every: Annotated[
        bool, Option("--all", help='Every chunk that holds all the words and "exact phrases", in file order.')
    ] = False,
    batch: o.Batch = False,
    adapter: o.Adapter = None,
    reranker: o.Reranker = None,
    threads: o.Threads = None,
    update: o.Update = None,
    index: o.IndexDir = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Find the best passages, without a language model. Exits with 1 if there are none."""
    from rag_cli.cli import render
    from rag_cli.locations import remember
    from rag_cli.serialize import results_json

    set_volume(quiet=quiet, verbose=verbose)
    asked = read_question(query, batch=batch)
    with o.open_index(index, adapter=adapter, reranker=reranker, threads=threads, update=update) as opened:

        def one(text: str, places: tuple[str, ...]) -> tuple[dict[str, Any], bool]:
            results = opened.search(text, k=k, within=places, files=files, every=every, **options, **filters)
            remember(opened.path, results.hits)
            render.warn(results.hits, 0 if batch or every or options["mode"] == "keyword" else results.pending)
            if not as_json and files:
                for hit in results.hits:
                    say(label(hit.path))
            elif not as_json:
                render.print_passages(results.hits, query=text)
            if not results.hits and not as_json:
                log.info("Nothing matches.")
            return results_json(results, shown), bool(results.hits)

        handle(asked, within, one, as_json=as_json)
