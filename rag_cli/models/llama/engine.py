"""llama.cpp through its low-level interface: tokens in, logits out, any number of sequences a step."""

import collections
import copy
import ctypes
import logging
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.prepare.split import parts_of

try:
    import llama_cpp as llama
except (OSError, RuntimeError) as error:
    raise ModelError(
        f"llama.cpp cannot start: {error}. Install what it lacks (a CUDA build needs NVIDIA's CUDA Toolkit), "
        "or the CPU build of llama-cpp-python."
    ) from error

log = logging.getLogger(__name__)

BATCH = 512
CELLS = 1024
"""On a CPU the cache starts at so many tokens, and grows by as many. A whole window can take a gigabyte."""
_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR in ggml.h
_NO_DEVICES = ctypes.c_void_p()  # A null pointer ends the list.
_errors: collections.deque[str] = collections.deque(maxlen=8)


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def _on_log(level: int, text: bytes, _: Any) -> None:
    line = text.decode(errors="replace").strip()
    if level == _ERROR_LEVEL:
        _errors.append(line)
    if line.strip("."):
        log.debug("%s", line)


def has_gpu() -> bool:
    """Starts llama.cpp, with its log turned into ours."""
    llama.llama_log_set(_on_log, ctypes.c_void_p())
    llama.llama_backend_init()
    return bool(llama.llama_supports_gpu_offload())


def system_info() -> str:
    return str(llama.llama_print_system_info().decode())


class LoadError(ModelError):
    """The model's files do not load. The way out depends on whose they are."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}. {fix}")
        self.cause = cause


class Slot(NamedTuple):
    """One token to evaluate, and whether the logits that follow it are wanted."""

    token: int
    position: int
    sequence: int = 0
    wanted: bool = False


class ContextSize(NamedTuple):
    """The shape of a context. Its sequences share the cells of one cache."""

    cells: int
    sequences: int = 1
    watcher: Any = None
    """A callback that is shown each tensor as it is computed."""


class Engine:
    """A loaded model and one context. Close it; nothing is left to a destructor."""

    def __init__(
        self, path: Path, *, window: int, threads: int, gpu_layers: int | None, lora: Path | None = None
    ) -> None:
        self.parts = parts_of(path)
        self.path, self.window, self._threads = self.parts[0], window, threads
        if len(self.parts) > 1 and (missing := [part for part in self.parts if not part.is_file()]):
            raise LoadError(f"{missing[0]} is missing", f"Put all {len(self.parts)} parts of the model in one folder.")
        self._model: Any = None
        self._context: Any = None
        self._owns_model = True
        gpu = has_gpu()
        if gpu_layers and not gpu:
            log.warning("This build of llama-cpp-python has no GPU support, so the model runs on the CPU.")
        layers = (-1 if gpu_layers is None else gpu_layers) if gpu else 0
        loaded = self._load(layers)
        if not loaded and layers and gpu_layers is None and (loaded := self._load(0)):
            log.warning("%s does not fit the GPU, so it runs on the CPU. --gpu-layers N splits it.", path.name)
        if not loaded:
            raise LoadError(f"llama.cpp cannot load {path}: {_cause()}", "Fetch it again, or name another --model.")
        self._vocabulary: Any = llama.llama_model_get_vocab(self._model)
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self.size = llama.llama_vocab_n_tokens(self._vocabulary)
        self.parameters: int = llama.llama_model_n_params(self._model)
        self.layers, self.heads = llama.llama_model_n_layer(self._model), llama.llama_model_n_head(self._model)
        self.can_rewind = not (llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model))
        self.has_encoder = bool(llama.llama_model_has_encoder(self._model))
        if self.has_encoder and not llama.llama_model_has_decoder(self._model):
            self.close()
            raise ModelError(f"{path} is an encoder alone, and cannot write. Name another --model.")
        self.lora, self._lora = lora, lora and llama.llama_adapter_lora_init(self._model, os.fsencode(lora))
        if lora and not self._lora:
            self.close()
            raise ModelError(f"llama.cpp cannot load the adapter {lora}: {_cause()}. Train it again.")

    def adapt(self, on: bool) -> None:
        """Turn the adapter on or off for what is evaluated from now on."""
        if self._lora:
            adapters, scales = (llama.llama_adapter_lora_p_ctypes * 1)(self._lora), (ctypes.c_float * 1)(1.0)
            llama.llama_set_adapters_lora(self._context, adapters, int(on), scales)

    def _load(self, gpu_layers: int) -> bool:
        _errors.clear()
        options = llama.llama_model_default_params()
        options.n_gpu_layers = self._gpu_layers = gpu_layers
        if not gpu_layers:  # With no layer there, llama.cpp would still send long batches to a GPU that it knows of.
            options.devices = ctypes.addressof(_NO_DEVICES)
            # It repacks the weights for the processor, so a mapped file would hold them a second time.
            options.load_mode = llama.LLAMA_LOAD_MODE_NONE
        self._model = llama.llama_model_load_from_file(os.fsencode(self.path), options)
        if not self._model:
            return False
        self.window = min(self.window, llama.llama_model_n_ctx_train(self._model) or self.window)
        # A GPU is given the whole window now, to learn whether it fits.
        if not self._open(ContextSize(self.window if gpu_layers else min(self.window, CELLS))):
            llama.llama_model_free(self._model)
        return bool(self._context)

    def _open(self, size: ContextSize) -> bool:
        options = llama.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.kv_unified = size.cells, size.sequences, True
        options.n_batch = options.n_ubatch = BATCH
        options.n_threads = options.n_threads_batch = self._threads
        # On a CPU, flash attention gains nothing at our prompts' lengths. It also hides the weights.
        if size.watcher or not self._gpu_layers:
            options.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if size.watcher:
            options.cb_eval = size.watcher
        self.context_size, self._context = size, llama.llama_init_from_model(self._model, options)
        self._memory: Any = self._context and llama.llama_get_memory(self._context)
        return bool(self._context)

    def reopen(self, size: ContextSize) -> None:
        """Exchange the context for an empty one of another shape."""
        _errors.clear()
        before = self.context_size
        llama.llama_free(self._context)
        if not self._open(size):
            cause = _cause()
            self._open(before)
            raise ModelError(f"llama.cpp has no room for {size.cells:,} tokens: {cause}. Lower -k or --beams.")

    def sibling(self, size: ContextSize) -> "Engine":
        """Another context on the same weights. Close it before this one."""
        other = copy.copy(self)
        other._owns_model = False
        _errors.clear()
        if not other._open(size):
            raise ModelError(f"llama.cpp has no room for another passage: {_cause()}. Lower -k or --beams.")
        other._batch = llama.llama_batch_init(BATCH, 0, 1)
        return other

    def encode(self, tokens: Sequence[int]) -> None:
        """Run an encoder-decoder model's encoder. Every sequence of the context then attends to its output."""
        sequences = self.context_size.sequences
        batch = llama.llama_batch_init(len(tokens), 0, sequences)
        batch.n_tokens = len(tokens)
        for i, token in enumerate(tokens):
            batch.token[i], batch.pos[i], batch.logits[i], batch.n_seq_id[i] = token, i, True, sequences
            for sequence in range(sequences):
                batch.seq_id[i][sequence] = sequence
        status = llama.llama_encode(self._context, batch)
        llama.llama_batch_free(batch)
        if status:
            raise ModelError(f"llama.cpp failed to run {self.path.name} (status {status}). See --verbose.")

    @property
    def decoder_start(self) -> int:
        """The token that an encoder-decoder model's reply begins from."""
        token: int = llama.llama_model_decoder_start_token(self._model)
        return token if token >= 0 else int(llama.llama_vocab_pad(self._vocabulary))

    @property
    def eos(self) -> int:
        return int(llama.llama_vocab_eos(self._vocabulary))

    @property
    def template(self) -> str | None:
        text = llama.llama_model_chat_template(self._model, None)
        return text.decode(errors="replace") if text else None

    @property
    def marks(self) -> dict[str, str]:
        """The start and end tokens, as chat templates name them."""
        tokens = {
            "bos_token": llama.llama_vocab_bos(self._vocabulary),
            "eos_token": llama.llama_vocab_eos(self._vocabulary),
        }
        return {name: self.piece(t, special=True).decode() if t >= 0 else "" for name, t in tokens.items()}

    @property
    def start(self) -> list[int]:
        """The token that this model wants before any text, if it wants one."""
        wanted = llama.llama_vocab_get_add_bos(self._vocabulary)
        return [llama.llama_vocab_bos(self._vocabulary)] if wanted else []

    def tokenize(self, text: str, *, special: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        room = len(data) + 8
        tokens = (llama.llama_token * room)()
        return list(tokens[: llama.llama_tokenize(self._vocabulary, data, len(data), tokens, room, False, special)])

    def piece(self, token: int, *, special: bool = False) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        length = llama.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[:length]

    def ends(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocabulary, token))

    @cached_property
    def end_tokens(self) -> list[int]:
        """Every token that ends a reply. Many chat models end a turn with another than their `eos_token`."""
        return list(filter(self.ends, range(self.size)))

    def evaluate(self, slots: Sequence[Slot]) -> NDArray[np.float32]:
        """A row of logits for each slot that wants one."""
        rows = []
        for start in range(0, len(slots), BATCH):
            part, batch = slots[start : start + BATCH], self._batch
            batch.n_tokens = len(part)
            for i, slot in enumerate(part):
                batch.token[i], batch.pos[i], batch.logits[i] = slot.token, slot.position, slot.wanted
                batch.n_seq_id[i], batch.seq_id[i][0] = 1, slot.sequence
            if status := llama.llama_decode(self._context, batch):
                raise ModelError(f"llama.cpp failed to run {self.path.name} (status {status}). See --verbose.")
            rows += [
                np.ctypeslib.as_array(llama.llama_get_logits_ith(self._context, i), (self.size,)).copy()
                for i, slot in enumerate(part)
                if slot.wanted
            ]
        return np.array(rows, np.float32)

    def rewind(self, position: int, sequence: int = 0) -> None:
        """Forget a sequence from this position on."""
        llama.llama_memory_seq_rm(self._memory, sequence, position, -1)

    def copy(self, source: int, target: int) -> None:
        """Let an empty sequence share another's cells."""
        llama.llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def clear(self) -> None:
        llama.llama_memory_clear(self._memory, False)

    def save(self) -> bytes:
        """The state of sequence 0."""
        size = llama.llama_state_seq_get_size(self._context, 0)
        buffer = (ctypes.c_uint8 * size)()
        return ctypes.string_at(buffer, llama.llama_state_seq_get_data(self._context, buffer, size, 0))

    def restore(self, state: NDArray[np.uint8]) -> bool:
        buffer = np.ctypeslib.as_ctypes(state)
        return bool(llama.llama_state_seq_set_data(self._context, buffer, len(state), 0))

    def close(self) -> None:
        if self._context:
            llama.llama_batch_free(self._batch)
            llama.llama_free(self._context)
            if self._owns_model:
                llama.llama_model_free(self._model)
            self._context = None


def _cause() -> str:
    return _errors[0].split(": ", 1)[-1].rstrip(".") if _errors else "no cause given"
