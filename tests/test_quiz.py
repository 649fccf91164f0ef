"""Where a clue's clause ends, and which clauses are garbled."""

import numpy as np
import pytest

from rag_cli.decoders.quiz import ClueWriter, first_clause, stutters


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        (" city lies on the St. Johns River. It", " city lies on the St. Johns River. "),
        (" city lies on the St. Johns", " city lies on the St. Johns"),
        (" river is 1.5 km wide, and", " river is 1.5 km wide"),
        (" gas (O2) has no smell (or taste; it", " gas (O2) has no smell"),
        (" gas has no smell (or", " gas has no smell (or"),
        (" gas has no smell; it", " gas has no smell"),
        (" gas has no smell\n", " gas has no smell"),
    ],
)
def test_a_clause_ends_at_a_break_and_not_at_an_abbreviation(text, clause):
    assert first_clause(text) == clause


class Reciting:
    """A model that says one text, a character a token."""

    def __init__(self, text):
        self.text = text.encode()

    def logprobs(self, replies):
        return np.log([np.eye(256)[self.text[len(y)]] + 1e-9 for _, y in replies]).astype(np.float32)

    def ends(self, token):
        return token == 0

    def piece(self, token):
        return bytes([token])

    def tokenize(self, text):
        return list(text.encode())


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("This city has 1,200 parks; it", "This city has 1,200 parks"),
        ("This city has parks, which the mayor, a keen gardener, opened.", "This"),
    ],
)
def test_a_clause_that_runs_on_is_dropped_whole(text, clue):
    writer = ClueWriter(Reciting(text), 1, frozenset(), {})
    assert writer.text(writer.clause([], "This", [0])[0]) == clue


@pytest.mark.parametrize(
    ("text", "gives_away"),
    [("an Anglo-French war", True), ("an Anglo-Frrench war", True), ("simple disobedence", True), ("a trench", False)],
)
def test_a_misspelt_answer_gives_it_away_too(text, gives_away):
    assert ClueWriter(Reciting(""), 1, frozenset({"French", "disobedience"}), {}).gives_away(text) == gives_away


@pytest.mark.parametrize(
    ("text", "garbled"),
    [
        ("This team won won the cup", True),
        ("This is a branch of the theory of the theory of numbers", True),
        ("This is a branch of the theory of the primes", False),
    ],
)
def test_a_stutter_is_noticed(text, garbled):
    assert stutters(text) == garbled
