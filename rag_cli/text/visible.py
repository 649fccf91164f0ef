"""Source text as a reader sees it. Search, prompts and checks use this; quotes use the source."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from textwrap import dedent
from urllib.parse import quote

from rag_cli.blocks import Block, Chunk, Markup
from rag_cli.text.links import leads_out, with_address
from rag_cli.text.marks import CLOSES, OPENS, settled

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[<&#>~]")
LIST_MARKER = re.compile(r"\s*(?:[-+*•◦▪]|\d{1,3}\\?[.)])\s+")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_NOT_TEXT = re.compile("[\x00\ud800-\udfff\ufffe\uffff]")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")
"""What a terminal's output leaves in a log, where it would join the next word."""
_FENCE = re.compile(r"^[ \t>]*(?:```|~~~).*$", re.MULTILINE)
# Signs that Markdown would swallow, though their writer meant them: "2*3*4", "2**10", "5~10 or 20~30".
_MEANT = re.compile(r"(?<=[A-Za-z\d)])(?:\*\*(?=\d)|\*(?=[A-Za-z\d(]))|(?<![~\\])~(?!~)")
_HIDE, _SHOW = str.maketrans("*~", "\ufdd8\ufdd9"), str.maketrans("\ufdd8\ufdd9", "*~")
_TAG = re.compile(r"<([A-Za-z][\w.-]*+)[^<>=]*+(?<!/)>|<!--")
_LAYOUT_TAGS = frozenset([
    "b", "big", "blockquote", "br", "center", "dd", "details", "div", "dl", "dt", "em", "h1", "h2", "h3", "h4", "hr",
    "i", "ins", "li", "mark", "ol", "p", "small", "span", "strong", "tbody", "td", "th", "thead", "tr", "u", "ul",
])  # fmt: skip
_BREAKING_TAG = re.compile(r"(?=<(?:br|td|th|li|p|div|dd|dt)\b)")
_SHIFTS = {"sup": OPENS["raised"], "sub": OPENS["lowered"]}
STRUCK_TAGS = ("del", "s", "strike")
_DEFINITION = re.compile(r"^\[[^\[\]\n]++\]: *+<?([^\s<>]++)", re.MULTILINE)
BOX = re.compile(r"\[[ xX*/-]\]|[☐☑☒]")
_TICKED = ("[x]", "[X]", "[*]", "☑", "☒")
_BOXED = re.compile(rf"((?:> ?)*+(?:[-+•◦▪]|\*++|\d{{1,3}}[.)]) )?({BOX.pattern})(?:(?<=[☐☑☒]) ?| )")
_RST_CODE = re.compile(r" *\.\. (?:code|code-block|sourcecode)::.*\n(?: +:[\w-]+:.*\n)*")
_LONE_BOX = re.compile(r"((?<![^ ])\[[ xX]\](?![^ ])|[☐☑☒])")
_CODE = re.compile(r"[={}]|^\W*[a-z]")


def clean(text: str) -> str:
    """Without lone surrogates and NULs, which UTF-8 or C libraries cannot carry."""
    return _NOT_TEXT.sub("\ufffd", text)


def visible(text: str, markup: Markup = "", *, addresses: bool = True) -> str:
    """One line of plain words."""
    if markup == "hidden":
        return ""
    is_code = markup == "json" or (markup == "markdown" and "]`" in text)
    if markup == "markdown" and _MARKDOWN_SIGNS.search(text):
        # Out of its list, an indented line would be taken for code, and a number for markup.
        marker = LIST_MARKER.match(text)
        lead = marker[0] if marker else ""
        source = "\n".join(line.strip() for line in text[len(lead) :].split("\n"))
        text = lead.replace("\\", "") + _rendered(source, addresses)
    elif markup == "json":
        text = clean(_JSON_ESCAPES.sub(_unescape, text))
    text = " ".join(COLOUR_CODE.sub("", text).split())
    return _box_in_words(text) if is_code else boxes_in_words(text)


def boxes_in_words(text: str) -> str:
    """Models read past an empty box, and take "[ ] Renew the passport" or "Renewed: [ ]" for done."""
    if not BOX.search(text):
        return text
    return opened if (opened := _box_in_words(text)) != text else _fields_in_words(text)


def _box_in_words(text: str) -> str:
    """A line's only box, where it opens the line. In a list it is a task's."""
    if not (boxed := _BOXED.match(text)) or boxed.end() == len(text) or BOX.search(text, boxed.end()):
        return text
    state = "done" if boxed[1] else "ticked"
    return f"{boxed[1] or ''}{state.title() if boxed[2] in _TICKED else f'Not {state}'}: {text[boxed.end() :]}"


def _fields_in_words(text: str) -> str:
    """Boxes that follow their labels, as in "Yes [ ] No [x]", or go before them, as in "Paid: [ ] Yes [x] No".

    Brackets stay in the middle of a sentence, and in a line that looks like code.
    """
    pieces = [piece.strip() for piece in _LONE_BOX.split(text)]
    words, states = pieces[::2], ["ticked" if box in _TICKED else "not ticked" for box in pieces[1::2]]
    is_led = not any(map(str.isalpha, words[0])) or words[0].endswith((":", "?"))
    is_key = not is_led and pieces[1::2] in (["[x]"], ["[X]"])  # As in "Press [X]".
    if not states or is_key or (pieces[1][0] == "[" and _CODE.search(words[0])):
        return text
    if not words[-1]:
        labels = (label if not label or label.endswith((":", "?")) else f"{label}:" for label in words)
        return "; ".join(f"{label} {state}".lstrip() for label, state in zip(labels, states, strict=False))
    if not is_led and (words[1][:1].islower() or not words[-1][0].isalnum()):
        return text
    choices = (f"{state.capitalize()}: {label}" for state, label in zip(states, words[1:], strict=True))
    return f"{words[0]} {'; '.join(choices)}".lstrip()


def box_of(attributes: Mapping[str, str | None]) -> str:
    """The box that an HTML element draws, if it is a check box or a radio button."""
    if (attributes.get("role") or attributes.get("type") or "").lower() not in ("checkbox", "radio"):
        return ""
    return "[x]" if "checked" in attributes or attributes.get("aria-checked") == "true" else "[ ]"


@lru_cache(maxsize=256)  # A block is measured before it is indexed.
def _rendered(source: str, addresses: bool) -> str:
    import pyromark
    from selectolax.lexbor import LexborHTMLParser

    source = _MEANT.sub(lambda sign: sign[0].translate(_HIDE), source)
    if "]:" in source:  # The link that uses a definition is mostly in another block, so both stay as written.
        source = _DEFINITION.sub(lambda line: ("\\" if leads_out(line[1]) else "") + line[0], source)
    html = pyromark.html(source, options=pyromark.Options.ENABLE_STRIKETHROUGH)
    tags = _LAYOUT_TAGS.union(re.findall(r"</([\w.-]+)", html.lower()))
    last_comment = html.rfind("-->")

    def escaped(tag: re.Match[str]) -> str:
        """A bare tag that is never closed is a placeholder, as in "rollback <release>", and is text."""
        is_markup = tag[1].lower() in tags if tag[1] else tag.start() < last_comment
        return tag[0] if is_markup else f"&lt;{tag[0][1:]}"

    page = LexborHTMLParser("<body>" + _BREAKING_TAG.sub(" ", _TAG.sub(escaped, html)))
    page.strip_tags(["script", "style", *STRUCK_TAGS])
    for node in page.css("sup, sub"):
        node.insert_before(_SHIFTS[node.tag or ""])
        node.insert_after(CLOSES)
    for node in page.css("input") if "<input" in html else ():
        node.insert_after(f" {box_of(node.attributes)} ")
    for node in page.css("a[href]") if addresses and "href" in html else ():
        words, address = node.text().rstrip(), node.attributes["href"] or ""
        for hidden, sign in _SHOW.items():
            address = address.replace(quote(chr(hidden)), chr(sign))
        node.insert_after(with_address(words, address).removeprefix(words))
    return settled(page.body.text() if page.body else "").translate(_SHOW)


def _unescape(match: re.Match[str]) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{match[0]}"'))
    return match[0]


def block_text(block: Block) -> str:
    if block.cells:
        return " | ".join(filter(None, block.cells))
    if block.kind == "code" and not block.markup and (directive := _RST_CODE.match(block.text)):
        return dedent(block.text[directive.end() :]).strip("\n")
    if block.kind == "code" and block.markup in ("", "markdown"):
        return (_FENCE.sub("", block.text) if block.markup == "markdown" else block.text).strip("\n")
    if block.kind == "heading":
        lines = [line for line in block.text.split("\n") if any(map(str.isalnum, line))]
        return visible("\n".join(lines), block.markup, addresses=False)
    return visible(block.text, block.markup)


def chunk_text(chunk: Chunk) -> str:
    """The chunk without its headings, which its section path already gives."""
    body = [block_text(block) for block in chunk.blocks if block.kind != "heading"]
    return "\n".join(filter(None, [chunk.table_header, *body]))
