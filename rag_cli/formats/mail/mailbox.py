"""A mailbox (MBOX): a section a message, named by its subject, sender and date."""

import re
from email.message import Message
from itertools import pairwise

from rag_cli.blocks import Properties
from rag_cli.errors import UnreadableError
from rag_cli.formats.mail.message import Mail, damage_named, properties_of
from rag_cli.formats.mail.parsing import parse
from rag_cli.formats.source import Reading, SecretError, Source

# Not every program escapes "From" in a body, so a header must follow it too.
_SEPARATOR = re.compile(rb"^From [^\n]*+\n(?=[\w-]++:)", re.MULTILINE)
_ESCAPED = re.compile(rb"^>(>*+From )", re.MULTILINE)
_DELETED_BITS = {"X-Mozilla-Status": 0x0008, "X-Mozilla-Status2": 0x00200000}


def read(source: Source) -> Reading:
    data, mail = source.data.removeprefix(b"\xef\xbb\xbf"), Mail(source)
    edges = [(0, 0), *(separator.span() for separator in _SEPARATOR.finditer(data)), (len(data), len(data))]
    spans = [(start, end) for (_, start), (end, _) in pairwise(edges) if end > start]
    blocks, described, locked = [], [], None
    for number, (start, end) in enumerate(spans, 1):
        try:
            with damage_named():
                message = parse(_ESCAPED.sub(rb"\1", data[start:end]))
                if not _is_deleted(message):
                    blocks += mail.message(message, among_others=True)
                    described.append(properties_of(message))
        except UnreadableError as error:
            mail.budget.spend(0)  # The limit is the whole file's.
            locked = error if isinstance(error, SecretError) else locked
            mail.gaps.append(UnreadableError.merged(f"has a message, number {number}, that {error}", [error]))
    if locked and not blocks:
        raise locked
    latest = max((one.date for one in described), default="")
    tags = tuple(tag for one in described for tag in one.tags)
    properties = Properties(date=latest, date_source="properties" if latest else "", tags=tags)
    return Reading(blocks, gap=mail.gap, properties=properties)


def _is_deleted(message: Message) -> bool:
    """Thunderbird only marks a message, and removes it when the folder is compacted. Mutt and Dovecot write a "D"."""
    flags = ((str(message.get(name, "")).strip(), bit) for name, bit in _DELETED_BITS.items())
    is_marked = any(re.fullmatch(r"[0-9A-Fa-f]{1,8}", value) and int(value, 16) & bit for value, bit in flags)
    return is_marked or re.fullmatch("[AFT]*D[AFT]*", str(message.get("X-Status", "")).strip()) is not None
