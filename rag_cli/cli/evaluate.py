"""`rag eval`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import count, label, log, progress_bar, say, say_json, set_volume, shown
from rag_cli.errors import RagError


@o.including(
    options=o.question_flags("k", "mode", "rerank", "short", "always"), models=o.model_flags, index=o.index_flags
)
def evaluate(
    index: list[Path],
    options: dict[str, Any],
    models: dict[str, Any],
    source: Annotated[
        Path,
        Argument(
            metavar="SET",
            help="CSV or JSON Lines of question, answer and source; a BEIR folder; or a folder with tasks.jsonl.",
        ),
    ],
    n: Annotated[int | None, Option("-n", min=1, metavar="N", help="Use only the first N questions.")] = None,
    retrieval_only: Annotated[bool, Option("--retrieval-only", help="Do not run the language model.")] = False,
    decode: Annotated[
        list[str] | None, Option(metavar="NAME", help="A decoder, as for `rag ask`. Repeat it to compare several.")
    ] = None,
    compare: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE,…", help="Also run with these changes, as mode=keyword. May be repeated."),
    ] = None,
    noise: Annotated[
        Literal["irrelevant", "misleading"] | None, Option(help="Make half of the model's evidence so.")
    ] = None,
    split: Annotated[
        str, Option(metavar="NAME", help="Which qrels of a BEIR folder, or all for every question.")
    ] = "test",
    folders: Annotated[
        str | None, Option(metavar="NAME,…", help="Only these folders of a set with tasks.jsonl.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write each question's result.")] = None,
    embedder: o.Embedder = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Measure retrieval and answers on a question set. A stopped run resumes when it is started again."""
    from rag_cli.evaluate import everyday
    from rag_cli.evaluate.results import require_free, write_results
    from rag_cli.evaluate.run import run
    from rag_cli.evaluate.summary import summarize
    from rag_cli.evaluate.trial import joined, read
    from rag_cli.evaluate.variants import Variant
    from rag_cli.models.files import make_private
    from rag_cli.settings import AskOptions, Settings

    set_volume(quiet=quiet, verbose=verbose)
    if out:
        require_free(out, source)
    settings = Settings.resolve(embedder=embedder, **models)
    base = Variant("default", settings, AskOptions(**options), noise)
    variants = [replace(base.changed(f"decode={name}"), name=name) for name in decode or ()] or [base]
    variants += map(variants[0].changed, compare or ())
    with progress_bar() as progress:
        if everyday.is_everyday(source):
            names = [name.strip() for name in folders.split(",")] if folders else []
            trial = everyday.indexed(everyday.read_everyday(source, names)[:n], settings, progress)
        elif folders:
            raise RagError(f"--folders is for a set with {everyday.TASKS}, which {source} does not have.")
        else:
            folder = None if source.is_dir() else o.only(o.folders(index))
            trial = joined(source, read(source, split)[:n], folder, settings, progress)
        results = run(trial, variants, retrieval_only=retrieval_only, progress=progress)
    make_private(trial.index / "eval")
    if out:
        require_free(out, source)  # A run can take hours.
    out = out or trial.index / "eval" / "results.jsonl"
    write_results(out, (row for rows in results for row in rows))
    summaries = list(map(summarize, results))
    if as_json:
        say_json(summaries[0] | {"settings": summaries, "results": shown(out)})
    else:
        _print_table(summaries)
    log.info("Each question's result is in %s.", label(out))


def _print_table(summaries: list[dict[str, Any]]) -> None:
    def cell(summary: dict[str, Any], measure: str) -> str:
        low, high = summary["intervals"][measure]
        return f"{summary[measure]:.3f} ({low:.2f}–{high:.2f})"

    table = [[count(summaries[0]["n"], "question"), *(summary["setting"] for summary in summaries)]]
    table += [[measure, *(cell(summary, measure) for summary in summaries)] for measure in summaries[0]["intervals"]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        say("  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip())
    say("\nIn brackets: 95% intervals.")
    for summary in summaries:
        if cutoff := summary["cutoff"]:
            below = cutoff["unanswerable_below"]
            others = "" if below is None else f" and declines {below:.0%} of the others"
            say(f"{summary['setting']}: --cutoff {cutoff['suggested']} keeps 95% of the answerable questions{others}.")
