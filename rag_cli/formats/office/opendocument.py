"""OpenDocument text and slides (ODT, ODP), with their notes, comments, frames, and page headers and footers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats.archive import Archive, damaged, integer, resolve
from rag_cli.formats.equations import linear
from rag_cli.formats.forms import Entry, pairs, with_boxes
from rag_cli.formats.office.metadata import described
from rag_cli.formats.office.opendocument_forms import controls, fieldmark
from rag_cli.formats.office.opendocument_styles import OUTLINE, Styles
from rag_cli.formats.office.slides import on_slide
from rag_cli.formats.pictures import Pictures
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.tables.grid import CELL_BYTES, Cell, Grids
from rag_cli.text.links import with_address
from rag_cli.text.marks import Shift, settled, shifted

_UNSEEN = frozenset([
    "tracked-changes", "table-of-content-source", "binary-data", "desc", "title", "ruby-text", "number", "notes",
    "forms", "placeholder",
])  # fmt: skip
_FURNITURE = ("page-number", "date-time", "header", "footer")
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_SPACE = re.compile(r"[ \t\r\n]+")


def read(source: Source) -> Reading:
    archive = Archive(source.data)
    pictures = Pictures(source)
    story = Story(archive, pictures)
    if (slides := story.content.find("body/presentation")) is not None:
        blocks = []
        for page, slide in enumerate(slides.findall("page"), 1):
            source.beat()
            blocks += on_slide(story.slide(slide), page, hidden=story.styles.is_hidden(slide))
        return pictures.reported(described(Reading(blocks), archive))
    body = story.content.find("body/text")
    if body is None:
        raise damaged("it holds no text document or presentation")
    blocks = story.blocks(body)
    source.beat()
    story.pictures = None  # A picture in a margin is a letterhead or a watermark.
    margins = [
        Block(block.text, part=f"Page {margin.tag[:6]}")
        for margin in story.masters.findall(".//master-page/*")
        if margin.tag.startswith(("header", "footer"))
        for block in story.blocks(margin)
    ]
    asides = sorted(story.asides, key=lambda block: block.part)
    return pictures.reported(described(Reading([*blocks, *asides, *dict.fromkeys(margins)]), archive))


class Story:
    def __init__(self, archive: Archive, pictures: Pictures | None = None) -> None:
        self.content = archive.xml("content.xml")
        self.masters = archive.xml("styles.xml") if "styles.xml" in archive else Element("styles")
        self.styles = Styles([self.masters, self.content])
        self.asides: list[Block] = []
        self.pictures = pictures
        self._controls = controls(self.content)
        self._archive = archive
        self._grids = Grids()
        self._frames: list[Block] = []

    def slide(self, slide: Element) -> list[Block]:
        titles = [frame for frame in slide if frame.get("class") == "title"]
        title = " ".join(word for frame in titles for block in self.blocks(frame) for word in block.text.split())
        blocks = self.blocks([shape for shape in slide if shape.get("class") not in ("title", *_FURNITURE)])
        spoken = [shape for shape in slide.findall("notes/*") if shape.get("class") not in _FURNITURE]
        blocks += [Block(block.text, part="Speaker notes") for block in self.blocks(spoken)]
        return [Block(title, "heading", 1), *blocks] if title else blocks

    def blocks(self, container: Element | list[Element], lists: tuple[str, ...] = ()) -> list[Block]:
        """`lists` names the style of each list that the container lies in."""
        blocks = []
        for child in container:
            if child.tag in ("p", "h"):
                blocks += self._paragraph(child, lists)
            elif child.tag == "list":
                blocks += self._list(child, (*lists, child.get("style-name") or "".join(lists[-1:])))
            elif child.tag == "table":
                blocks += self._table(child)
            elif child.tag == "control" and (text := with_boxes(self._control(child)).strip()):
                blocks.append(Block(text))
            elif child.tag == "image" and self.pictures:
                blocks += self.pictures.of_part(resolve("", child.get("href", ""))) + self.blocks(child)
            elif child.tag not in _UNSEEN and child.get("display") != "none":
                blocks += self.blocks(child, lists)
        return blocks

    def text(self, paragraph: Element, outer: Shift | None = "") -> str:
        return with_boxes(settled(self._text(paragraph, outer))).strip()

    def _paragraph(self, paragraph: Element, lists: tuple[str, ...]) -> list[Block]:
        waiting, self._frames = self._frames, []
        text = self.text(paragraph)
        frames, self._frames = self._frames, waiting
        if text and (paragraph.tag == "h" or paragraph.get("style-name") == "Title"):
            level = integer(paragraph.get("outline-level")) or 1
            is_numbered = paragraph.tag == "h" and not lists and paragraph.get("is-list-header") != "true"
            number = self.styles.number(OUTLINE, level) if is_numbered else ""
            return [Block(" ".join(f"{number} {text}".split()), "heading", level), *frames]
        return [Block(text, "item" if lists else "text"), *frames] if text else frames

    def _list(self, items: Element, lists: tuple[str, ...]) -> list[Block]:
        if len(lists) == 1 and items.get("continue-numbering") != "true" and "continue-list" not in items.attrib:
            self.styles.restart(lists[0])
        blocks = []
        for item in items:
            is_numbered = item.tag == "list-item" and len(item) and item[0].tag != "list"
            number = self.styles.number(lists[-1], len(lists), item.get("start-value")) if is_numbered else ""
            number, found = with_boxes(number).strip(), self.blocks(item, lists)
            blocks += [replace(first, text=f"{number} {first.text}".lstrip()) for first in found[:1]] + found[1:]
        return blocks

    def _text(self, element: Element, outer: Shift | None) -> str:
        shift = self.styles.shift(element, outer)

        def own(text: str | None) -> str:
            return "" if shift is None else shifted(_SPACE.sub(" ", text or ""), shift)

        pieces = [own(element.text)]
        for child in element:
            if child.tag in _CHARACTERS:
                pieces.append(_CHARACTERS[child.tag])
            elif child.tag == "note":
                pieces.append(f"[{child.findtext('note-citation', '')}]")
                self._aside(child, pieces[-1], "Endnotes" if child.get("note-class") == "endnote" else "Footnotes")
            elif child.tag == "annotation":
                self._aside(child, f"{child.findtext('creator', '')}:".lstrip(":"), "Comments")
            elif child.tag in ("control", "fieldmark"):
                pieces.append(own(self._control(child)))
            elif child.tag == "a":
                # A relative address is written from inside the zip, one level below the file.
                pieces.append(with_address(self._text(child, shift), child.get("href", "").removeprefix("../")))
            elif "anchor-type" in child.attrib or child.tag in ("frame", "custom-shape"):
                pieces.append(self._equation(child))
                self._frames += self.blocks(child)
            elif child.tag not in _UNSEEN and child.get("showing-place-holder") != "true":
                pieces.append(self._text(child, shift))
            pieces.append(own(child.tail))
        return "".join(pieces)

    def _control(self, element: Element) -> str:
        if element.tag == "fieldmark":
            return fieldmark(element)
        text = self._controls.get(element.get("control", ""), "")
        return text and f"{text} "

    def _equation(self, frame: Element) -> str:
        parts = [resolve("", f"{link.get('href')}/content.xml") for link in frame.findall("object")]
        roots = [self._archive.xml(part) for part in parts if part in self._archive]
        return "".join(linear(root) for root in roots if root.tag == "math")

    def _aside(self, note: Element, label: str, part: str) -> None:
        if text := "\n".join(block.text for block in self.blocks(note)):
            self.asides.append(Block(f"{label} {text}".strip(), part=part, speaker=note.findtext("creator", "")))

    def _table(self, table: Element) -> list[Block]:
        rows = list(_rows(table))
        if len(rows) < 2 or all(len(row) < 2 for row, _ in rows):
            return self.blocks(table)
        grid, entries = [], []
        for row, header in rows:
            own = [(element, cell) for element in row.findall("table-cell") for cell in self._cells(element, header)]
            cells = [cell for _, cell in own]
            columns = accumulate((cell.columns for cell in cells), initial=0)
            bold = {element: self.styles.is_bold(element) for element in row}
            line = [Entry(cell.text, n, bold[element]) for (element, cell), n in zip(own, columns, strict=False)]
            count = self._repeats(row, "rows", sum(len(cell.text) + CELL_BYTES for cell in cells))
            grid += [cells] * count
            entries += [line] * count
        hangs = any(cell.rows > 1 for cells in grid for cell in cells)  # The cells beside it have moved left.
        return (not hangs and pairs(entries, headed=rows[0][1])) or self._grids.blocks(grid)

    def _cells(self, element: Element, header: bool) -> list[Cell]:
        cell = Cell(
            " ".join(block.text for block in self.blocks(element)),
            integer(element.get("number-columns-spanned"), 1),
            integer(element.get("number-rows-spanned"), 1),
            header,
        )
        return [cell] * self._repeats(element, "columns", len(cell.text))

    def _repeats(self, element: Element, direction: str, size: int) -> int:
        count = integer(element.get(f"number-{direction}-repeated")) or 1
        # A repeat costs a whole record in memory, however little it says.
        self._grids.spend((count - 1) * (size + 32 * CELL_BYTES))
        return count


def _rows(group: Element) -> Iterator[tuple[Element, bool]]:
    for child in group:
        if child.tag == "table-row":
            yield child, group.tag == "table-header-rows"
        else:
            yield from _rows(child)
