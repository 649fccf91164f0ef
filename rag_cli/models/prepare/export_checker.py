"""A child process that compiles an entailment classifier to ONNX: export_checker.py ROLE SOURCE OUT.

DeBERTa's graph is written by deberta.py, as ONNX Runtime's usual quantization can ruin it. Any other is traced.
The fastest graph that still agrees with the original is kept: int8, then float32. If neither does, it fails.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rag_cli.models.onnx.checker import OnnxChecker
from rag_cli.models.onnx.torch_runtime import load
from rag_cli.models.prepare.deberta import Deberta, is_usual

MOST_ERROR = 0.02
"""In a probability, on average over the probes."""
PREMISES = (
    "Faulty appliances may be returned within 30 days of delivery.",
    "Returns need the receipt. Opened goods are not refunded, unless they are faulty.",
    "The kettle holds 1.7 litres and switches itself off when the water boils. " * 10 + "It costs $40.",
    "Item: kettle | Price: $40 | Returns: 14 days",
)
CLAIMS = (
    "A broken appliance can be sent back.",
    "Nothing can be returned.",
    "The kettle costs $40.",
    "You have two weeks to return it.",
    "Opened goods are refunded.",
)
PROBES = [(premise, claim) for premise in PREMISES for claim in CLAIMS]


def labels_of(source: Path) -> tuple[int, int | None]:
    """Which output is entailment, and which is contradiction, if any is."""
    if not (source / "config.json").is_file():
        sys.exit("it has no config.json")
    labels = json.loads((source / "config.json").read_bytes()).get("id2label") or {}
    yes, no = (
        [int(n) for n, name in labels.items() if name.lower().startswith(stem)] for stem in ("entail", "contrad")
    )
    if len(yes) != 1 or len(labels) < 2:
        sys.exit("it is no entailment model, as its config.json has no labels such as entailment and neutral")
    return yes[0], no[0] if no else None


def graphs(model: Any, out: Path) -> Iterator[str]:
    """Puts each graph to try in place, fastest first."""
    from rag_cli.models.prepare.export import export

    if is_usual(config := model.config.to_dict()):
        weights = {name: tensor.numpy() for name, tensor in model.model.state_dict().items()}
        np.save(out / "embeddings.npy", weights["deberta.embeddings.word_embeddings.weight"].astype(np.float16))
        for runtime in ("int8", "float32"):
            (out / "model.data").unlink(missing_ok=True)  # onnx would append to it.
            graph = Deberta(config, weights, quantized=runtime == "int8")
            graph.save(out, ["embeddings"], {"logits": graph.logits()})
            yield runtime
    else:
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            for runtime, file in export(model, "checker", Path(scratch)).items():
                file.replace(out / "model.onnx")
                yield runtime


def compile_checker(source: Path, out: Path) -> None:
    yes, no = labels_of(source)
    from rag_cli.models.prepare.export import MAX_TOKENS  # It imports torch, which takes seconds.

    model = load("checker", source, device="cpu")
    tokenizer = model.tokenizer
    tokenizer.backend_tokenizer.save(str(out / "tokenizer.json"))
    manifest = {
        "max_tokens": min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS),
        "yes": yes,
        "no": no,
        "unknown": tokenizer.unk_token_id,
        "marks": tokenizer.all_special_ids,
    }
    chances = model.predict(PROBES, apply_softmax=True, batch_size=1)
    expected = np.array([(row[yes], 0 if no is None else row[no]) for row in chances])
    for runtime in graphs(model, out):
        (out / "manifest.json").write_text(json.dumps(manifest | {"runtime": runtime}))
        checker = OnnxChecker(out, threads=1)
        error = np.abs([checker.entailment(*pair) for pair in PROBES] - expected).max(axis=1).mean()
        del checker  # It has mapped the files that the next graph replaces.
        if error <= MOST_ERROR:
            return
    sys.exit("its compiled graph does not agree with the original")


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    compile_checker(Path(sys.argv[2]), Path(sys.argv[3]))
