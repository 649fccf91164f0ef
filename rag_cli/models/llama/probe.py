"""What llama.cpp's own interface does not give: each layer's attention and early prediction, and the embeddings.

They come from ggml, which llama-cpp-python ships but does not bind.
"""

import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from llama_cpp import llama_cpp
from llama_cpp._ctypes_extensions import load_shared_library
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.llama.engine import Engine

_WATCHED = re.compile(rb"(kq_soft_max|l_out)-(\d+)")
"""llama.cpp's names for a layer's attention weights and for its output."""
_FLOAT32 = 0
ROWS_AT_ONCE = 8192
"""Of the output matrix. It is copied a part at a time, so it takes no memory of its own."""


class _OpenOptions(ctypes.Structure):
    _fields_: ClassVar = [("no_alloc", c_bool), ("context", c_void_p)]


class _MemoryOptions(ctypes.Structure):
    _fields_: ClassVar = [("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool)]


_SIGNATURES: dict[str, dict[str, tuple[Any, ...]]] = {
    "ggml-base": {
        "ggml_get_name": (c_char_p, c_void_p),
        "ggml_get_data": (c_void_p, c_void_p),
        "ggml_nrows": (c_int64, c_void_p),
        "ggml_nelements": (c_int64, c_void_p),
        "ggml_backend_tensor_get": (None, c_void_p, c_void_p, c_size_t, c_size_t),
        "ggml_init": (c_void_p, _MemoryOptions),
        "ggml_new_tensor_2d": (c_void_p, c_void_p, c_int, c_int64, c_int64),
        "ggml_mul_mat": (c_void_p, c_void_p, c_void_p, c_void_p),
        "ggml_new_graph": (c_void_p, c_void_p),
        "ggml_build_forward_expand": (None, c_void_p, c_void_p),
        "ggml_free": (None, c_void_p),
        "gguf_init_from_file": (c_void_p, c_char_p, _OpenOptions),
        "gguf_find_tensor": (c_int64, c_void_p, c_char_p),
        "gguf_get_data_offset": (c_size_t, c_void_p),
        "gguf_get_tensor_offset": (c_size_t, c_void_p, c_int64),
        "gguf_get_tensor_size": (c_size_t, c_void_p, c_int64),
        "gguf_get_tensor_type": (c_int, c_void_p, c_int64),
        "gguf_free": (None, c_void_p),
    },
    "ggml-cpu": {"ggml_graph_compute_with_ctx": (c_int, c_void_p, c_void_p, c_int)},
}


@cache
def _ggml(part: str = "ggml-base") -> Any:
    try:
        library = load_shared_library(part, llama_cpp._base_path)
    except (OSError, RuntimeError):
        raise ModelError(f"This build of llama-cpp-python has no {part} library. Use another --decode.") from None
    for name, (result, *arguments) in _SIGNATURES[part].items():
        getattr(library, name).restype, getattr(library, name).argtypes = result, arguments
    return library


class _Weights(NamedTuple):
    kind: int
    """Its quantization."""
    data: NDArray[np.uint8]


class Probe:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._is_recording = False
        self._seen: dict[tuple[bytes, int], NDArray[np.float32]] = {}
        self._weights = lru_cache(self._find)
        self.watcher = llama_cpp.ggml_backend_sched_eval_callback(self._on_tensor)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """For one small batch. A whole prompt's attention would take gigabytes."""
        self._seen, self._is_recording = {}, True
        try:
            yield
        finally:
            self._is_recording = False

    def _on_tensor(self, tensor: int, asking: bool, _: Any) -> bool:
        """Asked first whether a tensor is wanted, and called again once it is computed."""
        ggml = _ggml()
        name = self._is_recording and _WATCHED.fullmatch(ggml.ggml_get_name(tensor))
        if asking or not name:
            return bool(name) or not asking
        values = np.empty(ggml.ggml_nelements(tensor), np.float32)
        ggml.ggml_backend_tensor_get(tensor, values.ctypes.data, 0, values.nbytes)
        self._seen[name[1], int(name[2])] = values.reshape(ggml.ggml_nrows(tensor), -1)
        return True

    def _layers(self, name: bytes) -> NDArray[np.float32]:
        found = [self._seen.get((name, layer), np.empty(0, np.float32)) for layer in range(self._engine.layers)]
        if len({values.shape for values in found}) > 1 or not found[0].size:
            raise ModelError(f"The layers of {self._engine.path.name} cannot be read. Use another --decode.")
        return np.stack(found)

    def attention(self, row: int) -> NDArray[np.float32]:
        """For one token of the latest batch: layers by the cache's cells, as the mean over the heads."""
        weights = self._layers(b"kq_soft_max")
        return np.asarray(weights.reshape(len(weights), self._engine.heads, -1, weights.shape[2])[:, :, row].mean(1))

    def early_logits(self, row: int, first: int) -> NDArray[np.float32]:
        """Layers by tokens: the model's own last norm and output matrix, applied to each layer's output."""
        states = self._layers(b"l_out")[first:, row]
        scale = self._require("output_norm").data.view(np.float32)
        normed = np.asarray(states / np.sqrt((states**2).mean(axis=1, keepdims=True) + 1e-6) * scale, np.float32)
        kind, data = self._weights("output") or self._require("token_embd")
        rows = data.reshape(self._engine.size, -1)
        parts = range(0, len(rows), ROWS_AT_ONCE)
        return np.hstack([_product(normed, rows[at : at + ROWS_AT_ONCE], kind) for at in parts])

    def embeddings(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        from gguf import GGMLQuantizationType, dequantize

        kind, data = self._require("token_embd")
        rows = data.reshape(self._engine.size, -1)[list(tokens)]
        return np.asarray(dequantize(rows, GGMLQuantizationType(kind)), np.float32)

    def _require(self, name: str) -> _Weights:
        if not (weights := self._weights(name)):
            raise ModelError(f"{self._engine.path.name} holds no {name} weights. Use another --decode.")
        return weights

    def _find(self, name: str) -> _Weights | None:
        """The gguf package takes seconds to find a tensor."""
        ggml = _ggml()
        for path in self._engine.parts:
            file = ggml.gguf_init_from_file(os.fsencode(path), _OpenOptions(True, None))
            try:
                if file and (number := ggml.gguf_find_tensor(file, f"{name}.weight".encode())) >= 0:
                    start = ggml.gguf_get_data_offset(file) + ggml.gguf_get_tensor_offset(file, number)
                    data = np.memmap(path, np.uint8, "r", start, ggml.gguf_get_tensor_size(file, number))
                    return _Weights(ggml.gguf_get_tensor_type(file, number), data)
            finally:
                ggml.gguf_free(file)
        return None


def _product(vectors: NDArray[np.float32], rows: NDArray[np.uint8], kind: int) -> NDArray[np.float32]:
    """The vectors times the rows of a quantized matrix. NumPy would have to unpack it first, which takes seconds."""
    ggml, (count, width) = _ggml(), vectors.shape
    result = np.empty((count, len(rows)), np.float32)
    memory = ggml.ggml_init(_MemoryOptions(rows.nbytes + 2 * vectors.nbytes + result.nbytes + (4 << 20), None, False))
    try:
        matrix = ggml.ggml_new_tensor_2d(memory, kind, width, len(rows))
        given = ggml.ggml_new_tensor_2d(memory, _FLOAT32, width, count)
        ctypes.memmove(ggml.ggml_get_data(matrix), rows.ctypes.data, rows.nbytes)
        ctypes.memmove(ggml.ggml_get_data(given), vectors.tobytes(), vectors.nbytes)
        product, graph = ggml.ggml_mul_mat(memory, matrix, given), ggml.ggml_new_graph(memory)
        ggml.ggml_build_forward_expand(graph, product)
        _ggml("ggml-cpu").ggml_graph_compute_with_ctx(memory, graph, 1)
        ctypes.memmove(result.ctypes.data, ggml.ggml_get_data(product), result.nbytes)
    finally:
        ggml.ggml_free(memory)
    return result
