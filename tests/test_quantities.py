"""How quantities are read, and when two of them agree."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_cli.tables.columns import typed_column
from rag_cli.text.numbers import stated_scale
from rag_cli.text.quantities import quantities_in
from rag_cli.text.units import measure_of


@pytest.mark.parametrize(
    ("text", "language", "read"),
    [
        ("It cost £1.5m, or 12 per cent.", "english", [("£1.5m", 1.5e6, "£"), ("12 per cent", 12, "%")]),
        ("two hundred and fifty-three dogs", "english", [("two hundred and fifty-three dogs", 253, "dogs")]),
        ("two and a half hours", "english", [("two and a half hours", 2.5, "hours")]),
        ("two-thirds of them", "english", [("two-thirds", pytest.approx(66.67, abs=0.01), "%")]),
        ("Add 1 1/2 cups and ¼ tsp.", "english", [("1 1/2 cups", 1.5, "cups"), ("¼ tsp", 0.25, "tsp")]),
        ("10 to 15 minutes", "english", [("10", 10, "minutes"), ("15 minutes", 15, "minutes")]),
        ("It was -4 °C in A4.", "english", [("-4 °C", -4, "°C")]),
        ("1.500 kg", "english", [("1.500 kg", 1.5, "kg")]),
        ("1.500 kg", "german", [("1.500 kg", 1500, "kg")]),
        ("2,5 Mio. Euro", "german", [("2,5 Mio. Euro", 2.5e6, "€")]),
        ("1 500,25 €", "french", [("1 500,25 €", 1500.25, "€")]),
        ("₹12,50,000", "english", [("₹12,50,000", 1250000, "₹")]),
        ("三十五天", "other", [("三十五天", 35, "天")]),
    ],
)
def test_a_quantity_is_read_with_its_value_and_unit(text, language, read):
    assert [(text[slice(*q.span)], q.value, q.unit) for q in quantities_in(text, language)] == read


@pytest.mark.parametrize(
    ("one", "other", "agrees"),
    [
        ("14 days", "two weeks", True),
        ("14 days", "30 days", False),
        ("500 mg", "500 g", False),
        ("$2 million", "2,000,000 dollars", True),
        ("4 March 2024", "3/4/2024", True),
        ("4 March", "March 5, 2024", False),
        ("2:30 pm", "14:30", True),
        ("3 lanes", "3 days", None),
        ("$5", "5%", None),
        ("100 Mb", "100 MB", False),
        ("800 Mb", "100 MB", True),
        ("100 mb", "100 MB", True),
        ("2 GB", "2,000 MB", True),
        ("100 Mbps", "100 MB/s", False),
        ("100 Mbps", "12.5 MB/s", True),
        ("1 Gbps", "1,000 megabits per second", True),
        ("5 mW", "5 MW", False),
        ("five working days", "5 business days", True),
        ("five working days", "five calendar days", False),
        ("five working days", "one week", False),
        ("seven working days", "one week", False),
        ("five working days", "five days", None),
        ("five working days", "six days", False),
        ("14 calendar days", "two weeks", True),
        ("1 pint", "568 ml", True),
        ("1 pint", "473 ml", True),
        ("1 pint", "520 ml", False),
        ("1 US pint", "568 ml", False),
        ("1 imperial gallon", "4.55 litres", True),
        ("1 gallon", "8 pints", True),
        ("1 gallon", "9.6 pints", False),
        ("1 quart", "1,137 ml", True),
        ("10 fl oz", "284 ml", True),
        ("10 fluid ounces", "296 ml", True),
        ("1 ton", "1,016 kg", True),
        ("1 ton", "907 kg", True),
        ("1 metric ton", "907 kg", False),
        ("$200/month", "$200 a year", None),
        ("£200 pcm", "£200 a month", True),
        ("14 Tage", "2 weeks", True),
    ],
)
def test_quantities_agree_by_their_meaning(one, other, agrees):
    ((first,), (second,)) = quantities_in(one), quantities_in(other)
    assert (first.agrees(second), second.agrees(first)) == (agrees, agrees)


@pytest.mark.parametrize(
    ("text", "per"),
    [
        *((f"$200{rate}", "month") for rate in ("/month", "/mo", " pcm", "pcm", " per calendar month", " monthly")),
        *((f"4.5%{rate}", "year") for rate in (" per annum", " p.a.", " pa", "/yr")),
        ("200 pcm", "month"),
        ("200 Pa", ""),
    ],
)
def test_a_rate_has_its_period(text, per):
    assert [(q.phrase, q.per) for q in quantities_in(text, "english")] == [(text, per)]


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("1) Pay £5 now.\n2) Wait.", ["£5"]),
        ("(1) Pay now.", []),
        ("You must (1) pay and (2) wait 3 days.", ["3"]),
        ("The steps are: 1) pay, 2) wait.", []),
        ("Pay (see page 3) and wait.", ["3"]),
        ("Tax | (1) | (2)", ["(1)", "(2)"]),
        ("The change was (4) in all.", ["(4)"]),
    ],
)
def test_the_numbering_of_a_list_is_no_quantity(text, figures):
    assert [q.text for q in quantities_in(text, "english")] == figures


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$5 thousand", 5e3),
        ("£2bn", 2e9),
        ("$3B", 3e9),
        ("€4mn", 4e6),
        ("$1.5 trillion", 1.5e12),
        ("40k", 4e4),
        ("5 m", 5),
        ("₹12,50,000", 1_250_000),
        ("₩1,500", 1500),
        ("CHF 1'234.50", 1234.5),
    ],
)
def test_a_sentence_and_a_cell_read_an_amount_alike(written, value):
    assert [q.value for q in quantities_in(f"It was {written} in all.")] == [value]
    assert typed_column("Amount", [written], None).values == [value]


@pytest.mark.parametrize(
    ("heading", "scale"),
    [("(In millions)", "million"), ("$'000", "thousand"), ("Sales (£bn)", "billion"), ("Over $5,000 or £5m", "")],
)
def test_a_heading_states_a_scale(heading, scale):
    assert stated_scale(heading) == scale


PIECES = "0 1 12 500 2019 , . / - : ( ) $ % ½ a half one third million March pm 月 两 万 days per ² ٣ ſ İ".split(" ")  # noqa: SIM905


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " ", " "]), max_size=10).map("".join), st.sampled_from(["english", "german"]))
def test_any_text_gives_quantities_in_order_that_agree_with_themselves(text, language):
    found = quantities_in(text, language)
    assert [q.span for q in found] == sorted(q.span for q in found)
    assert all(text[slice(*q.span)] == q.phrase and q.agrees(q) for q in found)


@pytest.mark.parametrize("word", ["cats", "points", "½", "lambda", "nan", "dB"])
def test_a_plain_word_is_no_unit(word):
    assert measure_of(word) is None
