"""The `full` profile: a server on loopback writes right, wrong and forbidden queries, and chooses between readings."""

from contextlib import closing
from pathlib import Path

import pytest

from rag_cli.models.servers.server import Server
from rag_cli.settings import Settings
from rag_cli.tables.results import Readings
from rag_cli.tables.written import sandbox
from tests.tables.conftest import BANK
from tests.test_server import events, fake  # noqa: F401

ASKED = "how much went on victuals and provender in March?"
"""The planner cannot place its words, so the generator's query decides."""
RIGHT = "SELECT sum(spent) FROM t WHERE category = 'groceries' AND month = '2025-03'"


@pytest.fixture
def writes(fake, fakes, indexed, work_out):  # noqa: F811
    """Asks, while the server gives these replies in turn, and then a vague one. Gives the result and the requests."""

    def run(*replies, asked=ASKED, bank=BANK):
        left = iter(replies)
        indexed({"bank.csv": bank})
        fake.reply = lambda _: (200, "text/event-stream", events(next(left, "Perhaps.")))
        return work_out(asked, write_sql=True), [body["messages"][-1]["content"] for *_, body in fake.requests]

    with closing(Server(Settings(server=f"{fake.url}/v1", model="chatty"))) as fakes.generator:
        yield run


def test_a_right_query_is_run_put_in_words_and_its_rows_cited(writes):
    result, [sent, _] = writes(f"Here it is:\n```sql\n{RIGHT};\n```")
    assert (result.value, [row.block.line for row in result.cited]) == ("£72.80", [5, 6])
    assert result.working == (
        "the sum of Amount going out where Category is Groceries and the month of Date is March 2025 "
        "(2 of 9 rows in bank)"
    )
    assert ("spent: money spent" in sent, sent.endswith(ASKED)) == (True, True)


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("""SELECT -sum("Amount") FROM bank WHERE "Category" = 'groceries' AND "Date" LIKE '2025-03%'""", "£72.80"),
        ("SELECT sum(spent) FROM t WHERE EXTRACT(MONTH FROM date) = 3 AND category ILIKE 'grocery'", "£72.80"),
        ("SELECT sum(spent) FROM t WHERE MONTH(date) = 2 AND YEAR(date) = 2025", "£65.50"),
        ("SELECT sum(spent) FROM t WHERE strftime('%m', date) = '02'", "£65.50"),
        ("SELECT sum(spent) FROM t WHERE month = 'February'", "£65.50"),
        ("SELECT sum(spent) FROM t WHERE month = '2019-02'", "£65.50"),
        ("SELECT sum(spent) FROM t WHERE lower(description) = 'Tesco'", "£32.30"),
        ("SELECT sum(spent) FROM t WHERE date BETWEEN '2025-02' AND '2025-02'", "£65.50"),
        ("SELECT TOP 1 description FROM t ORDER BY spent DESC", "ALDI"),
        ("SELECT (SELECT count(*) FROM t WHERE category = 'Leisure') / count(*) * 100 FROM t", "11.11%"),
        ("SELECT count(*) FROM t WHERE description NOT LIKE '%tesco%'", "7"),
        ("SELECT month, sum(spent) AS spent FROM t GROUP BY month ORDER BY spent DESC LIMIT 1", "March 2025: £105.80"),
        ("WITH m AS (SELECT sum(spent) AS s FROM t GROUP BY month) SELECT max(s) FROM m", "105.8"),
        ("SELECT sum(spent) FROM t a WHERE spent > (SELECT avg(spent) FROM t b WHERE b.category = a.category)", "£137"),
    ],
)
def test_a_query_is_mended_or_translated(writes, query, value):
    assert writes(query)[0].value == value


def test_the_last_day_of_a_range_counts_though_it_has_a_time(writes):
    bank = "Date,Shop,Amount\n2025-03-02 10:15,Spar,£1.50\n2025-03-31 18:30,Aldi,£20.00\n2025-04-01 08:00,Spar,£4.00\n"
    query = "SELECT sum(amount) FROM t WHERE date BETWEEN '2025-03-01' AND '2025-03-31'"
    assert writes(query, bank=bank)[0].value == "£21.50"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ('SELECT sum("Amout") FROM bank', 'no column "Amout"'),
        ("You spent about £70.", "SQL"),
        ("SELECT 412.80", "must read the table"),
        ("SELECT 412.80 FROM bank LIMIT 1", "no column"),
    ],
)
def test_a_wrong_query_is_sent_back_once(writes, wrong, cause):
    result, [_, again, _] = writes(wrong, RIGHT)
    assert result.value == "£72.80"
    assert cause in again.partition("failed, because")[2]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t WHERE category = 'Food'",
        "SELECT count(*) FROM t WHERE category IN ('Leisure', 'Food')",
        "SELECT sum(spent) FROM t WHERE description LIKE '%tor%'",
        "SELECT count(*) FROM t WHERE month = '2025-09'",
        "SELECT sum(spent) FROM t WHERE date > '2030'",
        "NOT IN THE DOCUMENTS",
    ],
)
def test_what_no_row_has_gives_no_figure_and_no_second_try(writes, query):
    result, sent = writes(query, "SELECT sum(spent) FROM t")
    assert (type(result), len(sent)) == (Readings, 1)


@pytest.mark.parametrize(
    "forbidden",
    [
        "DROP TABLE bank",
        "SELECT Amount FROM bank; DELETE FROM bank",
        "WITH t AS (SELECT 1) DELETE FROM bank",
        "ATTACH 'made.db' AS other",
        "VACUUM INTO 'made.db'",
        "PRAGMA database_list",
        "SELECT sql FROM sqlite_master",
        "SELECT Amount FROM bank, pragma_database_list",
        "SELECT load_extension('made.db'), Amount FROM bank",
        "SELECT zeroblob(1000000000), Amount FROM bank",
        "WITH RECURSIVE r AS (SELECT Amount FROM bank UNION ALL SELECT Amount FROM r) SELECT count(*) FROM r",
        "SELECT group_concat(a.Description) FROM bank a, bank b, bank c, bank d, bank e",
        f"SELECT sum(t0.Amount) FROM {', '.join(f'bank t{n}' for n in range(14))}",
    ],
)
def test_a_forbidden_or_endless_query_gives_no_answer(writes, forbidden, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.1)
    result, sent = writes(forbidden, forbidden)
    assert isinstance(result, Readings)
    assert len(sent) == 2
    assert not Path("made.db").exists()


PLAIN = "how much went on groceries in March?"
OTHER = "SELECT sum(spent) FROM t WHERE category = 'Groceries'"


@pytest.mark.parametrize(
    ("replies", "value", "calls"),
    [
        ([RIGHT], "£72.80", 1),
        (["NOT IN THE DOCUMENTS", "Yes"], "£72.80", 2),
        (["NOT IN THE DOCUMENTS", "No"], None, 2),
        ([OTHER, "No", "Yes"], "£72.80", 3),
        ([OTHER, "Yes", "No"], "£123.80", 3),
        ([OTHER, "It is hard to say."], "£123.80", 2),
        ([OTHER, "No", "No"], None, 3),
    ],
    ids=[
        "agree",
        "planner alone",
        "planner refused",
        "chooses the planner's",
        "chooses its own",
        "unusable choice",
        "neither",
    ],
)
def test_the_two_readers_are_compared(writes, monkeypatch, replies, value, calls):
    monkeypatch.setattr("rag_cli.tables.readers.SURE", 1.1)
    result, sent = writes(*replies, asked=PLAIN)
    assert (getattr(result, "value", None), len(sent)) == (value, calls)


def test_a_figure_that_is_written_out_is_put_on_the_columns_scale_or_refused(writes):
    query, asked = "SELECT count(*) FROM t WHERE {} > 3000000", "how many shops raked in over three million?"
    rows = "North,4.5\nSouth,1.5\nEast,7.25\n"
    result, _ = writes(query.format("sales_m"), asked=asked, bank=f"Shop,Sales (£m)\n{rows}")
    assert (result.value, "over 3 " in result.working) == ("2", True)
    result, _ = writes(query.format("sales"), asked=asked, bank=f"Shop,Sales\n{rows}")
    assert (result.value, "3000000" in result.sql) == ("2", False)  # The planner's reading stands.


@pytest.mark.parametrize(("lost", "calls"), [("payment", 1), ("Hogwarts", 2)])
def test_two_readers_that_agree_are_enough_unless_both_have_lost_a_telling_word(writes, monkeypatch, lost, calls):
    monkeypatch.setattr("rag_cli.tables.planner.propose._trust", lambda *_: 0.1)
    monkeypatch.setattr("rag_cli.tables.planner.propose.lost_words", lambda _: [lost])
    result, sent = writes(RIGHT, asked=PLAIN)
    assert (min(len(sent), 2), result.value) == (calls, "£72.80")
