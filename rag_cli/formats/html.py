"""HTML as a reader sees it: no scripts, styles, navigation, or hidden or struck text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rag_cli.blocks import QUOTED, Block, Kind
from rag_cli.formats import css
from rag_cli.formats.archive import integer
from rag_cli.formats.equations import linear
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source, check_nesting
from rag_cli.formats.tables.grid import Cell, Grids
from rag_cli.text.links import leads_out, with_address
from rag_cli.text.marks import Shift, settled, shifted
from rag_cli.text.visible import BOX, STRUCK_TAGS, box_of

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = frozenset([
    "head", "title", "script", "style", "template", "noscript", "nav", "svg", "iframe", "canvas", "select",
    "datalist", "rp", "annotation", *STRUCK_TAGS,
])  # fmt: skip
_BLOCKS = frozenset([
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5",
    "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu", "ol", "p", "pre", "section", "summary",
    "table", "td", "th", "tr", "ul",
])  # fmt: skip
_NAVIGATION_ROLES = frozenset(["navigation", "search", "menu", "menubar", "doc-toc", "doc-pagebreak"])
_NAVIGATION_CLASSES = frozenset([
    "navbar", "breadcrumb", "breadcrumbs", "dropdown-menu", "skip-link", "headerlink",
    "navbox", "interlanguage-link", "mw-editsection", "mw-jump-link", "katex-html",
])  # fmt: skip
"""The names that Bootstrap, Sphinx and MediaWiki give to navigation outside a <nav>, and KaTeX to its second copy."""
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_LOOKS = {
    "del": re.compile(r"text-decoration(?:-line)?\s*+:[^;]{0,80}line-through", re.IGNORECASE),
    "sup": re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE),
    "sub": re.compile(r"vertical-align\s*:\s*sub", re.IGNORECASE),
}
"""The styles that do the work of an element."""
_SITE = re.compile(r"https?://[^/?#]+/", re.IGNORECASE)
_SHIFTS: dict[str, Shift] = {"sup": "raised", "sub": "lowered"}
_SPACE = re.compile(r"\s+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\ufeff"))
_CONTAINER = re.compile(r"<(/?)(?:div|ul|ol|dl|section|article|blockquote|table)[\s>]", re.IGNORECASE)
_LONGEST_CELL = 2000


def read(source: Source) -> Reading:
    tree = parse(source.text())
    found = blocks(tree)
    title = next((" ".join(node.text().split()) for node in tree.css("head > title")), "")
    title = "" if title.endswith((".htm", ".html")) else title
    # Names come with a vocabulary's prefix: "dc.creator", "article:published_time".
    fields = {
        re.split("[.:]", meta.attributes.get("name") or meta.attributes.get("property") or "")[-1]: meta.attributes[
            "content"
        ]
        for meta in tree.css("meta[content]")
    }
    shown = "" if any(block.level == 1 for block in found) else title
    return Reading(found, shown, properties=stated(fields | {"title": title}))


def parse(html: str, linked: Callable[[str], str] = lambda _: "") -> LexborHTMLParser:
    """The page's tree, with its style sheets applied. `linked` gives the text of a sheet at an address."""
    # The parser takes quadratic time in the depth. Sloppy pages leave many tags open, hence the slack.
    depth = 0
    for tag in _CONTAINER.finditer(html):
        depth = max(0, depth + (-1 if tag[1] else 1))
        check_nesting(depth // 25)
    tree = LexborHTMLParser(html)
    css.apply(tree, linked)
    _shorten_own_links(tree)
    return tree


def _shorten_own_links(tree: LexborHTMLParser) -> None:
    """A browser that saves a page writes every address in full, those of the site's other pages too."""
    own = tree.css_first("link[rel=canonical], meta[property='og:url']")
    if own and (site := _SITE.match(own.attributes.get("href") or own.attributes.get("content") or "")):
        for link in tree.css("a[href]"):
            address = link.attributes["href"] or ""
            if address.startswith(site[0]) and not leads_out(f"/{address[site.end() :]}"):
                del link.attrs["href"]


def _look(style: str | None) -> str:
    return next((tag for tag, pattern in _LOOKS.items() if pattern.search(style)), "") if style else ""


def blocks(tree: LexborHTMLParser, grids: Grids | None = None) -> list[Block]:
    return _Flow(grids or Grids()).read(tree.body) if tree.body else []


@dataclass(frozen=True, slots=True)
class _Context:
    kind: Kind = "text"
    level: int = 0
    tables: int = 0
    shift: Shift = ""
    part: str = ""


class _Flow:
    """Gathers inline text into blocks. Without `grids`, as inside a cell, tables are plain text too."""

    def __init__(self, grids: Grids | None) -> None:
        self._grids = grids
        self._blocks: list[Block] = []
        self._pieces: list[str] = []
        self._marker = ""
        self._numbers: dict[int, int] = {}
        self._address, self._link_start = "", 0

    def read(self, root: LexborNode) -> list[Block]:
        stack = [(root.iter(include_text=True), _Context(), True, False)]
        while stack:
            children, context, is_block, is_link = stack[-1]
            node = next(children, None)
            if node is None:
                stack.pop()
                if is_link:
                    self._add_address(context)
                    self._address = ""
                if is_block:
                    self._flush(context)
            elif node.is_text_node:
                text = node.text_content or ""
                self._pieces.append(shifted(text if context.kind == "code" else _SPACE.sub(" ", text), context.shift))
            elif node.is_element_node and _is_seen(node) and (inner := self._enter(node, context)):
                breaks = node.tag in _BLOCKS and not context.level
                stack.append((node.iter(include_text=True), inner, breaks, node.tag == "a"))
        return self._blocks

    def _enter(self, node: LexborNode, context: _Context) -> _Context | None:
        """The context of an element's children, or None when they are dealt with."""
        tag = node.tag or ""
        is_inline = tag not in _BLOCKS or context.level
        if not is_inline:
            self._flush(context)
        if box := box_of(node.attributes):
            self._pieces.append(f" {box} ")
        if is_inline:
            return self._inline(node, context)
        if tag == "blockquote" and {"cite", "gmail_quote"} & {node.attributes.get(name) for name in ("type", "class")}:
            return replace(context, part=QUOTED)
        if tag in _HEADINGS:
            return replace(context, kind="heading", level=_HEADINGS[tag])
        if tag == "li":
            self._marker = self._number(node)
            return replace(context, kind="item")
        if tag == "table":
            check_nesting(context.tables + 1)
            if self._grids and (table := _table(node, self._grids)):
                self._blocks += [replace(block, part=context.part) for block in table]
                return None
            return replace(context, tables=context.tables + 1)
        return replace(context, kind="code") if tag == "pre" else context

    def _inline(self, node: LexborNode, context: _Context) -> _Context | None:
        if node.tag == "math":
            self._pieces.append(linear(_element(node)))
            return None
        if node.tag == "br" or node.tag in _BLOCKS:
            self._pieces.append("\n")
        elif node.tag == "a":
            self._address, self._link_start = node.attributes.get("href") or "", len(self._pieces)
        shift = _SHIFTS.get(_look(node.attributes.get("style")) or node.tag or "")
        return replace(context, shift=shift) if shift else context

    def _number(self, item: LexborNode) -> str:
        parent = item.parent
        if parent is None or parent.tag != "ol":
            return ""
        following = self._numbers.get(parent.mem_id, integer(parent.attributes.get("start"), 1))
        number = integer(item.attributes.get("value"), following)
        self._numbers[parent.mem_id] = number + 1
        return f"{number}. "

    def _add_address(self, context: _Context) -> None:
        """A link round several blocks has its address in the first that is neither a heading nor code."""
        if self._address and not context.level and context.kind != "code":
            words = "".join(self._pieces[self._link_start :])
            if (linked := with_address(words, self._address)) != words:
                self._pieces[self._link_start :], self._address = [linked], ""

    def _flush(self, context: _Context) -> None:
        self._add_address(context)
        text = settled("".join(self._pieces)).translate(_INVISIBLE)
        self._pieces, self._link_start = [], 0
        # A box with no words beside it is a switch for a menu, except in a table's cell.
        if not text.strip() or (self._grids and BOX.fullmatch(text.strip())):
            return
        if context.kind == "item" and BOX.match(text.lstrip()):
            self._marker = self._marker or "- "
        if context.kind == "code":
            parts = [text.strip("\n").rstrip()]
        elif context.level:
            parts = [" ".join(text.split())]
        else:
            parts = "\n".join(" ".join(line.split()) for line in text.split("\n")).split("\n\n")
        for part in filter(str.strip, parts):
            self._blocks.append(Block(self._marker + part.strip("\n"), context.kind, context.level, part=context.part))
            self._marker = ""


def _is_seen(node: LexborNode) -> bool:
    if node.tag in _UNSEEN:
        return False
    attributes = node.attributes
    style = attributes.get("style") or ""
    # Wikipedia shows an equation as a picture, and hides its MathML.
    return not attributes or not (
        ("hidden" in attributes and attributes["hidden"] != "until-found")
        or attributes.get("role") in _NAVIGATION_ROLES
        or _is_struck(node)
        or (_HIDING.search(style) and not any(child.tag == "math" for child in node.iter()))
        or _NAVIGATION_CLASSES.intersection((attributes.get("class") or "").split())
    )


def _is_struck(node: LexborNode) -> bool:
    return _look(node.attributes.get("style")) == "del"


def _element(node: LexborNode, depth: int = 0) -> Element:
    check_nesting(depth)
    element = Element(node.tag or "", {name: value or "" for name, value in node.attributes.items()})
    element.text = node.text(deep=False).strip()
    element.extend([_element(child, depth + 1) for child in node.iter() if child.is_element_node])
    return element


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags and _is_seen(child)]


def _cells(row: LexborNode) -> list[LexborNode]:
    """A struck cell is empty, but keeps its column."""
    return [cell for cell in row.iter() if cell.tag in ("td", "th") and (_is_seen(cell) or _is_struck(cell))]


def _text(node: LexborNode) -> str:
    return " ".join(block.text for block in _Flow(None).read(node))


def _table(node: LexborNode, grids: Grids) -> list[Block]:
    """A table of data as blocks; nothing for one that only lays out a page."""
    groups = sorted(
        _children(node, "thead", "tbody", "tfoot"),
        key=lambda group: (group.tag != "thead", group.tag == "tfoot"),
    )
    rows = [(group, _cells(row)) for group in groups for row in _children(group, "tr")]
    headed = any(cell.tag == "th" for _, row in rows for cell in row)
    if node.attributes.get("role") == "presentation" or all(len(row) < 2 for _, row in rows):
        return []
    if not headed and any(group.css_first("table, h1, h2, h3, pre") for group in groups):
        return []
    cells = [[_cell(cell, in_head=group.tag == "thead") for cell in row] for group, row in rows]
    if not headed and any(len(cell.text) > _LONGEST_CELL for row in cells for cell in row):
        return []
    found = grids.blocks(cells)
    caption = " ".join(map(_text, _children(node, "caption")))
    if not caption:
        return found
    table = found[-1].table if found else None
    table = table and replace(table, caption=f"{caption} {table.caption}".strip())
    return [Block(caption), *(replace(block, table=table) if block.table else block for block in found)]


def _cell(node: LexborNode, *, in_head: bool) -> Cell:
    spans = node.attributes
    header = in_head or node.tag == "th"
    text = "" if _is_struck(node) else _text(node)
    return Cell(text, integer(spans.get("colspan"), 1), integer(spans.get("rowspan"), 1), header)
