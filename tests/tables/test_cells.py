"""Cells are typed by their whole column, and results are written as the cells are."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag_cli.tables.columns import typed_column
from rag_cli.tables.layout import summary_rows
from rag_cli.tables.planner.comparisons import periods_in
from rag_cli.tables.words import words_of
from rag_cli.text.numbers import Number, read_number, write_number


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["£1,200.50", "-£3", "£-4.10", "(£5.00)"], [1200.5, -3, -4.1, -5]),
        (["1.234,50 €", "12,00 €", "1.000 €"], [1234.5, 12, 1000]),
        (["1 234,5", "1\u00a0000", "7"], [1234.5, 1000, 7]),
        (["CHF 1'234.50", "CHF 2"], [1234.5, 2]),
        (["12.50-", "3.00 CR", "4.00 DR", "−2"], [-12.5, 3, -4, -2]),
        (["7.5%", "(1)%", "(2.5%)"], [7.5, -1, -2.5]),
        (["$1.2M", "$300k", "$1,00,000"], [1_200_000, 300_000, 100_000]),
        (["12.5 kg", "3 kg", "-", "n/a", ""], [12.5, 3, None, None, None]),
        (["1:30", "0:45", "2"], [90, 45, 120]),
        (["1 h 30 min", "2h15", "45m", "3 h"], [1.5, 2.25, 0.75, 3]),
        (["1.5 kg", "250 g", "2 kg"], [1.5, 0.25, 2]),
        (["£10", "20 GBP", "approx. 900"], [10, 20, 900]),
        (["03.04.2025", "05.03.2025"], ["2025-04-03", "2025-03-05"]),
        (["25/03/2025", "01/02/2025"], ["2025-03-25", "2025-02-01"]),
        (["03/25/25", "01/02/25 2:05 PM"], ["2025-03-25", "2025-01-02 14:05"]),
        (["3 Sept 2025", "Mon, March 3rd, 2025", "Jan-25"], ["2025-09-03", "2025-03-03", "2025-01-01"]),
        (["00501", "10001"], ["00501", "10001"]),
    ],
)
def test_a_column_is_read_as_a_whole(cells, values):
    typed = typed_column("Cells", cells, None)
    assert (typed.values, typed.column.notes, typed.column.variants) == (pytest.approx(values), [], [])


@pytest.mark.parametrize("cells", [["45720", "45721.5"], ["20250304", "20250305"]])
def test_bare_figures_are_dates_only_under_that_name(cells):
    assert typed_column("Booking date", cells, None).values == ["2025-03-04", "2025-03-05"]
    assert typed_column("Salary", cells, None).column.kind == "number"


def test_dates_that_could_be_either_way_keep_both():
    typed = typed_column("Date", ["01/02/2025", "03/04/2025"], None)
    assert (typed.values, typed.sides) == (["2025-02-01", "2025-04-03"], {"ambiguous": ["2025-01-02", "2025-03-04"]})


def test_dates_that_are_in_order_one_way_alone_are_read_so():
    typed = typed_column("Date", ["01/09/2025", "01/11/2025", "02/03/2025", "02/10/2025", "03/01/2025"], None)
    assert (typed.values[0], typed.sides) == ("2025-01-09", {})


def test_a_doubtful_point_follows_the_rest_of_the_table_or_is_kept_both_ways():
    assert typed_column("Units", ["1.234", "2.500"], ",").values == [1234, 2500]
    typed = typed_column("Units", ["1.234", "2.500"], None)
    assert (typed.values, typed.sides) == ([1.234, 2.5], {"ambiguous": [1234, 2500]})


def test_cells_of_another_type_are_counted_and_named():
    typed = typed_column("Cost", ["£1", "£2", "£3", "£4", "€5", "pending", "pending"], None)
    assert (typed.values, typed.sides["unit"][3:6]) == ([1, 2, 3, 4, 5, None, None], ["£", "€", None])
    assert typed.column.notes[0].startswith("2 of the cells in Cost")
    assert typed.column.notes[0].endswith("“pending”.")


def test_an_identifier_is_no_amount():
    assert not typed_column("Invoice no", ["20417", "88301", "31550"], None).column.is_amount
    assert typed_column("Invoice no", ["20417", "88301", "31550", "A-17"], None).column.kind == "text"
    assert typed_column("Number of staff", ["20417", "88301", "31550"], None).column.is_amount


@given(st.integers(-(10**11), 10**11), st.sampled_from([Number(0), Number(0, "£", True), Number(0, "€")]))
def test_a_written_number_reads_back(pence, like):
    number = read_number(write_number(pence / 100, [like]))
    assert (number.value, number.unit, number.unit_first) == (pence / 100, like.unit, like.unit_first)


def test_a_sum_keeps_the_two_decimals_of_its_cells():
    assert [write_number(172.8, [read_number(cell)]) for cell in ("62.35", "62.5")] == ["172.80", "172.8"]


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        (["Rent|May|10", "Food|May|5", "Total||15"], {2}),
        (["Rent|May|10", "Food|May|5", "||15"], {2}),
        (["Rent|10", "Food|5", "Subtotal|15", "Gas|1", "Oil|2", "Subtotal|3", "Grand total|18"], {2, 5, 6}),
        (["Rent|May|10", "Food|May|5", "Insgesamt||15"], {2}),
        (["Rent|May|10", "Total Fitness|May|30", "Food|May|5"], set()),
        (["Rent|10", "Total Fitness|30", "Food|5"], set()),
        (["Ann|1", "Bo|2", "Cy|3"], set()),
        (["Ann|7", "Bo|2", "Cy|4", "Everyone|13"], {3}),
        (["Rent|9", "Gas|3", "Oil|6", "Total|18", "Average|6"], {3, 4}),
        (["Good|9", "Poor|3", "Average|5"], set()),
        (["Desk|2|20", "Lamp|1|30", "Subtotal||50", "Tax||10", "To pay||60"], {2, 3, 4}),
        (["Food|Tea|2", "Food|Jam|3", "Food|Food total|5", "Home|Rug|7", "Home|Home total|7"], {2, 4}),
        (["2025-03-02|Esso|50", "2025-03-05|Total|42", "2025-03-09|Shell|30"], set()),
        (["2025-03-02|Esso|Fuel|10", "2025-03-05|Spar|Food|20", "2025-03-09|Cash||30"], set()),
        (["2025-03-02|Esso|x|10", "2025-03-05|Spar|x|20", "2025-03-31||Total|30", "2025-04-01|Spar|x|5"], {2}),
    ],
)
def test_summary_rows_are_told_from_data(rows, totals):
    assert summary_rows([tuple(row.split("|")) for row in rows], ".") == totals


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("in Feb 2024", "2024-02-01", "2024-02-29"),
        ("on the 3rd of May 2025", "2025-05-03", "2025-05-03"),
        ("in Q2 2025", "2025-04-01", "2025-06-30"),
        ("the second half of 2025", "2025-07-01", "2025-12-31"),
        ("last month", "2025-12-01", "2025-12-31"),
        ("in the past 10 days", "2026-01-05", "2026-01-15"),
        ("this week", "2026-01-12", "2026-01-18"),
    ],
)
def test_a_question_names_a_period(text, first, last):
    [period] = periods_in(text, words_of(text), date(2026, 1, 15), day_first=True)
    assert (str(period.first), str(period.last)) == (first, last)


@pytest.mark.parametrize(
    ("name", "value"), [("Deadline", "2025-06-30"), ("paid_on", "2025-06-30"), ("Amount due", 45838)]
)
def test_a_serial_number_is_a_date_only_under_a_dates_name(name, value):
    assert typed_column(name, ["45838", "45730"], ".").values[0] == value
