"""A link's address, in each text format that can have one."""

import json

import pytest

from rag_cli.text.links import with_address
from tests.formats.building import reading_of, records, seen

ADDRESS = "https://example.org/~hr/m_1?a=1&b=2#top"
MARKDOWN, HTML = f"Use the [*claim* form]({ADDRESS}).", f'Use the <a href="{ADDRESS}"><i>claim</i> form</a>.'
FILES = {
    "a.md": MARKDOWN,
    "tags.md": HTML,
    "a.html": HTML,
    "a.eml": f"Content-Type: text/html\n\n{HTML}",
    "a.ipynb": json.dumps({"cells": [{"cell_type": "markdown", "source": MARKDOWN}]}),
    "a.tex": rf"Use the \href{{{ADDRESS}}}{{\emph{{claim}} form}}.",
}


@pytest.mark.parametrize("name", FILES)
def test_an_address_follows_its_words(name: str) -> None:
    assert seen(name, FILES[name]) == [f"Use the claim form ({ADDRESS})."]


@pytest.mark.parametrize(
    ("words", "address", "text"),
    [
        ("the form ", "forms/claim.pdf", "the form (forms/claim.pdf) "),
        ("Ana", "mailto:ana@example.org?subject=Hello", "Ana (ana@example.org)"),
        ("the share", r"\\files\hr", r"the share (\\files\hr)"),
        ("example.org", "https://example.org/claim", "example.org (https://example.org/claim)"),
    ],
)
def test_how_an_address_is_written(words: str, address: str, text: str) -> None:
    assert with_address(words, address) == text


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("above", "#fees"),
        ("next", "../fees.html#a.pdf"),
        ("home", "/"),
        ("open", "javascript:window.open"),
        ("Example.org", "https://www.example.org/"),
        ("ana@example.org", "mailto:ana@example.org"),
        ("", ADDRESS),
        ("[12]", ADDRESS),
        ("offer", ADDRESS * 10),
    ],
)
def test_an_address_that_tells_nothing_is_left_out(words: str, address: str) -> None:
    assert with_address(words, address) == words


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"[form]: {ADDRESS}"),
        ("a.rst", f"Use the `form <{ADDRESS}>`_."),
        ("a.rst", f".. _form: {ADDRESS}"),
        ("a.org", f"Use the [[{ADDRESS}][form]]."),
    ],
)
def test_an_address_that_stands_in_the_text_stays(name: str, text: str) -> None:
    assert seen(name, text) == [text]


def test_headings_comments_and_figures_take_no_address() -> None:
    assert seen("a.md", f"# [Fees]({ADDRESS})\n\n[//]: # (a comment)") == ["Fees"]
    assert seen("a.html", f'<a href="{ADDRESS}"><h2>Fees</h2><p>New.</p><p>Read on.</p></a> End.') == [
        "Fees", f"New. ({ADDRESS})", "Read on.", "End.",
    ]  # fmt: skip
    table = f'<table><tr><th>Item<th>Cost<tr><td>Tea<td><a href="{ADDRESS}">£3</a></table>'
    assert records(reading_of("a.html", table).blocks) == [{"Item": "Tea", "Cost": "£3"}]


def test_a_saved_page_does_not_list_its_own_site() -> None:
    page = f"""<link rel="canonical" href="https://wiki.example/Tea"><a href="https://wiki.example/China">China</a>,
        <a href="https://wiki.example/map.pdf">map</a>, <a href="{ADDRESS}">form</a>"""
    assert seen("a.html", page) == [f"China, map (https://wiki.example/map.pdf), form ({ADDRESS})"]
