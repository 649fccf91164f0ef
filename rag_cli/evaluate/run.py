"""Asks every question under every setting. Each result is written at once, so a stopped run resumes."""

import hashlib
import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from rag_cli.answer.candidate import Context
from rag_cli.answer.gather import gather
from rag_cli.api import Index
from rag_cli.documents.searching import results_for
from rag_cli.evaluate import metrics
from rag_cli.evaluate.noise import noisy
from rag_cli.evaluate.sets import Example
from rag_cli.evaluate.trial import Trial
from rag_cli.evaluate.variants import Variant
from rag_cli.jobs.turn import answer_turn
from rag_cli.records import Progress
from rag_cli.settings import AskOptions, SearchOptions

log = logging.getLogger(__name__)

Row = dict[str, Any]
RANKED_FILES = 10


def run(trial: Trial, variants: Sequence[Variant], *, retrieval_only: bool, progress: Progress) -> list[list[Row]]:
    """For each variant, a row a question."""
    journals, results, total = [], [], len(trial.examples) * len(variants)
    rankings: dict[object, Row] = {}
    for number, variant in enumerate(variants):
        journals.append(journal := _journal(trial, variant, retrieval_only))
        rows = _resumed(journal)
        journal.touch(0o600)
        with journal.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
            for folder, examples in groupby(trial.examples[len(rows) :], trial.index_of):
                with Index.open(folder, settings=variant.settings) as index:
                    for example in examples:
                        file.flush()
                        progress("asking", number * len(trial.examples) + len(rows), total)
                        # Settings that differ only in how they answer share a search.
                        key = (len(rows), variant.settings, variant.options.mode, variant.options.rerank)
                        row = rankings[key] = rankings.get(key) or _ranked(index, example, variant.options)
                        if not retrieval_only and example.answers is not None:
                            row = row | _answered(index, trial.examples, len(rows), variant)
                        rows.append({"setting": variant.name} | row)
                        file.write(json.dumps(rows[-1]) + "\n")
        results.append(rows)
    for journal in journals:  # A finished run is never replayed.
        journal.unlink(missing_ok=True)
    return results


def _journal(trial: Trial, variant: Variant, retrieval_only: bool) -> Path:
    """Named for everything that the results depend on."""
    fingerprints = []
    for folder in dict.fromkeys(map(trial.index_of, trial.examples)):
        with Index.open(folder, settings=variant.settings) as index:
            fingerprints.append(index.fingerprint())
    key = ascii((trial.examples, variant, retrieval_only, fingerprints))
    (trial.index / "eval").mkdir(mode=0o700, exist_ok=True)
    return trial.index / "eval" / f"unfinished-{hashlib.sha256(key.encode()).hexdigest()[:16]}.jsonl"


def _resumed(journal: Path) -> list[Row]:
    rows: list[Row] = []
    with suppress(FileNotFoundError, ValueError), journal.open(encoding="utf-8") as lines:
        rows.extend(map(json.loads, lines))  # A line that a kill cut short ends it.
    if rows:
        log.info("Resuming after %d questions.", len(rows))
    return rows


def _ranked(index: Index, example: Example, options: AskOptions) -> Row:
    row: Row = {"id": example.id, "question": example.question}
    row |= {"folder": example.folder.name} if example.folder else {}
    started = time.perf_counter()
    if grades := example.grades:
        how = SearchOptions(k=RANKED_FILES, files=True, mode=options.mode, rerank=options.rerank)
        with index.stages() as (view, models):
            hits = results_for(view, example.question, models, how).hits
        row["ranked"] = ranked = [str(hit.path) for hit in hits]
        row |= {"ndcg@10": metrics.ndcg(ranked, grades, 10), "recall@5": metrics.recall(ranked, grades, 5)}
        row |= {"mrr": metrics.reciprocal_rank(ranked, grades), "seconds": time.perf_counter() - started}
    return row


def _answered(index: Index, examples: Sequence[Example], number: int, variant: Variant) -> Row:
    example, other = examples[number], examples[(number + 1) % len(examples)]
    find = noisy(variant.noise, example, other, twin_first=number % 2 == 1) if variant.noise else gather
    with index.stages() as (view, models):
        context = Context(view, models, replace(variant.options, within=example.within))
        answer = answer_turn(context, example.question, gather=find)
    row: Row = {"expected": example.answers, "answer": answer.text, "reason": answer.reason}
    row |= {"outcome": answer.outcome, "confidence": answer.confidence, "seconds": answer.seconds}
    if example.rubric and example.answers:
        is_right = example.rubric.passes(answer.text or "") and not answer.declined
    else:
        is_right = metrics.agrees(answer.text, example.answers or (), example.question)
    is_wrong = not (is_right or answer.declined)
    row |= {"right": float(is_right)} if example.answers or not example.rubric else {}
    row |= {"wrong": float(is_wrong), "wrong_shown": float(is_wrong and all(c.supported for c in answer.claims))}
    row |= {"words": len(answer.text.split())} if answer.text else {}
    if not example.answers:
        return row | {"unanswerable_declined": float(answer.declined)}
    measures = {} if example.rubric else {"exact": metrics.exact, "f1": metrics.f1, "correct": metrics.contains}
    row |= {
        name: 0.0 if answer.declined else measure(answer.text or "", example.answers)
        for name, measure in measures.items()
    }
    return row | {"declined": float(answer.declined), "absent": float(answer.outcome == "absent")}
