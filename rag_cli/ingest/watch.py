"""Says when the files under the added paths may have changed."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rag_cli.ingest.walk import DEPENDENCY_FOLDERS, NEVER
from rag_cli.store.rows import Root

TICK_SECONDS = 2
SLEEP_SECONDS = 30
"""A longer gap between ticks means that the machine slept, and events may have been lost."""


def changes(roots: Callable[[], Sequence[Root]], index: Path) -> Iterator[None]:
    """Yields once watching has begun, then after each change, each sleep and each change of roots."""
    import watchfiles

    def watched() -> set[Path]:
        # A lone file is watched through its folder, as editors save by replacing it.
        folders = {root.path if root.device else root.path.parent for root in roots() if root.options}
        return {folder for folder in folders if folder.is_dir()}

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        inside = next((path.relative_to(f).parts for f in folders if path.is_relative_to(f)), ())
        return not path.is_relative_to(index) and (NEVER | DEPENDENCY_FOLDERS).isdisjoint(inside)

    while True:
        folders, last = watched(), None
        for events in watchfiles.watch(
            *(folders or [index]),
            watch_filter=matters,
            rust_timeout=TICK_SECONDS * 1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if watched() != folders:
                break
            if events or last is None or abs(time.time() - last) > SLEEP_SECONDS:
                yield
            last = time.time()
