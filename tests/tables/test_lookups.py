"""Questions that one cell of a report answers."""

import pytest

from rag_cli.search.evidence import units_of


def report(year, rent):
    return (
        f"# Annual report\n\nThis is the report of Acme Tools for {year}.\n\n"
        "## Costs\n\nCosts by kind (in thousands)\n\n"
        f"| Cost | {year} | {year - 1} |\n|---|---|---|\n| Rent | {rent:,} | {rent - 2000:,} |\n| Fuel | 71 | 64 |\n"
    )


REPORTS = {
    "ACMETOOLS_2018.md": report(2018, 302578),
    "ACMETOOLS_2021.md": report(2021, 410000),
    "GLOBEX_2018.md": report(2018, 99000).replace("Acme Tools", "Globex"),
}


def test_the_named_report_and_the_asked_column_alone_reach_the_reader(ask, fakes):
    ask(REPORTS, "What was Acme Tools's rent in FY2018? Answer in USD millions.", always=True)
    [shown] = [text for text in fakes.reader.texts if "Rent" in text]
    assert shown.startswith("docs ACMETOOLS 2018")
    assert "(in thousands)\nRent — 2018: 302,578" in shown
    assert not any(figure in shown for figure in ("300,578", "99,000"))


@pytest.fixture
def full(monkeypatch):
    """The profile under which the generator writes. It must come before the fixtures that open the index."""
    monkeypatch.setenv("RAG_PROFILE", "full")


def test_a_figure_in_another_scale_is_cited_to_its_row_without_a_note(full, ask):
    answer = ask(REPORTS, "What was Acme Tools's rent in FY2018? Answer in USD millions.", "Rent was $303 million.")
    assert (answer.text, answer.citations[0].passage.path.name) == ("Rent was $303 million.", "ACMETOOLS_2018.md")
    assert (answer.citations[0].quote, answer.notes) == ("| Rent | 302,578 | 300,578 |", ())


def test_a_row_that_is_labelled_by_a_year_keeps_its_label(indexed):
    index = indexed({"ducks.csv": "Year,Fresh,Salt\n2018,135,70\n2019,120,80\n"})
    assert index.ask("How many fresh in 2019?", always=True).text.startswith("120: the Fresh where Year is 2019")
    [hit] = index.search("fresh").hits
    assert units_of(hit, "", {"fresh", "2019"})[-1].text == "Year: 2019 — Fresh: 120"


def test_a_name_with_a_digit_meets_its_file(indexed):
    files = {f"{name}_{year}.md": report(year, 5000 + n) for n, (name, year) in enumerate([("3K", 2018), ("7Z", 2018)])}
    assert indexed(files).search("What was 7Z's rent in FY2018?").hits[0].path.name == "7Z_2018.md"


def test_the_next_columns_figure_is_not_supported(indexed):
    index = indexed({"acme.md": report(2018, 302578)})
    verdicts = [index.verify(f"Rent in 2018 was {figure}.").supported for figure in ("302,578", "300,578")]
    assert verdicts == [True, False]


def test_the_next_columns_figure_is_no_answer(full, ask):
    answer = ask(REPORTS, "What was Acme Tools's rent in 2018?", "Rent in 2018 was 300,578.")
    assert answer.text == "Costs by kind (in thousands)\nRent — 2018: 302,578; 2017: 300,578"


def test_years_in_a_second_header_row_name_the_columns(indexed):
    index = indexed({"a.md": "| | Year ended | |\n|---|---|---|\n| | 2019 | 2018 |\n| Devices sold | 159 | 139 |\n"})
    assert [index.verify(f"Devices sold in 2019: {n}.").supported for n in (159, 139)] == [True, False]


def test_an_earlier_year_is_found_in_a_later_reports_column(ask):
    answer = ask(REPORTS, "What was Acme Tools's rent in 2020?", "Rent in 2020 was 408,000 thousand.")
    assert answer.citations[0].passage.path.name == "ACMETOOLS_2021.md"


def test_another_period_or_entity_is_declined_with_what_there_is(ask):
    reason = ask(REPORTS, "What was Acme Tools's rent in FY2023?").reason
    assert "not about 2023" in reason
    assert "ACMETOOLS_2018.md, ACMETOOLS_2021.md" in reason
    assert "never mentions Initech" in ask(REPORTS, "What was Initech's rent in 2018?").reason


LAYOFFS = {"layoffs.csv": "Company,City,Employees\n" + "".join(f"Firm {n},Fresno,{n + 10}\n" for n in range(80))}


@pytest.mark.parametrize("options", [{}, {"always": True}, {"short": True}])
def test_a_total_is_of_every_row_and_not_of_those_that_were_found(ask, options):
    answer = ask(LAYOFFS, "What is the total of employees in Fresno?", "45", **options)
    assert answer.text.startswith("3,960")
    assert (answer.computed.rows, answer.claims[0].supported) == (80, True)


def test_a_total_that_cannot_be_worked_out_is_not_read_from_a_few_rows(ask):
    question = "What is the total of employees in Fresno for Zorblax?"
    answer = ask(LAYOFFS, question, "45")
    assert answer.closest
    assert "“Zorblax”" in answer.reason
    assert ask(LAYOFFS, question, always=True).notes[-1].startswith("Without --always this would be declined.")


def test_a_neighbouring_row_that_adds_nothing_is_not_shown(ask):
    table = "Item,2019\nTotal segment assets,38734\nTotal assets,47528\n"
    assert ask({"assets.csv": table}, "What were the total segment assets in 2019?", short=True).text == "38734"
    answer = ask({"assets.csv": table}, "What were the total segment assets in 2019?")
    shown = " ".join([answer.text, *(citation.quote for citation in answer.citations)])
    assert ("38734" in shown, "47528" in shown) == (True, False)


def test_how_many_of_what_a_column_holds_is_its_figure_and_not_a_count_of_rows(ask):
    files = {"birds.csv": "Year,Ducks,Geese\n2018,90,4\n2019,120,7\n", "other.md": "The pond was dug in 2019."}
    assert ask(files, "How many geese in 2018?", short=True).text == "4"
    assert ask(files, "How many ducks were there in 2019?", short=True).text == "120"


def test_a_question_that_names_no_row_gets_the_whole_of_a_small_table(ask):
    table = "# Grade weights\n\n| Part | Share |\n|---|---|\n| Essays | 30% |\n| Exams | 50% |\n| Labs | 20% |\n"
    answer = ask({"course.md": table}, "What are the grade weights?")
    assert [share in answer.text for share in ("30%", "50%", "20%")] == [True] * 3


def test_a_question_that_no_table_has_a_word_of_is_absent(ask):
    assert ask(LAYOFFS, "How many moons has Jupiter?").outcome == "absent"


def test_a_cell_and_its_sum_are_one_answer_though_only_the_sum_has_the_currency(ask):
    bills = "Month,Gas (£),Water (£)\nMarch,86.75,31.00\nApril,52.30,33.50\nMay,28.45,33.50\n"
    assert "52.30" in ask({"bills.csv": bills}, "How much was gas in April?", short=True).text


def test_a_table_with_no_word_of_the_question_is_not_counted_and_leaves_it_to_the_prose(ask):
    files = {"bills.csv": "Month,Gas\nMarch,86\nApril,52\n", "bread.md": "Into the bread go 10 g of salt."}
    assert ask(files, "how many llamas are there?").declined
    assert "10 g" in ask(files, "How much salt goes in the bread?").text


def test_a_question_that_names_an_indexed_report_is_never_absent(ask):
    question = "Appraise the liquidity, solvency and gearing of Acme Tools in FY2018 as an equities analyst would."
    assert ask(REPORTS, question).outcome == "unsure"


def test_a_fiscal_year_is_a_year(ask):
    answer = ask({"a.md": report(2018, 9000)}, "What was the change in rent from FY2017 to FY2018?", short=True)
    assert answer.text == "2,000"
