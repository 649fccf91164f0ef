"""What a part of a Word or PowerPoint file points to: the addresses of its links, and its pictures."""

import posixpath
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats.archive import Archive, integer
from rag_cli.formats.pictures import Pictures


class Targets:
    def __init__(self, archive: Archive, name: str, pictures: Pictures | None) -> None:
        """Without `pictures`, none is read."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        links = archive.xml(listing) if listing in archive else Element("missing")
        self._addresses = {one.get("Id"): one.get("Target", "") for one in links if one.get("TargetMode") == "External"}
        self._parts = archive.links(name)
        self._pictures = pictures

    def part(self, link: str | None) -> str:
        return self._parts.get(link or "", ("", ""))[1]

    def address(self, link: Element | None) -> str:
        """Where a `hyperlink` or `hlinkClick` element leads, if that is outside the file."""
        if link is None or not (address := self._addresses.get(link.get("r:id"), "")):
            return ""
        return f"{address}#{anchor}" if (anchor := link.get("anchor")) else address

    def picture(self, element: Element) -> list[Block]:
        """The text of a `blipFill`, or of the older `imagedata`, without what has been cropped away."""
        if self._pictures is None:
            return []
        blip, cut = (next(element.iter(tag), element) for tag in ("blip", "srcRect"))
        left, top, right, bottom = (integer(cut.get(side)) / 100_000 for side in "ltrb")
        return self._pictures.of_part(self.part(blip.get("r:embed") or blip.get("r:id")), (left, top, right, bottom))
