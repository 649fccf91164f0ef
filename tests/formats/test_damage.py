"""Every reader, on files that are cut short or altered: it reads what is left, or says why not."""

import gzip
import io
import os
import random
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from rag_cli import formats
from rag_cli.errors import UnreadableError
from rag_cli.formats.registry import BUILT_IN
from rag_cli.ingest.chunk import Sizer, chunk_blocks
from rag_cli.ingest.walk import Walker
from rag_cli.settings import AddOptions
from tests.formats import (
    pdf_samples,
    samples,
    test_bibtex,
    test_cards,
    test_code,
    test_css,
    test_first_page,
    test_latex,
    test_looks,
    test_speech,
)
from tests.formats.building import zipped

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "30"))
"""Copies of each file."""
SIZER = Sizer(lambda text: len(text) // 4, 128, 100)
TABLE = "<table><tr><th rowspan=2>Item<th colspan=2>2018<tr><td>1<td>2</table>"
ODF_TABLE = """<table:table table:name="A"><table:table-row table:number-rows-repeated="2"><table:table-cell
    office:value-type="percentage" office:value="0.25" table:number-rows-spanned="2"><text:p>25%</text:p>
    </table:table-cell><table:table-cell table:number-columns-repeated="2"><text:p>Tea</text:p></table:table-cell>
    </table:table-row></table:table>"""
STRAYS = [b'"', b"<", b">", b"\0", b"\n", b"{", b"}", b"\\", b"-1", b"99999999999", b"\xff", b"\xc2\xb2", b"=?", b":"]


def pdf_file() -> bytes:
    sheet = pdf_samples.Sheet()
    sheet.compress = False
    sheet.lines(50, 80, ["The gate code is 4417.", "It changes in May."])
    for n, label in enumerate(["Item", "Tea", "Cake"]):
        sheet.row(120 + 14 * n, label, "2018", "2019")
    sheet.line(50, 77, 68, 77)
    sheet.add_text_markup_annotation("Highlight", "Check", [50, 720, 90, 720, 50, 710, 90, 710])
    return sheet.data


def mail_file() -> bytes:
    message = samples.letter("Café", "Zoë <zoe@example.com>", "5 Mar 2024", "Yes.\n\nOn 1 May, Bo wrote:\n> Is it?")
    message.add_alternative(TABLE, subtype="html")
    message.add_attachment("a,b\n1,2\n", filename="a.csv")
    message.set_boundary("edge")
    message.get_payload(0).set_boundary("inner")
    return message.as_bytes()


def book_file() -> bytes:
    package = """<package><title>A</title><date>2020</date><item id="a" href="a.html"/><itemref idref="a"/></package>"""
    container = '<container><rootfile full-path="book.opf"/></container>'
    return zipped({"META-INF/container.xml": container, "book.opf": package, "a.html": f"<h1>One</h1>{TABLE}"})


FILES = {
    "a.md": lambda: (
        "---\ntitle: A\ntags: [a, b]\ndate: 2024-03-05\n---\n# A\n\n~~No. Yes.~~ <b>\n\n|a|b|\n|-|-|\n|1|2|\n"
    ),
    "a.txt": lambda: (
        "Minutes, 5 March 2024\n=====\n\n" + "Dana: We ship the pumps in May.\nBo: So be it, if we must.\n" * 2
    ),
    "chat.txt": lambda: test_speech.chat("{day:02}/03/2024, 14:02 - {name}: "),
    "a.tex": lambda: test_latex.PAPER,
    "a.bib": lambda: test_bibtex.LIBRARY,
    "paper.pdf": lambda: test_first_page.paper(compress=False).data,
    "a.ics": lambda: test_cards.CALENDAR,
    "a.vcf": lambda: test_cards.CONTACTS,
    "styled.html": lambda: test_css.page("@media screen { .prices > .old, #a:not(.b) { display: none !important } }"),
    "a.py": lambda: test_code.PYTHON,
    "a.rst": lambda: "A\n====\n\n:date: 2024\n\n=== ===\na   b\n=== ===\n1   2\n=== ===\n\nCode::\n\n    x\n",
    "a.html": lambda: f"<meta name=date content=2024>{test_looks.FILES['classes.html']()}{test_looks.MATHML}{TABLE}",
    "a.json": lambda: '[{"a": "b\\u00e9", "c": [1, 2]}, {"a": "d"}]',
    "a.ipynb": lambda: (
        '{"metadata": {}, "cells": [{"cell_type": "code", "source": ["x"], "outputs": [{"text": "1"}]}]}'
    ),
    "a.vtt": lambda: test_speech.VTT,
    "a.csv": lambda: 'Size,36,38,40\n"Chest,\nwide",88,92,96\nWaist,70,74,78\n',
    "a.pdf": pdf_file,
    "a.png": lambda: pdf_samples.saved(pdf_samples.picture("Hello").resize((60, 20))),
    "a.docx": lambda: samples.word_file("Dig."),
    "a.pptx": lambda: samples.slides_file("Dig."),
    "a.xlsx": samples.sheet_file,
    "a.ods": lambda: samples.open_document("spreadsheet", ODF_TABLE),
    "a.odt": lambda: samples.open_document("text", test_looks.ODF_PARAGRAPH + ODF_TABLE, test_looks.ODF_STYLES),
    "a.doc": lambda: samples.compound_file({"WordDocument": b"text"}),
    "a.epub": book_file,
    "a.rtf": lambda: r"{\rtf1{\info{\title A}}\outlinelevel0 A\par{\super 2}\u233?\trowd\clvmrg\cellx1 a\cell\row}",
    "a.eml": mail_file,
    "signed.eml": lambda: b"Content-Type: application/pkcs7-mime\n\n" + samples.signed(mail_file()),
    "a.mbox": lambda: (b"From a Mon Jan  1 09:00:00 2024\n" + mail_file()) * 2,
    "a.msg": samples.outlook_file,
}


def altered(data: bytes, chance: random.Random) -> bytes:
    at, length = chance.randrange(len(data) + 1), chance.choice([1, 2, 8, 40])
    values = list(re.finditer(rb'\d+|(?<==")[^"]*', data[:50_000]))
    match chance.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + length :]
        case 2:
            return data[:at] + chance.randbytes(length) + data[at + length :]
        case 3 if values:
            value = chance.choice(values)
            return data[: value.start()] + chance.choice([b"", b"0", b"-1", b"9" * 11, b"x"]) + data[value.end() :]
        case _:
            return data[:at] + chance.choice(STRAYS) + data[at:]


def damaged_copies(data: bytes, chance: random.Random) -> Iterator[bytes]:
    """A zip is mostly altered within, since its checksums would stop other damage at the door."""
    parts = {}
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
    read_parts = [name for name in parts if not re.search("Layout|Master|theme|Effects|ettings|thumb|font", name)]
    for n in range(ROUNDS):
        if parts and n % 4:
            name = chance.choice(read_parts)
            yield zipped({name: parts[name] for name in read_parts} | {name: altered(parts[name], chance)})
        else:
            yield altered(altered(data, chance) if n % 2 else data, chance)


def test_every_format_has_a_file() -> None:
    assert {formats.format_of(name) for name in FILES} == set(BUILT_IN)


@pytest.mark.parametrize("name", FILES)
def test_damage_is_read_past_or_named(name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", "")  # Neither Tesseract nor LibreOffice is under test.
    data = FILES[name]()
    for n, copy in enumerate(damaged_copies(data.encode() if isinstance(data, str) else data, random.Random(name))):
        try:
            reading = formats.read(formats.Source(copy, "stdin" if n % 5 == 0 else name))
        except UnreadableError as error:
            reason = str(error)
        else:
            reason = str(reading.gap or "is read.")
            assert all(chunk.blocks for chunk, _ in chunk_blocks(reading.blocks, reading.title, SIZER))
        assert re.match(r"(is|has|holds|needs) .*\.$", reason, re.DOTALL), (n, reason)


@pytest.mark.parametrize("suffix", ["zip", "gz"])
def test_damage_to_an_archive_is_read_past_or_named(suffix: str) -> None:
    packed = gzip.compress(b"The gate code is 4417.\n" * 9, mtime=0)
    parts = {"a/é.md": "# A", ".gitignore": "*.log", "b.txt.gz": packed, "c.zip": zipped({"d.txt": "Dig."})}
    data, chance, reasons = packed if suffix == "gz" else zipped(parts), random.Random(suffix), []
    for n, copy in enumerate([*damaged_copies(data, chance), *(altered(data, chance) for _ in range(3 * ROUNDS))]):
        (path := Path(f"{n}.{suffix}").absolute()).write_bytes(copy)
        for found in Walker(path, AddOptions(), (), ()).walk():
            assert found.path.is_relative_to(path)
            try:
                reasons.append(found.problem or f"holds {len(found.member.read())} bytes.")
            except UnreadableError as error:
                reasons.append(str(error))
    assert any("damaged" in reason for reason in reasons)
    assert [reason for reason in reasons if not re.match(r"(is|has|holds|needs|unpacks) .*\.$", reason)] == []
