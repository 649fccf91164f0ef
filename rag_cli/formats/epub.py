"""EPUB books: the chapters in reading order, named from the contents where they have no heading."""

import re
from functools import partial
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats import html
from rag_cli.formats.archive import Archive, damaged, resolve
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, SecretError, Source, decode
from rag_cli.formats.tables.grid import Grids

# XHTML may close any element in its opening tag; read as HTML, <title/> would swallow the chapter.
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*)/>")


def read(source: Source) -> Reading:
    archive = Archive(source.data)
    root = archive.xml("META-INF/container.xml").find(".//rootfile")
    if root is None:
        raise damaged("it names no book")
    base = root.get("full-path", "")
    package = archive.xml(base)
    items = {item.get("id"): resolve(base, item.get("href", "")) for item in package.iter("item")}
    chapters = [items[key] for entry in package.iter("itemref") if (key := entry.get("idref")) in items]
    if _encrypted(archive).intersection(chapters):
        raise SecretError("needs a password or is copy-protected. Save an unlocked copy to index it.")
    names = _chapter_names(archive, base, package)
    grids = Grids()
    blocks: list[Block] = []
    gap = None
    for chapter in dict.fromkeys(chapters):
        source.beat()
        if chapter not in archive:
            gap = damaged(f"its chapter {chapter} is missing")
        elif not chapter.lower().endswith((".jpg", ".jpeg", ".png", ".gif")):
            page = _SELF_CLOSED.sub(r"<\1\2></\1>", decode(archive.read(chapter)))
            found = html.blocks(html.parse(page, partial(_sheet, archive, chapter)), grids)
            if found and chapter in names and not any(block.level for block in found[:3]):
                blocks.append(Block(names[chapter], "heading", 1))
            blocks += found
    fields = {"title": "title", "date": "date", "author": "creator", "tags": "subject"}
    properties = stated({name: [one.text for one in package.iter(tag)] for name, tag in fields.items()})
    return Reading(blocks, " ".join(properties.title.split()), gap, properties)


def _sheet(archive: Archive, chapter: str, address: str) -> str:
    name = resolve(chapter, address)
    return archive.read(name).decode("utf-8-sig", "replace") if name in archive else ""


def _encrypted(archive: Archive) -> set[str]:
    """Books without copy protection list parts here too, but only fonts."""
    if "META-INF/encryption.xml" not in archive:
        return set()
    listing = archive.xml("META-INF/encryption.xml")
    return {resolve("", part.get("URI", "")) for part in listing.iter("CipherReference")}


def _chapter_names(archive: Archive, base: str, package: Element) -> dict[str, str]:
    names: dict[str, str] = {}
    for item in package.iter("item"):
        part = resolve(base, item.get("href", ""))
        if part not in archive:
            continue
        if "nav" in item.get("properties", "").split():
            contents = html.parse(decode(archive.read(part))).css_first("nav")
            links = [(a.attributes.get("href") or "", a.text()) for a in contents.css("a")] if contents else []
        elif item.get("media-type") == "application/x-dtbncx+xml":
            links = [
                (content.get("src", ""), point.findtext("navLabel/text", ""))
                for point in archive.xml(part).iter("navPoint")
                for content in point.findall("content")
            ]
        else:
            continue
        for link, name in links:
            if name.strip():
                names.setdefault(resolve(part, link.partition("#")[0]), " ".join(name.split()))
    return names
