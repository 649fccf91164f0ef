"""The near end of fit.py. torch stays out of this process, where it could crash beside FAISS."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from rag_cli.errors import ModelError
from rag_cli.models.children import tied_child
from rag_cli.records import Progress
from rag_cli.train.forecast import roughly

log = logging.getLogger(__name__)

SMOOTHED = 10
LOGGED = 10
"""How many times the loss is told where there is no terminal for a bar."""


def fit_in_child(folder: Path, steps: int, progress: Progress) -> None:
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}
    losses: deque[float] = deque(maxlen=SMOOTHED)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as noise,
        tied_child("rag_cli.train.fit", folder, env=environment, stdout=subprocess.PIPE, stderr=noise) as child,
    ):
        progress("taking the first step", 0, 1)
        for step, loss, seconds in map(json.loads, child.stdout or ()):
            if not losses and (left := seconds * (steps - step)) >= 60:
                log.info("A step takes %.0f s here, so the other steps will take about %s.", seconds, roughly(left))
            losses.append(loss)
            mean = sum(losses) / len(losses)
            progress(f"training: loss {mean:.2f}", step, steps)
            if not sys.stderr.isatty() and step % max(1, steps // LOGGED) == 0:
                log.info("Step %d of %d: loss %.2f.", step, steps, mean)
        child.wait()
        noise.seek(0)
        log.debug("%s", text := noise.read())
    if child.returncode:
        raise ModelError(
            f"Training failed: {_cause(child.returncode, text)}. The same command resumes it; --verbose shows more."
        )


def _cause(status: int, output: str) -> str:
    if os.name == "posix" and status == -signal.SIGKILL:
        return "the system ended it, most likely for lack of memory. Close other programs"
    if "CUDA out of memory" in output:
        return "the model does not fit the GPU. Set CUDA_VISIBLE_DEVICES to nothing to train on the processor"
    return (output.strip().splitlines() or [f"exit status {status}"])[-1].rstrip(".")
