"""The `full` profile: a server on loopback writes right, wrong and forbidden queries."""

from contextlib import closing
from pathlib import Path

import pytest

from rag_cli.models.servers.server import Server
from rag_cli.settings import Settings
from rag_cli.tables import sandbox
from rag_cli.tables.results import Unplaced
from tests.tables.conftest import BANK
from tests.test_server import events, fake  # noqa: F401

ASKED = "how much went on groceries in March?"
RIGHT = """SELECT -sum("Amount") FROM bank WHERE "Category" = 'groceries' AND "Date" LIKE '2025-03%'"""


@pytest.fixture
def writes(fake, fakes, indexed, work_out):  # noqa: F811
    """Asks, while the server gives these replies in turn. Gives the result, and what the server was sent."""

    def run(*replies):
        left = iter(replies)
        fake.reply = lambda _: (200, "text/event-stream", events(next(left)))
        return work_out(ASKED, write_sql=True), [body["messages"][-1]["content"] for *_, body in fake.requests]

    indexed({"bank.csv": BANK})
    with closing(Server(Settings(server=f"{fake.url}/v1", model="chatty"))) as fakes.generator:
        yield run


def test_a_right_query_is_run_and_its_rows_cited(writes):
    result, [sent] = writes(f"Here it is:\n```sql\n{RIGHT};\n```")
    assert (result.value, result.rows) == ("£72.80", 2)
    assert [row.block.line for row in result.cited] == [5, 6]
    assert result.sql in result.working
    assert '"Amount" number' in sent
    assert sent.endswith(ASKED)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ('SELECT sum("Amout") FROM bank', 'no column "Amout"'),
        ("SELECT count(*) FROM bank WHERE Category = 'Food'", "no row has"),
        ("SELECT sum(Amount) FROM bank WHERE Date > '2030'", "no rows"),
        ("You spent about £70.", "SQL"),
        ("SELECT 412.80", "must read the table"),
        ("SELECT 412.80 FROM bank LIMIT 1", "no column"),
    ],
)
def test_a_wrong_query_is_sent_back_once(writes, wrong, cause):
    result, [_, again] = writes(wrong, RIGHT)
    assert result.value == "£72.80"
    assert cause in again.partition("failed, because")[2]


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
        "WITH RECURSIVE t AS (SELECT Amount FROM bank UNION ALL SELECT Amount FROM t) SELECT count(*) FROM t",
        "SELECT group_concat(a.Description) FROM bank a, bank b, bank c, bank d, bank e",
        f"SELECT sum(t0.Amount) FROM {', '.join(f'bank t{n}' for n in range(14))}",
    ],
)
def test_a_forbidden_or_endless_query_gives_no_answer(writes, forbidden, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.1)
    result, sent = writes(forbidden, forbidden)
    assert isinstance(result, Unplaced)
    assert len(sent) == 2
    assert not Path("made.db").exists()


def test_the_model_may_decline(writes):
    result, [_] = writes("NOT IN THE DOCUMENTS")
    assert isinstance(result, Unplaced)
