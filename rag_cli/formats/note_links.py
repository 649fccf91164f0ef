"""Links between notes: `[[Note]]`, `[[Note#Heading|alias]]`, `![[Note]]` and `[words](note.md)`."""

import re
from typing import Any
from urllib.parse import unquote

import pyromark

_OUTWARD = re.compile(r"[a-z][a-z\d+.-]*+:|//|www\.", re.IGNORECASE)
_WIKILINK = re.compile(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]|]+)\]\]")


def target_of(event: Any) -> str:
    """Where one of the parser's events leads. Empty for a web address, a place in the same note, or no link."""
    tag = event.get("Start") if isinstance(event, dict) else None
    if not (isinstance(tag, dict) and (link := tag.get("Link") or tag.get("Image"))):
        return ""
    target: str = link["dest_url"].partition("#")[0]
    if isinstance(link["link_type"], dict):  # A wikilink. In a table, its bar has a backslash before it.
        return target.rstrip("\\").strip()
    return "" if _OUTWARD.match(target) or link["link_type"] == "Email" else unquote(target)


def links_in(text: str) -> tuple[str, ...]:
    events = pyromark.events(text, options=pyromark.Options.ENABLE_WIKILINKS) if "]" in text else ()
    return tuple(dict.fromkeys(filter(None, map(target_of, events))))


def without_link_marks(text: str) -> str:
    return _WIKILINK.sub(r"\1", text)
