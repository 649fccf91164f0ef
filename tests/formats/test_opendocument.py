import pytest

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats.office import opendocument
from rag_cli.formats.source import Source
from tests.formats.building import reading_of, records, seen, zipped
from tests.formats.samples import open_document


def read(body: str) -> list[Block]:
    content = f'<document xmlns="urn:text"><body><text>{body}</text></body></document>'
    return opendocument.read(Source(zipped({"content.xml": content}), "a.odt")).blocks


def table(repeat: int) -> str:
    return f"""<table><table-header-rows><table-row><table-cell><p>Name</p></table-cell>
        <table-cell><p>Role</p></table-cell></table-row></table-header-rows>
        <table-row number-rows-repeated="{repeat}"><table-cell><p>Ana</p></table-cell>
        <table-cell><p>Cook</p></table-cell></table-row></table>"""


def test_headings_lists_frames_and_notes() -> None:
    body = """<tracked-changes><p>Deleted</p></tracked-changes><h outline-level="2">Leave</h>
        <p>Ask<s/><span>early</span><note><note-citation>1</note-citation><note-body><p>By May</p></note-body>
        </note>.<frame><text-box><p>Boxed</p></text-box></frame></p>
        <list><list-item><p>Sign</p></list-item></list>"""
    assert read(body) == [
        Block("Leave", "heading", 2),
        Block("Ask early[1]."),
        Block("Boxed"),
        Block("Sign", "item"),
        Block("[1] By May", part="Footnotes"),
    ]


def test_rows_repeat_within_the_limit() -> None:
    assert records(read(table(2))) == [{"Name": "Ana", "Role": "Cook"}] * 2
    with pytest.raises(UnreadableError, match="holds over"):
        read(table(10**9))


def test_clauses_have_their_numbers() -> None:
    styles = """<list-style name="L"><level level="1" num-format="1" num-suffix="." start-value="3"/>
        <level level="2" num-format="1" display-levels="2"/></list-style>"""
    body = """<list style-name="L"><list-item><p>Safety</p><list><list-item><p>Doors</p></list-item>
        <list-item><p>Candles</p></list-item></list></list-item></list><p>Aside</p>
        <list style-name="L" continue-numbering="true"><list-item><p>Keys</p></list-item></list>"""
    assert seen("a.odt", open_document("text", body, styles)) == [
        "3. Safety",
        "3.1 Doors",
        "3.2 Candles",
        "Aside",
        "4. Keys",
    ]


def test_a_slide_has_its_title_first_and_its_notes_last() -> None:
    body = """<page/><page><frame><p>Dig</p></frame><frame class="title"><p>Plan</p></frame>
        <frame class="page-number"><p>2</p></frame><notes><frame><p>Slowly</p></frame></notes></page>"""
    assert reading_of("a.odp", open_document("presentation", body)).blocks == [
        Block("Plan", "heading", 1, page=2),
        Block("Dig", page=2),
        Block("Slowly", page=2, part="Speaker notes"),
    ]


def test_a_hidden_slide_is_read_and_named_as_hidden() -> None:
    styles = '<style name="off"><drawing-page-properties visibility="hidden"/></style>'
    body = '<page style-name="off"><frame><p>Old</p></frame></page><page><frame><p>New</p></frame></page>'
    assert reading_of("a.odp", open_document("presentation", body, styles)).blocks == [
        Block("Old", page=1, part="Hidden slide"),
        Block("New", page=2),
    ]


def test_a_link_keeps_its_address() -> None:
    body = """<p><a href="https://example.org/f">The <span>form</span></a>, <a href="../rates.ods">rates</a>
        and <a href="#Leave">leave</a></p>"""
    assert read(body) == [Block("The form (https://example.org/f), rates (rates.ods) and leave")]
