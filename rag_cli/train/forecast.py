"""Says what memory and time a run needs, and refuses one that cannot fit.

The rates under `full` were measured with SmolLM3-3B on one core with AVX2, and those under `small` are estimates.
They tell minutes from hours, and know of no GPU.
"""

import logging
import math
from pathlib import Path
from typing import NamedTuple

from rag_cli.answer.profiles import Profile
from rag_cli.errors import RagError
from rag_cli.models.prepare.first_run import SMOLLM2, short_of_memory

log = logging.getLogger(__name__)

TOKENS = {"small": (50, 90), "full": (110, 250)}
"""Those of a lesson's instructions, and of each passage with its question."""
TOKEN_SECONDS = {"small": 0.07, "full": 0.035}
"""For a billion parameters on one core. Under `small` the gradient passes back through the prompt too."""
TOKEN_BYTES = {"small": 160, "full": 16}
"""What is held for a token, for each unit of the square root of the parameters."""
ASK_SECONDS = {"small": 6.0, "full": 14.0}
"""One question's, for a billion parameters on one core."""
ASKS_A_QUESTION = 3
"""How many questions are written and asked for each that is kept."""
WEIGHTS_FACTOR = 1.17
"""The memory that grows with the weights, over their size on disk."""
LIBRARIES_GB, SYSTEM_GB = 1.5, 1.5


class Size(NamedTuple):
    bytes: float
    parameters: float


class Work(NamedTuple):
    lessons: int
    passages: int
    """In each lesson."""
    asked: int
    """Questions that are answered to score the adapter."""
    written: int


def size_of(weights: Path) -> Size:
    from safetensors import safe_open

    files, parameters = list(weights.glob("*.safetensors")), 0
    for file in files:
        with safe_open(file, framework="numpy") as tensors:
            parameters += sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
    return Size(sum(file.stat().st_size for file in files), parameters)


def forecast(name: str, size: Size, work: Work, profile: Profile, cores: int) -> None:
    import psutil

    opening, each = TOKENS[profile]
    tokens = opening + work.passages * each
    memory = (
        LIBRARIES_GB + (size.bytes * WEIGHTS_FACTOR + tokens * TOKEN_BYTES[profile] * math.sqrt(size.parameters)) / 1e9
    )
    if lack := short_of_memory(math.ceil(memory + SYSTEM_GB)):
        raise RagError(
            f"Training {name} {lack}. Train the search alone with `rag train --only retriever` and no question set, "
            f"or name a smaller --model, such as {SMOLLM2}."
        )
    asks = work.asked + work.written * ASKS_A_QUESTION
    seconds = (work.lessons * tokens * TOKEN_SECONDS[profile] + asks * ASK_SECONDS[profile]) * size.parameters / 1e9
    threads = f"{cores} threads" if cores > 1 else "one thread"
    log.info(
        "Training %s takes about %.1f GB of memory, and %s on %s.", name, memory, roughly(seconds / cores), threads
    )
    if (free := psutil.virtual_memory().available / 1e9) < memory:
        log.warning("Only %.1f GB of memory is free. Close other programs, or training will be much slower.", free)


def roughly(seconds: float) -> str:
    minutes = round(seconds / 60)
    return "a minute" if minutes < 2 else f"{minutes} minutes" if minutes < 90 else f"{round(minutes / 60)} hours"
