import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from rag_cli.blocks import Block
from rag_cli.formats.office import slides
from rag_cli.formats.source import Source
from tests.formats.building import records, saved

BOX = (0, 0, 900_000, 900_000)


def test_slides_are_numbered_in_the_order_shown() -> None:
    deck = pptx.Presentation()
    for title in ("Costs", "Welcome"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "In a group"
    slide.notes_slide.notes_text_frame.text = "Smile"
    order = deck.element.sldIdLst
    order.append(order[0])
    assert slides.read(Source(saved(deck), "a.pptx")).blocks == [
        Block("Welcome", "heading", 1, page=1),
        Block("In a group", page=1),
        Block("Smile", page=1, part="Speaker notes"),
        Block("Costs", "heading", 1, page=2),
    ]


def test_tables_and_charts_give_rows() -> None:
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    table = shapes.add_table(2, 2, *BOX).table
    for cell, text in zip(table.iter_cells(), ["Name", "Role", "Ana", "Cook"], strict=True):
        cell.text = text
    data = CategoryChartData(number_format="0%")
    data.categories = ["East", "West"]
    data.add_series("Share", [0.07, 0.93])
    shapes.add_chart(XL_CHART_TYPE.PIE, *BOX, data)
    assert records(slides.read(Source(saved(deck), "a.pptx")).blocks) == [
        {"Name": "Ana", "Role": "Cook"},
        {"": "East", "Share": "7%"},
        {"": "West", "Share": "93%"},
    ]


def test_a_hidden_slide_is_read_and_named_as_hidden() -> None:
    deck = pptx.Presentation()
    for title in ("Old prices", "Prices"):
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    deck.slides[0].element.set("show", "0")
    deck.slides[0].notes_slide.notes_text_frame.text = "Skip"
    assert slides.read(Source(saved(deck), "a.pptx")).blocks == [
        Block("Old prices", "heading", 1, page=1, part="Hidden slide"),
        Block("Skip", page=1, part="Hidden slide, speaker notes"),
        Block("Prices", "heading", 1, page=2),
    ]


def test_a_link_on_words_or_on_a_shape_keeps_its_address() -> None:
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    paragraph = shapes.add_textbox(*BOX).text_frame.paragraphs[0]
    for text, address in (("See ", None), ("the ", "https://example.org/f"), ("form", "https://example.org/f")):
        run = paragraph.add_run()
        run.text, run.hyperlink.address = text, address
    button = shapes.add_textbox(*BOX)
    button.text, button.click_action.hyperlink.address = "Book", "https://example.org/b"
    assert [block.text for block in slides.read(Source(saved(deck), "a.pptx")).blocks] == [
        "See the form (https://example.org/f)",
        "Book (https://example.org/b)",
    ]
