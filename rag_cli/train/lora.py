"""A LoRA adapter on the generator: adding it with peft, and writing it as GGUF."""

from pathlib import Path
from typing import Any

import gguf
import peft

from rag_cli.models.prepare.convert import in_gguf_order, tensor_names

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
    config = model.config.to_dict()
    names, writer = tensor_names(config), gguf.GGUFWriter(path, config["model_type"])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, ALPHA)
    for name, tensor in peft.get_peft_model_state_dict(model, save_embedding_layers=False).items():
        module, half, _ = name.removeprefix("base_model.model.").rsplit(".", 2)
        weight = tensor.detach().float().cpu().numpy()
        if half == "lora_B":
            weight = in_gguf_order(module, weight, config)
        writer.add_tensor(f"{names.get_name(module)}.weight.{half.lower()}", weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
