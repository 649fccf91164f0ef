"""Word documents (DOCX), with tracked changes taken as accepted and hidden or struck text left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats.archive import Archive, damaged, integer
from rag_cli.formats.equations import linear
from rag_cli.formats.forms import Entry, box, dingbats, pairs, with_boxes
from rag_cli.formats.office.fields import address_of, chosen
from rag_cli.formats.office.metadata import described
from rag_cli.formats.office.targets import Targets
from rag_cli.formats.office.word_styles import Styles, is_on, setting
from rag_cli.formats.pictures import Pictures
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.tables.grid import Cell, Grids
from rag_cli.text.links import with_address
from rag_cli.text.marks import settled, shifted

_PARTS = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "comments": "Comments",
    "header": "Page header",
    "footer": "Page footer",
}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = frozenset(["del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"])
_SYMBOLS = dict(zip(b"abgdlmpsDSW\xa3\xb3\xb1\xb4\xb8\xb0\xb9\xbb-<>", "αβγδλμπσΔΣΩ≤≥±×÷°≠≈−<>", strict=True))
"""What the Symbol font draws for the commonest codes. Without its μ, "5 μg" would be five grams."""
_PICTURES = ("blipFill", "imagedata")
_NOTE_MARKS = {"footnoteReference": "footnote", "endnoteReference": "endnote"}


def read(source: Source) -> Reading:
    archive = Archive(source.data)
    main = archive.main_part()
    body = archive.xml(main).find("body")
    if body is None:
        raise damaged("it holds no Word document")

    def optional(kind: str) -> Element:
        return next(map(archive.xml, archive.linked(main, kind)), Element(kind))

    pictures = Pictures(source)
    _clear_prompts(body, optional("glossaryDocument"))
    story = _Story(Styles(optional("styles"), optional("numbering")), Targets(archive, main, pictures))
    blocks = []
    for child in body:
        source.beat()
        blocks += story.blocks([child])
    for kind, part in _PARTS.items():
        is_margin, found = kind in ("header", "footer"), []
        for name in archive.linked(main, kind):
            # A picture in a margin is a letterhead or a watermark.
            found += story.aside(archive.xml(name), Targets(archive, name, None if is_margin else pictures))
        # First, odd and even pages and every section have a header of their own, mostly the same one.
        if is_margin:
            found = [block for block in dict.fromkeys(found) if not block.text.isdigit()]
        blocks += [replace(block, part=part) for block in found]
    return pictures.reported(described(Reading(blocks), archive))


@dataclass
class _Field:
    """A field is spread over runs: its beginning, its instruction, the words that it shows, and its end."""

    form: Element | None
    instruction: str = ""
    words: str = ""

    def ending(self) -> str:
        """What the field's words leave unsaid: a link's address, a tick or a choice."""
        if said := self.words.rstrip():
            address = with_address(said, address_of(self.instruction)).removeprefix(said)
            return f"{address[1:]} " if address and said != self.words else address
        if self.form is None:
            return ""
        if (tick := self.form.find("checkBox")) is not None:
            return box(is_on(tick, "default" if tick.find("checked") is None else "checked"))
        index = setting(self.form, "ddList/result") or setting(self.form, "ddList/default")
        return chosen([entry.get("val", "") for entry in self.form.iter("listEntry")], integer(index))


class _Story:
    def __init__(self, styles: Styles, targets: Targets) -> None:
        self._styles, self._targets = styles, targets
        self._fields: list[_Field] = []
        self._grids = Grids()
        self._notes: dict[str, dict[str | None, int]] = {"footnote": {}, "endnote": {}}

    def blocks(self, container: Element | list[Element]) -> list[Block]:
        blocks: list[Block] = []
        for element in _find(container, "p", "tbl"):
            if element.tag == "tbl":
                blocks += self._table(element)
                continue
            boxes: list[Element] = []
            block = self._styles.block(element, settled(self._text(element, element, boxes)).strip())
            blocks += [replace(block, text=with_boxes(block.text).strip())] if block.text else []
            for one in boxes:
                blocks += self._targets.picture(one) if one.tag in _PICTURES else map(_unheaded, self.blocks(one))
        return blocks

    def aside(self, root: Element, targets: Targets) -> list[Block]:
        """Notes, comments, or a page's header or footer, each note under its mark or its author."""
        self._targets, blocks = targets, []
        for note in [root] if root.tag in ("hdr", "ftr") else root:
            found = [_unheaded(block) for block in self.blocks(note)]
            number = self._notes.get(note.tag, {}).get(note.get("id"))
            label = f"[{number}]" if number else f"{note.get('author', '')}:".lstrip(":")
            if found and label:
                found[0] = replace(found[0], text=f"{label} {found[0].text}")
            blocks += [replace(block, speaker=note.get("author", "")) for block in found]
        return blocks

    def _text(self, element: Element, paragraph: Element, boxes: list[Element]) -> str:
        pieces = []
        for child in _shown(element):
            if child.tag == "txbxContent" or child.tag in _PICTURES:
                boxes.append(child)
            elif child.tag in ("fldChar", "instrText"):
                pieces.append(self._field(child))
            elif child.tag in ("hyperlink", "fldSimple"):
                address = self._targets.address(child) or address_of(child.get("instr", ""))
                pieces.append(with_address(self._text(child, paragraph, boxes), address))
            elif child.tag == "sdt" and (tick := child.find("sdtPr/checkbox")) is not None:
                pieces.append(box(is_on(tick, "checked")))
            elif child.tag in _NOTE_MARKS:
                numbers = self._notes[_NOTE_MARKS[child.tag]]
                pieces.append(f"[{numbers.setdefault(child.get('id'), len(numbers) + 1)}]")
            elif (text := _leaf(child)) is not None:
                pieces.append(dingbats(text, next((font.get("ascii") for font in element.iterfind("rPr/rFonts")), "")))
                for field in self._fields[-1:]:
                    field.words = field.words[-1000:] + text
            elif child.tag != "r":
                pieces.append(self._text(child, paragraph, boxes))
            elif (shift := self._styles.shift(child, paragraph)) is not None:
                pieces.append(shifted(self._text(child, paragraph, boxes), shift))
        return "".join(pieces)

    def _field(self, mark: Element) -> str:
        kind = mark.get("fldCharType")
        if kind == "begin":
            self._fields.append(_Field(mark.find("ffData")))
        elif self._fields and kind == "end":
            return self._fields.pop().ending()
        elif self._fields:
            self._fields[-1].instruction += mark.text or ""
        return ""

    def _table(self, table: Element) -> list[Block]:
        rows = [row for row in _find(table, "tr") if row.find("trPr/del") is None]
        contents = [[(cell, self.blocks(cell)) for cell in _find(row, "tc")] for row in rows]
        apart = [block for row in contents for _, blocks in row for block in blocks]
        if all(len(row) < 2 for row in contents):
            return apart
        grid = []
        entries: list[list[Entry]] = []
        above: dict[int, str] = {}
        for row, cells in zip(rows, contents, strict=True):
            column = integer(setting(row, "trPr/gridBefore"))
            line = [Cell("", column)] if column else []
            entries.append([])
            for cell, blocks in cells:
                if setting(cell, "tcPr/vMerge") not in ("", "continue"):
                    above[column] = " ".join(block.text for block in blocks)
                span = integer(setting(cell, "tcPr/gridSpan"), 1)
                line.append(Cell(above.get(column, ""), span, header=is_on(row, "trPr/tblHeader")))
                entries[-1].append(Entry(line[-1].text, column, self._styles.is_bold(cell)))
                self._grids.spend(len(line[-1].text))
                column += span
            grid.append(line)
        if len(rows) < 2:  # One row is as often a page's layout, whose paragraphs must stay apart.
            return (len(apart) <= len(contents[0]) and pairs(entries, headed=True)) or apart
        if form := pairs(entries, headed=is_on(rows[0], "trPr/tblHeader") or self._styles.marks_first_row(table)):
            return form
        bold = all(is_on(run, "rPr/b") for run in rows[0].iter("r") if run.findtext("t", "").strip())
        return self._grids.blocks(grid, expect_header=bold)


def _leaf(element: Element) -> str | None:
    if element.tag == "t":
        return element.text or ""
    if element.tag in ("oMath", "oMathPara"):
        return linear(element)
    if element.tag == "sym" and element.get("font") == "Symbol":
        code = element.get("char", "")[-2:].lower()
        return next((sign for number, sign in _SYMBOLS.items() if f"{number:02x}" == code), "\ufffd")
    if element.tag == "sym" and re.fullmatch("[0-9A-Fa-f]{2,4}", code := element.get("char", "")):
        sign = dingbats(chr(int(code, 16)), element.get("font"))
        return sign if sign in "☐☑☒✓✗" else ""
    return _CHARACTERS.get(element.tag)


def _clear_prompts(body: Element, glossary: Element) -> None:
    """Empty each content control that still shows its prompt, such as "Choose an item.".

    A program may fill one in and leave it marked as empty, so its text is held against the prompts that the file lists.
    """
    prompts = set(map(_typed, glossary.iter("docPartBody")))
    for control in body.iter("sdt"):
        if is_on(control, "sdtPr/showingPlcHdr") and (not prompts or _typed(control) in prompts):
            for text in control.iter("t"):
                text.text = ""


def _typed(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter("t"))


def _shown(element: Element | list[Element]) -> Iterator[Element]:
    """The children on view. A text box is stored twice, for newer and older programs, and counts once."""
    for child in element:
        if child.tag == "AlternateContent":
            yield from [choice for choice in child if any(one.tag in ("t", *_PICTURES) for one in choice.iter())][:1]
        elif child.tag not in _UNSEEN:
            yield child


def _find(container: Element | list[Element], *tags: str) -> Iterator[Element]:
    """The outermost elements of some kinds, through content controls and other wrappers."""
    for child in _shown(container):
        if child.tag in tags:
            yield child
        else:
            yield from _find(child, *tags)


def _unheaded(block: Block) -> Block:
    """Text beside the body opens no section of it."""
    return replace(block, kind="text", level=0) if block.level else block
