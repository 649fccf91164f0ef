"""Tells an unplugged drive from a deletion. In doubt it errs towards the drive, as files then stay and are reported."""

import os
from collections.abc import Iterable
from pathlib import Path

from rag_cli.store.archives import is_archive
from rag_cli.store.rows import Root

MISSING = "is missing, so its files are kept as they were. `rag index remove` forgets them."


def folder_of(root: Root) -> Path:
    """The added folder, or the one on disk that holds an added file or its archive, which may have gone."""
    if root.device:
        return root.path
    archive = next((above for above in root.path.parents[::-1] if is_archive(above.name) and not above.is_dir()), None)
    return (archive or root.path).parent


def is_unplugged(root: Root) -> bool:
    """Whether the root's absence may be a drive's. An empty folder on another device is a mount point."""
    try:
        if root.device is None:
            return not folder_of(root).is_dir()
        return str(root.path.stat().st_dev) != root.device and not any(root.path.iterdir())
    except OSError:
        return True


def mount_point(path: Path) -> Path:
    return next((place for place in path.parents if os.path.ismount(place)), path.parents[-1])


def unmounted(mounts: Iterable[Path]) -> list[Path]:
    """Those of the former mount points that are now empty folders, or gone."""

    def is_bare(folder: Path) -> bool:
        try:
            return not os.path.ismount(folder) and not any(folder.iterdir())
        except OSError:
            return True

    return list(filter(is_bare, mounts))
