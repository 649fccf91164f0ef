"""From a question and indexed files to a figure, its working and its rows."""

import subprocess
import sys

import pytest

from rag_cli.tables.results import Computed, Readings
from tests.tables.conftest import BANK

PROJECTS = """Project,Lead,Status,Budget,Deadline
Apollo,Priya Nair,Active,"$12,000",2025-06-30
Borealis,Tom Becker,On hold,"$8,500",2025-03-14
Cobalt,Priya Nair,Active,"$30,000",2025-11-01
Dynamo,Ana Sousa,Completed,"$4,000",2025-01-20
Ember,Priya Nair,On hold,"$15,500",2025-08-08
Total,,,"$70,000",
"""
REPORT = """# Results

Amounts are in thousands.

| | Year ended December 31, | |
| --- | --- | --- |
| | 2019 | 2018 |
| Product revenue | $1,200 | $1,000 |
| Service revenue | 300 | 400 |
| Total revenue | 1,500 | 1,400 |

Advertising expense was $90,000 and $60,000 in 2019 and 2018, respectively.
"""
NOTES = "# Notes\n\nThe overdraft limit on the account is £750. We try to keep groceries cheap.\n"


@pytest.fixture
def folder(indexed, monkeypatch):
    monkeypatch.setattr(
        "tests.fakes.WIDTH", 2048
    )  # Words that hash alike would be linked to cells as alike in meaning.
    return indexed({"bank.csv": BANK, "projects.csv": PROJECTS, "notes.md": NOTES, "report.md": REPORT})


def test_a_sum_comes_with_its_working_and_its_rows(folder, work_out):
    result = work_out("how much went on groceries in March?")
    assert (result.value, result.rows) == ("£72.80", 2)
    for said in ("the sum of Amount", "Category is Groceries", "Date is in March 2025", "(2 of 9 rows in bank)"):
        assert said in result.working
    quoted = [row.passage.chunk.body[slice(*row.span)] for row in result.cited]
    assert quoted == BANK.splitlines()[4:6]


def test_questions_of_each_kind_find_their_table_and_their_answer(folder, work_out):
    expected = {
        "how much did I spend at tesco?": "£32.30",
        "how much did I spend on grocries?": "£123.80",
        "how much did I spend on groceries since March?": "£103.80",
        "how much did I spend in April?": "£31",
        "when did I last pay aldi?": "04/04/2025",
        "which category did I spend the most on?": "Groceries",
        "how many different categories are there?": "4",
        "who leads the most projects?": "Priya Nair",
        "how many projects are on hold?": "2",
        "how many projects are not on hold?": "3",
        "how many projects have a budget over $10,000?": "3",
        "what is the total budget of the projects?": "$70,000",
        "what is the average budget of priya's projects?": "$19,166.67",
        "which project has the smallest budget?": "Dynamo",
        "what are the top 2 projects by budget?": "Cobalt, Ember",
        "which project is listed after Cobalt?": "Dynamo",
        "what percentage of projects are active?": "40%",
        "What was the change in service revenue from 2018 to 2019?": "-100",
        "What was the percentage change in product revenue from 2018 to 2019?": "20%",
        "What was the average total revenue in 2018 and 2019?": "1,450",
        "What is the service revenue as a percentage of total revenue in 2019?": "20%",
        "What is the ratio of service revenue to total revenue in 2019?": "0.2",
        "What is the ratio of product revenue to service revenue in 2018?": "2.5",
        "What was the percentage change in advertising expense from 2018 to 2019?": "50%",
    }
    results = {question: work_out(question) for question in expected}
    assert {question: getattr(result, "value", result) for question, result in results.items()} == expected


def test_a_word_that_links_to_nothing_is_named(folder, work_out):
    for question, word in [
        ("how much did I spend on llamas in March?", "llamas"),
        ("how many projects does Zelda lead?", "Zelda"),
    ]:
        result = work_out(question)
        assert isinstance(result, Readings)
        assert f"“{word}”" in result.doubt


def test_no_rows_is_not_a_sum_of_nothing(folder, work_out):
    result = work_out("how much did I spend on leisure in February?")
    assert isinstance(result, Readings)
    assert "Category is Leisure" in result.doubt


def test_a_question_that_prose_answers_is_left_to_it(folder, work_out):
    assert work_out("what is the overdraft limit on the account?") is None


def test_the_entry_point_imports_nothing_heavy():
    code = "import sys, rag_cli.tables.compute; print({'sqlglot', 'numpy', 'rag_cli.tables.planner'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_files_with_one_header_are_one_table_but_a_copy_counts_once(indexed, work_out):
    header, *rows = BANK.splitlines()
    months = {name: "\n".join([header, *rows[a:b]]) for name, a, b in [("feb.csv", 0, 3), ("mar.csv", 3, 8)]}
    indexed(months | {"mar2.csv": months["mar.csv"]})
    result = work_out("how much did I spend on groceries?")
    assert result.value == "£92.80"
    assert {row.passage.path.name for row in result.cited} == {"feb.csv", "mar.csv"}
    assert result.notes == ("Read from feb.csv and mar.csv.", "Left out: mar2.csv, whose rows are counted elsewhere.")
    assert work_out("how much did I spend on groceries?", "docs/feb.csv").value == "£20"


def test_a_column_is_named_by_the_verb_of_its_participle(indexed, work_out):
    indexed({"works.csv": "Project,Budget,Spent,Status\nRoof,900,700,Paid\nGate,300,450,Unpaid\nPath,200,50,Unpaid\n"})
    assert work_out("what is the total spend?").value == "1,200"
    assert work_out("how many projects are unpaid?").value == "2"


def test_a_table_in_a_document_is_read_across_its_chunks(indexed, work_out):
    rows = "".join(f"<tr><td>Crate {n}</td><td>{n} kg</td></tr>" for n in range(1, 101))
    indexed({"load.html": f"<h1>Load</h1><table><tr><th>Crate</th><th>Weight</th></tr>{rows}</table>"})
    result = work_out("what is the total weight of the crates?")
    assert (result.value, result.rows) == ("5,050 kg", 100)


def test_names_and_cells_stay_text(indexed, work_out):
    indexed({"odd.csv": "rowid,\"Shop\"\"; DROP TABLE odd; --\",Cost,cost\na,O'Neill',1,7\nb,Bo,2,8\nc,O'Neill',4,9\n"})
    result = work_out("how many rows are for O'Neill?")
    assert isinstance(result, Computed)
    assert result.value == "2"


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("Revenue", ("£3bn", "£900m", "£2.5bn", "£1bn")),
        ("Revenue (£m)", ("3000", "900", "2500", "1000")),
        ("Revenue in millions", ("3000", "900", "2500", "1000")),
    ],
)
def test_a_figure_in_a_question_keeps_its_scale(indexed, work_out, column, cells):
    rows = (f"{name},{cell}\n" for name, cell in zip(("Acme", "Initech", "Globex", "Hooli"), cells, strict=True))
    indexed({"firms.csv": f"Firm,{column}\n{''.join(rows)}"})
    assert work_out("how many firms have revenue over £2bn?").value == "2"


def test_a_sum_of_money_is_not_shrunk_to_fit_a_column(folder, work_out):
    assert "under 2,000,000,000" in work_out("how many projects have a budget under $2bn?").working


def test_a_fiscal_year_names_the_column_of_that_year(folder, work_out):
    assert work_out("What is the change in product revenue from FY18 to FY19?").value == "$200"
