"""How quantities are read, and when two of them agree."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    ],
)
def test_quantities_agree_by_their_meaning(one, other, agrees):
    ((first,), (second,)) = quantities_in(one), quantities_in(other)
    assert (first.agrees(second), second.agrees(first)) == (agrees, agrees)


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
