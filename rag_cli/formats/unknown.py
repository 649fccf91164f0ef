"""A file whose name does not tell its format, such as a pipe: it goes by its first bytes, or else is plain text."""

import re
from importlib import import_module

from rag_cli.errors import UnreadableError
from rag_cli.formats.source import HEAD_BYTES, Reading, Source, is_binary

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""How the container of Office 97-2003 and of Outlook begins."""

_SIGNATURES = {
    "pdf.reader": rb"%PDF-",
    "image": rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*",
    "rtf": rb"\{\\rtf",
    "html": rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)",
    "mail.message": rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*)+?(?:MIME-Version|Message-ID):",
    "mail.mailbox": rb"From \S+ .*\d\d:\d\d.*\n[\w-]+:",
    "subtitles": rb"(?:\xef\xbb\xbf)?(?:WEBVTT|\s*\d+\s+\d\d:[\d:,]+ --> )",
    "cards.calendar": rb"(?i)(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR",
    "cards.contacts": rb"(?i)(?:\xef\xbb\xbf)?\s*BEGIN:VCARD",
    "latex.reader": rb"(?:\s*+%.*+)*+\s*+\\documentclass",
    "notebook": rb'\{\s*"cells":',
    "json": rb'[\[\s]*\{\s*"',
    "office.sheets": rb"(?s)PK.{28}mimetype.{0,99}opendocument.spreadsheet",
    "office.opendocument": rb"(?s)PK.{28}mimetype.{0,99}opendocument.(?:text|presentation)",
    "epub": rb"(?s)PK.{28}mimetype.{0,99}epub",
}
_ZIP_PARTS = {b"word/document": "office.word", b"ppt/presentation": "office.slides", b"xl/workbook": "office.sheets"}
_STREAMS = {
    "__properties_version1.0": "mail.outlook",
    "WordDocument": "office.legacy",
    "PowerPoint Document": "office.legacy",
}


def read(source: Source) -> Reading:
    reader = sniff(source.data)
    if reader is None and is_binary(source.data[:HEAD_BYTES]):
        raise UnreadableError("is a binary file of a kind that rag does not read.")
    reading: Reading = import_module(f"rag_cli.formats.{reader or 'plain'}").read(source)
    return reading


def holds_stream(data: bytes, name: str) -> bool:
    return data.startswith(OLE_SIGNATURE) and name.encode("utf-16-le") in data


def sniff(data: bytes) -> str | None:
    """The reader that a file's own bytes call for."""
    head = data[:HEAD_BYTES]
    if head.startswith(OLE_SIGNATURE):
        return next((reader for name, reader in _STREAMS.items() if holds_stream(data, name)), "office.sheets")
    if found := next((reader for reader, pattern in _SIGNATURES.items() if re.match(pattern, head)), None):
        return found
    return next((reader for part, reader in _ZIP_PARTS.items() if head[:2] == b"PK" and part in data), None)
