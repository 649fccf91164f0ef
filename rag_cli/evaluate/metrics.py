"""Ranking measures as trec_eval defines them, answer measures as SQuAD does, and their intervals."""

import math
import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

RESAMPLES = 2000
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def ndcg(ranked: Sequence[str], grades: Mapping[str, int], k: int) -> float:
    def gain(values: Sequence[int]) -> float:
        return sum(value / math.log2(rank + 2) for rank, value in enumerate(values[:k]))

    return gain([grades.get(name, 0) for name in ranked]) / gain(sorted(grades.values(), reverse=True))


def recall(ranked: Sequence[str], grades: Mapping[str, int], k: int) -> float:
    return len(grades.keys() & ranked[:k]) / len(grades)


def reciprocal_rank(ranked: Sequence[str], grades: Mapping[str, int]) -> float:
    return next((1 / rank for rank, name in enumerate(ranked, 1) if name in grades), 0.0)


def normal(text: str) -> list[str]:
    """Without case, punctuation or articles."""
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def exact(text: str, answers: Sequence[str]) -> float:
    return float(normal(text) in map(normal, answers))


def f1(text: str, answers: Sequence[str]) -> float:
    def one(got: list[str], wanted: list[str]) -> float:
        shared = (Counter(got) & Counter(wanted)).total()
        return 2 * shared / (len(got) + len(wanted)) if shared else 0.0

    return max(one(normal(text), normal(answer)) for answer in answers)


def contains(text: str, answers: Sequence[str]) -> float:
    """Whether a right answer stands in the text, word for word."""
    said = f" {' '.join(normal(text))} "
    return float(any(wanted and f" {' '.join(wanted)} " in said for wanted in map(normal, answers)))


def interval(values: Sequence[float]) -> tuple[float, float]:
    """95% for the mean: Wilson's for yes-or-no values, and else a seeded percentile bootstrap."""
    n, mean = len(values), sum(values) / len(values)
    if set(values) <= {0, 1}:
        z = 1.96
        spread = z * math.sqrt(mean * (1 - mean) / n + z * z / (4 * n * n))
        low, high = ((mean + z * z / (2 * n) + sign * spread) / (1 + z * z / n) for sign in (-1, 1))
        return max(0.0, low), min(1.0, high)
    random, array = np.random.default_rng(0), np.array(values)
    low, high = np.quantile([random.choice(array, n).mean() for _ in range(RESAMPLES)], [0.025, 0.975])
    return float(low), float(high)
