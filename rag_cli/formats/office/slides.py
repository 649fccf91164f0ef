"""PowerPoint presentations (PPTX): a page a slide, with tables, charts, diagrams and speaker notes."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats.archive import Archive, damaged, integer
from rag_cli.formats.equations import linear
from rag_cli.formats.forms import bullet_box, with_boxes
from rag_cli.formats.office.metadata import described
from rag_cli.formats.office.targets import Targets
from rag_cli.formats.pictures import Pictures
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.tables.blocks import is_figure
from rag_cli.formats.tables.grid import CELL_BYTES, Cell, Grids
from rag_cli.text.links import with_address
from rag_cli.text.marks import settled, shifted

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_HIDDEN = "Hidden slide"
_TRUE = ("1", "true")


def read(source: Source) -> Reading:
    archive = Archive(source.data)
    main = archive.main_part()
    presentation, links = archive.xml(main), archive.links(main)
    if presentation.tag != "presentation":
        raise damaged("it holds no presentation")
    grids, pictures = Grids(), Pictures(source)
    blocks = []
    gap = None
    for page, entry in enumerate(presentation.findall("sldIdLst/sldId"), 1):
        source.beat()
        _, name = links.get(entry.get("r:id", ""), ("", ""))
        if name not in archive:
            gap = damaged(f"slide {page} is missing")
            continue
        slide = _Slide(archive, name, grids, pictures)
        found = sorted(slide.blocks(), key=lambda block: not block.level)
        for notes in archive.linked(name, "notesSlide"):
            spoken = _Slide(archive, notes, grids, pictures).blocks()
            found += [Block(block.text, part="Speaker notes") for block in spoken]
        blocks += on_slide(found, page, hidden=slide.is_hidden)
    return pictures.reported(described(Reading(blocks, gap=gap), archive))


def on_slide(blocks: list[Block], page: int, *, hidden: bool) -> list[Block]:
    """The blocks with their slide's number. Those of a slide that the show skips are cited as hidden."""
    if hidden:
        blocks = [replace(block, part=", ".join(filter(None, [_HIDDEN, block.part.lower()]))) for block in blocks]
    return [replace(block, page=page) for block in blocks]


class _Slide:
    def __init__(self, archive: Archive, name: str, grids: Grids, pictures: Pictures) -> None:
        self._archive = archive
        self._root = archive.xml(name)
        self._targets = Targets(archive, name, pictures)
        self._grids = grids
        self.is_hidden = self._root.get("show", "1") not in _TRUE

    def blocks(self) -> list[Block]:
        return self._shapes(self._root)

    def _shapes(self, group: Element) -> list[Block]:
        """Shapes come in their stacking order, which is also the order that a screen reader takes."""
        blocks = []
        for child in group[:1] if group.tag == "AlternateContent" else group:
            if child.tag == "sp":
                blocks += self._shape(child)
            elif child.tag == "pic" and not any(one.get("hidden") in _TRUE for one in child.iter("cNvPr")):
                blocks += self._targets.picture(child)
            elif child.tag == "tbl":
                blocks += self._table(child)
            elif child.tag == "chart":
                blocks += self._chart(self._linked(child.get("r:id", "")))
            elif child.tag == "relIds":
                blocks += [Block(text, "item") for text in _paragraphs(self._linked(child.get("r:dm", "")))]
            else:
                blocks += self._shapes(child)
        return blocks

    def _linked(self, link: str) -> Element:
        name = self._targets.part(link)
        return self._archive.xml(name) if name in self._archive else Element("missing")

    def _table(self, table: Element) -> list[Block]:
        rows = [
            [
                Cell(
                    " ".join(_paragraphs(cell, self._targets)),
                    integer(cell.get("gridSpan"), 1),
                    integer(cell.get("rowSpan"), 1),
                )
                for cell in row.findall("tc")
                if cell.get("hMerge") not in _TRUE and cell.get("vMerge") not in _TRUE
            ]
            for row in table.findall("tr")
        ]
        headed = any(style.get("firstRow") in _TRUE for style in table.findall("tblPr"))
        return self._grids.blocks(rows, expect_header=headed)

    def _chart(self, chart: Element) -> list[Block]:
        """The titles, then the plotted values as a table: a row a category, a column a series."""
        blocks = [Block(text) for title in chart.iter("title") for text in _paragraphs(title)]
        series = list(chart.iter("ser"))
        labels = next((found for one in series if (found := _points(one, "cat") or _points(one, "xVal"))), {})
        values = [_points(one, "val") or _points(one, "yVal") for one in series]
        indexes = sorted({index for points in values for index in points})
        self._grids.spend(len(indexes) * len(values) * CELL_BYTES)
        rows = [[Cell(""), *(Cell(one.findtext("tx//v", ""), header=True) for one in series)]]
        rows += [[Cell(points.get(index, "")) for points in (labels, *values)] for index in indexes]
        return blocks + self._grids.blocks(rows)

    def _shape(self, shape: Element) -> list[Block]:
        placeholder = shape.find("nvSpPr/nvPr/ph")
        role = "" if placeholder is None else placeholder.get("type", "body")
        texts = _paragraphs(shape, self._targets)
        if role in _FURNITURE or not texts:
            return []
        texts[-1] = with_address(texts[-1], self._targets.address(shape.find("nvSpPr/cNvPr/hlinkClick")))
        if role in _TITLES:
            return [Block(" ".join(" ".join(texts).split()), "heading", 1)]
        bulleted = role == "body" or any(part.tag in ("buChar", "buAutoNum") for part in shape.iter())
        return [Block(text, "item" if bulleted and len(texts) > 1 else "text") for text in texts]


def _paragraphs(element: Element, targets: Targets | None = None) -> list[str]:
    texts = []
    for paragraph in element.iter("p"):
        links = groupby(paragraph, lambda run: targets.address(run.find("rPr/hlinkClick")) if targets else "")
        if text := settled("".join(with_address("".join(map(_run, runs)), address) for address, runs in links)).strip():
            bullet = {one.tag: one.get("char") or one.get("typeface", "") for one in paragraph.iterfind("pPr/*")}
            texts.append(with_boxes(bullet_box(bullet.get("buChar", ""), bullet.get("buFont")) + text).strip())
    return texts


def _run(run: Element) -> str:
    if run.tag in ("m", "AlternateContent"):
        return "".join(map(linear, run[:1]))
    look = next((found.attrib for found in run.findall("rPr")), {})
    if look.get("strike", "noStrike") != "noStrike" or run.get("type") == "slidenum":
        return ""
    baseline = look.get("baseline", "0")
    text = "\n" if run.tag == "br" else run.findtext("t", "")
    return shifted(text, "lowered" if baseline.startswith("-") else "raised" if baseline.strip("0%") else "")


def _points(series: Element, axis: str) -> dict[int, str]:
    """The cached values of one axis by index. Of several levels of labels, the innermost is first."""
    percent = "%" in series.findtext(f"{axis}//formatCode", "")
    points: dict[int, str] = {}
    for point in series.findall(f"{axis}//pt"):
        text = point.findtext("v", "")
        if is_figure(text) and (percent or "." in text):
            with suppress(ValueError):
                text = f"{float(text) * 100:.12g}%" if percent else f"{float(text):.12g}"
        points.setdefault(integer(point.get("idx")), text)
    return points
