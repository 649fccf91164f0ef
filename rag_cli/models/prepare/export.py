"""A child process that compiles a sentence-transformers model to ONNX: export.py ROLE SOURCE OUT.

Every module is exported, pooling and heads too. The smallest graph that still agrees with the
original is kept: int8, then float32. If neither does, the model is kept to run in torch.
"""

import json
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rag_cli.models.onnx.encoders import OnnxRuntime, open_encoder
from rag_cli.models.onnx.torch_runtime import load

MIN_AGREEMENT = 0.98
MAX_TOKENS = 512
"""No chunk is longer, whatever the model could read."""
MULTILINGUAL_VOCABULARY = 100_000
"""English encoders know 30,000 to 50,000 tokens, and multilingual ones 120,000 or more."""
QUERY = "How long do I have to return a faulty kettle?"
PROBES = [
    "Faulty appliances may be returned within 30 days of delivery.",
    "Returns need the receipt.",
    "The kettle holds 1.7 litres and switches itself off when the water boils. " * 8,
    "def load_user_prefs(path): return json.loads(path.read_text())",
    "Die Sitzung wurde auf Donnerstag verschoben, weil der Saal belegt war.",
    "Rainfall | March | 42 mm | April | 57 mm",
]


class Graph(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, names: list[str], output: str) -> None:
        super().__init__()
        self.model, self.names, self.output = model, names, output

    def forward(self, *inputs: Any) -> Any:
        return self.model(dict(zip(self.names, inputs, strict=True)))[self.output]


def compile_encoder(role: str, source: Path, out: Path, *, keep_weights: bool = True) -> None:
    model = load(role, source, device="cpu")
    model.tokenizer.backend_tokenizer.save(str(out / "tokenizer.json"))
    if role == "embedder" and keep_weights:  # For a GPU, and for training.
        model.save(str(out / "torch"), create_model_card=False)
    prompts = model.prompts
    manifest = {
        "max_tokens": min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS),
        "multilingual": len(model.tokenizer) > MULTILINGUAL_VOCABULARY,
        "query_prompt": prompts.get("query") or "",
        "document_prompt": next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), ""),
    }
    if role == "embedder":
        expected = np.vstack([model.encode_query([QUERY]), model.encode_document(PROBES)])
    else:
        expected = model.predict([(QUERY, text) for text in PROBES], activation_fn=torch.nn.Identity())
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        try:
            for runtime, graph in export(model, role, Path(scratch)).items():
                graph.replace(out / "model.onnx")
                (out / "manifest.json").write_text(json.dumps(manifest | {"runtime": runtime}))
                if agreement(role, out, expected) >= MIN_AGREEMENT:
                    return
        except Exception:  # noqa: BLE001 - whatever the exporter cannot do, torch still can
            traceback.print_exc()
    (out / "model.onnx").unlink(missing_ok=True)
    model.save(str(out / "torch"), create_model_card=False)
    (out / "manifest.json").write_text(json.dumps(manifest | {"runtime": "torch"}))


def export(model: Any, role: str, scratch: Path) -> dict[str, Path]:
    """The graphs to try, fastest first."""
    from onnx import TensorProto, helper
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    graphs = {name: scratch / f"{name}.onnx" for name in ("int8", "float32")}
    example = model.tokenizer(QUERY, PROBES[0], return_tensors="pt")
    names = [name for name in OnnxRuntime.INPUTS if name in example]
    torch.onnx.export(
        Graph(model, names, "sentence_embedding" if role == "embedder" else "scores").eval(),
        tuple(example[name] for name in names),
        str(graphs["float32"]),
        input_names=names,
        output_names=["output"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    config = model.config
    shape = {"num_heads": config.num_attention_heads, "hidden_size": config.hidden_size}
    fusions = FusionOptions("bert")
    fusions.enable_skip_layer_norm = False  # On a CPU, the fused operator takes four times as long as its two parts.
    fused = optimize_model(str(graphs["float32"]), "bert", optimization_options=fusions, opt_level=0, **shape)
    if all(entry.domain != "com.microsoft" for entry in fused.model.opset_import):
        fused.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))  # The fused operators.
    print("fused:", {name: n for name, n in fused.get_fused_operator_statistics().items() if n}, file=sys.stderr)
    quantize_dynamic(
        fused.model,
        graphs["int8"],
        per_channel=True,
        reduce_range=True,  # Without VNNI, full-range products overflow.
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )
    return graphs


def agreement(role: str, folder: Path, expected: Any) -> float:
    """An embedder's worst cosine with the original; for a reranker, one less the relative error."""
    encoder = open_encoder(folder, threads=1)
    if role == "embedder":
        got = np.vstack([encoder.embed([QUERY], query=True), encoder.embed(PROBES)])
        result = ((got * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)).min()
    else:
        error = np.abs(np.array(encoder.score(QUERY, PROBES)) - expected).mean()
        result = 1 - error / max(np.ptp(expected), 1e-6)
    encoder.close()
    print("agreement:", result, file=sys.stderr)
    return float(result)


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    compile_encoder(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
