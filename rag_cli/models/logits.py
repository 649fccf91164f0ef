"""From logits to tokens to text."""

import codecs
from typing import TYPE_CHECKING

import numpy as np

from rag_cli.models.interfaces import Sampling

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats
    from rag_cli.models.llama.engine import Engine


def logsumexp(values: "Floats") -> "Floats":
    """log Σ exp over the first axis."""
    top = np.nan_to_num(values.max(axis=0), neginf=0.0)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(values - top).sum(axis=0)), np.float32)


def log_softmax(values: "Floats") -> "Floats":
    return values - logsumexp(values)


def yes_odds(engine: "Engine", logits: "Floats") -> float | None:
    """log p(Yes) - log p(No), each over its spellings. None where a word has no token of its own."""
    yes, no = _spellings(engine, "yes"), _spellings(engine, "no")
    return float(logsumexp(logits[yes]) - logsumexp(logits[no])) if yes and no else None


def _spellings(engine: "Engine", word: str) -> list[int]:
    """A word is another token after a space. Some tokenizers put one before any text, hence the line break."""
    forms = [before + form for form in (word, word.title(), word.upper()) for before in ("", " ", "\n")]
    tokens = {engine.tokenize(form)[-1] for form in forms}
    return sorted(token for token in tokens if engine.piece(token).strip().lower() == word.encode())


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
