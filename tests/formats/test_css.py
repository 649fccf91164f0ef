import pytest

from tests.formats.building import seen

BODY = '<div class="prices"><p>It is 55.</p><p class="old fee" id="a" style="color: red">It is 40.</p></div>'


def page(sheet: str, body: str = BODY) -> str:
    return f"<html><head><style>{sheet}</style></head><body>{body}</body></html>"


@pytest.mark.parametrize(
    "sheet",
    [
        ".old { display: none }",
        "<!-- /* } */ #a { VISIBILITY: Hidden } -->",
        ".gone, .old { text-decoration: red line-through }",
        ".prices > p:last-child { text-decoration-line: line-through }",
        "p:unknown(a) { display: none } @media screen { [id=a] { display: none } }",
        ".old { display: none } p { display: block }",
        ".fee { display: block } .old { display: none }",
        ".old { display: none !important } #a { display: block } @media (min-width: 1px) { .fee { display: flex } }",
    ],
)
def test_what_a_sheet_hides_or_strikes_is_left_out(sheet: str) -> None:
    assert seen("a.html", page(sheet)) == ["It is 55."]
    assert seen("a.eml", f"Content-Type: text/html\n\n{page(sheet)}") == ["It is 55."]


@pytest.mark.parametrize(
    "sheet",
    [
        ".other .old { display: none }",
        "/* .old { display: none } */",
        "@media print { .old { display: none } }",
        ".old::before, .old:after { display: none }",
        ".old:hover { text-decoration: line-through }",
        ".old { text-decoration: line-through } .old.fee { text-decoration: none }",
        ".old { display: none } .fee { display: block }",
        ".old { display: none } .old.open { display: block }",
        ".old { display: none } @media (max-width: 600px) { .old { display: block } }",
        "body { display: none }",
        "@media screen {" * 3000,
    ],
    ids=lambda sheet: sheet[:60],
)
def test_what_is_shown_or_can_be_opened_is_read(sheet: str) -> None:
    assert seen("a.html", page(sheet + " .unused { display: none }")) == ["It is 55.", "It is 40."]


@pytest.mark.parametrize("attributes", ['role="tabpanel"', 'id="more"', 'style="display: block"'])
def test_an_element_can_say_that_it_is_shown(attributes: str) -> None:
    body = f'<button aria-controls="more"></button><p class="old" {attributes}>It is 40.'
    assert seen("a.html", page(".old { display: none }", body)) == ["It is 40."]
