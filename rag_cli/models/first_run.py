"""What the default models cost: the download, which a first run announces, and the memory, which decides among them."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

log = logging.getLogger(__name__)

QWEN = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
DOWNLOAD_MB = {
    QWEN: 2500,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 730,
    "MongoDB/mdbr-leaf-ir": 90,
    "sentence-transformers/all-MiniLM-L6-v2": 90,
    "cross-encoder/ms-marco-MiniLM-L6-v2": 90,
    "google/flan-t5-base": 990,
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": 380,
    "cross-encoder/nli-deberta-v3-base": 750,
}
MEMORY_GB = {QWEN: 4.5}
"""For the whole command. docs/install.md has the sum. The models that are not listed fit anywhere that rag runs."""


def shortage(name: str) -> str | None:
    """Why the model does not fit the memory that is free, if it does not. A GPU's memory is not counted."""
    if name not in MEMORY_GB:
        return None
    import psutil

    needed, free = MEMORY_GB[name], psutil.virtual_memory().available / 1e9
    return f"needs {needed} GB of memory, and {free:.1f} GB are free" if free < needed else None


def fitting_first(names: Iterable[str]) -> list[str]:
    """In their order, but with those that do not fit as the last resort."""
    return sorted(names, key=lambda name: shortage(name) is not None)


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
