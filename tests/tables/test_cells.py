"""Cells are typed by their whole column, and results are written as the cells are."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag_cli.tables.columns import typed_column
from rag_cli.tables.comparisons import periods_in
from rag_cli.tables.layout import total_rows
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
        (["1:30", "0:45"], [90, 45]),
        (["25/03/2025", "01/02/2025"], ["2025-03-25", "2025-02-01"]),
        (["03/25/25", "01/02/25 2:05 PM"], ["2025-03-25", "2025-01-02 14:05"]),
        (["3 Sept 2025", "Mon, March 3rd, 2025", "Jan-25"], ["2025-09-03", "2025-03-03", "2025-01-01"]),
        (["00501", "10001"], ["00501", "10001"]),
    ],
)
def test_a_column_is_read_as_a_whole(cells, values):
    column, read = typed_column("Cells", cells, None)
    assert (read, column.notes) == (values, [])


def test_dates_that_could_be_either_way_say_which_was_taken():
    column, read = typed_column("Date", ["01/02/2025", "03/04/2025"], None)
    assert read == ["2025-02-01", "2025-04-03"]
    assert column.notes == ["The dates in Date could be day first or month first. They were read day first."]


def test_a_doubtful_point_follows_the_rest_of_the_table_or_is_named():
    assert typed_column("Units", ["1.234", "2.500"], ",")[1] == [1234, 2500]
    column, read = typed_column("Units", ["1.234", "2.500"], None)
    assert read == [1.234, 2.5]
    assert "“1.234”" in column.notes[0]


def test_cells_of_another_type_or_currency_are_counted_and_named():
    column, read = typed_column("Cost", ["£1", "£2", "£3", "£4", "€5", "pending", "pending"], None)
    assert read == [1, 2, 3, 4, None, None, None]
    assert column.notes[0].startswith("3 of the cells in Cost")
    assert column.notes[0].endswith("“€5”, “pending”.")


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
    ],
)
def test_total_rows_are_told_from_data(rows, totals):
    assert total_rows([tuple(row.split("|")) for row in rows], ".") == totals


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
