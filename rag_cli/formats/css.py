"""Puts what a page's style sheets hide, strike, raise or lower into each element's own style.

It errs towards showing. What a click, a script or another size of screen may open, such as a tab or a menu, is shown.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_EFFECTS = {
    "display": "none",
    "visibility": "hidden",
    "text-decoration": "line-through",
    "vertical-align": "super|sub",
}
"""The properties that change what a page says, and the values by which they do."""
_HIDING = ("display", "visibility")
_MENTION = re.compile(rf"{'|'.join(_EFFECTS)}|@import", re.IGNORECASE)
_ANY_SCREEN = re.compile(r"(?:^|,)\s*(?:only\s+)?(?:all|screen)\s*(?:,|$)|^\s*$", re.IGNORECASE)
_PSEUDO_ELEMENT = re.compile(r"::|:(?:before|after|first-l)")
_ARGUMENTS = re.compile(r"\([^()]*+\)|\[[^\[\]]*+\]")
_NAME = re.compile(r"[.#][\w-]++(?!\\)")
_SIMPLE = re.compile(r"[.#]?[\w-]+")
_WEIGHED = (r"#", r"[.\[]|:(?!not|is|has|where)", r"(?:^|[\s>+~(])[A-Za-z]")
"""What a selector's specificity counts: ids, then classes and their like, then tags."""


class _Rule(NamedTuple):
    selector: str
    name: str
    value: str
    is_important: bool
    holds: bool
    """False where it is only for print, or for some screens."""

    @property
    def has_effect(self) -> bool:
        return re.search(_EFFECTS[self.name], self.value) is not None

    @property
    def rank(self) -> tuple[int, ...]:
        return self.is_important, *(len(re.findall(kind, self.selector)) for kind in _WEIGHED)

    @property
    def subject(self) -> list[str]:
        """The classes and the id that the styled element itself must have, or else its tag."""
        last = re.split(r"[\s>+~]", _ARGUMENTS.sub("", self.selector))[-1]
        return _NAME.findall(last) or [last.partition(":")[0].lower()]


def apply(tree: LexborHTMLParser, linked: Callable[[str], str]) -> None:
    rules = list(_page_rules(tree, linked))
    in_use = {rule.name for rule in rules if rule.holds and rule.has_effect}
    if not in_use:
        return
    names = {name for node in tree.css("[class], [id]") for name in _names(node)}
    winners: dict[tuple[int, str], tuple[LexborNode, _Rule]] = {}
    openers: dict[tuple[str, str], tuple[int, ...]] = {}
    for rule in sorted((rule for rule in rules if rule.name in in_use), key=lambda rule: rule.rank):
        # A large sheet is mostly about other pages, and each search of the tree takes time.
        may_match = rule.holds and names.issuperset(_NAME.findall(_ARGUMENTS.sub("", rule.selector)))
        for node in _matches(tree, rule.selector) if may_match else ():
            winners[node.mem_id, rule.name] = node, rule
        # Such as ".tab.active", which does not match now, but may.
        if not rule.has_effect and not (rule.holds and _SIMPLE.fullmatch(rule.selector)):
            openers |= {(rule.name, name): rule.rank for name in rule.subject}
    controlled = {
        name for node in tree.css("[aria-controls]") for name in (node.attributes["aria-controls"] or "").split()
    }
    for node, rule in winners.values():
        own = node.attributes.get("style") or ""
        if not rule.has_effect or (rule.name in own.lower() and not rule.is_important):
            continue
        may_open = (
            node.tag in ("html", "body")
            or node.attributes.get("role") == "tabpanel"
            or node.id in controlled
            or any(openers.get((rule.name, name), ()) >= rule.rank for name in {*rule.subject, *_names(node)})
        )
        if not (rule.name in _HIDING and may_open):
            node.attrs["style"] = f"{rule.name}:{rule.value};{own}"


def _names(node: LexborNode) -> list[str]:
    classes = (node.attributes.get("class") or "").split()
    return [*(f".{name}" for name in classes), *([f"#{node.id}"] if node.id else [])]


def _matches(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    with suppress(SelectolaxError):  # A browser, too, passes over a selector that it does not know.
        return tree.css(selector)
    return []


def _page_rules(tree: LexborHTMLParser, linked: Callable[[str], str]) -> Iterator[_Rule]:
    for node in tree.css("style, link[rel=stylesheet]"):
        if node.parent and node.parent.tag == "noscript":
            continue
        address = node.attributes.get("href") or ""
        holds = _ANY_SCREEN.search(node.attributes.get("media") or "") is not None
        own, imports = _sheet(linked(address) if address else node.text(), holds)
        for imported in imports:
            yield from _sheet(linked(posixpath.join(posixpath.dirname(address), imported)), holds)[0]
        yield from own


@lru_cache(maxsize=8)  # The chapters of a book share their sheets.
def _sheet(text: str, holds: bool) -> tuple[list[_Rule], list[str]]:
    """A sheet's rules, and the addresses of the sheets that it imports."""
    if not _MENTION.search(text):
        return [], []
    import tinycss2

    try:
        nodes = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
        imports = (tinycss2.serialize(node.prelude) for node in nodes if _keyword(node) == "import")
        return list(_rules(nodes, holds)), [re.sub(r"url\(|[\"')]", "", one).strip() for one in imports]
    except RecursionError:
        return [], []


def _keyword(node: Any) -> str:
    return str(node.lower_at_keyword) if node.type == "at-rule" else ""


def _rules(nodes: list[Any], holds: bool) -> Iterator[_Rule]:
    import tinycss2

    for node in nodes:
        if (keyword := _keyword(node)) in ("media", "container", "supports", "layer") and node.content:
            always = keyword == "layer" or _ANY_SCREEN.search(tinycss2.serialize(node.prelude)) is not None
            yield from _rules(tinycss2.parse_blocks_contents(node.content), holds and always)
        elif node.type == "qualified-rule":
            for one in tinycss2.parse_blocks_contents(node.content):
                if one.type == "declaration" and (name := one.lower_name.removesuffix("-line")) in _EFFECTS:
                    value = tinycss2.serialize(one.value).strip().lower()
                    yield from (_Rule(each, name, value, one.important, holds) for each in _selectors(node.prelude))


def _selectors(tokens: list[Any]) -> list[str]:
    """Those of a list such as "a, b", less the ones for what the sheet itself adds, such as a bullet."""
    listed = "".join("\0" if token == "," else token.serialize() for token in tokens).split("\0")
    return [selector.strip() for selector in listed if not _PSEUDO_ELEMENT.search(selector)]
