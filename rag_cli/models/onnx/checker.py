"""The checker: a classifier, compiled by export_checker.py, that says whether a claim follows from a premise."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from rag_cli.models.interfaces import Entailment
from rag_cli.models.logits import log_softmax
from rag_cli.models.onnx.reader import LONGEST_TEXT, MOST_UNKNOWN
from rag_cli.models.onnx.session import PACK_AFTER, open_session
from rag_cli.models.prepare.damage import loading
from rag_cli.text.language import language_of

REMEMBERED = 256
"""Pairs."""


class OnnxChecker:
    def __init__(self, folder: Path, threads: int) -> None:
        from tokenizers import Tokenizer

        self._manifest = json.loads((folder / "manifest.json").read_text())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._marks = set(self._manifest["marks"])
        self._file, self._threads, self._pairs = folder / "model.onnx", threads, 0
        self._session = open_session(self._file, threads, packed=False)
        self._wanted = [node.name for node in self._session.get_inputs()]
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r") if "embeddings" in self._wanted else None
        self._judged = lru_cache(REMEMBERED)(self._judge)

    def knows(self, text: str) -> bool:
        tokens = self._tokenizer.encode(text[:LONGEST_TEXT], add_special_tokens=False).ids
        return language_of(text) == "english" and tokens.count(self._manifest["unknown"]) <= MOST_UNKNOWN * len(tokens)

    def entailment(self, premise: str, claim: str) -> Entailment:
        return self._judged(premise, claim)

    def _judge(self, premise: str, claim: str) -> Entailment:
        first, second = (self._tokenizer.encode(text, add_special_tokens=False) for text in (premise, claim))
        room = self._manifest["max_tokens"] - self._tokenizer.num_special_tokens_to_add(is_pair=True) - len(second)
        if room < 1:
            return Entailment(0.0, 0.0)
        first.truncate(room)
        pair = self._tokenizer.post_process(first, second)
        # A "[SEP]" in a document is text. Some vocabularies still spell it as one piece, which becomes an unknown word.
        ids = [
            self._manifest["unknown"] if token in self._marks and not is_added else token
            for token, is_added in zip(pair.ids, pair.special_tokens_mask, strict=True)
        ]
        if self._embeddings is None:
            columns = {"input_ids": ids, "attention_mask": pair.attention_mask, "token_type_ids": pair.type_ids}
            feed = {name: np.array([columns[name]], np.int64) for name in self._wanted}
        else:
            feed = {"embeddings": self._embeddings[ids].astype(np.float32)}
        if self._pairs == PACK_AFTER:
            self._session = open_session(self._file, self._threads, packed=True)
        self._pairs += 1
        chances = np.exp(log_softmax(np.ravel(self._session.run(None, feed)[0]))).tolist()
        yes, no = self._manifest["yes"], self._manifest["no"]
        return Entailment(chances[yes], 0.0 if no is None else chances[no])

    def close(self) -> None:
        self._judged.cache_clear()


def open_checker(folder: Path, *, threads: int) -> OnnxChecker:
    with loading(folder):
        return OnnxChecker(folder, threads)
