"""From logits to tokens to text."""

import codecs
from typing import TYPE_CHECKING

import numpy as np

from rag_cli.models.interfaces import Sampling

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats


def logsumexp(values: "Floats") -> "Floats":
    """log Σ exp over the first axis."""
    top = np.nan_to_num(values.max(axis=0), neginf=0.0)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(values - top).sum(axis=0)), np.float32)


def log_softmax(values: "Floats") -> "Floats":
    return values - logsumexp(values)


class Noise:
    """Adding Gumbel noise to scores and taking the best samples their softmax. At temperature 0 it adds none."""

    def __init__(self, sampling: Sampling) -> None:
        self._temperature = sampling.temperature
        self._random = np.random.default_rng(sampling.seed) if sampling.temperature else None

    def __call__(self, scores: "Floats") -> "Floats":
        if self._random is None:
            return scores
        return np.asarray(scores + self._temperature * self._random.gumbel(size=len(scores)), np.float32)


def utf8_decoder() -> codecs.IncrementalDecoder:
    """A token can end in the middle of a character."""
    return codecs.getincrementaldecoder("utf-8")(errors="replace")
