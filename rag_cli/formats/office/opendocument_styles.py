"""What OpenDocument's styles make of text: struck, raised or lowered, and the number of a list item or heading."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from rag_cli.formats.archive import integer
from rag_cli.formats.forms import bullet_box
from rag_cli.formats.office.word_styles import MAX_INHERITANCE, spell
from rag_cli.text.marks import Shift

_NUMBER_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}
OUTLINE = "Outline"
"""The name of the list that numbers the headings."""


class Styles:
    """List numbers are not stored, so items must come in the document's order to be counted."""

    def __init__(self, parts: Iterable[Element]) -> None:
        styles = [style for part in parts for group in part if group.tag.endswith("styles") for style in group]
        self._styles = {style.get("name"): style for style in styles if style.tag == "style"}
        self._lists = {
            OUTLINE if style.tag == "outline-style" else style.get("name", ""): {
                integer(level.get("level")): level for level in style if "num-format" in level.attrib
            }
            for style in styles
            if style.tag in ("list-style", "outline-style")
        }
        self._bullets = {
            (style.get("name"), integer(level.get("level"))): level.get("bullet-char", "")
            for style in styles
            if style.tag == "list-style"
            for level in style
        }
        self._counts: dict[str, dict[int, int]] = {}

    def shift(self, element: Element, outer: Shift | None = "") -> Shift | None:
        """Whether an element's text is raised or lowered; None if it is hidden or struck out."""
        look = self._look(element, "text-properties")
        lines = {look.get(f"text-line-through-{name}") for name in ("style", "type")} - {None}
        struck = "none" not in lines if lines else outer is None
        if struck or look.get("display") == "none":
            return None
        position = look.get("text-position", "")
        if not position or position.startswith("0%"):
            return "" if position else outer or ""
        return "lowered" if position.startswith(("sub", "-")) else "raised"

    def is_bold(self, cell: Element) -> bool:
        texts = (one for one in cell.iter() if one.tag in ("p", "span") and (one.text or "").strip())
        return all(self._look(one, "text-properties").get("font-weight") == "bold" for one in texts)

    def is_hidden(self, slide: Element) -> bool:
        return (self._look(slide, "drawing-page-properties") | slide.attrib).get("visibility") == "hidden"

    def _look(self, element: Element, kind: str) -> dict[str, str]:
        look: dict[str, str] = {}
        name = element.get("style-name")
        for _ in range(MAX_INHERITANCE):
            if name is None or name not in self._styles:
                break
            for own in self._styles[name].findall(kind):
                look = own.attrib | look
            name = self._styles[name].get("parent-style-name")
        return look

    def restart(self, name: str) -> None:
        self._counts.pop(name, None)

    def number(self, name: str, depth: int, start: str | None = None) -> str:
        """The next label of a list, such as "3.2", or nothing for a bullet that is no tick box."""
        levels = self._lists.get(name, {})
        if depth not in levels:
            return bullet_box(self._bullets.get((name, depth), ""))
        level = levels[depth]
        counts = self._counts[name] = {n: count for n, count in self._counts.get(name, {}).items() if n <= depth}
        counts[depth] = integer(start, counts.get(depth, integer(level.get("start-value"), 1) - 1) + 1)
        shown = [n for n in sorted(levels) if depth - integer(level.get("display-levels"), 1) < n <= depth]
        numbers = (spell(counts.get(n, 1), _NUMBER_STYLES.get(levels[n].attrib["num-format"], "")) for n in shown)
        number = ".".join(filter(None, numbers))
        return number and f"{level.get('num-prefix', '')}{number}{level.get('num-suffix', '')}".strip()[:60]
