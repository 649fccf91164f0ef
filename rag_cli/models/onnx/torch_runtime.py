"""A child process that runs an encoder on a GPU, or one that ONNX cannot: torch_runtime.py ROLE FOLDER any|gpu.

It reads a JSON list of texts or pairs a line, and writes a JSON list of outputs, or a string that says
why it cannot. torch stays out of the main process, where its OpenMP runtime can crash beside FAISS's.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def load(role: str, folder: Path, device: str | None = None) -> Any:
    from sentence_transformers import CrossEncoder, SentenceTransformer

    if pickles := [file for file in folder.rglob("*.bin") if not any(file.parent.glob("*.safetensors"))]:
        sys.exit(f"{pickles[0].name} is a pickle, which could run code; save the model as safetensors")
    kind = SentenceTransformer if role == "embedder" else CrossEncoder
    options = {"attn_implementation": "eager", "use_safetensors": True, "dtype": "float32"}
    return kind(str(folder), device=device, local_files_only=True, model_kwargs=options).eval()


def serve(role: str, folder: Path, device: str) -> Iterator[list[Any] | str]:
    import torch

    model = load(role, folder)  # sentence-transformers takes CUDA or Metal where torch has it.
    if device == "gpu" and model.device.type == "cpu":
        yield "this build of torch has no GPU support"
        return
    for inputs in map(json.loads, sys.stdin):
        if role == "embedder":
            outputs = model.encode(inputs, prompt="")
        else:
            outputs = model.predict(inputs, activation_fn=torch.nn.Identity())
        yield outputs.reshape(len(inputs), -1).tolist()


def main(role: str, folder: str, device: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    try:
        for reply in serve(role, Path(folder), device):
            replies.write(json.dumps(reply) + "\n")
            replies.flush()
    except RuntimeError as error:  # Running out of GPU memory is one.
        replies.write(json.dumps(str(error).partition(".")[0]) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
