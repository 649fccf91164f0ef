"""The file of each question's result. It takes the place of earlier results, and of nothing else."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from rag_cli.errors import RagError
from rag_cli.models.files import write_whole

FIRST_KEYS = ["setting", "id", "question"]
LONGEST_LINE = 1 << 20


def require_free(out: Path, source: Path) -> None:
    """Results can themselves serve as a set, so the set is told by its name."""
    if os.path.lexists(out) and not (out.is_file() and out.resolve() != source.resolve() and _holds_results(out)):
        raise RagError(f"--out {out} is there already, and is no earlier run's results. Name a new file.")
    if not ((folder := out.resolve().parent).is_dir() and os.access(folder, os.W_OK)):
        raise RagError(f"--out {out} must be in a folder that exists, and that you can write to.")


def write_results(out: Path, rows: Iterable[dict[str, Any]]) -> None:
    try:
        write_whole(out, "".join(json.dumps(row) + "\n" for row in rows).encode())
    except OSError as error:
        raise RagError(f"{out} cannot be written: {error.strerror}. Name another file with --out.") from None


def _holds_results(file: Path) -> bool:
    """Every line is as `write_results` writes one. An empty file has nothing to lose."""
    try:
        with file.open(encoding="utf-8") as text:
            lines = iter(partial(text.readline, LONGEST_LINE), "")
            return all(
                list(row := json.loads(line))[:3] == FIRST_KEYS and json.dumps(dict(row)) + "\n" == line
                for line in lines
            )
    except (OSError, ValueError, TypeError, RecursionError):
        return False
