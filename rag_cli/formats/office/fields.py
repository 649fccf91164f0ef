"""Word's fields, which DOCX and RTF share: where a link leads, and what a form's list has chosen."""

import re
from collections.abc import Sequence

_HYPERLINK = re.compile(r'\s*HYPERLINK\s+(?:\\[mnh]\s+)*(?:"([^"]*)"|([^\s\\"]+))', re.IGNORECASE)
_ANCHOR = re.compile(r'\s\\l\s+"([^"]*)"')


def address_of(instruction: str) -> str:
    r"""The address in an instruction such as `HYPERLINK "https://example.org" \l "top"`, or nothing."""
    if not (link := _HYPERLINK.match(instruction)):
        return ""
    anchor = _ANCHOR.search(instruction)
    return (link[1] or link[2] or "").replace("\\\\", "\\") + (f"#{anchor[1]}" if anchor else "")


def chosen(entries: Sequence[str], index: int) -> str:
    return entries[index] if index < len(entries) else ""
