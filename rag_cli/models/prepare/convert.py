"""A child process that turns Llama, SmolLM3, Qwen3 or T5 safetensors into GGUF: convert.py ROLE SOURCE OUT.

For the first three it knows byte-level BPE tokenizers and plain rotary positions. Any other model is refused, since a
wrong conversion would load and then write nonsense.
"""

import ctypes
import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from rag_cli.models.prepare.convert_t5 import write_t5

LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_WORDS = LLAMA3_WORDS.replace("{1,3}", "")
# llama.cpp knows a pre-tokenizer by name; these are the steps that each name stands for.
PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (LLAMA3_WORDS, "ByteLevel"): "smaug-bpe",
    (QWEN_WORDS, "ByteLevel"): "qwen2",
}
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3, "qwen3": gguf.MODEL_ARCH.QWEN3}
"""transformers and llama.cpp have the same names for these."""
FOUR_BITS_FROM = 2e9
"""Weights. A smaller model loses more by 4 bits, and saves little."""
USE_A_GGUF = "use a GGUF file of this model instead"


def prepare(source: Path, out: Path) -> None:
    kind = convert(source, out / "whole.gguf")
    quantize(out / "whole.gguf", out / "model.gguf", kind)
    (out / "whole.gguf").unlink()


def convert(source: Path, target: Path) -> str:
    """Write the model unquantized. Give the type that it is best quantized to."""
    config = _json(source / "config.json")
    if config.get("model_type") == "t5":
        write_t5(source, target, config, _json(source / "tokenizer.json"))
        return "Q8_0"
    return "Q4_0" if _write_llama(source, target, config) >= FOUR_BITS_FROM else "Q8_0"


def _write_llama(source: Path, target: Path, config: dict[str, Any]) -> int:
    """Give the number of its weights."""
    architecture = config.get("model_type")
    if architecture not in ARCHITECTURES:
        sys.exit(f"its architecture is {architecture} and only {', '.join(ARCHITECTURES)} and t5 convert; {USE_A_GGUF}")
    if architecture == "smollm3" and not _has_usual_layers(config):
        sys.exit(f"its layers are not laid out as SmolLM3-3B's; {USE_A_GGUF}")
    if config.get("use_sliding_window"):
        sys.exit(f"its sliding window does not convert; {USE_A_GGUF}")
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        sys.exit(f"its scaled rotary positions do not convert; {USE_A_GGUF}")
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer = gguf.GGUFWriter(target, architecture)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope.get("rope_theta") or config.get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    _add_tokenizer(writer, source, config)
    weights = _list_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    _write_tensors(writer, source, config)
    writer.close()
    return weights


def _has_usual_layers(config: dict[str, Any]) -> bool:
    """llama.cpp takes every fourth layer of a SmolLM3 to be without positions."""
    layers, step = range(1, config["num_hidden_layers"] + 1), config.get("no_rope_layer_interval", 4)
    rotates = config.get("no_rope_layers") or [layer % step > 0 for layer in layers]
    return rotates == [layer % 4 > 0 for layer in layers]


def tensor_names(config: dict[str, Any]) -> Any:
    """From transformers' names to llama.cpp's."""
    return gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])


def in_gguf_order(module: str, weight: Any, config: dict[str, Any]) -> Any:
    """transformers rotates a head's two halves together. llama.cpp does so for Qwen3, and else neighbouring rows."""
    queries = config["num_attention_heads"]
    heads = {"q_proj": queries, "k_proj": config.get("num_key_value_heads") or queries}.get(module.rpartition(".")[2])
    if not heads or config["model_type"] == "qwen3":
        return weight
    return weight.reshape(heads, 2, -1, *weight.shape[1:]).swapaxes(1, 2).reshape(weight.shape)


def _tensors(source: Path) -> Iterator[tuple[str, Any]]:
    """Each tensor's name, and the open file that holds it."""
    from safetensors import safe_open

    files = sorted(source.glob("*.safetensors"))
    if not files:
        sys.exit("it has no safetensors weights")
    for file in files:
        with safe_open(file, framework="pt") as tensors:  # NumPy has no bfloat16.
            yield from ((name, tensors) for name in tensors.keys() if not name.endswith("inv_freq"))  # noqa: SIM118


def _list_tensors(writer: Any, source: Path, config: dict[str, Any]) -> int:
    """With the list written first, the tensors can follow one by one, and need no copy in memory or on disk."""
    names, weights = tensor_names(config), 0
    for name, file in _tensors(source):
        known = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if known is None:
            sys.exit(f"its tensor {name} has no place in a {config['model_type']} model; {USE_A_GGUF}")
        shape = file.get_slice(name).get_shape()
        writer.add_tensor_info(known, shape, _stored_as(shape), math.prod(shape) * _stored_as(shape).itemsize)
        weights += math.prod(shape)
    return weights


def _write_tensors(writer: Any, source: Path, config: dict[str, Any]) -> None:
    for name, file in _tensors(source):
        weight = in_gguf_order(name.rpartition(".")[0], file.get_tensor(name).float().numpy(), config)
        writer.write_tensor_data(weight.astype(_stored_as(weight.shape)))


def _stored_as(shape: Sequence[int]) -> np.dtype[Any]:
    return np.dtype(np.float16 if len(shape) > 1 else np.float32)


def _add_tokenizer(writer: Any, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _json(source / "tokenizer.json")
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(
        step.get("pattern", {}).get("Regex") or step.get("type") for step in splitter.get("pretokenizers", [splitter])
    )
    if tokenizer["model"]["type"] != "BPE" or steps not in PRE_TOKENIZERS:
        sys.exit(f"its kind of tokenizer does not convert; {USE_A_GGUF}")
    size = config["vocab_size"]
    tokens, kinds = [f"[PAD{number}]" for number in range(size)], [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    # llama-bpe splits as smaug-bpe does, but takes a word that is a token whole, whatever the merges would make of it.
    name, whole_words = PRE_TOKENIZERS[steps], tokenizer["model"].get("ignore_merges")
    writer.add_tokenizer_pre("llama-bpe" if name == "smaug-bpe" and whole_words else name)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(source, load_merges=True)
    special.add_special_token.setdefault("bos", False)  # Or llama-bpe would add it unasked.
    special.add_to_gguf(writer, quiet=True)  # The chat template too.


def quantize(source: Path, target: Path, kind: str) -> None:
    import llama_cpp

    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(options)):
        sys.exit("llama.cpp could not quantize it")


def _json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        sys.exit(f"it has no {path.name}")
    return dict(json.loads(path.read_bytes()))


if __name__ == "__main__":
    prepare(Path(sys.argv[2]), Path(sys.argv[3]))
