"""A document's title, date, authors, tags and aliases, from what it states and else from its name and opening."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import islice
from pathlib import PurePath

from rag_cli.blocks import Block, DateSource, Properties
from rag_cli.formats.note_links import without_link_marks
from rag_cli.formats.source import Reading
from rag_cli.text.dates import date_of, is_only_a_date, recent_year_in
from rag_cli.text.visible import block_text, clean

MAX_VALUES = 1000
_LONGEST_VALUE = 300
_OPENING_BLOCKS = 6
_DATELINE_WORDS = 10
"""A date in a longer line is more likely one that the text mentions than the one that it bears."""

_FIELDS = {
    "title": ("title",),
    "date": (
        "updated",
        "modified",
        "date_modified",
        "lastmod",
        "date",
        "published",
        "published_time",
        "created",
        "date_created",
    ),
    "authors": ("author", "authors", "creator"),
    "tags": ("tags", "tag", "keywords", "categories", "category"),
    "aliases": ("aliases", "alias"),
}


def stated(fields: Mapping[str, object]) -> Properties:
    """Properties from names and values as front matter has them: each a text, or a list of texts."""
    lowered = {re.sub("[ -]", "_", str(name).lower()): value for name, value in fields.items()}

    def values(field: str, separators: str = ";") -> list[str]:
        return [text for name in _FIELDS[field] for text in _texts(lowered.get(name), separators)]

    day = next(filter(None, (date_of(text) or recent_year_in(text) for text in values("date"))), "")
    return Properties(
        "".join(values("title", "\0")[:1]),
        day,
        "properties" if day else "",
        tuple(map(without_link_marks, values("authors"))),
        tuple(tag.lstrip("#") for tag in values("tags", ",;#")),
        tuple(values("aliases", ",;")),
    )


def _texts(value: object, separators: str) -> list[str]:
    if isinstance(value, list):
        names = [item.get("name") if isinstance(item, dict) else item for item in value[:MAX_VALUES]]
        return [str(name) for name in names if isinstance(name, str | int | date)]
    if isinstance(value, dict):
        return _texts([value], separators)
    parts = re.split(f"[{separators}]", str(value)) if isinstance(value, str | int | date) else []
    return [part for part in parts if part.strip()]


def completed(reading: Reading, name: str) -> Properties:
    """The reader's properties, made tidy, with a date if one can be had, and the speakers among the authors."""
    found = reading.properties
    day, source = (found.date, found.date_source) if found.date else _likeliest_date(reading, name)
    if any(block.markup == "property" for block in reading.blocks[:1]) and _is_daily(stem := PurePath(name).stem):
        day, source = date_of(stem), "name"  # It is of its day, whenever it was written or changed.
    speakers = (block.speaker for block in reading.blocks if block.part != "Comments")
    return replace(
        found,
        title="".join(_tidy([found.title])),
        date=day,
        date_source=source,
        authors=_tidy([*found.authors, *speakers]),
        tags=_tidy(found.tags),
        aliases=_tidy(found.aliases),
    )


def _is_daily(stem: str) -> bool:
    return is_only_a_date(stem) and len(date_of(stem)) == len("2024-03-05")


def _tidy(texts: Iterable[str]) -> tuple[str, ...]:
    tidy = (" ".join(clean(text[:_LONGEST_VALUE]).split()) for text in dict.fromkeys(texts))
    return tuple(dict.fromkeys(filter(None, tidy)))[:MAX_VALUES]


def _likeliest_date(reading: Reading, name: str) -> tuple[str, DateSource]:
    """What the writer put in the name or the opening beats a program's stamp, which is often a template's."""
    if last_message := max((block.date for block in reading.blocks if block.speaker and not block.part), default=""):
        return last_message, "text"
    stem = PurePath(name).stem
    day = date_of(stem) or recent_year_in(stem)
    opening = _dateline(reading.blocks)
    if opening != day and opening.startswith(day):
        return opening, "text"
    saved = date_of(reading.saved)
    return (day, "name") if day else (saved, "properties" if saved else "")


def _dateline(blocks: list[Block]) -> str:
    first = islice((block for block in blocks if block.markup != "property"), _OPENING_BLOCKS)
    opening = (block for block in first if block.kind in ("text", "heading"))
    lines = (
        block_text(replace(block, text=line))
        for block in opening
        for line in block.text[:2000].split("\n")[:_OPENING_BLOCKS]
    )
    return next(filter(None, (date_of(line) for line in lines if len(line.split()) <= _DATELINE_WORDS)), "")
