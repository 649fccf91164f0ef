"""A reader a format. This module hands a file to its reader, and knows which files are never read."""

from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from rag_cli.errors import UnreadableError
from rag_cli.formats.registry import Format, format_of
from rag_cli.formats.source import (
    HEAD_BYTES,
    LOCKED,
    MAX_FILE_BYTES,
    Reading,
    SecretError,
    Source,
    check_size,
    is_binary,
)
from rag_cli.formats.unknown import sniff

__all__ = ["HEAD_BYTES", "Format", "Reading", "Source", "format_of", "read", "screen"]

_CONVERTIBLE = {".pages": "DOCX", ".numbers": "XLSX", ".pst": "MBOX"}
_ENCRYPTED = (b"VimCrypt~", b"\0GITCRYPT\0", b"Salted__", b"age-encryption.org/v1\n", b"\x8c\x0d\x04")
"""How a file of any format begins once Vim, git-crypt, OpenSSL, age or GnuPG has encrypted it."""


def screen(name: str, head: bytes, size: int = 0) -> None:
    """Refuse, from its first bytes and its size, a file that is not to be read."""
    from rag_cli.formats.keys import refuse_key

    suffix, named = PurePath(name).suffix.lower(), format_of(name)
    refuse_key(head)
    if head.startswith(_ENCRYPTED):
        raise SecretError(LOCKED)
    if suffix in _CONVERTIBLE and not named.suffixes:
        raise UnreadableError(f"is in a format that rag does not read. Save it as {_CONVERTIBLE[suffix]}.")
    if named.is_text and (suffix or not (sniff(head) or head[:2] == b"PK")):
        # A log that was cut off by a crash can hold a few NULs, and is still text.
        if is_binary(head, len(head) // 4 if named.suffixes else 0):
            raise UnreadableError("is a binary file.")
        check_size(size)
    if size > MAX_FILE_BYTES:
        raise UnreadableError(f"is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it to index it.")


def read(source: Source) -> Reading:
    """What the file's reader finds, without secrets, and with the references, speakers and date of any text."""
    from rag_cli.formats.forms import with_cells_in_words
    from rag_cli.formats.front_matter import with_properties
    from rag_cli.formats.keys import without_keys
    from rag_cli.formats.papers.references import with_references
    from rag_cli.formats.passwords import without_passwords
    from rag_cli.formats.properties import completed
    from rag_cli.formats.speakers import with_speakers

    reading = without_keys(without_passwords(import_module(format_of(source.name).module).read(source)))
    reading = replace(
        reading, blocks=with_speakers(with_references(with_cells_in_words(with_properties(reading.blocks))))
    )
    return replace(reading, properties=completed(reading, source.name))
