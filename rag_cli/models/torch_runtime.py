"""A child process that runs an encoder which ONNX cannot: torch_runtime.py ROLE FOLDER.

It reads a JSON list of texts or pairs a line, and writes a JSON list of outputs a line. torch stays
out of the main process, where its OpenMP runtime can crash beside FAISS's.
"""

import json
import sys
from pathlib import Path
from typing import Any


def load(role: str, folder: Path, device: str | None = None) -> Any:
    from sentence_transformers import CrossEncoder, SentenceTransformer

    if pickles := [file for file in folder.rglob("*.bin") if not any(file.parent.glob("*.safetensors"))]:
        sys.exit(f"{pickles[0].name} is a pickle, which could run code; save the model as safetensors")
    kind = SentenceTransformer if role == "embedder" else CrossEncoder
    options = {"attn_implementation": "eager", "use_safetensors": True, "dtype": "float32"}
    return kind(str(folder), device=device, local_files_only=True, model_kwargs=options).eval()


def serve(role: str, folder: Path) -> None:
    import torch

    replies, sys.stdout = sys.stdout, sys.stderr
    model = load(role, folder)
    for line in sys.stdin:
        inputs = json.loads(line)
        if role == "embedder":
            outputs = model.encode(inputs, prompt="")
        else:
            outputs = model.predict(inputs, activation_fn=torch.nn.Identity())
        replies.write(json.dumps(outputs.reshape(len(inputs), -1).tolist()) + "\n")
        replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
