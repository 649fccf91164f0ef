"""Markdown, parsed by pulldown-cmark. Blocks are whole source lines, so quotes are verbatim."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Any

import pyromark

from rag_cli.blocks import Block, Kind
from rag_cli.formats.front_matter import fields_of, front_matter
from rag_cli.formats.note_links import target_of
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.tables.blocks import table_blocks
from rag_cli.text.sentences import sentence_spans
from rag_cli.text.visible import visible

OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | pyromark.Options.ENABLE_WIKILINKS
)
KINDS: dict[str, Kind] = {
    "Heading": "heading",
    "Paragraph": "text",
    "HtmlBlock": "text",
    "MetadataBlock": "text",
    "CodeBlock": "code",
    "Item": "item",
    "TableHead": "header",
    "TableRow": "row",
}
_HASHTAG = re.compile(r"`[^`\n]*+`|(?<!\S)#((?![\da-fA-F]{3}\b|[\da-fA-F]{6}\b)[^\W\d][\w/-]*+)")
_RAW_HTML = {"<script": "</script", "<style": "</style", "<pre": "</pre", "<textarea": "</textarea", "<!--": "-->"}
_UNSEEN = re.compile(
    r"(?P<code>`[^`\n]*+`)|~~(?=\S)(?:(?!~~).)++~~|<!--(?:(?!<!--|-->).)*+-->"
    r"|<(?P<tag>del|s|strike|script|style)\b[^<>]*+>(?:(?!</?(?P=tag)\b).)*+</(?P=tag)>",
    re.DOTALL | re.IGNORECASE,
)


@dataclass
class _Start:
    """A block begins on this line, and runs until the next begins."""

    line: int
    kind: Kind
    level: int = 0
    cells: list[str] = field(default_factory=list)


def read(source: Source) -> Reading:
    text = source.text()
    found, properties = blocks(text), stated({name: value for _, name, value in fields_of(text)})
    prose = (block.text for block in found if block.kind in ("text", "item") and block.markup != "hidden")
    hashtags = (tag for paragraph in prose if "#" in paragraph for tag in _HASHTAG.findall(paragraph) if tag)
    return Reading(found, properties.title, properties=replace(properties, tags=(*properties.tags, *hashtags)))


def blocks(text: str) -> list[Block]:
    head = front_matter(text)
    text = "\n" * head.count("\n") + text[len(head) :]
    lines, starts, links = text.split("\n"), {0: _Start(0, "text")}, list[tuple[int, str]]()
    for start in _starts(text, links):
        if start.kind != "text" or start.line not in starts:
            starts[start.line] = start
    found: list[tuple[int, Block]] = []
    tables = 0
    for start, end in zip(starts.values(), [*list(starts)[1:], len(lines)], strict=True):
        tables += start.kind == "header"
        if body := "\n".join(lines[start.line : end]).rstrip():
            blank = len(body) - len(body.lstrip("\n"))
            block = Block(
                body[blank:],
                start.kind,
                start.level,
                line=start.line + blank + 1,
                markup="markdown",
                cells=tuple(start.cells),
            )
            found.append((tables if start.cells else 0, block))
    result = [Block(head, line=1, markup="markdown")] if head else []
    for table, group in groupby(found, key=lambda pair: pair[0]):
        run = [block for _, block in group]
        result += table_blocks(run, header_rows=1) if table else [piece for one in run for piece in _parted(one)]
    return _linked(result, links)


def _linked(blocks: list[Block], links: list[tuple[int, str]]) -> list[Block]:
    """Each link goes to the last block that is seen and begins on its line or before."""
    seen, own = [n for n, block in enumerate(blocks) if block.markup != "hidden"], defaultdict[int, list[str]](list)
    for line, target in links:
        at = bisect.bisect_right(seen, line, key=lambda n: blocks[n].line or 0) - 1
        if at >= 0 and line <= (blocks[seen[at]].last_line or 0):
            own[seen[at]].append(target)
    return [replace(block, links=tuple(dict.fromkeys(own[n]))) if n in own else block for n, block in enumerate(blocks)]


def _parted(block: Block) -> Iterator[Block]:
    """Set apart struck text or a comment that spans sentences, since a sentence alone would not show its marks."""
    unseen = [] if block.kind in ("code", "heading") else _UNSEEN.finditer(block.text)
    spans = [match.span() for match in unseen if not match["code"] and len(sentence_spans(match[0] + " A")) > 1]
    line = block.line or 1
    for n, (start, end) in enumerate(pairwise([0, *(edge for span in spans for edge in span), len(block.text)])):
        text = block.text[start:end]
        if text.strip("\n"):
            blank = len(text) - len(text.lstrip("\n"))
            yield replace(block, text=text.strip("\n"), line=line + blank, markup="hidden" if n % 2 else "markdown")
        line += text.count("\n")


def _defused(text: str) -> str:
    """The text with "<script" and its like made harmless where nothing closes them, or they would take all the rest."""
    for opens, closes in _RAW_HTML.items():
        closed = text.rfind(closes) + 1
        text = text[:closed] + text[closed:].replace(opens, f"({opens[1:]}")
    return text


def _starts(text: str, links: list[tuple[int, str]]) -> Iterator[_Start]:
    """On the way, each link is added to `links` with its line."""
    data = text.encode(errors="replace")
    breaks = [match.start() for match in re.finditer(b"\n", data)]
    latest, depth = _Start(0, "text"), 0
    events: Any = pyromark.events_with_range(_defused(data.decode()), options=OPTIONS)
    for event, span in events:
        if isinstance(event, str):
            continue
        if target := target_of(event):
            links.append((bisect.bisect_left(breaks, span["start"]) + 1, target))
        elif event.get("End") == "Item":
            depth -= 1
        elif event.get("End") in ({"Heading": f"H{latest.level}"}, "Table"):
            # What follows without a block of its own, such as a rule or a link definition, is text.
            yield _Start(bisect.bisect_left(breaks, span["end"] - 1) + 1, "text")
        elif tag := event.get("Start"):
            name = tag if isinstance(tag, str) else next(iter(tag))
            depth += name == "Item"
            if name == "TableCell":
                latest.cells.append(visible(data[span["start"] : span["end"]].decode(), "markdown"))
            elif kind := KINDS.get(name):
                level = int(tag[name]["level"][1]) if kind == "heading" else 0
                kind = "item" if depth and kind == "text" else kind
                yield (latest := _Start(bisect.bisect_left(breaks, span["start"]), kind, level))
