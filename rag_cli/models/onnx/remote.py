"""What runs on a cluster's worker. It needs NumPy, tokenizers and ONNX Runtime there, and no shared disk."""

import atexit
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rag_cli.models.onnx.encoders import Encoder, open_encoder

_loaded: dict[str, Encoder] = {}


def embed(digest: str, files: dict[str, bytes], texts: list[str], gpu: bool) -> NDArray[np.float32]:
    if digest not in _loaded:
        folder = Path(tempfile.mkdtemp(prefix="rag-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        _loaded[digest] = open_encoder(folder, threads=1, gpu=gpu)
    return _loaded[digest].embed(texts)
