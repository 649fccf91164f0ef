"""Means with their intervals, and a cutoff for declining, from the rows of one setting."""

import math
from collections.abc import Sequence
from typing import Any

from rag_cli.evaluate.metrics import interval
from rag_cli.evaluate.run import Row

MEASURES = (
    "ndcg@10",
    "recall@5",
    "mrr",
    "exact",
    "f1",
    "correct",
    "right",
    "wrong",
    "wrong_shown",
    "declined",
    "absent",
    "unanswerable_declined",
    "words",
    "seconds",
)
LOST = 0.05
"""The share of answerable questions that a suggested cutoff declines."""
FEWEST = 20


def summarize(rows: Sequence[Row]) -> dict[str, Any]:
    """A measure that no question has is None."""
    columns = {name: [row[name] for row in rows if name in row] for name in MEASURES}
    return {
        "setting": rows[0]["setting"],
        "n": len(rows),
        **{name: round(sum(values) / len(values), 4) if values else None for name, values in columns.items()},
        "intervals": {name: [round(end, 4) for end in interval(values)] for name, values in columns.items() if values},
        "cutoff": suggest_cutoff(rows),
    }


def suggest_cutoff(rows: Sequence[Row]) -> dict[str, float | None] | None:
    """Of the questions with a confidence, the highest that keeps 95% of the answerable, and the others' share below."""
    scored = [row for row in rows if row.get("confidence") is not None]
    answerable = sorted(row["confidence"] for row in scored if row["expected"])
    if len(answerable) < FEWEST:
        return None
    cutoff = math.floor(answerable[int(LOST * len(answerable))] * 100) / 100
    others = [row["confidence"] < cutoff for row in scored if not row["expected"]]
    return {"suggested": cutoff, "unanswerable_below": round(sum(others) / len(others), 4) if others else None}
