"""The zip of XML parts behind Office, OpenDocument and EPUB files, opened within the limits."""

import io
import posixpath
import zipfile
import zlib
from functools import lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from rag_cli.errors import UnreadableError
from rag_cli.formats.source import LOCKED, SecretError, check_nesting, check_size
from rag_cli.formats.unknown import OLE_SIGNATURE, holds_stream

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def damaged(cause: object) -> UnreadableError:
    return UnreadableError(f"is damaged: {str(cause).rstrip('.')}. Save a new copy to index it.")


def is_locked_office(data: bytes) -> bool:
    """Office wraps an encrypted zip in its older container, under a stream of this name."""
    return holds_stream(data, "EncryptedPackage")


def resolve(base: str, link: str) -> str:
    """The part that a link in the part `base` points to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(link))).lstrip("/")


def integer(value: str | None, default: int = 0) -> int:
    """An attribute's whole number, or the default where it is missing or is none."""
    value = (value or "").strip()
    return int(value) if value.isdecimal() and len(value) < 19 else default


class Archive:
    """Every read counts against one limit, so a part that is named many times is no way round it."""

    def __init__(self, data: bytes) -> None:
        if not data:
            raise damaged("it is empty")
        if is_locked_office(data):
            raise SecretError(LOCKED)
        if data.startswith(OLE_SIGNATURE):
            raise UnreadableError("is in an Office 97-2003 format. Save it in the current one to index it.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS:
            raise damaged("it is cut short, or not the kind of file that its name says") from None
        self.parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        self._unpacked = 0
        if any(part.flag_bits & 1 for part in self.parts.values()):
            raise SecretError(LOCKED)
        if "META-INF/manifest.xml" in self and b"encryption-data" in self.read("META-INF/manifest.xml"):
            raise SecretError(LOCKED)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.parts

    def read(self, name: str) -> bytes:
        if name not in self:
            raise damaged(f"its part {name} is missing")
        part = self.parts[name.lower()]
        # Only these methods can be unpacked a bounded piece at a time, and the formats allow no other.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(f"its part {name} is packed in an unusual way")
        self._unpacked += part.file_size
        check_size(self._unpacked)
        try:
            with self._zip.open(part) as stream:
                return stream.read(part.file_size)
        except _ZIP_ERRORS:
            raise damaged(f"its part {name} cannot be unpacked") from None

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name), f"its part {name}")

    def links(self, name: str = "") -> dict[str, tuple[str, str]]:
        """An Office part's relationships by id: the kind ("slide", "footnotes") and the part meant."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id", ""): (
                link.get("Type", "").rpartition("/")[2],
                resolve(name, link.get("Target", "")),
            )
            for link in (self.xml(listing) if listing in self else ())
            if link.get("TargetMode") != "External"
        }

    def linked(self, name: str, kind: str) -> list[str]:
        return [part for found, part in self.links(name).values() if found == kind and part in self]

    def main_part(self) -> str:
        for part in self.linked("", "officeDocument"):
            return part
        raise damaged("it holds no Office document")


def parse_xml(data: bytes | str, what: str) -> Element:
    """A tree with the namespaces dropped, which differ between editions of one format.

    An attribute that names a relationship keeps the prefix "r:".
    """
    try:
        root: Element = fromstring(data)
    except DefusedXmlException:
        raise damaged(f"{what} declares XML entities") from None
    except (ParseError, ValueError, LookupError):
        raise damaged(f"{what} is not valid XML") from None
    level, depth = [root], 0
    while level:
        check_nesting(depth)
        for element in level:
            element.tag = _local(element.tag)
            element.attrib = {_local(key): value for key, value in element.items()}
        level, depth = [child for element in level for child in element], depth + 1
    return root


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    namespace, _, local = name.rpartition("}")
    return f"r:{local}" if "officeDocument" in namespace and namespace.endswith("/relationships") else local
