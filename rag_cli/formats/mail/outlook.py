"""Outlook's messages (MSG), rebuilt as ordinary mail and read as that is."""

import codecs
import io
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.parser import HeaderParser
from email.utils import format_datetime

from olefile import OleFileIO
from oxmsg.domain import constants as tags
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError
from oxmsg.storage import Storage

from rag_cli.errors import UnreadableError
from rag_cli.formats import unknown
from rag_cli.formats.archive import damaged
from rag_cli.formats.mail.message import Mail, damage_named
from rag_cli.formats.mail.parsing import POLICY
from rag_cli.formats.source import Reading, Source, decode

_RECIPIENT_TYPE, _CONTENT_ID = 0x0C15, 0x3712
_RECIPIENTS = {1: "To", 2: "Cc", 3: "Bcc"}
_EMBEDDED = "__substg1.0_3701000D"
_WINDOWS_PAGES = {
    20127: 1252, 28591: 1252, 28605: 1252, 28592: 1250, 20866: 1251, 21866: 1251, 28595: 1251, 28597: 1253,
    28599: 1254, 50220: 932, 50221: 932, 50222: 932, 51932: 932, 51936: 936, 52936: 936, 54936: 936, 51949: 949,
}  # fmt: skip
"""For a code page in which mail is sent, the one in which Outlook then keeps its text."""


def read(source: Source) -> Reading:
    if not source.data.startswith(unknown.OLE_SIGNATURE):
        return unknown.read(source)  # Other programs give the name to ordinary mail, or to plain text.
    try:
        with OleFileIO(io.BytesIO(source.data)) as file:
            # Streams can share their sectors, and so claim far more than the file holds.
            if sum(map(file.get_size, file.listdir())) > len(source.data):
                raise damaged("it is cut short")
            root = Storage.from_ole(file)
            message = _as_mail(_Item(root, root.properties_stream_bytes[32:], source.encoding))
    except (OSError, ValueError, LookupError, ArithmeticError, TypeError, AttributeError, RecursionError, struct.error):
        raise damaged("it is cut short, or is no Outlook message") from None
    with damage_named():
        return Mail(source).reading(message)


class _Item:
    """A message, recipient or attachment. oxmsg's own classes fail on a code page, and pass none to an attachment."""

    def __init__(self, storage: Storage, listing: bytes, encoding: str | None) -> None:
        self.storage = storage
        self._streams = {stream.name: stream.bytes_ for stream in storage.streams}
        self._numbers = {
            tag: value if kind == tags.PTYP_TIME else value & 0xFFFFFFFF
            for kind, tag, value in struct.iter_unpack("<HH4xQ", listing[: len(listing) // 16 * 16])
        }
        page = self.number(tags.PID_MESSAGE_CODEPAGE) or self.number(tags.PID_INTERNET_CODEPAGE)
        self._encoding = _encoding(_WINDOWS_PAGES.get(page, page)) or encoding

    def inner(self, storage: Storage, header: int = 8) -> "_Item":
        """`header` is how many bytes come before its properties."""
        listing = next((one.bytes_ for one in storage.streams if one.name == "__properties_version1.0"), b"")
        return _Item(storage, listing[header:], self._encoding)

    def number(self, tag: int) -> int:
        return int(self._numbers.get(tag, 0))

    def data(self, tag: int, kind: int = tags.PTYP_BINARY) -> bytes:
        return self._streams.get(f"__substg1.0_{tag:04X}{kind:04X}", b"")

    def text(self, tag: int) -> str:
        wide = self.data(tag, tags.PTYP_STRING).decode("utf-16-le", "replace")
        return (wide or _decoded(self.data(tag, tags.PTYP_STRING8), self._encoding)).replace("\0", "")

    def html(self) -> str:
        encoding = _encoding(self.number(tags.PID_INTERNET_CODEPAGE)) or self._encoding
        return _decoded(self.data(tags.PID_HTML), encoding) or self.text(tags.PID_HTML)


def _encoding(page: int) -> str | None:
    """Python's names by number come first. They have Windows' additions, which the standards' names lack."""
    with suppress(LookupError):
        return codecs.lookup(f"cp{page}").name
    with suppress(LookupError, UnrecognizedCodePageError, UnsupportedEncodingError):
        return codecs.lookup(encoding_from_codepage(page)).name
    return None


def _decoded(data: bytes, encoding: str | None) -> str:
    with suppress(UnreadableError):
        return decode(data, declared=encoding)
    return data.decode(encoding or "cp1252", "replace")


def _as_mail(item: _Item) -> EmailMessage:
    mail, sent = EmailMessage(POLICY), HeaderParser().parsestr(item.text(tags.PID_TRANSPORT_MESSAGE_HEADERS))
    address = item.text(tags.PID_SENDER_SMTP_ADDRESS) or item.text(tags.PID_SENDER_EMAIL_ADDRESS)
    sender = item.text(tags.PID_SENDER_NAME) or item.text(tags.PID_SENT_REPRESENTING_NAME)
    headers = {
        "Subject": item.text(tags.PID_SUBJECT),
        "From": sent["From"] or _person(sender, address),
        "Date": sent["Date"] or _date(item.number(tags.PID_CLIENT_SUBMIT_TIME)),
    }
    for person in map(item.inner, item.storage.iter_recipient_storages()):
        name = _RECIPIENTS.get(person.number(_RECIPIENT_TYPE), "To")
        address = person.text(tags.PID_SMTP_ADDRESS) or person.text(tags.PID_EMAIL_ADDRESS)
        headers[name] = ", ".join(
            filter(None, [headers.get(name), _person(person.text(tags.PID_DISPLAY_NAME), address)])
        )
    for name, value in headers.items():
        if value:
            mail[name] = " ".join(value.split())
    mail.set_content(item.text(tags.PID_BODY))
    if page := item.html():
        mail.add_alternative(page, subtype="html")
    for attachment in map(item.inner, item.storage.iter_attachment_storages()):
        _attach(attachment, mail)
    return mail


def _person(name: str, address: str) -> str:
    return f'"{name}" <{address}>' if name and address else name or address


def _date(ticks: int) -> str:
    """Windows counts tenths of a microsecond from 1601."""
    with suppress(OverflowError):
        return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)) if ticks else ""
    return ""


def _attach(attachment: _Item, mail: EmailMessage) -> None:
    inner = next((one for one in attachment.storage.storages if one.name == _EMBEDDED), None)
    if inner and any(stream.name.startswith("__substg1.0_") for stream in inner.streams):
        mail.add_attachment(_as_mail(attachment.inner(inner, 24)))
    elif data := attachment.data(tags.PID_ATTACH_DATA_BINARY):
        name = attachment.text(tags.PID_ATTACH_LONG_FILENAME) or attachment.text(tags.PID_ATTACH_FILENAME) or "unnamed"
        shown = "inline" if attachment.text(_CONTENT_ID) else "attachment"
        mail.add_attachment(
            data, maintype="application", subtype="octet-stream", filename=" ".join(name.split()), disposition=shown
        )
