"""Contacts (vCard): a section a person, and a line for each way to reach them."""

import re
from collections.abc import Iterator

from rag_cli.blocks import Block
from rag_cli.formats import plain
from rag_cli.formats.cards.records import Field, Record, records
from rag_cli.formats.source import Reading, Source
from rag_cli.text.dates import spelled

_LABELS = {
    "NICKNAME": "Nickname", "ORG": "Organisation", "TITLE": "Job title", "ROLE": "Role", "TEL": "Phone number",
    "EMAIL": "Email address", "ADR": "Address", "LABEL": "Address", "URL": "Website", "IMPP": "Chat address",
    "X-SOCIALPROFILE": "Profile", "BDAY": "Birthday", "ANNIVERSARY": "Anniversary", "X-ABDATE": "Date",
    "RELATED": "Related", "X-ABRELATEDNAMES": "Related", "CATEGORIES": "Groups", "NOTE": "Note",
}  # fmt: skip
_DATES = ("BDAY", "ANNIVERSARY", "X-ABDATE")
_DATE = re.compile(r"(?:(\d{4})-?|--)(0[1-9]|1[0-2])-?(\d\d)(?:T.*)?")
_TYPES = {"cell": "mobile", "pref": "", "voice": "", "internet": ""}


def read(source: Source) -> Reading:
    found, gap = records(source)
    blocks = [block for card in found if card.kind == "VCARD" for block in _contact(card)]
    return Reading(blocks, gap=gap) if blocks else plain.read(source)  # Geneticists have a .vcf of their own.


def _contact(card: Record) -> Iterator[Block]:
    family, given, middle, *_ = [*next((one.parts for one in card.all("N")), []), "", "", ""]
    name = card.text("FN") or " ".join(f"{given} {middle} {family}".split()) or card.text("ORG").strip(";")
    yield Block(name or "No name", "heading", 1)
    # Apple and Google put a field's own label in another field of its group.
    labels = {one.group: one.text.strip("_$!<>") for one in card.all("X-ABLABEL") if one.group}
    for key, label in _LABELS.items():
        for one in card.all(key):
            types = labels.get(one.group) or one.parameter("TYPE")
            kind = " ".join(filter(None, (_TYPES.get(word, word) for word in types.lower().split(","))))
            if value := _value(key, one):
                yield Block(f"{label}{f' ({kind})' if kind else ''}{f' of {name}' if name else ''}: {value}", "item")


def _value(key: str, one: Field) -> str:
    if key in ("ORG", "ADR"):
        return ", ".join(filter(None, one.parts)).replace("\n", ", ")
    if key in _DATES and (day := _DATE.fullmatch(one.text)):
        year = "" if day[1] == one.parameter("X-APPLE-OMIT-YEAR") else day[1]
        return spelled(f"{year or '????'}-{day[2]}-{day[3]}")
    return one.text.removeprefix("tel:")
