"""Questions about a whole folder: from the catalog, or by asking each document in turn."""

from pathlib import Path

import pytest

import rag_cli
from rag_cli.jobs import across, folder

MINUTES = {
    "2024-01-11.md": "# Board meeting\n\nThe roof leaks, and a quote is sought.",
    "2024-02-08.md": "# Board meeting\n\nThe roof was mended for good.",
    "2024-04-04.md": "# Board meeting\n\nThe garden gate was painted green.",
    "todo.md": "Ring the plumber about the boiler.",
}
LEASES = {
    "alder.md": "# Alder lease\n\nThe rent is £950 a month.",
    "mill.md": "# Mill lease\n\nThe rent is £1,200 a month.",
    "quay.md": "# Quay lease\n\nKeys are collected at noon.",
}


@pytest.fixture
def routed(indexed, fakes, monkeypatch):
    """A large generator that takes a question in one way, and tells a document's kind by a word of it."""
    generator = fakes.generator
    generator.parameters = 3_000_000_000

    def odds(prompt):
        text, _, question = prompt.messages[-1].content.partition("\n\nQuestion: ")
        if text.startswith("File:"):
            return 3.0 if question.split()[-1].removesuffix("s?") in text else -3.0
        if text.startswith("The document says:"):
            return 3.0 if "1,200" in text else -3.0
        return 5.0 if "rent" in text else -9.0

    monkeypatch.setattr(generator, "odds", odds)

    def ask(files, question, route, **options):
        generator.replies["route"] = route
        return indexed(files).ask(question, **options)

    return ask


@pytest.mark.parametrize(
    ("question", "route", "text"),
    [
        (
            "how many meetings were there",
            "count | meetings",
            "3 of the 4 documents are meetings, dated 11 January 2024 to 4 April 2024.",
        ),
        (
            "when was the first meeting",
            "first | meetings",
            "The earliest of the 3 meetings: 2024-01-11.md, dated 11 January 2024.",
        ),
        (
            "which one is the newest",
            "last | documents",
            "The latest of the 3 documents: 2024-04-04.md, dated 4 April 2024. That leaves out 1 without a date.",
        ),
        (
            "which months do the meetings cover",
            "dates | meetings",
            "The 3 meetings are dated 11 January 2024, 8 February 2024, 4 April 2024.",
        ),
    ],
)
def test_the_catalog_counts_and_dates_the_documents_of_a_kind(routed, question, route, text):
    answer = routed(MINUTES, question, route)
    assert (answer.text, bool(answer.citations)) == (text, True)


def test_a_count_keeps_to_the_period_and_the_filter(routed):
    assert routed(MINUTES, "how many meetings were held in february", "count | meetings", short=True).text == "1"
    assert routed(MINUTES, "how many meetings were there", "count | meetings", short=True, until="2024-03").text == "2"


@pytest.mark.parametrize(
    "route",
    [
        "count | keys",
        "count | leases",
        "count",
        "which | documents | what is the rent?",
        "last | leases | who?",
        "compare\nalder",
        "The rent is £950.",
        "|",
        "",
    ],
)
def test_a_route_that_the_question_or_the_index_does_not_bear_out_is_a_look_up(routed, route):
    answer = routed(LEASES, "what rent is due with the keys at Alder", route or " ", k=1)
    assert answer.text == "The rent is £950 a month."


def test_in_a_large_index_the_count_says_that_it_goes_by_names(routed, monkeypatch):
    monkeypatch.setattr(folder, "JUDGED", 3)
    text = routed(MINUTES, "how many meetings were there", "count | meetings").text
    assert text.startswith("“meetings” is in the name, title or tags of 3 of the 4 documents")


def test_each_document_is_asked_and_those_that_fit_are_cited(routed):
    seen = []
    route, question = "which | leases | what is the rent?", "which leases cost over 1000"
    answer = routed(LEASES, question, route, progress=lambda *step: seen.append(step))
    assert answer.text == "Of the 3 that were read, 1:\n- mill.md: The rent is £1,200 a month."
    assert [citation.passage.path.name for citation in answer.citations] == ["mill.md"]
    assert "No answer was found in quay.md." in answer.notes[0]
    assert seen == [("reading", done, 3) for done in range(3)]


def test_figures_are_ranked_by_arithmetic(routed):
    answer = routed(LEASES, "which lease is dearest", "rank | leases | what is the rent?")
    assert answer.text.startswith("“mill.md” has the higher figure:\n- alder.md: ")


def test_two_things_are_asked_apart_and_compared(routed):
    route = "compare\nAlder | what is the Alder rent?\nMill | what is the Mill rent?"
    answer = routed(LEASES, "is Alder dearer than Mill", route, k=1)
    assert answer.text.startswith("“Mill” has the higher figure:")
    assert [claim.citations for claim in answer.claims] == [(1, 2), (1,), (2,)]


def test_a_comparison_that_brings_in_words_from_nowhere_is_not_made(routed):
    route = "compare\nAlder | what is the Alder ticket rent?\nMill | what is the Mill ticket rent?"
    assert "higher" not in (routed(LEASES, "is Alder dearer than Mill", route, k=1).text or "")


def test_one_figure_that_is_found_for_both_is_no_comparison(routed):
    route = "compare\nAlder | what is the Alder rent?\nElm | what is the rent at Alder?"
    answer = routed(LEASES, "is Alder dearer than Elm", route, k=1)
    assert (answer.outcome, "found no clear answer" in answer.reason) == ("unsure", True)


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("twelve (12) weeks", "12 weeks", "They are the same:"),
        ("twelve (12) weeks", "twelve (12) months", "“b” has the higher figure:"),
        ("3 months", "10 weeks", "“a” has the higher figure:"),
        ("$80,000", "$1.2 million", "“b” has the higher figure:"),
        ("38", "24 people", "“a” has the higher figure:"),
        ("4 May 2024", "30 April 2025", "“b” has the later date:"),
        ("£900", "$950", ""),
        ("£900 a month", "£950 a week", ""),
        ("$5 or $10", "$7", ""),
        ("none", "$7", ""),
    ],
)
def test_only_figures_of_one_sort_are_ranked(one, other, verdict):
    assert across._ranking([across.Reply("a", one, ()), across.Reply("b", other, ())]) == verdict


def test_past_the_limit_a_filter_is_asked_for_and_nothing_is_read(routed, fakes, monkeypatch):
    monkeypatch.setattr(across, "IN_TURN", 2)
    answer = routed(LEASES, "which leases cost over 1000", "which | leases | what is the rent?")
    assert (answer.outcome, fakes.generator.prompts) == ("unsure", [])
    assert "reading 3 documents, and the limit is 2" in answer.reason


def test_past_the_limit_always_answers_from_the_passages_and_says_what_was_not_read(routed, fakes, monkeypatch):
    monkeypatch.setattr(across, "IN_TURN", 2)
    fakes.generator.reply = "The rent is £1,200 a month."
    answer = routed(LEASES, "which leases have a rent of £1,200", "which | leases | what is the rent?", always=True)
    assert (answer.outcome, answer.text) == ("answered", "The rent is £1,200 a month.")
    assert "would be declined. That means reading 3 documents" in answer.notes[-1]
    assert not fakes.generator.tasks["reword"]  # A second search could not change that answer.


def test_too_many_documents_to_tell_their_kind_is_no_sign_that_none_answers(routed, fakes, monkeypatch):
    monkeypatch.setattr(folder, "JUDGED", 1)
    monkeypatch.setattr(fakes.generator, "odds", lambda _: 3.0)
    answer = routed(LEASES, "which tenancies have a rent over 1000", "which | tenancies | what is the rent?")
    assert (answer.outcome, "Choose some with --in" in answer.reason) == ("unsure", True)


def test_two_sums_are_compared_with_their_working_and_withheld_while_rows_are_unread(routed, monkeypatch):
    monkeypatch.setattr("rag_cli.tables.readers.SURE", 0)
    bills = "Date,Item,Amount\n2025-06-01,Gas,28\n2025-06-09,Water,17\n2025-07-12,Gas,5\n2025-07-20,Water,9\n"
    route = "compare\njune | what is the total amount in june?\njuly | what is the total amount in july?"
    answer = routed(
        {"bills.csv": bills, "todo.md": MINUTES["todo.md"]}, "was the amount in june lower than july", route
    )
    assert (answer.text, answer.computed.rows) == ("“june” has the higher figure:\n- june: 45\n- july: 14", 4)
    assert any(note.startswith("july: the sum of Amount") for note in answer.notes)
    Path("docs/bills.csv").write_text(f"{bills}2025-07-30,Gas,100\n")
    with rag_cli.Index.open(settings=rag_cli.Settings(update=False)) as index:
        assert index.ask("was the amount in june lower than july").outcome == "unsure"


def test_the_latest_on_a_subject_is_from_the_newest_document_that_mentions_it(indexed):
    answer = indexed(MINUTES).ask("what is the latest on the roof", always=True)
    assert answer.text == "The roof was mended for good."


def test_what_happened_in_a_month_is_told_from_its_documents(indexed):
    assert indexed(MINUTES).ask("what happened in April").text == "The garden gate was painted green."


def test_a_summary_leaves_out_what_the_neighbours_share(indexed):
    footer = "\n\nClick Add to Calendar to keep the date."
    index = indexed({name: text + footer for name, text in MINUTES.items()})
    assert index.summarize("docs/2024-02-08.md")[0].text == "The roof was mended for good."
