"""Dates and periods, and that every part of the product reads them alike."""

import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_cli.documents.references import references_in
from rag_cli.tables.columns import typed_column
from rag_cli.tables.planner.values import time_of
from rag_cli.tables.words import stems
from rag_cli.text.dates import date_of, dates_in, read_date, recent_year_in, without_dates, years_in
from rag_cli.text.periods import parts_of_year, periods_named
from rag_cli.text.quantities import quantities_in
from tests.formats.building import reading_of

TODAY = date(2026, 3, 31)


def periods(text):
    return [(str(period.first), str(period.last)) for _, period in periods_named(text, TODAY, day_first=True)]


def days(text):
    return [(q.text, *q.moments) for q in quantities_in(text, "english") if q.kind == "date"]


@pytest.mark.parametrize(
    "written",
    [
        "23 September 2024",
        "23rd of September, 2024",
        "September 23, 2024",
        "Sept. 23rd 2024",
        "23-Sep-2024",
        "23SEP2024",
        "2024-09-23",
        "2024/9/23",
        "23/09/2024",
        "9/23/2024",
        "23.09.2024",
        "23. September 2024",
        "23 septembre 2024",
        "23 de septiembre de 2024",
        "2024年9月23日",
    ],
)
def test_every_caller_reads_the_same_day(written):
    question = f"What was paid on {written}?"
    assert days(question) == [(written, (2024, 9, 23))]
    assert [reference.value for reference in references_in(question)] == ["2024-09-23"]
    assert periods(question) == [("2024-09-23", "2024-09-23")]
    assert years_in(question) == [2024]
    assert typed_column("Date", [written], None).values == ["2024-09-23"]
    assert reading_of("minutes.txt", f"Held on {written}").properties.date == "2024-09-23"


@pytest.mark.parametrize("written", ["FY19", "fy19", "FY 19", "FY'19", "FY2019", "CY19"])
def test_every_caller_reads_a_fiscal_year(written):
    assert years_in(f"Sales in {written}") == [2019]
    assert periods(f"Sales in {written}") == [("2019-01-01", "2019-12-31")]
    assert stems(written) == ["2019"]
    assert time_of(f"Q2 {written}") == time_of("Second quarter 2019") == "2019Q2"
    assert recent_year_in(f"report_{written}") == "2019"


def test_reports_of_two_fiscal_years_have_one_name():
    assert without_dates("report fy19").split() == without_dates("report 5 march 2020").split() == ["report"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It runs 3–5 March.", [("3", (None, 3, 3)), ("5 March", (None, 3, 5))]),
        ("March 3 and 17 are free.", [("March 3", (None, 3, 3)), ("17", (None, 3, 17))]),
        ("On 3 and 17 March 2024.", [("3", (2024, 3, 3)), ("17 March 2024", (2024, 3, 17))]),
        ("March 3-5, 2024", [("March 3", (2024, 3, 3)), ("5, 2024", (2024, 3, 5))]),
        ("1, 8 and 15 May", [("1", (None, 5, 1)), ("8", (None, 5, 8)), ("15 May", (None, 5, 15))]),
        ("March 3 to 5 April", [("March 3", (None, 3, 3)), ("5 April", (None, 4, 5))]),
        ("It was March 3 and 17 people came.", [("March 3", (None, 3, 3))]),
        ("Room 17 and 3 March", [("3 March", (None, 3, 3))]),
    ],
)
def test_each_day_of_a_list_is_a_date(text, found):
    assert days(text) == found


def test_the_same_day_of_two_months_does_not_agree():
    assert quantities_in("3 and 17 March")[0].agrees(quantities_in("3 and 17 April")[0]) is False


@pytest.mark.parametrize(
    "text",
    [
        "Sort code 20-45-11.",
        "Sort code 20-11-45.",
        "Sort code 20 11 45.",
        "Part 7-12-10-2024.",
        "Part 2024-10-12-7.",
        "Code 2045-45-11.",
        "Version 1.10.24 is out.",
        "Only 3 may join the march.",
        "The 2011-12 season.",
    ],
)
def test_a_code_or_a_plain_word_is_no_date(text):
    assert days(text) == []


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("Q3 FY19", "2019-07-01", "2019-09-30"),
        ("on Sunday, June 18th, 1995", "1995-06-18", "1995-06-18"),
        ("the last two months", "2026-01-31", "2026-03-31"),
        ("last quarter", "2025-10-01", "2025-12-31"),
        ("Yesterday", "2026-03-30", "2026-03-30"),
    ],
)
def test_a_period_has_its_first_and_last_day(text, first, last):
    assert periods(text) == [(first, last)]


def test_a_half_that_may_be_of_anything_is_no_part_of_a_year():
    assert parts_of_year("Q1, h2, the 3rd quarter and the first half") == {"q1", "h2", "q3"}


PIECES = "0 3 17 31 0000 2024 9999 , . / - _ and March may mär Q4 FY last past years 月 年 ٣ ² ſ İ th".split()  # noqa: SIM905


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "\ue001" * 3, *"      "]), max_size=9).map("".join))
def test_any_text_gives_days_of_the_calendar_in_order(text):
    found = list(dates_in(text, casual=True))
    assert [mention.span for mention in found] == sorted(mention.span for mention in found)
    assert all(day.first.month == day.month for mention in found for day in mention.readings)
    assert all(first <= last for first, last in periods(text))
    assert len(date_of(text)) in (0, 4, 7, 10)
    assert len(read_date(text, day_first=True) or "") in (0, 10)


@pytest.mark.parametrize("piece", ["1, ", "3 March ", "1-", "(1) a ", "March "])
def test_time_grows_with_the_text_and_no_faster(piece):
    def seconds(count):
        start = time.process_time()
        quantities_in(piece * count, "english")
        return time.process_time() - start

    assert seconds(8000) < 24 * max(seconds(1000), 0.005)
