"""The fitted weights: logistic regressions in weights.json, which benchmarks/fit.py writes."""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_suffix(".json")


def probability(model: str, signals: Mapping[str, float]) -> float:
    weights = _weights()[model]
    total = weights["bias"] + sum(weight * signals[name] for name, weight in weights.items() if name != "bias")
    return 1 / (1 + math.exp(-total))


@cache
def _weights() -> dict[str, dict[str, float]]:
    return dict(json.loads(WEIGHTS.read_bytes()))
