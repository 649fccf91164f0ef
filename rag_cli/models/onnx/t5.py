"""Runs a T5 model that export_t5.py has compiled: a text in, the probabilities of the reply's tokens out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag_cli.models.logits import log_softmax
from rag_cli.models.onnx.session import PACK_AFTER, open_session

START, END, UNKNOWN = 0, 1, 2
Encoded = dict[str, NDArray[np.float32]]


class T5:
    def __init__(self, folder: Path, threads: int) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._marks = set(self._tokenizer.get_added_tokens_decoder()) - {UNKNOWN}
        self._folder, self._threads, self._texts = folder, threads, 0
        self._stacks: dict[str, Any] = {}
        self._open(packed=False)
        self._memory = [output.name for output in self._stacks["encoder"].get_outputs()]

    def _open(self, *, packed: bool) -> None:
        for stack in ("encoder", "decoder"):
            self._stacks[stack] = open_session(self._folder / f"{stack}.onnx", self._threads, packed=packed)

    def tokenize(self, text: str) -> list[int]:
        """A `</s>` in a document becomes an unknown word, and not the end of the text."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [UNKNOWN if token in self._marks else token for token in tokens]

    def spell(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def encode(self, tokens: Sequence[int]) -> Encoded:
        if self._texts == PACK_AFTER:
            self._open(packed=True)
        self._texts += 1
        return dict(zip(self._memory, self._stacks["encoder"].run(None, self._feed([*tokens, END])), strict=True))

    def logprobs(self, encoded: Encoded, reply: Sequence[int] = ()) -> NDArray[np.float32]:
        """A row for each start of the reply, from the empty one to the whole: log p of the token that follows."""
        return log_softmax(self._stacks["decoder"].run(None, self._feed([START, *reply]) | encoded)[0].T).T

    def _feed(self, tokens: list[int]) -> dict[str, Any]:
        return {"embeddings": self._embeddings[tokens].astype(np.float32)}
