"""The check and `rag verify`, with a checker that goes by shared words, so only a veto can catch a small change."""

import json

import pytest

import rag_cli
from rag_cli.jobs.verify import LONGEST_TEXT
from rag_cli.models.interfaces import Entailment
from rag_cli.verify.check import RULES_ONLY
from rag_cli.verify.claims import split_claims
from tests.conftest import write

LEASE = "The rent is £1,150 a month.\n\nThe tenant must give two months' notice.\n\nPets are not allowed in the flat.\n"


@pytest.fixture
def verdicts(index):
    return lambda text, source: [claim.verdict for claim in index.verify(text, source=source).claims]


def test_each_sentence_gets_a_verdict_a_reason_and_the_quote_that_decides_it(indexed):
    checked = indexed({"lease.md": LEASE}).verify(
        "The rent is £13,800 a year. The tenant must give two weeks' notice. The garden has a pond."
    )
    assert [claim.verdict for claim in checked.claims] == ["supported", "contradicted", "not_found"]
    assert ("12" in checked.claims[0].note, "two months" in checked.claims[1].note) == (True, True)
    quotes = {citation.n: citation.quote for citation in checked.citations}
    assert [[quotes[n] for n in claim.citations] for claim in checked.claims] == [
        ["The rent is £1,150 a month."],
        ["The tenant must give two months' notice."],
        [],
    ]


@pytest.mark.parametrize(
    ("source", "claim", "says"),
    [
        ("Staff may wear a badge.", "Staff must wear a badge.", '"may"'),
        ("We recommend a backup before pruning.", "You need to backup before pruning.", '"recommend"'),
        ("Guests can stay overnight if the warden agrees.", "Guests can stay overnight.", "leaves out"),
        ("The course runs for ten weeks.", "The course runs for ten weeks for ten weeks for ten weeks.", "repeats"),
    ],
)
def test_a_small_change_that_the_checker_lets_by_is_vetoed(index, fakes, monkeypatch, source, claim, says):
    monkeypatch.setattr(fakes.checker, "entailment", lambda *_: Entailment(1.0, 0.0))
    [found] = index.verify(claim, source=source).claims
    assert (found.supported, says in found.note) == (False, True)


def test_nothing_passes_on_shared_words_alone(index, fakes, monkeypatch):
    assert index.verify("The tenant must give notice.", source=LEASE).supported
    monkeypatch.setattr(fakes.checker, "entailment", lambda *_: Entailment(0.1, 0.1))
    assert not index.verify("The tenant must give notice.", source=LEASE).supported


def test_a_sentence_may_rest_on_two_passages(indexed):
    index = indexed({"a.md": "The museum opens on Sundays.", "b.md": "Entry is free for children."})
    checked = index.verify("The museum opens on Sundays, and entry is free for children.")
    assert (checked.supported, {c.passage.path.name for c in checked.citations}) == (True, {"a.md", "b.md"})


def test_a_pronoun_is_judged_with_the_sentence_before(index, fakes):
    index.verify("Rovers won the cup. They lost the league.", source="Rovers won the cup. Athletic lost the league.")
    assert fakes.checker.claims[-1] == "Rovers lost the league."


def test_a_lead_in_is_no_claim_and_a_text_without_claims_is_not_supported(index, verdicts):
    assert verdicts("Here are the rules:\n\n- Pets are not allowed in the flat.", LEASE) == ["supported"]
    checked = index.verify("# Rules\n\nHere are the rules:", source=LEASE)
    assert (checked.claims, checked.supported) == ((), False)


def test_a_sentence_said_twice_is_a_loop(verdicts):
    assert verdicts("The rent is £1,150 a month. " * 2, LEASE) == ["supported", "not_found"]


def test_a_language_that_the_checker_does_not_know_is_never_passed_off_as_entailed(index, fakes):
    source = "Die Miete für das Haus beträgt 900 Euro und ist im Voraus zu zahlen."
    alike, wrong = index.verify(
        "Für das Haus ist die Miete im Voraus zu zahlen. Die Miete für das Haus beträgt 800 Euro.", source=source
    ).claims
    assert (alike.verdict, alike.note, wrong.verdict) == ("not_found", RULES_ONLY, "contradicted")
    assert fakes.checker.claims == []


def test_the_premise_has_the_heading_and_the_lead_in_even_for_a_copy(fakes, verdicts):
    source = "# Policy\n\n## Not covered\n\nThese events:\n\n- Flood damage.\n\n## Covered\n\n- Fire."
    verdicts("Flood damage.", source)
    assert fakes.checker.premises == ["Policy: Not covered: These events: - Flood damage."]


def test_a_row_is_given_with_its_column_names_and_without_its_neighbours(index, fakes, verdicts):
    plans = "| Plan | Price | Users |\n|---|---|---|\n| Basic | $10 | 3 |\n| Team | $25 | 10 |"
    assert verdicts("The Team plan's price is $25. The Team plan's price is $10.", plans) == [
        "supported",
        "contradicted",
    ]
    assert fakes.checker.premises == ["Plan: Team — Price: $25."]


def test_a_heading_that_states_something_is_a_claim(verdicts):
    assert verdicts("# The rent is £900 a month\n\n## Pets\n\nPets are not allowed.", LEASE) == [
        "contradicted",
        "supported",
    ]


@pytest.mark.parametrize(
    "mark",
    [" [3]", "[1, 2]", "[^a]", " (Lee et al., 2007)", " (Lee and Roy 2007, p. 4)", r" \citep{lee}", " [@lee, p. 6]"],
)
def test_a_citation_mark_is_no_part_of_the_claim(verdicts, mark):
    text = f"The rent is £1,150 a month{mark}. The rent is £1,250 a month{mark}."
    assert verdicts(text, LEASE) == ["supported", "contradicted"]


def test_a_date_in_brackets_is_no_citation_mark(verdicts):
    assert verdicts("The rent rose (March 2021).", "The rent rose in March 2024.") == ["contradicted"]


def test_a_figure_that_a_newer_version_has_replaced_is_not_supported(indexed):
    index = indexed({"lease-2023.md": LEASE.replace("1,150", "950"), "lease-2024.md": LEASE})
    checked = index.verify("The rent is £950 a month. The rent is £1,150 a month.")
    assert [claim.verdict for claim in checked.claims] == ["contradicted", "supported"]


def test_the_checker_is_not_loaded_for_a_sentence_that_needs_none(verdicts, monkeypatch):
    monkeypatch.setattr("tests.fakes.FakeModels.checker", lambda _: pytest.fail("The checker was loaded."))
    assert verdicts("The rent is £1,150 a month. The rent is £5 a month.", LEASE) == ["supported", "contradicted"]


def test_an_echo_of_the_question_is_no_answer(indexed, fakes):
    index, fakes.generator.parameters = indexed({"a.md": "The class meets on Mondays in the hall."}), None
    for question, fakes.generator.reply in (
        ("Do we have class on Thursdays?", "Yes, we have class on Thursdays."),
        ("Where does the class meet?", "The class meets."),
    ):
        assert not index.ask(question, always=True).claims[0].supported


@pytest.mark.parametrize("size", [1, 2, 5, 500])
def test_claims_do_not_depend_on_where_tokens_break(size):
    text = "It is 3.5 m [1]. Use `a[1]`.[2] Then:\n1. Stop it.\n```\nx. Y\n\nz\n```\nDone"
    claims = [claim for _, claim in split_claims(text[n : n + size] for n in range(0, len(text), size))]
    assert claims == ["It is 3.5 m.", "Use `a[1]`.", "Then:", "1. Stop it.", "```\nx. Y\n\nz\n```", "Done"]


def test_the_command_shows_each_verdict_with_its_source_and_loads_no_generator(indexed, rag, monkeypatch):
    indexed({"lease.md": LEASE})
    for method in ("generator", "warm_generator"):
        monkeypatch.setattr(f"tests.fakes.FakeModels.{method}", lambda _: pytest.fail("A generator was loaded."))
    assert rag("verify", write("draft.txt", "The rent is £1,150 a month.".encode("utf-16"))).status == 0
    done = rag("verify", stdin="The rent is £1,250 a month. \x1b[31m")
    assert (done.status, done.out.startswith("contradicted: The rent is £1,250"), "\x1b" in done.out) == (
        1,
        True,
        False,
    )
    assert "docs/lease.md:1  »The rent is £1,150 a month.«" in done.out


def test_a_file_or_a_batch_lines_own_source_needs_no_index(rag):
    checked = rag("verify", "--from", write("lease.md", LEASE), "--json", stdin="The rent is £1,150 a month.").json
    assert (checked["claims"][0]["verdict"], checked["citations"][0]["path"]) == ("supported", "lease.md")
    lines = [{"id": 1, "text": "The rent is £5 a month.", "source": LEASE}, {"id": 2, "text": 5}]
    first, second = rag("verify", "--batch", "--json", stdin="\n".join(map(json.dumps, lines))).lines
    assert (first["id"], first["claims"][0]["verdict"], "string" in second["error"]) == (1, "contradicted", True)


def test_no_index_no_text_and_too_much_text_each_get_an_error(rag):
    done = rag("verify", stdin="The rent is low.")
    assert (done.status, "rag index" in done.err) == (2, True)
    for text, says in ((" \n", "empty"), ("It is low. " * (LONGEST_TEXT // 10), "the limit is 200,000")):
        done = rag("verify", "--from", write("lease.md", LEASE), stdin=text)
        assert (done.status, says in done.err) == (2, True), done.err


def test_a_long_text_reports_progress_and_costs_the_checker_the_same_for_each_sentence(index, fakes):
    seen = []
    text = " ".join(f"Box {n} is holding nails." for n in range(40))
    index.verify(text, source=text.replace("is holding", "holds"), progress=lambda *step: seen.append(step))
    assert (seen, len(fakes.checker.claims)) == ([("checking", n, 40) for n in range(40)], 40)
    with pytest.raises(rag_cli.RagError, match="source is empty"):
        index.verify(text, source="")
