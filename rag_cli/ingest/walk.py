"""Lists the files under an added path, as a careful user would want them listed. An archive counts as a folder."""

import errno
import os
import stat as modes
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rag_cli.errors import RagError, UnreadableError
from rag_cli.formats.registry import format_of
from rag_cli.formats.source import decode
from rag_cli.ingest.drives import MISSING
from rag_cli.ingest.patterns import Patterns
from rag_cli.settings import AddOptions
from rag_cli.store.archives import LockedError, Member, archive_of, find, is_archive, member_at
from rag_cli.store.catalog import FILE as CATALOG

IGNORE_FILES = _GITS, _OWN = (".gitignore", ".ragignore")
DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "__pycache__", "Pods"})
GENERATED_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
"""A folder that holds one of these is an environment or a cache, whatever its name."""
NEVER = frozenset({".git", ".hg", ".svn", ".rag", ".ssh", ".gnupg"})
_WINDOWS_HIDDEN = 0x2
_WINDOWS_PLACEHOLDER = 0x1000 | 0x40000 | 0x400000  # offline, recall on open, recall on data access
_MACOS_DATALESS = 0x40000000
_IN_CLOUD = "is only in the cloud. Download it to index it."
_IGNORE_BYTES = 1 << 20

Rules = tuple[Patterns, ...]
Entry = os.DirEntry[str] | Member


class Found(NamedTuple):
    """A file to read or, with a problem, a file or folder that cannot be looked into now."""

    path: Path
    stat: os.stat_result | None
    problem: str | None = None
    member: Member | None = None
    """For a file in an archive, whose `stat` is the archive's."""


def lies_under(path: Path, places: Container[Path]) -> bool:
    """Whether the path, or a folder above it, is one of the places."""
    return path in places or any(above in places for above in path.parents)


class Walker:
    """Walks one root. `fences` are other roots and removed paths, which it does not enter.

    `above` holds the added folders round the root with what they exclude, which holds in it too.
    """

    def __init__(
        self, root: Path, options: AddOptions, fences: Container[Path], above: Iterable[tuple[Path, Sequence[str]]]
    ) -> None:
        self._root, self._options, self._fences, self._top = root, options, fences, slashed(root)
        # Patterns on the command line ignore case, as `--include '*.pdf'` is meant to take `A.PDF`.
        self._include = Patterns(self._top, options.include, any_case=True) if options.include else None
        self._excludes = [
            Patterns(slashed(folder), lines, any_case=True)
            for folder, lines in (*above, (root, options.exclude))
            if lines
        ]

    def walk(self, only: Collection[Path] | None = None) -> Iterator[Found]:
        """Every file under the root, or those of them that lie under the paths in `only`."""
        if (member := member_at(self._root)) and not member.is_dir():
            yield Found(self._root, (archive_of(self._root) or self._root).stat(), None, member)
            return
        if not (self._root.is_dir() or _is_archive(self._root) or archive_of(self._root.parent)):
            yield from _file(self._root, named=True)
            return
        seen: set[Path] = set()
        on_the_way = {above for path in only or () for above in path.parents}
        stack = [(self._root, self._top, self._rules_above())]
        while stack:
            folder, shown, rules = stack.pop()
            try:
                entries, packed = _listed(folder)
                if folder in seen or (folder != self._root and self._is_generated(entries)):
                    continue
                rules += tuple(Patterns(shown, lines) for lines in self._ignore_files(folder, entries))
            except (OSError, UnreadableError) as error:
                yield from self._unlisted(folder, error)
                continue
            seen.add(folder)
            is_named = bool(packed) and folder == self._root and folder.suffix.lower() == ".gz"
            for name, entry in sorted(entries.items()):
                path = folder / name
                if only is not None and not (path in on_the_way or lies_under(path, only)):
                    continue
                real = Path(os.path.realpath(path)) if entry.is_symlink() else path
                is_folder = (_leads_to_folder(path) if entry.is_symlink() else entry.is_dir()) or _is_archive(real)
                place = f"{shown}{name}/" if is_folder else shown + name
                if real in self._fences or not (is_named or self._wants(entry, place, rules)):
                    continue
                if is_folder:
                    stack.append((real, place, rules))
                else:
                    yield from [Found(real, packed, None, entry)] if isinstance(entry, Member) else _file(real)

    def _unlisted(self, folder: Path, error: OSError | UnreadableError) -> Iterator[Found]:
        if isinstance(error, UnreadableError):
            yield Found(folder, None, str(error))
        elif not isinstance(error, FileNotFoundError | NotADirectoryError) and error.errno != errno.ELOOP:
            yield Found(folder, None, f"cannot be listed: {error.strerror}.")
        elif not folder.is_relative_to(self._root):  # A link led out of the root, perhaps to a drive.
            yield Found(folder, None, MISSING)

    def _wants(self, entry: Entry, place: str, rules: Rules) -> bool:
        options, is_folder = self._options, place.endswith("/")
        if entry.name in NEVER or (entry.is_symlink() and not options.follow_links):
            return False
        if not options.hidden and _is_hidden(entry):
            return False
        if options.ignore and is_folder and entry.name in DEPENDENCY_FOLDERS:
            return False
        if any(patterns.verdict(place) for patterns in self._excludes):
            return False
        if self._include and not is_folder and not self._include.covers(place):
            return False
        for patterns in reversed(rules):
            if (verdict := patterns.verdict(place)) is not None:
                return not verdict
        return True

    def _is_generated(self, names: Collection[str]) -> bool:
        is_index = CATALOG in names and "writer.lock" in names
        return is_index or (self._options.ignore and not GENERATED_MARKERS.isdisjoint(names))

    def _ignore_files(self, folder: Path, names: Collection[str]) -> list[list[str]]:
        files = [folder / name for name in IGNORE_FILES if name in names and self._options.ignore]
        return [_lines(file) for file in files if os.path.isfile(file) or member_at(file)]  # noqa: PTH113

    def _rules_above(self) -> Rules:
        """Every .ragignore above the root, and each .gitignore of its repository unless that ignores the root."""
        parents = self._root.parents
        top = next((n for n, folder in enumerate((self._root, *parents)) if os.path.lexists(folder / ".git")), 0)
        rules: list[Patterns] = []
        for n, folder in reversed(list(enumerate(parents))):
            gits = [Patterns(slashed(folder), own) for own in self._ignore_files(folder, [_GITS] if n < top else [])]
            rules += [patterns for patterns in gits if not patterns.covers(self._top)]
            rules += [Patterns(slashed(folder), own) for own in self._ignore_files(folder, [_OWN])]
        return tuple(rules)


def slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _is_archive(path: Path) -> bool:
    """Unless a plug-in reads such files itself."""
    return is_archive(path.name) and not format_of(path.name).suffixes and archive_of(path) == path


def _listed(folder: Path) -> tuple[Mapping[str, Entry], os.stat_result | None]:
    """Its entries, and the state of the archive that it is or lies in."""
    if not (archive := archive_of(folder)):
        with os.scandir(folder) as scan:
            return {entry.name: entry for entry in scan}, None
    if is_placeholder(stat := archive.stat()):
        raise UnreadableError(_IN_CLOUD)
    if (found := find(folder)) and found.problem:
        raise UnreadableError(found.problem)
    return found.inside if found else {}, stat


def _leads_to_folder(link: Path) -> bool:
    """A link that leads nowhere may have led to one."""
    return os.path.isdir(link) or not os.path.exists(link)  # noqa: PTH110, PTH112


def _lines(file: Path) -> list[str]:
    if member := member_at(file):
        try:
            return [] if member.is_dir() else decode(member.head(_IGNORE_BYTES)).split("\n")
        except LockedError:
            return []  # So are the files beside it, and each is reported.
        except UnreadableError as error:
            raise UnreadableError(f"has an ignore file that {error}") from None
    try:
        return decode(file.read_bytes()).split("\n")
    except UnreadableError as error:  # Going on would index what the user meant to keep out.
        raise RagError(f"The ignore file {file} {error}") from None
    except OSError as error:
        raise RagError(f"The ignore file {file} cannot be read: {error.strerror}.") from None


def _is_hidden(entry: Entry) -> bool:
    stat = entry.stat(follow_symlinks=False) if os.name == "nt" and not isinstance(entry, Member) else None
    flags = getattr(stat, "st_file_attributes", 0)
    return entry.name.startswith((".", "~$")) or bool(flags & _WINDOWS_HIDDEN)  # ~$ marks Office's lock files.


def _file(path: Path, *, named: bool = False) -> Iterator[Found]:
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        yield Found(path, None, f"cannot be read: {error.strerror}.")
        return
    if not modes.S_ISREG(stat.st_mode):
        if named:
            yield Found(path, None, "is a pipe or a device, not a file.")
    elif is_placeholder(stat):
        yield Found(path, None, _IN_CLOUD)
    else:
        yield Found(path, stat)


def is_placeholder(stat: os.stat_result) -> bool:
    """Reading such a file would start a download."""
    windows, macos = getattr(stat, "st_file_attributes", 0), getattr(stat, "st_flags", 0)
    return bool(windows & _WINDOWS_PLACEHOLDER or macos & _MACOS_DATALESS)
