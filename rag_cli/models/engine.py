"""llama.cpp through its low-level interface: tokens in, logits out, any number of sequences a step."""

import codecs
import collections
import ctypes
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError

log = logging.getLogger(__name__)

BATCH = 512
_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR in ggml.h
_errors: collections.deque[str] = collections.deque(maxlen=8)


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def _on_log(level: int, text: bytes, _: Any) -> None:
    line = text.decode(errors="replace").strip()
    if level == _ERROR_LEVEL:
        _errors.append(line)
    if line.strip("."):
        log.debug("%s", line)


class Slot(NamedTuple):
    """One token to evaluate, and whether the logits that follow it are wanted."""

    token: int
    position: int
    sequence: int = 0
    wanted: bool = False


class Engine:
    """A loaded model and one context. Close it; nothing is left to a destructor."""

    def __init__(self, path: Path, *, window: int, threads: int, gpu_layers: int | None) -> None:
        llama.llama_log_set(_on_log, ctypes.c_void_p())
        llama.llama_backend_init()
        self.path = path
        self._model: Any = None
        self._context: Any = None
        has_gpu = llama.llama_supports_gpu_offload()
        if gpu_layers and not has_gpu:
            log.warning("This build of llama-cpp-python has no GPU support, so the model runs on the CPU.")
        layers = (-1 if gpu_layers is None else gpu_layers) if has_gpu else 0
        loaded = self._load(window, threads, layers)
        if not loaded and layers and gpu_layers is None and (loaded := self._load(window, threads, 0)):
            log.warning(
                "%s does not fit the GPU, so it runs on the CPU. --gpu-layers N splits it.", path.name
            )
        if not loaded:
            cause = _errors[0].split(": ", 1)[-1].rstrip(".") if _errors else "no cause given"
            raise ModelError(
                f"llama.cpp cannot load {path}: {cause}. Fetch it again, or name another --model."
            )
        self._vocabulary: Any = llama.llama_model_get_vocab(self._model)
        self._memory: Any = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self.size = llama.llama_vocab_n_tokens(self._vocabulary)
        self.window = min(window, llama.llama_model_n_ctx_train(self._model) or window)
        self.can_rewind = not (
            llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model)
        )

    def _load(self, window: int, threads: int, layers: int) -> bool:
        _errors.clear()
        model = llama.llama_model_default_params()
        model.n_gpu_layers = layers
        self._model = llama.llama_model_load_from_file(os.fsencode(self.path), model)
        if not self._model:
            return False
        context = llama.llama_context_default_params()
        context.n_ctx = min(window, llama.llama_model_n_ctx_train(self._model) or window)
        context.n_batch = context.n_ubatch = BATCH
        context.n_threads = context.n_threads_batch = threads
        context.kv_unified = True
        if os.environ.get("FA"):
            context.flash_attn_type = int(os.environ["FA"])
        self._context = llama.llama_init_from_model(self._model, context)
        if not self._context:
            llama.llama_model_free(self._model)
        return bool(self._context)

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
        return list(
            tokens[: llama.llama_tokenize(self._vocabulary, data, len(data), tokens, room, False, special)]
        )

    def piece(self, token: int, *, special: bool = False) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        length = llama.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[:length]

    def ends(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocabulary, token))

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
                raise ModelError(
                    f"llama.cpp failed to run {self.path.name} (status {status}). See --verbose."
                )
            rows += [
                np.ctypeslib.as_array(llama.llama_get_logits_ith(self._context, i), (self.size,)).copy()
                for i, slot in enumerate(part)
                if slot.wanted
            ]
        return np.array(rows, np.float32)

    def rewind(self, position: int, sequence: int = 0) -> None:
        """Forget a sequence from this position on."""
        llama.llama_memory_seq_rm(self._memory, sequence, position, -1)

    def save(self) -> bytes:
        """The state of sequence 0."""
        size = llama.llama_state_seq_get_size(self._context, 0)
        buffer = (ctypes.c_uint8 * size)()
        return ctypes.string_at(buffer, llama.llama_state_seq_get_data(self._context, buffer, size, 0))

    def restore(self, state: bytes) -> bool:
        buffer = (ctypes.c_uint8 * len(state)).from_buffer_copy(state)
        return bool(llama.llama_state_seq_set_data(self._context, buffer, len(state), 0))

    def close(self) -> None:
        if self._context:
            llama.llama_batch_free(self._batch)
            llama.llama_free(self._context)
            llama.llama_model_free(self._model)
            self._context = None


def utf8_decoder() -> codecs.IncrementalDecoder:
    """A token can end in the middle of a character."""
    return codecs.getincrementaldecoder("utf-8")(errors="replace")
