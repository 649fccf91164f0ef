"""Opens an ONNX graph as it was written, for one text at a time on several threads."""

import os
from pathlib import Path
from typing import Any

PACK_AFTER = 16
"""Texts. Packing the weights for the processor takes as long as it saves on about so many, and changes no result."""


def open_session(file: Path, threads: int, *, packed: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern, options.log_severity_level = threads, False, 4
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.force_spinning_stop", "1")  # The cores are llama.cpp's next.
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
