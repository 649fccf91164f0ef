"""A message (EML): the subject, who wrote to whom and when, the body, and what is attached."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime

from rag_cli import formats
from rag_cli.blocks import Block, Properties
from rag_cli.errors import UnreadableError
from rag_cli.formats import html
from rag_cli.formats.archive import damaged
from rag_cli.formats.mail.parsing import FAULTS, parse, unwrapped
from rag_cli.formats.mail.quotes import Quotes, paragraphs
from rag_cli.formats.properties import stated
from rag_cli.formats.source import HEAD_BYTES, MAX_NESTING, Reading, SecretError, Source, check_nesting, decode
from rag_cli.formats.tables.grid import Grids

_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
_CHARSETS = {
    "iso-8859-1": "cp1252", "windows-874": "cp874", "tis-620": "cp874", "shift_jis": "cp932", "gb2312": "gb18030",
    "euc-kr": "cp949", "ks_c_5601-1987": "cp949", "big5": "cp950",
}  # fmt: skip
"""Mail programs declare a standard, and send Windows' larger set all the same, with its euro sign and the like."""
_MESSAGES = ("message/rfc822", "message/global")


def read(source: Source) -> Reading:
    with damage_named():
        return Mail(source).reading(parse(source.data))


@contextmanager
def damage_named() -> Iterator[None]:
    """Headers are parsed when they are first used, and a broken one fails in many ways."""
    try:
        yield
    except RecursionError:
        check_nesting(MAX_NESTING + 1)
    except FAULTS:
        raise damaged("its headers cannot be read") from None


class Mail:
    """Reads the messages of one file."""

    def __init__(self, source: Source) -> None:
        self.gaps: list[UnreadableError] = []
        self.budget = Grids()
        self._source = source
        self._quotes = Quotes()

    @property
    def gap(self) -> UnreadableError | None:
        """The first thing that was missed. One that a later run may read goes before it."""
        first = max(self.gaps, key=lambda gap: gap.passing or gap.needs_program, default=None)
        if first is None or len(self.gaps) == 1:
            return first
        return UnreadableError.merged(f"{first} {len(self.gaps) - 1:,} more could not be read.", self.gaps)

    def reading(self, message: Message) -> Reading:
        blocks = self.message(message)
        return Reading(blocks, gap=self.gap, properties=properties_of(message))

    def message(self, message: Message, level: int = 1, depth: int = 0, *, among_others: bool = False) -> list[Block]:
        """One of several messages has its sender and date in its heading, by which it is cited."""
        sender, day = _sender(message), _day(message)
        subject = _header(message, "Subject")
        if among_others or depth:
            about = ", ".join(filter(None, [sender, day]))
            subject = f"{subject[:150] or 'No subject'} ({about})".removesuffix(" ()")
        envelope = "\n".join(f"{name}: {value}" for name in _HEADERS if (value := _header(message, name)))
        body, attached = self._part(message, level, depth)
        own = [Block(subject, "heading", level), Block(envelope), *self._quotes.sorted(body)]
        blocks = [replace(block, speaker="" if block.part else sender) for block in own if block.text]
        return [block if block.date else replace(block, date=day) for block in blocks + attached]

    def _part(self, part: Message, level: int, depth: int) -> tuple[list[Block], list[Block]]:
        """A part's share of the body, and its attachments, which open sections and so must come after the body."""
        check_nesting(depth)
        self._source.beat()
        if part.is_multipart() and part.get_content_type() != "multipart/encrypted":
            return self._children(part, level, depth)
        try:
            inner = unwrapped(part)
            return self._leaf(part, level, depth) if inner is None else self._part(inner, level, depth + 1)
        except (UnreadableError, *FAULTS) as error:
            self.budget.spend(0)  # The limit is the whole file's.
            if not depth:
                raise
            cause = error if isinstance(error, UnreadableError) else damaged("its headers cannot be read")
            self.gaps.append(UnreadableError.merged(f"has a part that {cause}", [cause]))
            return [], []

    def _children(self, part: Message, level: int, depth: int) -> tuple[list[Block], list[Block]]:
        kind, children = part.get_content_type(), [child for child in part.get_payload() if isinstance(child, Message)]
        if kind in _MESSAGES:
            return [], [block for child in children for block in self.message(child, level + 1, depth + 1)]
        found = [self._part(child, level, depth + 1) for child in children]
        bodies = [body for body, _ in found]
        if kind == "multipart/alternative":
            # The last form is the richest. The plain one has lost its tables, and shows struck text as current.
            bodies = [body for body in bodies if 4 * _size(body) >= max(map(_size, bodies))][-1:]
        return [block for body in bodies for block in body], [block for _, more in found for block in more]

    def _leaf(self, part: Message, level: int, depth: int) -> tuple[list[Block], list[Block]]:
        # A multipart comes here when its boundary is missing.
        kind = "text/plain" if part.get_content_maintype() == "multipart" else part.get_content_type()
        is_file = part.get_content_disposition() == "attachment" or (depth and part.get_filename())
        if is_file or kind not in ("text/plain", "text/html"):
            return self._attachment(part, level + 1)
        text = self._text(part)
        if kind == "text/plain":
            return paragraphs(text), []
        return _beneath(level + 1, html.blocks(html.parse(text), self.budget)), []

    def _attachment(self, part: Message, level: int) -> tuple[list[Block], list[Block]]:
        name = " ".join((part.get_filename() or "").split())[-200:]
        if not name and part.get_content_disposition() == "attachment":
            name = f"unnamed{mimetypes.guess_extension(part.get_content_type()) or ''}"
        if not name:
            return [], []
        found = self._contents(part, name)
        self.budget.spend(sum(len(block.text) for block in found))
        heading = [Block(f"Attachment: {name}", "heading", level)] if found else []
        return [Block(f"Attachment: {name}", "item")], heading + _beneath(level, found)

    def _contents(self, part: Message, name: str) -> list[Block]:
        data, named = part.get_payload(decode=True), formats.format_of(name)
        is_logo = named.name == "image" and part.get_content_disposition() != "attachment"
        if not isinstance(data, bytes) or not data or is_logo or part.get_content_subtype().endswith("signature"):
            return []
        try:
            formats.screen(name, data[:HEAD_BYTES], len(data))
            reading = formats.read(self._source.holding(data, name))
        except UnreadableError as error:
            # An archive or a program is no loss worth a warning.
            matters = named.suffixes or isinstance(error, SecretError) or error.passing or error.needs_program
            reading = Reading([], gap=error if matters else None)
        if reading.gap:
            self.gaps.append(UnreadableError.merged(f"has an attachment, {name}, that {reading.gap}", [reading.gap]))
        return [replace(block, line=None) for block in reading.blocks]

    def _text(self, part: Message) -> str:
        data = part.get_payload(decode=True)
        if not isinstance(data, bytes):
            return ""
        self.budget.spend(len(data))
        charset = part.get_content_charset()
        text = decode(data, self._source.encoding, declared=_CHARSETS.get(charset or "", charset))
        if part.get_param("format") == "flowed":
            text = re.sub(
                r"(?<!^--) \n(?=[^\n>])",
                "" if part.get_param("delsp") == "yes" else " ",
                text,
                flags=re.MULTILINE,
            )
        return text


def properties_of(message: Message) -> Properties:
    labels = f"{_header(message, 'Keywords')},{_header(message, 'X-Gmail-Labels')}"
    return stated(
        {"title": _header(message, "Subject"), "date": _day(message), "author": [_sender(message)], "tags": labels}
    )


def _beneath(level: int, blocks: list[Block]) -> list[Block]:
    return [replace(block, level=block.level + level) if block.level else block for block in blocks]


def _size(blocks: list[Block]) -> int:
    """Words, which a link's long address does not swell."""
    return sum(word.isalpha() for block in blocks for word in block.text.split())


def _header(message: Message, name: str) -> str:
    return " ".join(", ".join(map(str, message.get_all(name, []))).split())


def _sender(message: Message) -> str:
    written = _header(message, "From")
    name, address = parseaddr(written)
    if "@" not in address:  # Such as "Patel, Dana <dana@example.org>", which lacks its quotation marks.
        name = written.partition("<")[0].strip('" ') or written
    return (name or address)[:100]


def _day(message: Message) -> str:
    """The day by the sender's own clock."""
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(_header(message, "Date")).date().isoformat()
    return ""
