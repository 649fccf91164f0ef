import pytest

from rag_cli.errors import UnreadableError
from rag_cli.formats import rtf
from rag_cli.formats.source import Source
from tests.formats.building import outline, records


def test_headings_escapes_and_tables() -> None:
    data = rb"""{\rtf1\ansi\ansicpg1252{\pard\outlinelevel0 Menu\par}
\pard Caf\'e9 \u-10179?\u-8704? a|b C:\\row\par
\trowd\cellx1\cellx2\pard\intbl Item\cell Cost\cell\row
\trowd\cellx1\cellx2\pard\intbl Green\par iced\par tea\cell 3\cell\row
\pard The end\par}"""
    blocks = rtf.read(Source(data, "a.rtf")).blocks
    assert outline(blocks[:2]) == [("heading", "Menu"), ("text", "Café 😀 a|b C:\\row")]
    assert records(blocks) == [{"Item": "Green iced tea", "Cost": "3"}]
    assert outline(blocks[-1:]) == [("text", "The end")]


def test_another_kind_of_file_is_refused() -> None:
    with pytest.raises(UnreadableError, match="is damaged"):
        rtf.read(Source(b"PK\x03\x04", "a.rtf"))


def test_list_numbers_deletions_and_cells_merged_upwards() -> None:
    data = rb"""{\rtf1{\listtext\pard\plain 3.2\tab}\pard Pay in {\deleted 30}60 \strike no \strike0 days\par
\trowd\cellx1\cellx2\intbl Town\cell Charge\cell\row \trowd\cellx1\clvmgf\cellx2\intbl Oxwich\cell 25\cell\row
\trowd\cellx1\clvmrg\cellx2\intbl Pennard\cell\cell\row}"""
    blocks = rtf.read(Source(data, "a.rtf")).blocks
    assert blocks[0].text.split() == ["3.2", "Pay", "in", "60", "days"]
    assert records(blocks)[-1] == {"Town": "Pennard", "Charge": "25"}


@pytest.mark.parametrize(
    ("instruction", "words", "shown"),
    [
        (r'{\b HYPERLINK "https://example.org/f"}', r"{\ul the }form", "the form (https://example.org/f)"),
        (r'HYPERLINK "https://example.org/f" \\l "b"', "it", "it (https://example.org/f#b)"),
        (r'HYPERLINK \\l "_Toc1"', "Leave", "Leave"),
        (r'HYPERLINK "https://example.org/f"', r"{\strike it}", ""),
    ],
)
def test_a_link_keeps_its_address(instruction: str, words: str, shown: str) -> None:
    data = r"{\rtf1 See {\field{\*\fldinst " + instruction + r"}{\fldrslt " + words + r"}}.\par}"
    assert outline(rtf.read(Source(data.encode(), "a.rtf")).blocks) == [("text", f"See {shown}.")]
