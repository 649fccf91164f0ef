"""A DeBERTa-v2 or v3 classifier as an ONNX graph: the embeddings of one text's tokens in, its logits out.

The attention from one token to another is the sum of three products: query by key, query by the key of their
distance, and key by the query of their distance.
"""

from typing import Any

import numpy as np

from rag_cli.models.prepare.graph import CONTRIB, Graph

USUAL = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "type_vocab_size": 0,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
}
"""What Microsoft's models have in common, and the graph takes for granted."""
EXACT_INPUTS = 16
"""A few inputs of a matrix have weights so large that the others would round to nothing. They stay in float32."""


def is_usual(config: dict[str, Any]) -> bool:
    return (
        all(config.get(key) == value for key, value in USUAL.items())
        and sorted(config.get("pos_att_type") or ()) == ["c2p", "p2c"]
        and config.get("position_buckets", 0) > 0
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
        and (not config.get("conv_kernel_size") or config.get("conv_act") == "gelu")
    )


class Deberta(Graph):
    def __init__(self, config: dict[str, Any], weights: dict[str, Any], *, quantized: bool) -> None:
        super().__init__("model", config, weights)
        self.quantized, self.count = quantized, config["num_attention_heads"]

    def linear(self, x: str, *names: str) -> list[str]:
        matrices = [self.weights[f"{name}.weight"].T for name in names]
        peaks = np.abs(np.hstack(matrices)).max(axis=1)
        exact = np.argsort(peaks)[-EXACT_INPUTS:]
        others = np.ones_like(peaks)
        others[exact] = 0
        few = self.op("Gather", x, exact, axis=1)
        products = self.rounded(self.op("Mul", x, others), *(matrix * others[:, None] for matrix in matrices))
        return [self.op("Gemm", few, matrix[exact], y) for matrix, y in zip(matrices, products, strict=True)]

    def dense(self, x: str, *names: str, exact: bool = False) -> list[str]:
        if self.quantized and not exact:
            products = self.linear(x, *names)
        else:
            products = [self.op("MatMul", x, self.weights[f"{name}.weight"].T) for name in names]
        return [self.op("Add", y, self.weights[f"{name}.bias"]) for y, name in zip(products, names, strict=True)]

    def norm(self, x: str, name: str) -> str:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, shift, epsilon=self.config["layer_norm_eps"])

    def heads(self, x: str) -> str:
        return self.op("Transpose", self.op("Reshape", x, [0, self.count, -1]), perm=[1, 0, 2])

    def scores(self, left: str, right: str) -> str:
        scale = (3 * self.config["hidden_size"] / self.count) ** -0.5
        return self.op("FusedMatMul", left, right, transB=1, alpha=scale, domain=CONTRIB)

    def buckets(self) -> Any:
        """The row of the position table for each distance, from -reach to reach. Far distances share rows."""
        span, reach = self.config["position_buckets"], self.config["max_position_embeddings"]
        farthest = self.config["max_relative_positions"] if self.config["max_relative_positions"] > 0 else reach
        apart, exact = np.arange(-reach, reach + 1), span // 2
        far = np.log(np.maximum(np.abs(apart), exact) / exact) / np.log((farthest - 1) / exact) * (exact - 1)
        bucket = np.where(np.abs(apart) <= exact, apart, np.sign(apart) * (exact + np.ceil(far - 1e-6)))
        return np.clip(bucket + span, 0, 2 * span - 1).astype(np.int64)

    def distances(self) -> tuple[list[str], list[str]]:
        """The start and end of the rows of the position table that this text needs, and two lookups.

        They say, for each query and key, where its score lies in a flat table of queries, or of keys, by those rows.
        """
        places = self.op("Range", 0, self.op("Gather", self.op("Shape", "embeddings"), 0), 1)
        query, key = self.op("Unsqueeze", places, [1]), self.op("Unsqueeze", places, [0])
        apart = self.op("Add", self.op("Sub", query, key), self.config["max_position_embeddings"])
        rows = self.op("Gather", self.buckets(), apart)
        start, end = self.op("ReduceMin", rows), self.op("Add", self.op("ReduceMax", rows), 1)
        rows, width = self.op("Sub", rows, start), self.op("Sub", end, start)
        spots = [self.op("Add", self.op("Mul", token, width), rows) for token in (query, key)]
        needed = [self.op("Reshape", edge, [1]) for edge in (start, end)]
        return needed, [self.op("Expand", each, [self.count, 1, 1]) for each in spots]

    def look_up(self, table: str, spots: str) -> str:
        picked = self.op("GatherElements", self.op("Flatten", table), self.op("Flatten", spots), axis=1)
        return self.op("Reshape", picked, self.op("Shape", spots))

    def positions(self, name: str) -> Any:
        """The position table as a layer projects it, for each head. It does not depend on the text."""
        table = self.weights["deberta.encoder.rel_embeddings.weight"]
        scale, shift = (self.weights[f"deberta.encoder.LayerNorm.{part}"] for part in ("weight", "bias"))
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = (table - table.mean(axis=1, keepdims=True)) / spread * scale + shift
        projected = table @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return projected.reshape(len(table), self.count, -1).transpose(1, 0, 2)

    def convolved(self, x: str) -> str:
        """What v2 adds to the result of its first layer."""
        kernel, bias = (self.weights[f"deberta.encoder.conv.conv.{part}"] for part in ("weight", "bias"))
        shape = {"pads": [kernel.shape[2] // 2] * 2, "group": self.config.get("conv_groups", 1)}
        y = self.op("Conv", self.op("Unsqueeze", self.op("Transpose", x), [0]), kernel, bias, **shape)
        return self.op("Gelu", self.op("Transpose", self.op("Squeeze", y, [0])), domain=CONTRIB)

    def logits(self) -> str:
        x = first = self.norm("embeddings", "deberta.embeddings")
        depth = self.config["num_hidden_layers"]
        needed, spots = self.distances()
        for n in range(depth):
            layer = f"deberta.encoder.layer.{n}"
            query, key, value = (f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value"))
            q, k, v = map(self.heads, self.dense(x, query, key, value))
            if n == depth - 1:  # Only the first token is classified.
                x = self.op("Slice", x, [0], [1], [0])
                q, *spots = (self.op("Slice", each, [0], [1], [1]) for each in (q, *spots))
            scores = self.scores(q, k)
            for tokens, name, spot in zip((q, k), (key, query), spots, strict=True):
                table = self.scores(tokens, self.op("Slice", self.positions(name), *needed, [1]))
                scores = self.op("Add", scores, self.look_up(table, spot))
            mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), v), perm=[1, 0, 2])
            [y] = self.dense(self.op("Reshape", mixed, [0, -1]), f"{layer}.attention.output.dense")
            x = self.norm(self.op("Add", x, y), f"{layer}.attention.output")
            [y] = self.dense(x, f"{layer}.intermediate.dense")
            [y] = self.dense(self.op("Gelu", y, domain=CONTRIB), f"{layer}.output.dense")
            x = self.norm(self.op("Add", x, y), f"{layer}.output")
            if n == 0 and self.config.get("conv_kernel_size"):
                x = self.norm(self.op("Add", x, self.convolved(first)), "deberta.encoder.conv")
        [pooled] = self.dense(x, "pooler.dense", exact=True)
        return self.dense(self.op("Gelu", pooled, domain=CONTRIB), "classifier", exact=True)[0]
