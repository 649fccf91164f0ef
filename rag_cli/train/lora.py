"""A LoRA adapter on a Llama model: adding it with peft, and writing it as GGUF."""

from pathlib import Path
from typing import Any

import gguf
import peft

from rag_cli.models.prepare.convert import interleave

RANK, ALPHA = 8, 16
TARGETS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


def with_lora(model: Any) -> Any:
    """On all but the lowest quarter of the layers, where the backward pass can then stop."""
    layers = model.config.num_hidden_layers
    upper = list(range(layers // 4, layers))
    return peft.get_peft_model(
        model, peft.LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=TARGETS, layers_to_transform=upper)
    )


def write_lora(model: Any, path: Path) -> None:
    config = model.config
    rotated = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, ALPHA)
    for name, tensor in peft.get_peft_model_state_dict(model, save_embedding_layers=False).items():
        module, half, _ = name.removeprefix("base_model.model.").rsplit(".", 2)
        weight = tensor.detach().float().cpu().numpy()
        if half == "lora_B" and (heads := rotated.get(module.rpartition(".")[2])):
            weight = interleave(weight, heads)
        writer.add_tensor(f"{names.get_name(module)}.weight.{half.lower()}", weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
