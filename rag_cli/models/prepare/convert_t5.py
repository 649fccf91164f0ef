"""Turns T5 safetensors into GGUF, for convert.py."""

import base64
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np

ACTIVATIONS = ("relu", "gated-gelu")
"""llama.cpp tells them apart by whether there is a gate, and knows no other."""
MAX_DISTANCE = 128
"""Of the relative positions, which llama.cpp does not read from the file."""
EMBEDDINGS = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")


def write_t5(source: Path, target: Path, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    """In float32. Under float16 weights, llama.cpp would round the activations too, and T5's overflow."""
    is_usual = config.get("relative_attention_max_distance", MAX_DISTANCE) == MAX_DISTANCE
    if config.get("feed_forward_proj", "relu") not in ACTIVATIONS or not is_usual:
        sys.exit("llama.cpp does not run its kind of activation or of relative positions")
    layers = config["num_layers"]
    if (config.get("num_decoder_layers") or layers) != layers:
        sys.exit("its encoder and its decoder differ in depth, and only those of one depth convert")
    writer = gguf.GGUFWriter(target, "t5", use_temp_file=True)
    writer.add_block_count(layers)
    writer.add_context_length(config.get("n_positions", 512))
    writer.add_embedding_length(config["d_model"])
    writer.add_feed_forward_length(config["d_ff"])
    writer.add_head_count(config["num_heads"])
    writer.add_key_length(config["d_kv"])
    writer.add_value_length(config["d_kv"])
    writer.add_layer_norm_rms_eps(config["layer_norm_epsilon"])
    writer.add_relative_attn_buckets_count(config["relative_attention_num_buckets"])
    writer.add_decoder_start_token_id(config.get("decoder_start_token_id") or 0)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    _add_tokenizer(writer, tokenizer, config)
    _add_weights(writer, source, config, layers)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_weights(writer: Any, source: Path, config: dict[str, Any], layers: int) -> None:
    from safetensors import safe_open

    names, ends = gguf.get_tensor_name_map(gguf.MODEL_ARCH.T5, layers), {}
    for file in sorted(source.glob("*.safetensors")):
        with safe_open(file, framework="pt") as tensors:  # NumPy has no bfloat16.
            for name in tensors.keys():  # noqa: SIM118 - not a dict
                weight = tensors.get_tensor(name).float().numpy()
                if name in (*EMBEDDINGS, "lm_head.weight"):
                    ends["embeddings" if name in EMBEDDINGS else "head"] = weight
                elif known := names.get_name(name, try_suffixes=(".weight",)):
                    writer.add_tensor(known, weight)
                else:
                    sys.exit(f"its tensor {name} has no place in a T5 model")
    if "embeddings" not in ends or config.get("is_encoder_decoder") is False:
        sys.exit("it has no safetensors weights of an encoder and a decoder")
    # The first T5 scales the decoder's output before its head. llama.cpp does not, so the head takes the scale.
    is_scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    scale = np.float32(config["d_model"] ** -0.5 if is_scaled else 1)
    writer.add_tensor("token_embd.weight", ends["embeddings"])
    writer.add_tensor("output.weight", ends.get("head", ends["embeddings"]) * scale)


def _add_tokenizer(writer: Any, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    model = tokenizer["model"]
    if model.get("type", "Unigram") != "Unigram" or not isinstance(model["vocab"], list):
        sys.exit("its kind of tokenizer does not convert")
    known, size = model["vocab"], config["vocab_size"]
    tokens = [text for text, _ in known] + [f"[PAD{number}]" for number in range(len(known), size)]
    kinds = [gguf.TokenType.NORMAL] * len(known) + [gguf.TokenType.UNUSED] * (size - len(known))
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    kinds[model["unk_id"]] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")
    writer.add_token_list(tokens)
    writer.add_token_scores([float(score) for _, score in known] + [0.0] * (size - len(known)))
    writer.add_token_types(kinds)
    writer.add_unk_token_id(model["unk_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    normalizer = tokenizer.get("normalizer") or {}
    for step in normalizer.get("normalizers", [normalizer]):
        if step.get("precompiled_charsmap"):
            writer.add_precompiled_charsmap(base64.b64decode(step["precompiled_charsmap"]))
