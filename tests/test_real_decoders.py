"""Every decoder and the quiz, through the installed command with the real small models."""

import pytest

from tests.conftest import PROJECT, write

pytestmark = pytest.mark.real
QUESTIONS = "How long was the checkout service down?\nWhat is the capital of Peru?\n"


@pytest.mark.parametrize(
    "options",
    ["standard", "standard --beams 2", "token", "token --beams 2", "sequence", "sequence --fast", "tok-rag"],
)
def test_a_decoder_cites_explains_and_declines(real, examples, options):
    flags = ("--batch", "--json", "--explain", "-k", "2", "--decode", *options.split())
    done = real("ask", *flags, "--index", examples, stdin=QUESTIONS)
    assert (done.status, done.err) == (0, "")
    outage, peru = done.lines
    assert ("47 minutes" in outage["citations"][0]["quote"], "47 minutes" in outage["answer"]) == (True, True)
    assert (outage["claims"][0]["supported"], peru["declined"]) == (True, True)
    assert "".join(token["text"] for token in outage["tokens"]) == outage["answer"]
    for token in outage["tokens"]:
        if options == "tok-rag":
            assert token["source"] in ("rag", "llm")
        else:
            assert (len(token["posterior"]), sum(token["posterior"])) == (
                len(outage["passages"]),
                pytest.approx(1, 1e-3),
            )


def test_closed_book_is_labelled_and_cites_nothing(real, examples):
    answer = real("ask", "What is the capital of Peru?", "--decode", "closed-book", "--json", "--index", examples).json
    assert ("Lima" in answer["answer"], answer["citations"], answer["claims"][0]["supported"]) == (True, [], False)
    assert answer["notes"][0].startswith("Ungrounded")


def test_a_clue_joins_two_passages_without_naming_its_answer(real):
    real("index", PROJECT / "examples/quiz")
    clue = real("quiz", "Hemingway", "--json", "--explain").json
    assert ("Hemingway" in clue["answer"], "Ernest" in clue["answer"]) == (False, False)
    assert len({citation["path"] for citation in clue["citations"]}) == 2
    for word, title in (("A", "farewell"), ("The", "sun")):
        first = next(token for token in clue["tokens"] if token["text"] == word)
        assert title in clue["passages"][first["posterior"].index(max(first["posterior"]))]["path"]
    assert real("quiz", "Faulkner", "--json").json["declined"]


def test_no_decoder_gives_other_words_of_the_sentence_as_the_name_of_a_house(real):
    write("docs/a.md", "In 1911 Colonel Hart built a house. Named after his wife, it was called Marylands.")
    write("docs/b.md", "The colonel's boat, named after his wife, was sold with the house in 1930.")
    write("set.csv", "question,answer\nWhat was Colonel Hart's house called?,Marylands\n")
    real("index", "docs")
    decoders = [flag for name in ("standard", "token", "sequence", "tok-rag") for flag in ("--decode", name)]
    done = real("eval", "set.csv", "--short", "--always", "--json", *decoders)
    assert [setting["exact"] for setting in done.json["settings"]] == [1] * 4
