"""A child process that compiles T5 safetensors into two int8 ONNX graphs: export_t5.py ROLE SOURCE OUT.

The graphs are written here, not traced, for the sake of one detail. T5's activations have outliers, and ONNX
Runtime's usual quantization, with one scale for a whole text, is wrong by over half. A scale for each token
brings that down to 4%, at the same speed.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from rag_cli.models.prepare.graph import CONTRIB, Graph


class Stack(Graph):
    """One of T5's two stacks."""

    def norm(self, x: str, name: str) -> str:
        weight, epsilon = self.weights[f"{name}.weight"], self.config.get("layer_norm_epsilon", 1e-6)
        return self.op("SimplifiedLayerNormalization", x, weight, axis=-1, epsilon=epsilon)

    def heads(self, x: str, *, keys: bool = False) -> str:
        split = self.op("Reshape", x, [-1, self.config["num_heads"], self.config["d_kv"]])
        return self.op("Transpose", split, perm=[1, 2, 0] if keys else [1, 0, 2])

    def attend(self, name: str, queries: str, keys: str, values: str, bias: str | None = None) -> str:
        scores = self.op("MatMul", self.heads(queries), keys)
        mixed = self.op("MatMul", self.op("Softmax", self.op("Add", scores, bias) if bias else scores), values)
        return self.linear(self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1]), f"{name}.o")[0]

    def position_bias(self) -> str:
        """What each head adds to the attention from one token to another, looked up by their distance."""
        reach = self.config.get("relative_attention_max_distance", 128)
        learned = self.weights[f"{self.stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        ahead, is_encoder = np.arange(-reach, reach + 1), self.stack == "encoder"
        buckets = len(learned) // 2 if is_encoder else len(learned)
        exact, distance = buckets // 2, np.abs(ahead)
        far = exact + np.log(np.maximum(distance, 1) / exact) / np.log(reach / exact) * (buckets - exact)
        bucket = np.where(distance < exact, distance, np.minimum(far + 1e-6, buckets - 1)).astype(int)
        table = learned[np.where(ahead > 0, bucket + buckets, bucket) if is_encoder else bucket].T.copy()
        if not is_encoder:
            table[:, ahead > 0] = -1e9
        places = self.op("Range", 0, self.op("Gather", self.op("Shape", "embeddings"), 0), 1)
        apart = self.op("Sub", self.op("Unsqueeze", places, [0]), self.op("Unsqueeze", places, [1]))
        return self.op("Gather", table, self.op("Add", self.op("Clip", apart, -reach, reach), reach), axis=1)

    def layers(self, count: int) -> str:
        x, bias = "embeddings", self.position_bias()
        for n in range(count):
            layer = f"{self.stack}.block.{n}.layer"
            name = f"{layer}.0.SelfAttention"
            q, k, v = self.linear(self.norm(x, f"{layer}.0.layer_norm"), *(f"{name}.{part}" for part in "qkv"))
            x = self.op("Add", x, self.attend(name, q, self.heads(k, keys=True), self.heads(v), bias))
            if self.stack == "decoder":
                name = f"{layer}.1.EncDecAttention"
                [q] = self.linear(self.norm(x, f"{layer}.1.layer_norm"), f"{name}.q")
                x = self.op("Add", x, self.attend(name, q, f"keys{n}", f"values{n}"))
            last = f"{layer}.{1 + (self.stack == 'decoder')}"
            name = f"{last}.DenseReluDense"
            gate, value = self.linear(self.norm(x, f"{last}.layer_norm"), f"{name}.wi_0", f"{name}.wi_1")
            hidden = self.op("Mul", self.op("FastGelu", gate, domain=CONTRIB), value)
            x = self.op("Add", x, self.linear(hidden, f"{name}.wo")[0])
        return self.norm(x, f"{self.stack}.final_layer_norm")


def export(source: Path, out: Path) -> None:
    """The encoder gives each decoder layer's keys and values, so that they are computed once a text."""
    from safetensors.torch import load_file  # NumPy has no bfloat16.

    if missing := [name for name in ("config.json", "tokenizer.json") if not (source / name).is_file()]:
        sys.exit(f"it has no {missing[0]}")
    config = json.loads((source / "config.json").read_bytes())
    weights = {k: v.float().numpy() for file in source.glob("*.safetensors") for k, v in load_file(file).items()}
    if (config.get("model_type"), config.get("feed_forward_proj")) != ("t5", "gated-gelu") or not weights:
        sys.exit("it is no FLAN-T5 model with safetensors weights")
    depth = config.get("num_decoder_layers") or config["num_layers"]
    encoder, decoder = Stack("encoder", config, weights), Stack("decoder", config, weights)
    names = [f"decoder.block.{n}.layer.1.EncDecAttention.{part}" for n in range(depth) for part in "kv"]
    projected = encoder.linear(encoder.layers(config["num_layers"]), *names)
    memory = {
        f"{'values' if n % 2 else 'keys'}{n // 2}": encoder.heads(x, keys=n % 2 == 0) for n, x in enumerate(projected)
    }
    encoder.save(out, ["embeddings"], memory)
    decoder.save(out, ["embeddings", *memory], {"logits": decoder.linear(decoder.layers(depth), "lm_head")[0]})
    np.save(out / "embeddings.npy", weights["shared.weight"].astype(np.float16))
    shutil.copyfile(source / "tokenizer.json", out / "tokenizer.json")


if __name__ == "__main__":
    export(Path(sys.argv[2]), Path(sys.argv[3]))
