"""Writes an ONNX graph node by node, from a model's weights."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CONTRIB = "com.microsoft"
LARGEST_WEIGHT = 63
"""Without VNNI, products of full-range weights overflow."""


class Graph:
    """A stack of layers. Each method adds nodes, and gives the name of their result."""

    def __init__(self, stack: str, config: dict[str, Any], weights: dict[str, Any]) -> None:
        self.stack, self.config, self.weights = stack, config, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := f"c{len(self.constants)}"))
        return name

    def linear(self, x: str, *names: str) -> list[str]:
        """x times each of the named matrices."""
        return self.rounded(x, *(self.weights[f"{name}.weight"].T for name in names))

    def rounded(self, x: str, *matrices: Any) -> list[str]:
        """x times each matrix in int8, with a scale for each token and one for each of the matrix's columns."""
        size = self.op("Add", self.op("ReduceMax", self.op("Abs", x), axes=[-1]), np.float32(1e-9))
        scaled, results = self.op("Div", x, size), []
        for matrix in matrices:
            scales = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT + np.float32(1e-12)
            rounded = np.rint(matrix / scales).astype(np.int8)
            product = self.op("DynamicQuantizeMatMul", scaled, rounded, scales, domain=CONTRIB)
            results.append(self.op("Mul", product, size))
        return results

    def save(self, out: Path, inputs: list[str], outputs: dict[str, str]) -> None:
        self.nodes += [helper.make_node("Identity", [node], [name]) for name, node in outputs.items()]
        ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in end] for end in (inputs, outputs)]
        graph = helper.make_graph(self.nodes, self.stack, ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        # Weights beside the graph are mapped, which loads faster than parsing them.
        onnx.save(model, out / f"{self.stack}.onnx", save_as_external_data=True, location=f"{self.stack}.data")
