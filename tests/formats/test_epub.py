import pytest

from rag_cli.errors import UnreadableError
from rag_cli.formats import epub
from rag_cli.formats.source import Source
from tests.formats.building import outline, zipped

BOOK = {
    "META-INF/container.xml": '<container><rootfile full-path="text/book.opf"/></container>',
    "text/book.opf": """<package><metadata><title>Tides</title></metadata><manifest>
        <item id="a" href="a.xhtml"/><item id="b" href="part%20b.xhtml"/>
        <item id="n" href="nav.xhtml" properties="nav"/></manifest>
        <spine><itemref idref="b"/><itemref idref="a"/></spine></package>""",
    "text/nav.xhtml": '<nav><a href="a.xhtml#top">Ebb</a><a href="part%20b.xhtml">One</a></nav>',
    "text/a.xhtml": "<html><head><title/></head><body><p>It falls.</p></body></html>",
    "text/part b.xhtml": "<h1>Flood</h1><p>It rises.</p>",
}


def test_chapters_follow_the_spine_and_have_headings() -> None:
    reading = epub.read(Source(zipped(BOOK), "a.epub"))
    assert reading.title == "Tides"
    assert outline(reading.blocks) == [
        ("heading", "Flood"),
        ("text", "It rises."),
        ("heading", "Ebb"),
        ("text", "It falls."),
    ]


def test_a_chapter_has_only_the_sheets_that_it_links_to() -> None:
    page = (
        '<p>See <a href="https://example.org/t">the table</a>, <a href="a.xhtml">above</a>.</p><p class="old">No.</p>'
    )
    parts = {
        "text/part b.xhtml": f'<link rel="stylesheet" href="../css/main.css"/>{page}',
        "text/a.xhtml": '<p class="old">Yes.</p>',
        "css/main.css": '@import url("more.css");',
        "css/more.css": "p.old { display: none }",
    }
    blocks = epub.read(Source(zipped(BOOK | parts), "a.epub")).blocks
    assert [block.text for block in blocks] == ["One", "See the table (https://example.org/t), above.", "Ebb", "Yes."]


def test_an_encrypted_chapter_locks_the_book_but_a_font_does_not() -> None:
    def book(part: str) -> Source:
        return Source(zipped(BOOK | {"META-INF/encryption.xml": f'<e><CipherReference URI="{part}"/></e>'}), "a")

    assert epub.read(book("font.otf")).title == "Tides"
    with pytest.raises(UnreadableError, match="needs a password"):
        epub.read(book("text/a.xhtml"))
