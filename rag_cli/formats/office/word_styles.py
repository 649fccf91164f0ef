"""What Word's styles and numbering make of text: a heading, an item and its number ("4.2"), struck or raised."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rag_cli.blocks import Block
from rag_cli.formats.archive import integer
from rag_cli.formats.forms import bullet_box
from rag_cli.text.marks import Shift

_LEVELS = 9
_LONGEST_HEADING = 200
MAX_INHERITANCE = 20
_OFF = (None, "0", "false", "off")
SHIFTS: dict[str | None, Shift] = {"superscript": "raised", "subscript": "lowered"}
_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"),
    (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


def setting(element: Element | None, path: str) -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "")


def is_on(element: Element, path: str) -> bool:
    return setting(element, path) not in _OFF


class Styles:
    """Word stores no list numbers, so paragraphs must come in the document's order to be counted."""

    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId"): style for style in styles.findall("style")}
        self._lists = {entry.get("numId"): entry for entry in numbering.findall("num")}
        self._levels = {
            scheme.get("abstractNumId"): {integer(level.get("ilvl")): level for level in scheme.findall("lvl")}
            for scheme in numbering.findall("abstractNum")
        }
        # A scheme may only name a list style, whose levels another scheme holds.
        schemes = {scheme.get("abstractNumId"): scheme for scheme in numbering.findall("abstractNum")}
        holders = {name: key for key, scheme in schemes.items() if (name := setting(scheme, "styleLink"))}
        self._linked = {key: holders.get(setting(one, "numStyleLink") or "", key) for key, one in schemes.items()}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._looks: dict[tuple[str | None, str | None], dict[str, str]] = {}
        self._begun: set[str | None] = set()

    def block(self, paragraph: Element, text: str) -> Block:
        if not text and paragraph.find("pPr/rPr/del") is not None:
            return Block("")  # A deleted clause gives up its number.
        chain = [paragraph, *self._inheritance(setting(paragraph, "pPr/pStyle"))]
        names = [(setting(style, "name") or "").lower() for style in chain[1:]]
        number = self._number(_inherited(chain, "pPr/numPr/numId"), integer(_inherited(chain, "pPr/numPr/ilvl")))
        if number and text:
            text = f"{number} {text}"
        level = _heading_level(names, _inherited(chain, "pPr/outlineLvl"))
        # Contracts set whole clauses in heading styles, which would make poor section names.
        if level and len(text) <= _LONGEST_HEADING:
            return Block(" ".join(text.split()), "heading", level)
        listed = number is not None or any(name.startswith(("list bullet", "list number")) for name in names)
        return Block(text, "item" if listed else "text")

    def shift(self, run: Element, paragraph: Element) -> Shift | None:
        """Whether a run of text is raised or lowered; None if it is hidden or struck out."""
        look = self._look(run, paragraph)
        if any(look.get(name) not in _OFF for name in ("vanish", "strike", "dstrike")):
            return None
        return SHIFTS.get(look.get("vertAlign"), "")

    def is_bold(self, cell: Element) -> bool:
        runs = ((run, one) for one in cell.iter("p") for run in one.iter("r") if run.findtext("t", "").strip())
        return all(self._look(run, paragraph).get("b") not in _OFF for run, paragraph in runs)

    def marks_first_row(self, table: Element) -> bool:
        """Whether a table's style sets its first row apart from the others."""
        styles = self._inheritance(setting(table, "tblPr/tblStyle"))
        is_off = any(look.get("firstRow", "1") in _OFF for look in table.iterfind("tblPr/tblLook"))
        return not is_off and any(style.find("tblStylePr[@type='firstRow']") is not None for style in styles)

    def _look(self, run: Element, paragraph: Element) -> dict[str, str]:
        names = setting(run, "rPr/rStyle"), setting(paragraph, "pPr/pStyle")
        if names not in self._looks:
            self._looks[names] = _look([style for name in names for style in self._inheritance(name)])
        return self._looks[names] | _look([run])

    def _inheritance(self, name: str | None) -> Iterator[Element]:
        for _ in range(MAX_INHERITANCE):
            if name is None or name not in self._styles:
                return
            yield self._styles[name]
            name = setting(self._styles[name], "basedOn")

    def _number(self, list_id: str | None, depth: int) -> str | None:
        """The next label of a list: empty for a bullet that is no tick box, None outside any list."""
        entry = self._lists.get(list_id)
        scheme = setting(entry, "abstractNumId")
        scheme = self._linked.get(scheme, scheme)
        levels = self._levels.get(scheme, {})
        if entry is None or depth not in levels or depth >= _LEVELS:
            return None
        counts = self._counts.setdefault(scheme, {})
        if list_id not in self._begun:
            self._begun.add(list_id)
            for override in entry.findall("lvlOverride[startOverride]"):
                counts[integer(override.get("ilvl"))] = integer(setting(override, "startOverride")) - 1
        counts[depth] = counts.get(depth, integer(setting(levels[depth], "start")) - 1) + 1
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)
        if setting(levels[depth], "numFmt") == "bullet":
            font = next((font.get("ascii") for font in levels[depth].iter("rFonts")), "")
            return bullet_box(setting(levels[depth], "lvlText") or "", font)

        def number(mark: re.Match[str]) -> str:
            n = int(mark[1]) - 1
            count = counts.get(n, integer(setting(levels.get(n), "start"), 1))
            # "Legal" numbering writes the clauses of Article III as 3.1, 3.2.
            return spell(count, "" if is_on(levels[depth], "isLgl") else setting(levels.get(n), "numFmt") or "")

        return re.sub(r"%(\d)", number, (setting(levels[depth], "lvlText") or "")[:60]).strip()


def _inherited(chain: list[Element], path: str) -> str | None:
    return next((value for link in chain if (value := setting(link, path)) is not None), None)


def _look(chain: list[Element]) -> dict[str, str]:
    """The settings for text, of which the first in the chain holds."""
    return {one.tag: one.get("val", "") for link in reversed(chain) for own in link.findall("rPr") for one in own}


def _heading_level(names: list[str], outline: str | None) -> int:
    if outline is not None:
        return integer(outline) + 1 if integer(outline) < _LEVELS else 0
    for name in names:
        if named := re.fullmatch(r"heading ([1-9])", name):
            return int(named[1])
    return int(names[:1] == ["title"])


def spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if style.endswith("Letter") and 0 < number < 200:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            text += letters * count
    else:
        text = f"{number:02}" if style == "decimalZero" else str(number)
    return text.upper() if style.startswith("upper") else text
