"""The paths that the user has added and removed. Each file belongs to the nearest root above it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rag_cli.errors import RagError
from rag_cli.ingest.drives import is_unplugged
from rag_cli.ingest.patterns import Patterns
from rag_cli.ingest.walk import Found, Walker, lies_under, slashed
from rag_cli.settings import AddOptions, Paths, StrPath, as_path, as_tuple
from rag_cli.store.archives import exists
from rag_cli.store.rows import Root

Roots = Mapping[Path, Root]
"""By their paths. `rag index *.md` makes a root of every file, so nothing may search them one by one."""


def by_path(roots: Iterable[Root]) -> dict[Path, Root]:
    return {root.path: root for root in roots}


def resolve(path: StrPath) -> Path:
    return Path(os.path.realpath(as_path(path)))


def resolve_all(paths: Paths, roots: Roots) -> list[Path]:
    """One spelling for each file, whatever links, dots or letter case it was named with."""
    spellings = {str(path).casefold(): path for path in roots}

    def one(real: Path) -> Path:
        known = spellings.get(str(real).casefold())
        return known if known and real.exists() and known.exists() and real.samefile(known) else real

    return [one(resolve(path)) for path in as_tuple("paths", paths)]


def owner(path: Path, roots: Roots) -> Root | None:
    return roots.get(path) or next((roots[above] for above in path.parents if above in roots), None)


def walk(root: Root, roots: Roots, only: Collection[Path] | None = None) -> Iterator[Found]:
    above = (roots[path] for path in root.path.parents if path in roots)
    excluded = [(each.path, each.options.exclude) for each in above if each.options]
    return Walker(root.path, root.options or AddOptions(), roots, excluded).walk(only)


def with_added(before: Roots, paths: Sequence[Path], options: Mapping[str, Any]) -> Roots:
    """The roots after `rag index PATH…`. Options that are not given stay as they were.

    A path that was removed comes back only by its own name.
    """
    named = set(paths)
    roots = {path: root for path, root in before.items() if root.options or path not in named}
    reached: dict[Path, set[Path]] = {}

    def is_covered(path: Path, root: Root) -> bool:
        if root.path not in reached:
            files = [found.path for found in walk(root, roots, named - {root.path})]
            reached[root.path] = {place for file in files for place in (file, *file.parents)}
        return path in reached[root.path]

    for path in sorted(named, key=lambda path: path.parts):
        above = owner(path, roots)
        if not exists(path):
            if path in roots:
                continue  # It was added before, so its absence is news to report and no slip of the hand.
            raise RagError(f"{path} does not exist. Check the path.")
        if options or path in roots or not (above and above.options and is_covered(path, above)):
            roots[path] = _root_for(path, above, options)
        if lines := _rooted(as_tuple("exclude", options.get("exclude")), path):
            for inner in _excluded(roots, path, lines).difference(named):
                del roots[inner]
    return roots


def _excluded(roots: Roots, folder: Path, lines: Sequence[str]) -> set[Path]:
    """What was added inside a folder, and a new pattern now names. The later word holds."""
    patterns = Patterns(slashed(folder), lines, any_case=True)
    inner = (root for root in roots.values() if root.options and folder in root.path.parents)
    return {root.path for root in inner if patterns.covers(slashed(root.path) if root.device else root.path.as_posix())}


def _root_for(path: Path, above: Root | None, options: Mapping[str, Any]) -> Root:
    given: dict[str, Any] = {
        name: _rooted(as_tuple(name, value), path) if name in ("include", "exclude") else value
        for name, value in options.items()
    }
    inherited = above.options if above and (above.path == path or path.is_dir()) else None
    own = above if above and above.path == path else None
    is_cleared = given.pop("clear_excludes", False)
    excluded = own.options.exclude if own and own.options and not is_cleared else ()
    added = given.get("exclude", ())  # They go last, as the last pattern that matches decides.
    given["exclude"] = (*(pattern for pattern in excluded if pattern not in added), *added)
    device = str(path.stat().st_dev) if path.is_dir() else None
    if own and is_unplugged(own):
        device = own.device
    return Root(path, replace(inherited or AddOptions(), **given), device)


def with_removed(before: Roots, paths: Collection[Path]) -> Roots:
    """The roots after `rag index remove PATH…`. Each path is fenced off from the folders round it, added or not."""
    named = set(paths)
    roots = {path: root for path, root in before.items() if not (root.options and lies_under(path, named))}
    return roots | {path: Root(path, None) for path in named}


def kept_out(roots: Roots) -> list[Path]:
    """The removed paths that an added folder would otherwise take in."""
    removed = (path for path, root in roots.items() if not root.options and exists(path))
    return [path for path in removed if (above := owner(path.parent, roots)) and above.options]


def _rooted(patterns: Iterable[str], root: Path) -> tuple[str, ...]:
    """Patterns are relative to the root, but users also type them from where they stand: `docs/old/*`."""

    def one(pattern: str) -> str:
        whole = Path(os.path.normpath(Path.cwd() / pattern))
        if "/" in pattern.rstrip("/") and whole != root and whole.is_relative_to(root):
            return "/" + whole.relative_to(root).as_posix()
        return pattern.removeprefix("./")

    return tuple(map(one, patterns))
