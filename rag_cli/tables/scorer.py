"""Linear scorers over named features. `benchmarks/spreadsheets/fit.py` fits their weights."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal

Weights = Mapping[str, float]


@cache
def weights(name: Literal["route", "plans", "trust", "words"]) -> Weights:
    """`route`: is it a question for a table? `plans`: which plan does it mean? `trust`: is that plan right?

    `words` has those that questions use whatever their table, such as "total" and "top".

    The file has a line for each family of features, whose names start alike.
    """
    families = json.loads((files(__package__) / "weights" / f"{name}.json").read_text(encoding="utf-8"))
    return {start + rest: weight for start, own in families.items() for rest, weight in own.items()}


def steps(value: float, *limits: float) -> int:
    """How many of the limits a value passes. It turns a measure into a feature."""
    return sum(value > limit for limit in limits)


def score(features: Iterable[str], by: Weights) -> float:
    return sum(by.get(feature, 0.0) for feature in features)


def probability(features: Iterable[str], by: Weights) -> float:
    return (1 + math.tanh(score(features, by) / 2)) / 2
