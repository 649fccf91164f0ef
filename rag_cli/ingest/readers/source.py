"""What every reader is given, what it returns, and the limits that all of them keep."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rag_cli.errors import UnreadableError
from rag_cli.records import Block

MAX_FILE_BYTES = 1 << 30
MAX_TEXT_BYTES = 128 << 20
"""The most text, XML or HTML in one file, after unpacking."""
MAX_NESTING = 200
"""The deepest nesting of messages, tables, shapes or JSON values."""

ENCODINGS = (
    "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32",
    "cp1252", "cp1250", "cp1251", "mac_cyrillic", "koi8_r",
    "cp932", "euc_jp", "gb18030", "big5", "cp949",
)  # fmt: skip
"""The encodings told apart unasked. A longer list makes short Western files come out as Arabic or Greek."""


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


def decode(data: bytes, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    if len(data) > MAX_TEXT_BYTES:
        raise UnreadableError(f"holds over {MAX_TEXT_BYTES >> 20} MB of text. Split it to index it.")
    match = from_bytes(data, cp_isolation=[encoding] if encoding else list(ENCODINGS)).best()
    if match is None:
        raise UnreadableError(f"is not text in {encoding or 'a common encoding'}. Name one with --encoding.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")
