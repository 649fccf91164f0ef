"""Parses a message so that one bad header costs nothing else, and takes a signed one out of its wrapping."""

import re
from contextlib import suppress
from email import message_from_bytes, policy
from email.errors import MessageError
from email.headerregistry import AddressHeader, BaseHeader, HeaderRegistry
from email.message import Message

from rag_cli.formats.archive import damaged
from rag_cli.formats.source import SecretError

FAULTS = (MessageError, ValueError, LookupError, AttributeError, TypeError, OverflowError)
"""The many ways in which the standard library fails on a broken header."""

_AS_TEXT = HeaderRegistry(use_default_map=False)
_HEAD = re.compile(rb"[\w-]++:.*+\n(?:(?!\r?\n).*+\n)*+")
_KNOWN_HEADER = re.compile(rb"^(?:Content-[\w-]+|MIME-Version|Subject|From|To|Date):", re.IGNORECASE | re.MULTILINE)
_STRAY_LINE = re.compile(rb"^(?![ \t]|[!-9;-~]++:)(?=.)", re.MULTILINE)
_SMIME = ("application/pkcs7-mime", "application/x-pkcs7-mime")


class _Headers(HeaderRegistry):
    """A header that cannot be parsed, or would lose an odd address by it, is kept as text."""

    def __call__(self, name: str, value: str) -> BaseHeader:
        with suppress(*FAULTS, RecursionError):
            header = super().__call__(name, value)
            if not (header.defects and isinstance(header, AddressHeader)):
                return header
        with suppress(*FAULTS):
            return _AS_TEXT(name, value)
        return _AS_TEXT(name, value.replace("=?", "= ?").encode(errors="replace").decode())


POLICY = policy.default.clone(header_factory=_Headers())


def parse(data: bytes) -> Message:
    """A stray line among the headers is joined to the one above. It would make all that follow it part of the body."""
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if head := _HEAD.match(data):
        end = max((header.start() for header in _KNOWN_HEADER.finditer(head[0])), default=0)
        data = _STRAY_LINE.sub(b" ", data[:end]) + data[end:]
    return message_from_bytes(data, policy=POLICY)


def unwrapped(part: Message) -> Message | None:
    """What a part in S/MIME holds, or None for any other part. The signature is not checked."""
    kind, name = part.get_content_type(), (part.get_filename() or "").lower()
    locked = SecretError("is encrypted. Save a decrypted copy to index it.")
    if kind == "multipart/encrypted":
        raise locked
    if name != "smime.p7m" and (name or kind not in _SMIME):
        return None
    from asn1crypto.cms import ContentInfo

    data = part.get_payload(decode=True)
    if isinstance(data, bytes) and _HEAD.match(data):  # Outlook gives the name to signed mail of the plain kind too.
        return parse(data)
    with suppress(*FAULTS):
        wrapping = ContentInfo.load(data)
        if wrapping["content_type"].native == "signed_data":
            return parse(wrapping["content"]["encap_content_info"]["content"].native)
    raise damaged("its signed text cannot be read") if part.get_param("smime-type") == "signed-data" else locked
