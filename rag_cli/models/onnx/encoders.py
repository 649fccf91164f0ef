"""Runs a compiled embedder or reranker."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.prepare.damage import loading
from rag_cli.text.links import without_addresses

log = logging.getLogger(__name__)

Input = str | tuple[str, str]
REMEMBERED = 8
"""Texts whose vectors are kept, as the stages of one answer each embed the question and the index's probe."""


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
        slower = ["SkipLayerNormFusion"]  # export.py has left this unfused.
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=slower
        )
        self._wanted = {node.name for node in self._session.get_inputs()}
        self._pool = ThreadPoolExecutor(threads)
        self._vector = lru_cache(REMEMBERED)(self._run_text)

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        return np.stack(list(self._pool.map(self._run_one, inputs)))

    def overflows(self, text: Input) -> bool:
        return bool(self._tokenizer.encode(text).overflowing)

    def _run_one(self, text: Input) -> NDArray[np.float32]:
        return self._vector(text) if isinstance(text, str) else self._run_tokens(self._tokenizer.encode(*text))

    def _run_text(self, text: str) -> NDArray[np.float32]:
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

    def __init__(self, folder: Path, device: str = "any") -> None:
        self._folder, self._device = folder, device
        self._child: subprocess.Popen[str] | None = None

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        role = "embedder" if isinstance(inputs[0], str) else "reranker"
        self._child = self._child or subprocess.Popen(
            # -P keeps the current folder, which may hold anyone's Python files, off the import path.
            [sys.executable, "-P", "-m", f"{__package__}.torch_runtime", role, self._folder, self._device],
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
            reply = json.loads(self._child.stdout.readline())
        except (OSError, ValueError):
            reply = "it stopped"
        if isinstance(reply, str):
            raise ModelError(f"sentence-transformers cannot run {self._folder}: {reply}.")
        return np.array(reply, np.float32)

    def close(self) -> None:
        if self._child:
            with suppress(OSError), self._child:
                self._child.kill()


class GpuRuntime:
    """torch on the GPU for as long as that works, and the compiled graph after that."""

    def __init__(self, gpu: TorchRuntime, cpu: OnnxRuntime) -> None:
        self._gpu, self._cpu, self._works = gpu, cpu, True

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        if not self._works:
            return self._cpu.run(inputs)
        try:
            rows = self._gpu.run(inputs)
        except ModelError as error:
            log.warning("Embedding goes on without the GPU: %s", str(error).rpartition(": ")[2])
            self._works = False
            return self.run(inputs)
        if long := [n for n, text in enumerate(inputs) if self._cpu.overflows(text)]:  # torch has cut these off.
            rows[long] = self._cpu.run([inputs[n] for n in long])
        return rows

    def close(self) -> None:
        self._gpu.close()
        self._cpu.close()


Runtime = OnnxRuntime | TorchRuntime | GpuRuntime


@dataclass(frozen=True)
class Encoder:
    """An embedder or a reranker, whichever its graph is."""

    runtime: Runtime
    query_prompt: str
    document_prompt: str
    multilingual: bool

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        prompt = self.query_prompt if query else self.document_prompt
        vectors = self.runtime.run([prompt + without_addresses(text) for text in texts])
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        pairs = [(query, without_addresses(text)) for text in texts]
        return [float(row[0]) for row in self.runtime.run(pairs)] if texts else []

    def close(self) -> None:
        self.runtime.close()


def open_encoder(folder: Path, *, threads: int, gpu: bool = False) -> Encoder:
    with loading(folder):
        manifest = json.loads((folder / "manifest.json").read_text())
        if manifest["runtime"] == "torch":
            runtime: Runtime = TorchRuntime(folder / "torch")
        else:
            runtime = OnnxRuntime(folder, manifest["max_tokens"], threads)
            runtime = GpuRuntime(TorchRuntime(folder / "torch", "gpu"), runtime) if gpu else runtime
        return Encoder(runtime, manifest["query_prompt"], manifest["document_prompt"], manifest["multilingual"])
