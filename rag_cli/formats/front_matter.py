"""The fields above a Markdown text, in YAML or TOML. Each is parsed alone, so one that is broken costs no other."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import yaml

from rag_cli.blocks import Block
from rag_cli.formats.note_links import links_in, without_link_marks

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.{0,20000}?\n)(?:\1|\.\.\.) *(?=\n|$)", re.DOTALL)
_OPENS = {
    "---": re.compile(r"(?m)^(?![\s#-])(.+?):(?=\s)"),
    "+++": re.compile(r"(?m)^(?:([\w.\"'-]+) *=|\[[\s\S]*)"),  # Whatever follows a table's name lies in a table.
}
_BARE_LINKS = re.compile(r"(?m)(?<=[:-] )\[\[[^\[\]\"\n]+\]\](?:.*\]\])?(?= *$)")
"""YAML takes them for lists in a list."""
_ANCHOR = re.compile(r"(?s)[\s\[{,]&[\w-].*[\s\[{,]\*[\w-]")
"""A few lines of anchors and aliases can stand for gigabytes."""


class Field(NamedTuple):
    line: int
    name: str
    value: object


def front_matter(text: str) -> str:
    """With its fences. Empty if there is none: what opens with prose lies between two rules."""
    found = _FRONT_MATTER.match(text)
    opening = found and re.sub(r"\A(?:[ \t]*(?:#.*)?\n)*", "", found[2])
    return found[0] if found and opening and _OPENS[found[1]].match(opening) else ""


def fields_of(text: str) -> Iterator[Field]:
    if not (found := _FRONT_MATTER.match(front_matter(text))):
        return
    fence, body = found.groups()
    for opens, following in pairwise([*_OPENS[fence].finditer(body), None]):
        if opens:
            written = body[opens.start() : following.start() if following else None]
            # People break YAML with a colon in a title, or a # before a tag, and still mean it.
            own = _parsed(written, fence) or {opens[1] or "Settings": written[len(opens[1] or "") :].strip(":=\"' \n")}
            line = 2 + body.count("\n", 0, opens.start())
            yield from (Field(line, str(name), value) for name, value in own.items())


def _parsed(written: str, fence: str) -> dict[str, object]:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if fence == "+++":
            return tomllib.loads(written)
        # The base loader makes only texts, lists and maps, so that a tag "no" or "2024" stays as it is written.
        quoted = _BARE_LINKS.sub(lambda links: json.dumps(links[0], ensure_ascii=False), written)
        own = (
            None if _ANCHOR.search(written) or re.match(r"[^:]+: +#\w", written) else yaml.load(quoted, yaml.BaseLoader)
        )
        return own if isinstance(own, dict) else {}
    return {}


def with_properties(blocks: list[Block]) -> list[Block]:
    """Front matter becomes a block a field. That is left until secrets are out, which are known by their syntax."""
    if not (blocks and blocks[0].line == 1 and blocks[0].markup == "markdown" and front_matter(blocks[0].text)):
        return blocks
    found: list[Block] = []
    for line, name, value in fields_of(blocks[0].text):
        label, written = " ".join(name.replace("_", " ").replace(":", " ").split()), " ".join(_in_words(value).split())
        if not written:
            continue
        text, links = f"{label[:1].upper()}{label[1:]}: {without_link_marks(written)}", links_in(written)
        if found and found[-1].line == line:
            found[-1] = replace(found[-1], text=f"{found[-1].text}; {text}", links=found[-1].links + links)
        else:
            found.append(Block(text, "row", line=line, markup="property", links=links))
    return found + blocks[1:]


def _in_words(value: object, depth: int = 0) -> str:
    if isinstance(value, dict | list) and depth > 20:
        return "…"
    if isinstance(value, dict):
        pairs = ((name, _in_words(own, depth + 1)) for name, own in value.items())
        return ", ".join(f"{name}: {own}" for name, own in pairs if own)
    if isinstance(value, list):
        return ", ".join(filter(None, (_in_words(own, depth + 1) for own in value)))
    return str(value).lower() if isinstance(value, bool) else str(value)
