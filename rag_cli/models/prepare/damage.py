"""Notices that a prepared model's files have changed, and says how to mend it.

A model's folder holds a record of each file's size and checksum. One from before there were records has none,
and its damage shows only as it is loaded.
"""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rag_cli.errors import ModelError
from rag_cli.models.adapter import ENCODER
from rag_cli.models.files import checksum_of

NAME, RECORD, WEIGHTS = "name", "checksums.json", "weights"
"""Beside a model's files: its name, their record, and a folder that training fetches, with a record of its own."""


def record(folder: Path) -> None:
    files = {file.relative_to(folder): file for file in folder.rglob("*") if file.is_file()}
    sums = {
        name.as_posix(): [file.stat().st_size, checksum_of(file)]
        for name, file in files.items()
        if name.parts[0] not in (NAME, RECORD, WEIGHTS)
    }
    (folder / RECORD).write_text(json.dumps(sums))


def recorded(folder: Path) -> dict[str, tuple[int, int]]:
    try:
        return {name: (size, crc) for name, (size, crc) in json.loads((folder / RECORD).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def alteration(folder: Path, *, thorough: bool = False) -> str | None:
    """How the files differ from their record.

    Unless `thorough`, it reads weights only where they are newer than the record, and leaves out the subfolders,
    which few commands need.
    """
    has_newer = False
    for name, (size, checksum) in recorded(folder).items():
        if "/" in name and not thorough:
            continue
        if not (file := folder / name).is_file():
            return f"{name} is missing"
        if (stat := file.stat()).st_size != size:
            return f"{name} has {stat.st_size:,} bytes in place of {size:,}"
        has_newer |= (is_newer := stat.st_mtime_ns > (folder / RECORD).stat().st_mtime_ns)
        if (thorough or is_newer or file.suffix == ".json") and checksum_of(file) != checksum:
            return f"{name} has been altered"
    if has_newer and not thorough:
        with suppress(OSError):
            os.utime(folder / RECORD)  # So that a copied cache is read through only once.
    return None


def require_intact(folder: Path, *, thorough: bool = False) -> None:
    if cause := alteration(folder, thorough=thorough):
        raise damaged(folder, cause)


def damaged(folder: Path, cause: str) -> ModelError:
    fix = "Train the adapter again." if folder.name == ENCODER else "Run `rag models pull` to mend it."
    with suppress(OSError):
        fix = f"Run `rag models pull {shlex.quote(os.fsdecode((folder / NAME).read_bytes()))}` to mend it."
    return ModelError(f"The prepared model in {folder} is damaged ({cause}). {fix}")


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Tells a failure to load the model as its damage."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # ONNX Runtime and tokenizers raise bare exceptions.
        raise damaged(folder, str(error).strip().rstrip(".")) from error
