"""The installed command with SmolLM3-3B. `make test-full` runs these, and `make test` does not."""

import csv
from functools import partial

import pytest

from tests.conftest import PROJECT, run_real

EXAMPLES = PROJECT / "examples"


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    index = str(tmp_path_factory.mktemp("full") / ".rag")
    run = partial(run_real, RAG_MODEL="HuggingFaceTB/SmolLM3-3B", RAG_INDEX=index)
    assert (pulled := run("models", "pull", timeout=3600)).status == 0, pulled.err
    assert (made := run("index", EXAMPLES / "docs", EXAMPLES / "spreadsheets")).status == 0, made.err
    return run


def test_a_question_is_answered_and_cited_and_one_off_the_subject_is_not(full):
    questions = "how much notice do i have to give to move out\nWhat is the capital of Peru?\n"
    notice, peru = full("ask", "--batch", "--json", stdin=questions).lines
    assert (notice["profile"], "two months" in notice["answer"], notice["citations"][0]["page"]) == ("full", True, 2)
    assert all(claim["supported"] for claim in notice["claims"])
    assert peru["outcome"] == "absent"


def test_a_follow_up_is_restated(full):
    cause, when = full("chat", "--json", stdin="What caused the checkout outage?\nwhen was that?\n").lines
    assert ("TLS" in cause["answer"], "12 March" in when["answer"]) == (True, True)
    assert when["restated"]


def test_a_sum_is_computed(full):
    answer = full("ask", "what did groceries set me back in March?", "--json").json
    assert (answer["answer"].startswith("172.80"), answer["computed"]["rows"]) == (True, 3)


def test_a_cell_has_its_value_or_is_empty(full):
    leases = EXAMPLES / "documents/leases"
    done = full("extract", "--field", "notice=How much notice must be given?", "--from", leases)
    notices = [row["notice"] for row in csv.DictReader(done.out.splitlines())]
    assert ("two months" in notices[0], "six weeks" in notices[1], notices[2]) == (True, True, "")
