"""Scores with and without an adapter, on the same held-out questions."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from rag_cli.evaluate.run import Row, run
from rag_cli.evaluate.trial import Trial
from rag_cli.evaluate.variants import Variant
from rag_cli.models.adapter import NOT_WRONG
from rag_cli.records import Progress
from rag_cli.settings import AskOptions, Settings
from rag_cli.train.job import Part

Measures = dict[str, Callable[[Row], float]]
ANSWERS: dict[AskOptions, Measures] = {
    AskOptions(short=True): {"short f1": itemgetter("f1")},
    AskOptions(): {"correct": itemgetter("correct"), NOT_WRONG: lambda row: 1 - row["wrong_shown"]},
}
"""More is better in each. Declining is not correct, and only "not wrong" tells it from a wrong answer."""
SEARCHES: dict[AskOptions, Measures] = {
    AskOptions(mode="dense", rerank=False): {"dense ndcg@10": itemgetter("ndcg@10")},
    AskOptions(rerank=False): {"hybrid ndcg@10": itemgetter("ndcg@10")},
}


def validate(trial: Trial, settings: Settings, folder: Path, only: Part | None, progress: Progress) -> dict[str, Any]:
    """For each measure: before, after, and the 95% interval of the change."""
    graded = replace(trial, examples=[example for example in trial.examples if example.grades])
    searches = SEARCHES if only != "generator" and len(graded.examples) > 1 else {}
    answers = ANSWERS if only != "retriever" or not searches else {}
    scores = {}
    for options, measures in (searches | answers).items():
        variants = [Variant("before", settings, options), Variant("after", replace(settings, adapter=folder), options)]
        is_search = options in searches
        results = run(graded if is_search else trial, variants, retrieval_only=is_search, progress=progress)
        for name, measure in measures.items():
            before, after = (list(map(measure, rows)) for rows in results)
            changes = [new - old for old, new in zip(before, after, strict=True)]
            scores[name] = {
                "before": round(statistics.fmean(before), 4),
                "after": round(statistics.fmean(after), 4),
                "change": [round(end, 4) for end in change_interval(changes)],
            }
    return scores


def change_interval(changes: list[float]) -> tuple[float, float]:
    """The normal approximation. Changes of 0 and 1 are no proportion, whose interval would make one gain certain."""
    mean, half = statistics.fmean(changes), 1.96 * statistics.stdev(changes) / len(changes) ** 0.5
    return mean - half, mean + half
