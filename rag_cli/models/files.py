"""Files and folders: written whole, for their owner alone where they may hold private text, and checksummed."""

import os
import tempfile
import zlib
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """If this fails, the file is as it was, or still not there. A link stays, and its target is replaced."""
    path = Path(os.path.realpath(path))
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".rag-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def make_private(folder: Path) -> None:
    """Keeps a folder, and all that it holds now, from other users and from git."""
    for path in (folder.resolve(), *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o700 if path.is_dir() else 0o600)
    if not (folder / ".gitignore").exists():
        write_whole(folder / ".gitignore", b"*\n")


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(1 << 20):
            checksum = zlib.crc32(data, checksum)
    return checksum
