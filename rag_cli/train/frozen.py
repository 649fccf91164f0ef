"""The generator's own weights, which training only reads.

They stay as they are stored, mostly at 16 bits, and the arithmetic is at 32. Holding them at 32 bits would take twice
the memory, and most processors have no fast arithmetic at 16.
"""

from functools import partial
from typing import Any

import torch

ROWS = 1024
"""So many rows of a matrix are widened at a time."""


def load_frozen(folder: str) -> Any:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype="auto", use_safetensors=True).requires_grad_(False)
    model.get_input_embeddings().register_forward_hook(lambda _module, _tokens, vectors: vectors.float())
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.forward = partial(_linear, module)
    return model


def _linear(module: Any, inputs: Any) -> Any:
    outputs = _Product.apply(inputs, module.weight)
    return outputs if module.bias is None else outputs + module.bias


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """x Wᵀ. Left to itself, autograd would keep a widened copy of every W for the backward pass."""

    @staticmethod
    def forward(context: Any, inputs: Any, weight: Any) -> Any:
        context.save_for_backward(weight)
        return torch.cat([inputs @ rows.float().T for rows in weight.split(ROWS)], dim=-1)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, None]:
        blocks = zip(gradient.split(ROWS, dim=-1), context.saved_tensors[0].split(ROWS), strict=True)
        return sum(part @ rows.float() for part, rows in blocks), None
