"""What the default models cost: the download, which is announced, and the memory and disk that decide among them."""

import logging
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

QWEN = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
SMOLLM3_GGUF = "ggml-org/SmolLM3-3B-GGUF:SmolLM3-Q4_K_M.gguf"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
SMOLLM2 = "HuggingFaceTB/SmolLM2-360M-Instruct"
QWEN_WEIGHTS = "Qwen/Qwen3-4B-Instruct-2507"
MADE_FROM = {QWEN: QWEN_WEIGHTS, SMOLLM3_GGUF: SMOLLM3}
"""The safetensors behind each default GGUF file, which training needs."""
DOWNLOAD_MB = {
    QWEN: 2500,
    SMOLLM3_GGUF: 1920,
    SMOLLM3: 6170,
    SMOLLM2: 730,
    "MongoDB/mdbr-leaf-ir": 90,
    "sentence-transformers/all-MiniLM-L6-v2": 90,
    "cross-encoder/ms-marco-MiniLM-L6-v2": 90,
    "google/flan-t5-base": 990,
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": 380,
    "cross-encoder/nli-deberta-v3-base": 750,
}
WEIGHTS_MB = {QWEN_WEIGHTS: 8060, SMOLLM3: DOWNLOAD_MB[SMOLLM3], SMOLLM2: DOWNLOAD_MB[SMOLLM2]}
MEMORY_GB = {QWEN: 7, SMOLLM3_GGUF: 5.5, SMOLLM3: 5.5}
"""The machine's whole memory, of which the system needs some. Models that are not listed fit anywhere that rag runs."""
DISK_GB = {QWEN: 5, SMOLLM3_GGUF: 4.5, SMOLLM3: 15}
"""Free space, with room for the other models. Converting takes an unquantized copy for a moment."""
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def lack_of_memory(name: str) -> str | None:
    return short_of_memory(MEMORY_GB[name]) if name in MEMORY_GB else None


def short_of_memory(needed: float) -> str | None:
    """By the total, as what is free would change the model from one question to the next. A GPU's is not counted."""
    import psutil

    total = psutil.virtual_memory().total / 1e9
    with suppress(OSError, ValueError):  # It says "max" where there is none.
        total = min(total, int(CONTAINER_LIMIT.read_text()) / 1e9)
    return f"needs a machine with {needed} GB of memory, and this has {total:.1f}" if total < needed else None


def lack_of_disk(name: str, downloads: Path) -> str | None:
    return short_of_disk(DISK_GB[name], downloads) if name in DISK_GB else None


def short_of_disk(needed: float, downloads: Path) -> str | None:
    """What an earlier try left in `downloads` need not be fetched again."""
    held = sum(file.stat().st_size for file in downloads.rglob("*"))
    free = shutil.disk_usage(next(filter(Path.exists, downloads.absolute().parents))).free / 1e9
    needed -= held / 1e9
    return f"needs {needed:.1f} GB of free disk, and there are {free:.1f}" if free < needed else None


def fitting_first(names: Iterable[str]) -> list[str]:
    """In their order, but with those that do not fit the memory last."""
    return sorted(names, key=lambda name: lack_of_memory(name) is not None)


def announce(missing: Mapping[str, str], folder: Path) -> None:
    """Lists the model of each role that is yet to be downloaded. A single one is announced by its download."""
    from huggingface_hub import constants

    if len(missing) < 2 or constants.HF_HUB_OFFLINE:
        return
    lines = [f"These models are downloaded once, each when it is first needed, and kept in {folder}:"]
    for role, name in missing.items():
        size = f"{DOWNLOAD_MB[name]:,} MB" if name in DOWNLOAD_MB else ""
        lines.append(f"  {role:10}{size:>9}  {name.partition(':')[0]}")
    if all(name in DOWNLOAD_MB for name in missing.values()):
        lines.append(f"  {'in all':10}{sum(DOWNLOAD_MB[name] for name in missing.values()):>6,} MB")
    for line in lines:
        log.info(line)
