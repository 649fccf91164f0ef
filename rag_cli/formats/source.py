"""What every reader is given, what it returns, and the limits that all of them keep."""

import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from rag_cli.blocks import Block, Properties
from rag_cli.errors import UnreadableError

HEAD_BYTES = 8192
"""How much of a file tells whether and how it is to be read."""
MAX_FILE_BYTES = 1 << 30
MAX_TEXT_BYTES = 128 << 20
"""The most text, XML or HTML in one file, after unpacking."""
MAX_NESTING = 200
"""The deepest nesting of messages, tables, shapes or JSON values."""
MAX_FILE_DEPTH = 8
LOCKED = "needs a password. Save an unlocked copy to index it."

_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
"""The byte order marks of UTF-16 and UTF-32."""
_WESTERN_SIGN = re.compile(rb"(?<![A-Za-z\x80-\xff])(?:[\xa3\xa5\xbc-\xbe]|[a-z]{1,2}\xb2|[ckd]?m\xb3)(?![@-\xff])")
"""As in "£5", "½ cup" or "50m²". chardet scores only letters, and would often read Polish "Ł5" or "50m˛"."""
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_STRAYS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


@dataclass(frozen=True)
class Source:
    """One file's bytes, and how the user wants them read."""

    data: bytes
    name: str
    encoding: str | None = None
    ocr: bool = True
    ocr_lang: str | None = None
    scratch: Path | None = None
    """A folder for this content alone that outlives an interrupted run; it may not exist yet."""
    beat: Callable[[], None] = lambda: None
    """Call once a page, slide or sheet. A reader that stays silent too long is taken to hang."""
    depth: int = 0
    """How many files this one lies inside, as an attachment does."""

    def holding(self, data: bytes, name: str) -> "Source":
        """A file that lies inside this one, to be read in the same way."""
        if self.depth >= MAX_FILE_DEPTH:
            raise UnreadableError(f"is nested over {MAX_FILE_DEPTH} files deep. Save it on its own to index it.")
        scratch = self.scratch and self.scratch / hashlib.sha256(data).hexdigest()
        return replace(self, data=data, name=name, scratch=scratch, depth=self.depth + 1)

    def text(self) -> str:
        """The file as text, with every line ending in a line feed."""
        return decode(self.data, self.encoding)


@dataclass(frozen=True)
class Reading:
    """A file's blocks in reading order."""

    blocks: list[Block]
    title: str = ""
    """The title that the document shows to a reader, where the first heading is not that."""
    gap: UnreadableError | None = None
    """Why some of the file is missing from `blocks`, such as a scanned page among typed ones."""
    properties: Properties = field(default_factory=Properties)
    saved: str = ""
    """When a program says that it saved the file. It is the date only where the writer gives none."""

    def cut(self, blocks: list[Block], reason: str) -> "Reading":
        """This reading with less in it, and with the reason added to its gap."""
        gap = UnreadableError.merged(f"{self.gap} It {reason}", [self.gap]) if self.gap else UnreadableError(reason)
        return replace(self, blocks=blocks, gap=gap)


class SecretError(UnreadableError):
    """A file is locked, or is refused for what it holds, so an index must not keep its older text either."""


def is_binary(head: bytes, tolerance: int = 0) -> bool:
    """Whether a file's first bytes hold more NULs than text may."""
    return head.count(0) > tolerance and not head.startswith(_WIDE_MARKS)


def check_size(size: int) -> None:
    """Refuse a file that holds, or unpacks to, more than `MAX_TEXT_BYTES`."""
    if size > MAX_TEXT_BYTES:
        raise UnreadableError(f"holds over {MAX_TEXT_BYTES >> 20} MB of text. Split it to index it.")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise UnreadableError(f"is nested over {MAX_NESTING} levels deep. Save a simpler copy to index it.")


def decode(data: bytes, encoding: str | None = None, *, declared: str | None = None) -> str:
    """Bytes as text with line feeds. `encoding` is the user's word, and `declared` a mail's, which may be wrong."""
    check_size(len(data))
    try:
        text = data.decode(declared or encoding or "utf-8")
    except (ValueError, LookupError):
        try:
            text = data.decode(encoding) if encoding else _guessed(data)
        except (ValueError, LookupError):
            reason = f"is not text in {encoding or 'a common encoding'}. Name its encoding with --encoding."
            raise UnreadableError(reason) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _guessed(data: bytes) -> str:
    """Text that is not valid UTF-8. chardet scores only 16 KB, so it is given the lines that are not ASCII."""
    from chardet import EncodingEra, detect

    sample, among = data, None
    if not data.startswith(_WIDE_MARKS):
        sample = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 10_000))[: 1 << 20] + b"\n"
        valid = sample.decode(errors="ignore")
        letters, strays = len(valid) - len(valid.encode("ascii", "ignore")), len(sample) - len(valid.encode())
        if letters >= max(2 * strays - 1, 1):  # chardet rules UTF-8 out for one stray byte.
            return data.decode(errors="surrogateescape").translate(_STRAYS)
        if _WESTERN_SIGN.search(sample) and not _OTHER_SCRIPT.search(sample):
            among = ["cp1252", "cp1254", "cp1257"]
    found = detect(
        sample, encoding_era=EncodingEra.MODERN_WEB, include_encodings=among, prefer_superset=True, compat_names=False
    )
    return data.decode(found["encoding"] or "utf-8")
