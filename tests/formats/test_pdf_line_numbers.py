"""Line numbers in a margin are left out, and the numbers of a table or a list are not."""

import pytest

from tests.formats.pdf_samples import Sheet, read, texts

PROSE = [
    "The survey began in the spring, when the water in the ditches was still",
    "cold, and it went on until the hay had been cut in the lower meadows.",
    "Two people walked each bank at dusk. Between them they counted 41",
    "herons on the river and its ponds, of which nine were young birds that",
    "had left the nest that year. No bird was counted twice, as far as they knew.",
]


def numbered(lines: list[str], *, x: float = 55, first: int = 1, every: int = 1, sheet: Sheet | None = None) -> Sheet:
    sheet = sheet or Sheet()
    for n, line in enumerate(lines):
        sheet.put(80, 100 + 14 * n, line)
        if (first + n) % every == 0:
            sheet.put(x, 100 + 14 * n, str(first + n), size=8, align=1)
    return sheet


@pytest.mark.parametrize(("x", "first", "every"), [(55, 1, 1), (55, 98, 1), (560, 1, 1), (55, 1, 5)])
def test_numbered_lines_are_prose(x: float, first: int, every: int) -> None:
    reading = read(numbered(PROSE * 3, x=x, first=first, every=every))
    assert {block.kind for block in reading.blocks} == {"text"}
    assert " ".join(texts(reading)) == " ".join(PROSE * 3)


def test_a_short_last_page_is_numbered_like_the_one_before() -> None:
    sheet = numbered(PROSE)
    sheet.add_page()
    reading = read(numbered(["Thanks to Ana.", "Thanks to Ben."], first=6, sheet=sheet))
    assert " ".join(block.text for block in reading.blocks if block.page == 2) == "Thanks to Ana. Thanks to Ben."


def test_a_court_paper_numbers_its_blank_lines_too() -> None:
    assert texts(read(numbered(["County Court", "", "", "Ruiz against Bolt", *[""] * 24]))) == [
        "County Court",
        "Ruiz against Bolt",
    ]


@pytest.mark.parametrize("case", [str.capitalize, str.lower])
@pytest.mark.parametrize("after_prose", [False, True])
def test_numbered_rows_keep_their_numbers(case, after_prose: bool) -> None:
    rows = [case(f"turn off the {part} and wait until it has gone cold") for part in ("pump", "fan", "lamp", "oven")]
    sheet = numbered(PROSE) if after_prose else None
    if sheet:
        sheet.add_page()
    blocks = read(numbered(rows, sheet=sheet)).blocks
    assert [block.cells for block in blocks[-4:]] == [(str(n), row) for n, row in enumerate(rows, 1)]
