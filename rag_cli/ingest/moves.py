"""Follows an added folder that has been renamed or moved, so that it keeps its options and is cited where it is."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from rag_cli.ingest.roots import Roots, by_path, owner
from rag_cli.ingest.survey import Held, Survey, survey
from rag_cli.store.rows import Root


def survey_following(
    held: Held, scope: Collection[Path] | None = None, change: Callable[[Roots], Roots] = lambda roots: roots
) -> Survey:
    """A survey of the roots as `change` leaves them, with any folder that has moved taken at its new place."""
    plan = survey(held, change(held.roots), scope)
    if not (moved := _moves(held, plan)):
        return plan
    scope = None if scope is None else [*scope, *moved]
    return replace(survey(held, change(_with_moved(held.roots, moved)), scope), moved=moved)


def _moves(held: Held, plan: Survey) -> dict[Path, Path]:
    """For each folder that has gone, the place where half of its files or more have turned up under their names."""
    arrivals: dict[str, list[Path]] = defaultdict(list)
    for entry in plan.to_read:
        if entry.known is None:
            arrivals[entry.path.name].append(entry.path)
    found: dict[Path, Path] = {}
    for old in filter(_has_left, held.roots.values() if arrivals else ()):
        files = [path.relative_to(old.path).parts for path in held.documents if old.path in path.parents]
        places = Counter(
            path.parents[len(parts) - 1]
            for parts in files
            for path in arrivals.get(parts[-1], ())
            if path.parts[-len(parts) :] == parts
        )
        for new, matched in places.most_common(1):
            above = owner(new, plan.roots)
            if 2 * matched >= len(files) and above and above.options and found.keys().isdisjoint(old.path.parents):
                found[old.path] = new
    return found


def _has_left(root: Root) -> bool:
    """The folder is gone from a drive that is still there. A copy of an unplugged drive's files is no move."""
    if not (root.options and root.device) or os.path.lexists(root.path):
        return False
    nearest = next((above for above in root.path.parents if os.path.exists(above)), None)  # noqa: PTH110
    return nearest is not None and str(nearest.stat().st_dev) == root.device


def _with_moved(before: Roots, moved: dict[Path, Path]) -> Roots:
    """What was added or removed inside a folder moves with it. A root that is already at the new place stays."""
    roots = dict(before)
    for old, new in moved.items():
        inside = [roots.pop(path) for path in list(roots) if path.is_relative_to(old)]
        roots = by_path(root._replace(path=new / root.path.relative_to(old)) for root in inside) | roots
    return roots
