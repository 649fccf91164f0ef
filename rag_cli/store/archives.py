"""The files inside zip and gzip archives, by paths such as `export.zip/notes/a.md` and `a.csv.gz/a.csv`.

An archive is listed like a folder, and a member is unpacked into memory when it is read.
"""

import gzip
import io
import os
import re
import stat as modes
import struct
import time
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from rag_cli.errors import UnreadableError

MAX_ENTRIES = 20_000
MAX_TOTAL_BYTES = 4 << 30
MAX_MEMBER_BYTES = 128 << 20
MAX_INNER_BYTES = 64 << 20
"""Of the archives inside one. They are unpacked whenever it is listed, which is before every question."""
MAX_DEPTH = 3
MAX_NAME = 1000
OPENED = Path("scratch", "opened")
"""Where in an index `rag open` puts its copy of a member."""

_UNPACK = "Unpack it to index it."
_DAMAGED = "is damaged, or is not the archive that its name says. Get a new copy to index it."
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)
_NOT_ON_WINDOWS = dict.fromkeys(b'<>:"|?*', "_") if os.name == "nt" else {}


class LockedError(UnreadableError):
    """A member is encrypted, so an index must not keep its older text either."""


@dataclass(frozen=True)
class Member:
    """A file, or else a folder or an archive with what is `inside` it."""

    name: str
    size: int = 0
    time_ns: int = 0
    checksum: str = ""
    opener: Callable[[], Any] | None = None
    inside: dict[str, "Member"] = field(default_factory=dict)
    problem: str = ""
    """Why an inner archive is not listed."""

    @property
    def signature(self) -> str:
        """In the form of a file's. It is the member's own, so a change of another member leaves it alone."""
        return f"{self.size}:{self.time_ns}:{self.checksum}"

    def is_dir(self) -> bool:
        return self.opener is None

    def is_symlink(self) -> bool:
        return False

    def head(self, size: int) -> bytes:
        if self.opener is None:
            raise UnreadableError("is a folder.")
        try:
            with self.opener() as stream:
                return bytes(stream.read(size))
        except _DAMAGE:  # A sound copy of the archive would list it in the same way, so every update tries again.
            raise UnreadableError("is damaged in its archive. Get a new copy to index it.", passing=True) from None

    def read(self) -> bytes:
        if self.size > MAX_MEMBER_BYTES or len(data := self.head(MAX_MEMBER_BYTES + 1)) > MAX_MEMBER_BYTES:
            raise UnreadableError(f"is over the limit of {MAX_MEMBER_BYTES >> 20} MB in an archive. {_UNPACK}")
        return data


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", ".gz"))


def archive_of(path: Path) -> Path | None:
    """The archive on disk that the path is, or leads into."""
    places = (path, *path.parents) if any(map(is_archive, path.parts)) else ()
    return next((place for place in places if is_archive(place.name) and os.path.isfile(place)), None)  # noqa: PTH113


def find(path: Path) -> Member | None:
    """What an archive has at the path. Raises `UnreadableError` or `OSError` where it cannot be listed."""
    if not (archive := archive_of(path)):
        return None
    stat = archive.stat()
    member: Member | None = _listed(archive, stat.st_mtime_ns, (stat.st_size, stat.st_ctime_ns))
    for name in path.relative_to(archive).parts:
        member = member and member.inside.get(name)
    return member


def member_at(path: Path) -> Member | None:
    """What the path names inside an archive, if that can be seen now."""
    with suppress(UnreadableError, OSError):
        return find(path) if archive_of(path.parent) else None
    return None


def exists(path: Path) -> bool:
    return os.path.lexists(path) or member_at(path) is not None


@lru_cache(maxsize=8)
def _listed(path: Path, time_ns: int, _version: object) -> Member:
    path.open("rb").close()  # A denied permission is no damage.
    return _Listing().archive(path.name, partial(_Reopened, path), time_ns, 1)


class _Listing:
    """An archive and those inside it count against the same limits."""

    def __init__(self) -> None:
        self._entries = self._bytes = self._inner_bytes = 0

    def archive(self, name: str, opener: Callable[[], Any], time_ns: int, depth: int) -> Member:
        top = Member(name)
        try:
            if name.lower().endswith(".gz"):
                self._gzip(top, opener, time_ns, depth)
            else:
                self._zip(top, opener(), depth)
        except _DAMAGE:
            raise UnreadableError(_DAMAGED) from None
        return top

    def _gzip(self, top: Member, opener: Callable[[], Any], time_ns: int, depth: int) -> None:
        """Its size stands for the member's, since the one that it ends with may be only that of its last part."""
        file = opener()
        if file.read(2) != b"\x1f\x8b":
            raise gzip.BadGzipFile
        size = file.seek(-8, os.SEEK_END) + 8
        checksum, unpacked = struct.unpack("<II", file.read(8))
        self._count(0, min(unpacked, MAX_MEMBER_BYTES))
        name = top.name[: -len(".gz")] if top.name[: -len(".gz")].strip(".") else top.name
        self._add(top, Member(name, size, time_ns, str(checksum), lambda: gzip.GzipFile(fileobj=opener())), depth)

    def _zip(self, top: Member, file: IO[bytes], depth: int) -> None:
        # Python has no public way to the length of a zip's list, short of reading all of it.
        if end := zipfile._EndRecData(file):  # type: ignore[attr-defined]
            entries, length = end[4:6]
            self._check(self._entries + max(entries, length // MAX_NAME))
        archive = zipfile.ZipFile(file)
        self._count(0, sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            if not (parts := _parts(info)) or info.filename[-1] in "/\\" or modes.S_ISLNK(info.external_attr >> 16):
                continue
            folder = top
            for name in parts[:-1]:
                if name not in folder.inside or not folder.inside[name].is_dir():
                    self._add(folder, Member(name), depth)
                folder = folder.inside[name]
            time_ns, checksum = int(time.mktime((*info.date_time, 0, 0, -1))) * 10**9, f"{info.CRC}-{_is_locked(info)}"
            opener = partial(_open, archive, info)
            self._add(folder, Member(parts[-1], info.file_size, time_ns, checksum, opener), depth)

    def _add(self, folder: Member, member: Member, depth: int) -> None:
        """Of two with one name the later holds, as when they are unpacked."""
        self._count(1, 0)
        if not member.is_dir() and is_archive(member.name):
            try:
                opener = partial(io.BytesIO, self._inner(member, depth))
                member = self.archive(member.name, opener, member.time_ns, depth + 1)
            except LockedError:
                pass  # It is reported as a file is, and what the index held of it goes.
            except UnreadableError as error:
                self._check(self._entries)
                member = Member(member.name, problem=str(error))
        folder.inside[member.name] = member

    def _inner(self, member: Member, depth: int) -> bytes:
        if depth >= MAX_DEPTH:
            raise UnreadableError(f"is nested over {MAX_DEPTH} archives deep. {_UNPACK}")
        room = MAX_INNER_BYTES - self._inner_bytes
        data = member.head(room + 1) if member.size <= room else None
        self._inner_bytes += len(data or b"")
        if data is None or len(data) > room:
            raise UnreadableError(f"is past the limit of {MAX_INNER_BYTES >> 20} MB for inner archives. {_UNPACK}")
        return data

    def _count(self, entries: int, size: int) -> None:
        self._entries += entries
        self._bytes += size
        self._check(self._entries)

    def _check(self, entries: int) -> None:
        if entries > MAX_ENTRIES:
            raise UnreadableError(f"holds over {MAX_ENTRIES:,} files and folders. {_UNPACK}")
        if self._bytes > MAX_TOTAL_BYTES:
            raise UnreadableError(f"unpacks to over {MAX_TOTAL_BYTES >> 30} GB. {_UNPACK}")


def _parts(info: zipfile.ZipInfo) -> list[str]:
    """A member's path, which never leads out of the archive."""
    if len(name := info.filename) > MAX_NAME:
        raise UnreadableError(f"holds a path of over {MAX_NAME:,} characters. {_UNPACK}")
    if not info.flag_bits & 0x800:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return [part for part in re.split(r"[/\\]", name.translate(_NOT_ON_WINDOWS)) if part not in ("", ".", "..")]


def _is_locked(info: zipfile.ZipInfo) -> int:
    return info.flag_bits & 1


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if _is_locked(info):
        raise LockedError(f"needs a password. {_UNPACK}")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Python unpacks others without a bound.
        raise UnreadableError(f"is packed by a method other than Deflate. {_UNPACK}")
    return archive.open(info)


class _Reopened(io.RawIOBase):
    """A file that is open only during each call, so that a kept listing never stops a deletion or an unmounting."""

    def __init__(self, path: Path) -> None:
        self._path, self._at = path, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = self._path.stat().st_size if whence == os.SEEK_END else self._at if whence == os.SEEK_CUR else 0
        if start + offset < 0:
            raise OSError("before the start of the file")
        self._at = start + offset
        return self._at

    def read(self, size: int = -1) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._at)
            data = file.read(size)
        self._at += len(data)
        return data
