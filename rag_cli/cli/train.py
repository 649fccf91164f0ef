"""`rag train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import count, label, log, progress_bar, say, say_json, set_volume, shown
from rag_cli.settings import Settings


@o.including(index=o.index_flags)
def train(
    index: list[Path],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the adapter.")],
    source: Annotated[
        Path | None, Argument(metavar="SET", help="As for `rag eval`. Without it, the model writes its own questions.")
    ] = None,
    only: Annotated[Literal["retriever", "generator"] | None, Option(help="Train one part alone.")] = None,
    loss: Annotated[Literal["sequence", "token"], Option(help="Where the sum over passages stands.")] = "sequence",
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Default: up to 150.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many passages each question is trained on.")] = 2,
    questions: Annotated[int, Option(metavar="N", help="How many questions to write, without a SET.")] = 300,
    seed: Annotated[int, Option(min=0, metavar="N", help="The seed of all that is random.")] = 0,
    model: o.Model = None,
    profile: Annotated[
        Literal["auto", "small", "full"] | None,
        Option(help="Whose prompts the generator learns. Default: auto, by its size."),
    ] = None,
    embedder: o.Embedder = None,
    threads: o.Threads = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Fit the query encoder and the generator to questions and answers. A stopped run resumes."""
    from rag_cli.train.job import TrainOptions
    from rag_cli.train.run import train as run

    set_volume(quiet=quiet, verbose=verbose)
    settings = Settings.resolve(model=model, profile=profile, embedder=embedder, threads=threads)
    options = TrainOptions(only=only, loss=loss, steps=steps, k=k, seed=seed, questions=questions)
    folder = None if source and source.is_dir() else o.only(o.folders(index))
    try:
        with progress_bar() as progress:
            manifest = run(source, folder, out, settings, options, progress)
    except KeyboardInterrupt:
        log.info("Stopped. The same command resumes.")
        raise
    if as_json:
        say_json(manifest | {"adapter": shown(out)})
        return
    say(f"{count(manifest['data']['held_out'], 'held-out question'):24}before   after  change (95%)")
    for name, score in manifest["scores"].items():
        low, high = score["change"]
        say(f"{name:24}{score['before']:6.3f}{score['after']:8.3f}  {low:+.3f} to {high:+.3f}")
    say(f"\n{verdict(manifest['scores'], label(out))}")


def verdict(scores: dict[str, Any], adapter: str) -> str:
    from rag_cli.models.adapter import did_harm

    if did_harm(scores) or all(score["after"] <= score["before"] for score in scores.values()):
        return f"Training did not help. You are better off without the adapter in {adapter}."
    if any(score["change"][0] > 0 for score in scores.values()):
        return f"Training helped. Use it with --adapter {adapter}."
    return (
        f"Training may not have helped: the gain is within chance on so few questions. To try it: --adapter {adapter}."
    )
