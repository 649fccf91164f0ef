"""Tables as people really keep them give the right figure, or say what is in doubt."""

import io

import openpyxl
import pytest

from rag_cli.errors import RagError
from rag_cli.tables.families import matched
from tests.conftest import write

HEAD = "Date,Shop,Category,Amount\n"
MAY = "2025-05-13,Spar,Food,11.10\n2025-05-14,Esso,Fuel,40.20\n2025-05-30,Aldi,Food,22.20\n"
JUNE = "2025-06-13,Spar,Food,300.30\n2025-06-19,Esso,Fuel,41.50\n"
FOOD = "how much did I spend on food?"


def workbook(sheets, change=lambda _: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in [line.split(",") for line in rows.splitlines()] if isinstance(rows, str) else rows:
            sheet.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "june",
    [
        "Shop,Amount,Category,Date\nSpar,300.30,Food,13/06/2025\nEsso,41.50,Fuel,19/06/2025\n",
        (
            '#,Date,Shop name,Catagory,Amount\n1,"Friday, June 13, 2025",Spar,Food,300.30\n'
            '2,"June 19, 2025",Esso,Fuel,41.50\n3,,,,\n'
        ),
        "DATE;Category;Amount\n06/13/2025;Food;300,30\n06/19/2025;Fuel;41,50\n",
        HEAD + "2025-05-30,Aldi,Food,22.20\n" + JUNE,
        HEAD + MAY + JUNE,
    ],
    ids=["moved", "added and misspelt", "missing, and written otherwise", "overlapping", "grown"],
)
def test_exports_of_one_kind_are_one_table(indexed, work_out, june):
    indexed({"a.csv": HEAD + MAY, "b.csv": june})
    result = work_out(FOOD)
    assert (result.value, result.notes[0]) == ("333.60", "Read from a.csv and b.csv.")
    assert work_out("how much did I spend in June?").value == "341.80"


def test_a_table_of_another_kind_is_left_out_and_named(indexed, work_out):
    indexed(
        {"a.csv": HEAD + MAY, "b.csv": "Date,Shop,Category,Visitors\n2025-06-13,Spar,Toys,7\n2025-06-14,Spar,Toys,9\n"}
    )
    assert work_out(FOOD).notes == ("Left out, for having other columns: b.csv.",)


def test_columns_that_differ_by_a_word_or_a_year_are_not_matched():
    assert matched(["Item", "Min price", "Sales 2023"], ["Item", "Max price", "Sales 2024"]) == {0: 0}


def test_two_accounts_with_one_purchase_alike_both_count(indexed, work_out):
    other = (
        "2025-05-12,Lidl,Food,1.00\n2025-05-14,Esso,Fuel,40.20\n2025-05-20,Lidl,Food,2.00\n2025-05-22,Lidl,Food,4.00\n"
    )
    indexed({"mine.csv": HEAD + MAY + "2025-05-16,Gym,Sport,9.00\n", "yours.csv": HEAD + other})
    assert work_out("how much did I spend on fuel?").value == "80.40"


def test_months_without_dates_all_count_and_of_versions_the_last(indexed, work_out):
    bills = "Bill,Cost\nRent,900\nPhone,30\nWater,25\nGas,{}\n"
    indexed({"months/may.csv": bills.format(60), "months/june.csv": bills.format(60)})
    indexed({"plans/plan-v1.csv": bills.format(60), "plans/plan-v2.csv": bills.format(70)})
    assert work_out("what is the total cost?", "docs/months").value == "2,030"
    assert work_out("what is the total cost?", "docs/plans").value == "1,025"
    assert work_out("what is the total cost in plan-v1?", "docs/plans").value == "1,015"


def test_a_sheet_of_all_months_a_summary_and_a_hidden_copy_do_not_count(indexed, work_out):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    daily = "Date,Category,Amount\n2025-05-31,Food,33.30\n2025-06-30,Food,300.30\n2025-06-29,Fuel,81.70\n"
    sheets = {"Old": HEAD + MAY, "May": HEAD + MAY, "June": HEAD + JUNE, "All": HEAD + MAY + JUNE, "Sums": daily}
    index = indexed({"spend.xlsx": workbook(sheets, hide)})
    result = work_out(FOOD)
    assert (result.value, result.notes[0]) == (
        "333.60",
        "Read from spend.xlsx (sheet May) and spend.xlsx (sheet June).",
    )
    assert [name in " ".join(result.notes[1:]) for name in ("hidden sheet Old", "sheet All", "sheet Sums")] == [
        True
    ] * 3
    assert index.show("docs/spend.xlsx")[1].chunk.section == ("Old", "Hidden sheet")


@pytest.mark.parametrize(
    ("values", "form", "total"),
    [
        ([1.4, 2.4, 3.4], "0", "7.2"),
        ([1_500_400, 300_000, 200_400], "#,##0,", "2,000,800"),
        ([1.125, 2.125, 1.25], "0.000", "4.5"),
        ([0.104, 0.204, 0.304], "0%", "61.2%"),
    ],
)
def test_a_sum_is_of_the_stored_values(indexed, work_out, values, form, total):
    def shown(book):
        for cell in book["Plan"]["B"][1:]:
            cell.number_format = form

    indexed(
        {
            "plan.xlsx": workbook(
                {"Plan": [("Task", "Budget"), *zip(("Dig", "Sow", "Reap"), values, strict=True)]}, shown
            )
        }
    )
    assert work_out("what is the total budget?").value == total


def test_a_merged_amount_counts_once(indexed, work_out):
    rows = [("Order", "Item", "Postage"), ("A", "Pen", 5), ("A", "Ink"), ("B", "Pad", 3)]
    indexed({"orders.xlsx": workbook({"Orders": rows}, lambda book: book["Orders"].merge_cells("C2:C3"))})
    assert work_out("what is the total postage?").value == "8"


@pytest.mark.parametrize(
    "amounts",
    [("Debit,12.25", "Credit,900.00", "Debit,30.50"), ("Card,12.25", "Card,900.00 CR", "Card,30.50")],
    ids=["column", "suffix"],
)
def test_money_that_came_in_is_not_spending(indexed, work_out, amounts):
    rows = zip(("2025-05-13,Spar", "2025-05-14,Wages", "2025-05-15,Esso"), amounts, strict=True)
    indexed({"bank.csv": "Date,Payee,Type,Amount\n" + "".join(f"{a},{b}\n" for a, b in rows)})
    assert work_out("how much did I spend in May?").value == "42.75"


def test_a_name_that_is_written_once_holds_for_its_group(indexed, work_out):
    indexed({"costs.csv": "Room,Item,Cost\nKitchen,Pan,20\n,Kettle,31\nHall,Rug,70\n,Lamp,45\n"})
    assert work_out("what is the total cost for the kitchen?").value == "51"


def test_currencies_are_summed_apart(indexed, work_out):
    rows = "2025-05-13,Inn,Food,20.50,EUR\n2025-05-14,Bar,Food,900,JPY\n"
    rows += "2025-05-15,Cafe,Food,4.25,EUR\n2025-05-16,Bus,Fare,2.10,GBP\n"
    indexed({"trip.csv": HEAD.replace("\n", ",Currency\n") + rows})
    assert work_out(FOOD).value == "24.75 EUR; 900 JPY"


def test_a_month_that_several_years_have_is_given_for_each(ask):
    answer = ask(
        {"a.csv": HEAD + MAY.replace("2025", "2024") + MAY.replace("11.10", "1.10")}, "how much did I spend in May?"
    )
    assert answer.text.startswith("| Year | Result |\n| ---- | ------ |\n| 2024 | 73.50  |\n| 2025 | 63.50  |\n")


def test_a_cell_that_cannot_be_read_puts_in_doubt_only_what_depends_on_it(indexed, work_out):
    indexed({"a.csv": HEAD + MAY + JUNE + "2025-06-20,Esso,Fuel,30 or 40\n"})
    assert work_out(FOOD).value == "333.60"
    assert "“30 or 40”" in work_out("how much did I spend on fuel?").doubt


def test_a_name_covers_its_spellings_and_an_ordinary_word_is_no_name(indexed, work_out):
    shops = ["Total Cleaning", "Acme Ltd", "ACME LIMITED", "Tops", "Acme Cloud", "Birch", "Total Cleaning", "Birch"]
    indexed(
        {
            "paid.csv": "Date,Supplier,Amount\n"
            + "".join(f"2025-05-2{n},{s},£{n + 1}0.50\n" for n, s in enumerate(shops))
        }
    )
    acme = work_out("how much did we pay acme")
    assert (acme.value, "Acme Cloud or Acme Ltd or ACME LIMITED" in acme.working) == ("£101.50", True)
    assert work_out("total spend in may").value == "£364"
    assert work_out("top 2 suppliers").labelled[1:] == [("Birch", "£141"), ("Total Cleaning", "£81")]


EITHER_WAY = (
    HEAD
    + "02/03/2025,Spar,Food,5.25\n03/02/2025,Spar,Food,70.50\n03/01/2025,Aldi,Food,1.00\n01/04/2025,Esso,Fuel,9.00\n"
)
IN_MARCH = "how much did I spend on food in March?"


def test_dates_that_the_file_leaves_open_give_both_readings_of_which_one_can_be_taken(rag):
    write("docs/a.csv", EITHER_WAY)
    rag("index", "docs")
    unsure = rag("ask", IN_MARCH, "--json").json
    assert (unsure["outcome"], [own["value"] for own in unsure["readings"][:2]]) == ("unsure", ["5.25", "71.50"])
    assert "2. 71.50: " in rag("ask", IN_MARCH).out
    assert rag("ask", IN_MARCH, "--reading", "2", "--short", "--json").json["answer"] == "71.50"
    assert rag("chat", "--json", stdin=f"{IN_MARCH}\n/reading 1\n").lines[1]["answer"].startswith("5.25: ")
    assert rag("ask", FOOD, "--short", "--json").json["answer"] == "76.75"


def test_a_reading_that_there_is_not_is_an_error(indexed):
    with pytest.raises(RagError, match="There is no reading 9"):
        indexed({"a.csv": EITHER_WAY}).ask(IN_MARCH, reading=9)


def test_show_says_how_a_table_was_understood(rag):
    write("docs/a.csv", HEAD + MAY + "Total,,,73.50\n")
    rag("index", "docs")
    [table] = rag("index", "show", "docs/a.csv", "--json").json["tables"]
    assert [column["type"] for column in table["columns"]] == ["date", "text", "text", "money"]
    assert (table["rows"], table["left_out"]) == (3, ["Total | 73.50"])
    assert rag("index", "show", "docs/a.csv").out.startswith("Table a: 3 rows\n  Date      date        From May 2025")


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("We spent 333.60 on food.", "supported"),
        ("We spent about £330 on food.", "supported"),
        ("We spent more than £400 on food.", "contradicted"),
        ("We spent £33 on food.", "contradicted"),
        ("June is the month in which we spent the most.", "supported"),
        ("May is the month in which we spent the most.", "contradicted"),
        ("Spar is the shop where we spent the most.", "supported"),
        ("Aldi is the shop where we spent the most.", "contradicted"),
    ],
)
def test_a_claimed_sum_or_ranking_is_computed(indexed, claim, verdict):
    [checked] = indexed({"a.csv": HEAD + MAY + JUNE}).verify(claim).claims
    assert (checked.verdict, checked.note[:11]) == (verdict, "Computed as")


def test_of_a_column_for_each_month_none_is_taken_unless_it_is_named(indexed, work_out, monkeypatch):
    monkeypatch.setattr("rag_cli.tables.planner.propose.TRUSTED", 0.0)
    monkeypatch.setattr("rag_cli.tables.sources.unpivot", lambda *_: None)  # As where the layout is too irregular.
    indexed({"plan.csv": "Item,Fund,Jan 2019,Feb 2019\nVenue,a,11,12\nFood,b,21,22\nVenue,b,31,32\nFood,a,41,42\n"})
    assert "the question names none" in work_out("how much was the venue in total?").doubt
    assert work_out("what is the total for the venue in Feb 2019?").value == "44"


def test_a_figure_that_is_merged_down_is_found_in_each_of_its_rows(indexed):
    rows = [["Town", "Charge"], ["Askwell", 12], ["Oxlade", 25], ["Pennard", None]]
    index = indexed({"a.xlsx": workbook({"Delivery": rows}, lambda book: book["Delivery"].merge_cells("B3:B4"))})
    assert "25" in index.ask("What is the charge for Pennard?").text
