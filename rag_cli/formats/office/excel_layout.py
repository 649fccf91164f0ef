"""The layout of an XLSX file's sheets. Cells are scanned for, since a large sheet's tree would be slow to build."""

import html
import io
import re
import zipfile
from bisect import bisect_left
from functools import lru_cache, reduce
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rag_cli.formats.archive import Archive, integer, parse_xml
from rag_cli.formats.office.cell_text import BUILT_IN_FORMATS
from rag_cli.formats.office.sheet_layout import MAX_CELLS, Extent, Layout, Place, cell_name, without_gaps
from rag_cli.formats.office.targets import Targets
from rag_cli.formats.office.word_styles import SHIFTS, is_on, setting
from rag_cli.formats.source import check_size
from rag_cli.text.marks import settled, shifted

_CELL = re.compile(
    rb"<(?:\w+:)?c(\s[^<>]*+)(?<!/)>(?!</)\s*+"
    rb"(?P<f><(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>(?P<formula>[^<]*+)<[^<>]*+>))?\s*+"
    rb"(?:<(?:\w+:)?v\b[^<>]*+>(?P<value>[^<]*+))?"
)
_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,4})(\d{1,10})""")
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})""")
_TYPE = re.compile(rb"""\st=["'](\w+)""")
_LINK = re.compile(rb"<(?:\w+:)?hyperlink\s([^<>]*+)>")
_ATTRIBUTE = re.compile(r"""(?<![\w:])(?:\w++:)?(\w++)=(?:"([^"]*+)"|'([^']*+)')""")
_CORNER = re.compile(rb"([A-Z]{1,4})(\d{1,10})")
_LINK_FORMULA = re.compile(r'=HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)
_SMALL_SHEET = 100_000
_LOOKS = re.compile(rb"<(?:\w+:)?(?:strike|vertAlign)\b")


class _Style(NamedTuple):
    code: str = ""
    struck: bool = False


def excel_layouts(archive: Archive) -> tuple[dict[str, Layout], dict[str, bytes]]:
    """Each sheet's layout by its name, and the parts of those that the library must be given closed up."""
    check_size(sum(part.file_size for name, part in archive.parts.items() if name.endswith((".xml", ".bin"))))
    main = archive.main_part()
    if not main.endswith(".xml"):
        return {}, {}
    links, root = archive.links(main), archive.xml(main)
    book = _Book(archive, main, stale=root.find("calcPr[@fullCalcOnLoad='1']") is not None)
    layouts = {
        sheet.get("name", ""): book.layout(links[link][1])
        for sheet in root.iterfind("sheets/sheet")
        if (link := sheet.get("r:id", "")) in links
    }
    return layouts, book.closed_up


def with_parts(data: bytes, parts: dict[str, bytes]) -> bytes:
    """The workbook's XML, with some parts replaced."""
    archive, buffer = Archive(data), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for name, part in archive.parts.items():
            if name.endswith((".xml", ".rels")):
                copy.writestr(part.filename, parts.get(name) or archive.read(name))
    return buffer.getvalue()


class _Book:
    def __init__(self, archive: Archive, main: str, *, stale: bool) -> None:
        """`stale` says that the program that wrote the file asks for its formulas to be calculated."""
        self._archive, self._stale = archive, stale
        self.closed_up: dict[str, bytes] = {}
        self._styles = [style for part in archive.linked(main, "styles") for style in _styles(archive.xml(part))]
        has_struck = any(style.struck for style in self._styles)
        self._strings: list[Element] = []
        for part in archive.linked(main, "sharedStrings"):
            if _LOOKS.search(data := archive.read(part)) or has_struck:
                self._strings += parse_xml(data, f"its part {part}")

    def layout(self, name: str) -> Layout:
        data, extent, rows, columns = self._archive.read(name), Extent(), set[int](), set[int]()
        layout = Layout(comments=self._comments(name), links=self._links(name, data))
        zeros: dict[Place, str] = {}
        is_calculated, all_placed = not self._stale, True
        for cell in _CELL.finditer(data):
            if not (found := _PLACE.search(cell[1])):
                all_placed = False
                continue
            place = row, column = int(found[2]) - 1, _column(found[1])
            extent.add(place)
            rows.add(row)
            columns.add(column)
            if cell["f"] and (link := _LINK_FORMULA.match(_formula(cell))):
                layout.links.append((place, place, link[1]))
            style, value = self._style(cell[1]), (cell["value"] or b"").strip()
            if style.code:
                layout.formats[row][column] = style.code
            if (text := self._shown(cell, style, layout)) is not None:
                layout.shown[place] = text
            elif cell["f"] and value == b"0":
                zeros[place] = _formula(cell)
            elif cell["f"]:
                is_calculated = True
        kept = without_gaps(rows), without_gaps(columns)
        if all_placed and len(kept[0]) * len(kept[1]) <= min(MAX_CELLS, extent.size - _SMALL_SHEET):
            layout.closed_up, self.closed_up[name.lower()] = kept, _closed_up(data, *kept)
        else:
            extent.check()
        if not is_calculated:  # Some libraries write 0 as the value of every formula.
            layout.shown |= zeros
            layout.uncalculated += len(zeros)
        for own in parse_xml(data, f"its part {name}").iter("c") if _LOOKS.search(data) else ():
            if (string := own.find("is[r]")) is not None and (at := _CORNER.match(own.get("r", "").encode())):
                layout.shown[int(at[2]) - 1, _column(at[1])] = _rich_text(string, struck=False)
        return layout

    def _style(self, attributes: bytes) -> _Style:
        number = int(found[1]) if (found := _STYLE.search(attributes)) else 0
        return self._styles[number] if number < len(self._styles) else _Style()

    def _shown(self, cell: re.Match[bytes], style: _Style, layout: Layout) -> str | None:
        """What a cell shows, where that is not its value."""
        kind, value = found[1] if (found := _TYPE.search(cell[1])) else b"", (cell["value"] or b"").strip()
        number = integer(value.decode("latin-1")) if kind == b"s" else len(self._strings)
        if number < len(self._strings) and self._strings[number].find("r") is not None:
            return _rich_text(self._strings[number], struck=style.struck)
        if style.struck:
            return ""
        if cell["f"] and not value and kind != b"str":
            layout.uncalculated += 1
            return _formula(cell)
        return value.decode("latin-1") if kind == b"e" else None

    def _links(self, name: str, data: bytes) -> list[tuple[Place, Place, str]]:
        if b"hyperlink" not in data:
            return []
        targets, links = Targets(self._archive, name, None), []
        for tag in _LINK.findall(data):
            own = {key: html.unescape(a or b) for key, a, b in _ATTRIBUTE.findall(tag.decode(errors="replace"))}
            link = Element("hyperlink", {"r:id": own.get("id", ""), "anchor": own.get("location", "")})
            corners = [
                (int(row) - 1, _column(letters)) for letters, row in _CORNER.findall(own.get("ref", "").encode())
            ]
            links += [(corners[0], corners[-1], targets.address(link))] if corners else []
        return links

    def _comments(self, name: str) -> list[tuple[int, str]]:
        archive = self._archive
        threads = [
            (comment.get("ref", ""), comment.findtext("text", ""))
            for part in archive.linked(name, "threadedComment")
            for comment in archive.xml(part).iter("threadedComment")
        ]
        threaded = {place for place, _ in threads}
        notes = [
            (comment.get("ref", ""), "".join(text.text or "" for text in comment.iter("t")))
            for part in archive.linked(name, "comments")
            for comment in archive.xml(part).iter("comment")
            if comment.get("ref") not in threaded
        ]
        return sorted(
            ((integer(re.sub(r"\D", "", place)), f"{place}: {text.strip()}") for place, text in threads + notes),
            key=lambda comment: comment[0],
        )


def _closed_up(data: bytes, rows: list[int], columns: list[int]) -> bytes:
    """The sheet with each cell moved to its place among those rows and columns."""

    def moved(at: re.Match[bytes]) -> bytes:
        name = cell_name(bisect_left(rows, int(at[2]) - 1), bisect_left(columns, _column(at[1])))
        return at[0][: len(' r="')] + name.encode()

    return _CELL.sub(lambda cell: _PLACE.sub(moved, cell[0], count=1), data)


def _styles(styles: Element) -> list[_Style]:
    own = {integer(one.get("numFmtId")): one.get("formatCode", "") for one in styles.iterfind("numFmts/numFmt")}
    struck = {n for n, font in enumerate(styles.iterfind("fonts/font")) if is_on(font, "strike")}
    codes = BUILT_IN_FORMATS | own
    return [
        _Style(codes.get(integer(style.get("numFmtId")), ""), integer(style.get("fontId")) in struck)
        for style in styles.iterfind("cellXfs/xf")
    ]


def _rich_text(string: Element, *, struck: bool) -> str:
    """A run without a look of its own has the cell's."""
    runs = [run for run in string.findall("r") if not (struck if run.find("rPr") is None else is_on(run, "rPr/strike"))]
    return settled(
        "".join(shifted(run.findtext("t", ""), SHIFTS.get(setting(run, "rPr/vertAlign"), "")) for run in runs)
    )


def _formula(cell: re.Match[bytes]) -> str:
    return f"={html.unescape((cell['formula'] or b'?').decode(errors='replace'))}"


@lru_cache(maxsize=1024)
def _column(letters: bytes) -> int:
    return reduce(lambda total, letter: total * 26 + letter - ord("A") + 1, letters, 0) - 1
