"""A child process that runs a model once, as a damaged one can crash its library: tryout.py ROLE PATH.

It exits with 0 where the model works, and with 1 where it could not be tried. Any other end is the model's fault.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from rag_cli.models.onnx.checker import open_checker
from rag_cli.models.onnx.encoders import open_encoder
from rag_cli.models.onnx.reader import open_reader

TEXT = "The bridge was built in 1924."
FAULTY = 3


def output_of(role: str, path: Path) -> object:
    if role == "generator":
        from rag_cli.models.llama.engine import Engine, Slot

        with closing(Engine(path, window=256, threads=1, gpu_layers=0)) as engine:
            return 0 if engine.has_encoder else engine.evaluate([Slot(engine.tokenize(TEXT)[0], 0, wanted=True)])
    if role == "reader":
        return open_reader(path, threads=1).relevance(TEXT, TEXT)
    if role == "checker":
        return open_checker(path, threads=1).entailment(TEXT, TEXT)
    with closing(open_encoder(path, threads=1)) as encoder:
        return encoder.embed([TEXT]) if role == "embedder" else encoder.score(TEXT, [TEXT])


def main(role: str, path: Path) -> None:
    __import__("rag_cli.models.llama.engine" if role == "generator" else "tokenizers")  # Not the model's fault.
    try:
        cause = "" if np.isfinite(np.asarray(output_of(role, path))).all() else "its output is not a number"
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001
        cause = getattr(error, "cause", None) or str(error.__cause__ or error)
    sys.stderr.write(" ".join(cause.split()))
    sys.exit(FAULTY if cause else 0)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
