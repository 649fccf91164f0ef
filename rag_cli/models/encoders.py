"""Runs a compiled embedder or reranker."""

import json
import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.shelf import child_command

Input = str | tuple[str, str]


class OnnxRuntime:
    """One unpadded text a call, and a single-threaded call a core.

    That is faster than padded batches, and an int8 result never depends on its neighbours.
    """

    INPUTS = ("input_ids", "attention_mask", "token_type_ids")

    def __init__(self, folder: Path, max_tokens: int, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Its wheels otherwise report to their maker.
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in a document is text.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._wanted = {node.name for node in self._session.get_inputs()}
        self._pool = ThreadPoolExecutor(threads)

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        return np.stack(list(self._pool.map(self._run_one, inputs)))

    def _run_one(self, text: Input) -> NDArray[np.float32]:
        if not isinstance(text, str):
            return self._run_tokens(self._tokenizer.encode(*text))
        tokens = self._tokenizer.encode(text)
        # A table row can be longer than the model reads. Its windows are averaged, so none is cut off.
        windows = [tokens, *tokens.overflowing]
        outputs = [self._run_tokens(window) for window in windows]
        return np.asarray(np.average(outputs, axis=0, weights=list(map(len, windows))), np.float32)

    def _run_tokens(self, tokens: Any) -> NDArray[np.float32]:
        columns = zip(self.INPUTS, (tokens.ids, tokens.attention_mask, tokens.type_ids), strict=True)
        feed = {name: np.array([values], np.int64) for name, values in columns if name in self._wanted}
        return np.ravel(self._session.run(None, feed)[0])

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class TorchRuntime:
    """The near end of torch_runtime.py, which starts on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._child: subprocess.Popen[str] | None = None

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        self._child = self._child or subprocess.Popen(
            child_command("torch_runtime", "embedder" if isinstance(inputs[0], str) else "reranker", self._folder),
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        try:
            self._child.stdin.write(json.dumps(list(inputs)) + "\n")
            self._child.stdin.flush()
            return np.array(json.loads(self._child.stdout.readline()), np.float32)
        except (OSError, ValueError):
            raise ModelError(f"sentence-transformers stopped while running {self._folder}.") from None

    def close(self) -> None:
        if self._child:
            with suppress(OSError), self._child:
                self._child.kill()


@dataclass(frozen=True)
class Encoder:
    """An embedder or a reranker, whichever its graph is."""

    runtime: OnnxRuntime | TorchRuntime
    query_prompt: str
    document_prompt: str
    multilingual: bool

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        prompt = self.query_prompt if query else self.document_prompt
        vectors = self.runtime.run([prompt + text for text in texts])
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return [float(row[0]) for row in self.runtime.run([(query, text) for text in texts])] if texts else []

    def close(self) -> None:
        self.runtime.close()


def open_encoder(folder: Path, *, threads: int) -> Encoder:
    try:
        manifest = json.loads((folder / "manifest.json").read_text())
        if manifest["runtime"] == "torch":
            runtime: OnnxRuntime | TorchRuntime = TorchRuntime(folder / "torch")
        else:
            runtime = OnnxRuntime(folder, manifest["max_tokens"], threads)
    except Exception as error:  # ONNX Runtime and tokenizers raise bare exceptions.
        raise ModelError(f"The prepared model in {folder} is damaged ({error}). Delete that folder.") from error
    return Encoder(runtime, manifest["query_prompt"], manifest["document_prompt"], manifest["multilingual"])
