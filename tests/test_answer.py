"""Evidence, declining and citing, with a model that says what it is told to."""

import pytest

import rag_cli

RETURNS = {"returns.md": "# Returns\n\nKeep the box. Faulty goods may be returned within 30 days. Postage is free.\n"}
ASKED = "Within how many days may faulty goods be returned?"
STEPS = [f"{n}. Turn valve number {n} " + "slowly and with great care " * 4 + "until it clicks." for n in range(1, 9)]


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


@pytest.fixture
def ask(indexed, fakes):
    def run(files, question, reply=None, **options):
        fakes.generator.reply = reply
        return indexed(files).ask(question, **options)

    return run


def test_the_quote_is_the_supporting_sentence_of_the_source(ask):
    answer = ask(
        {"a.md": "# Sizes\n\nIt is big\\.\nThe *d2\\.xlarge* has\n3 disks\\. It is old\\.\n"},
        "How many disks has d2.xlarge?",
        "It has 3 disks.",
    )
    [citation] = answer.citations
    assert (citation.quote, citation.lines) == ("The *d2\\.xlarge* has\n3 disks\\.", (4, 5))


def test_thinking_and_the_models_own_marks_are_never_shown(ask):
    streamed = []
    reply = "<think>Maybe [2]. It says 90 days.\n</think>\n\nThey may be returned within 30 days [1][7]."
    answer = ask(RETURNS, ASKED, reply, on_claim=streamed.append)
    assert answer.text == "They may be returned within 30 days."
    assert (streamed, [citation.n for citation in answer.citations]) == (list(answer.claims), [1])


def test_an_answer_with_no_supported_sentence_is_declined_unseen(ask):
    streamed = []
    answer = ask(RETURNS, ASKED, "They may be returned within 90 days [1].", on_claim=streamed.append)
    assert (answer.text, answer.citations, streamed) == (None, (), [])
    assert "30, not 90" in answer.reason


def test_always_shows_the_unsupported_sentence_as_such(indexed, rag, fakes):
    indexed(RETURNS)
    fakes.generator.reply = "They may be returned within 90 days [7]."
    done = rag("ask", ASKED, "--always")
    assert (done.status, done.out.splitlines()[0]) == (
        0,
        "They may be returned within 90 days. [unsupported]",
    )


def test_a_question_that_the_documents_do_not_answer_never_reaches_the_model(indexed, rag, fakes):
    indexed(RETURNS)
    done = rag("ask", "What is the capital of Peru?")
    assert (done.status, done.out[:21], "docs/returns.md:1-3" in done.err) == (
        1,
        "Not in your documents",
        True,
    )
    answer = rag("ask", "What is the capital of Peru?", "--json").json
    assert (answer["answer"], answer["declined"], answer["citations"]) == (None, True, [])
    assert fakes.generator.prompts == []


def test_a_pronoun_brings_the_sentence_that_it_points_to(ask, fakes):
    ask(
        {"a.md": "Bins go out early. The shed was built in oak. It leaks in heavy rain."},
        "What leaks in heavy rain?",
    )
    assert fakes.generator.shown.endswith("The shed was built in oak. It leaks in heavy rain.")
    assert "Bins" not in fakes.generator.shown


def test_a_yes_must_agree_with_a_lists_lead_in(ask, fakes):
    files = {"a.md": "Do not enable these modes:\n\n- Simple mode\n- Offline mode\n"}
    answer = ask(files, "Should I enable Offline mode?", " do not enable Offline mode.")
    assert (answer.text, fakes.generator.prompts[-1].opening) == ("No, do not enable Offline mode.", "No,")
    assert ask(files, "Should I enable Offline mode?", " you should enable Offline mode.").declined


def test_a_how_to_gets_every_step_across_chunks(ask, fakes):
    files = {
        "a.md": "# Boiler\n\n## Draining\n\nTo drain the boiler:\n\n" + "\n".join(STEPS) + "\n\n## Other\n\nNothing."
    }
    answer = ask(files, "How do I drain the boiler?", "\n".join(STEPS))
    assert fakes.generator.shown.endswith("\n".join(["To drain the boiler:", *STEPS]))
    assert (answer.text, all(claim.supported for claim in answer.claims)) == ("\n".join(STEPS), True)
    assert "\n".join(citation.quote for citation in answer.citations) == "\n".join(STEPS)
    assert "goes on past" in ask(files, "How do I drain the boiler?", STEPS[0], budget=80).notes[0]


def test_a_command_is_right_to_the_letter_or_unsupported(ask):
    files = {"a.md": "To clear the queue:\n\n```\ncancel -a office\n```\n"}
    answer = ask(files, "How do I clear the queue?", "```\ncancel -a office\n```\n```\ncancel -x office\n```")
    assert [claim.supported for claim in answer.claims] == [True, False]


def test_an_overview_reads_the_opening_and_is_not_declined(ask, fakes):
    files = {
        "a.md": "# Survey\n\nThis survey records the fruit trees of the parish.\n\n## Findings\n\nMost are apples."
    }
    assert ask(files, "What is this document about?", "It records the fruit trees of the parish.").claims[0].supported
    assert "Findings" in fakes.generator.shown


def test_a_comparison_reads_both_files(ask):
    files = {
        "a.md": "A day ticket costs £6.",
        "b.md": "The rover pass costs £11.",
        "c.md": "Bins go out on Friday.",
    }
    answer = ask(files, "Compare a day ticket and the rover pass", "A day ticket costs £6. The rover pass costs £11.")
    assert [citation.passage.path.name for citation in answer.citations] == ["a.md", "b.md"]


def test_where_two_files_disagree_both_are_cited(ask):
    answer = ask(RETURNS | {"faq.md": "Faulty goods may be returned within 14 days."}, ASKED, "Within 30 days.")
    assert [citation.passage.path.name for citation in answer.citations] == ["returns.md", "faq.md"]
    assert "14 days" in answer.notes[0]
    agreeing = ask(RETURNS | {"faq.md": "Faulty goods may be returned within thirty days."}, ASKED, "Within 30 days.")
    assert agreeing.notes == ()


def test_evidence_is_dropped_to_fit_a_small_window_and_is_not_cited(ask, fakes):
    fakes.generator.window = 256
    files = {f"{n}.md": f"The key of lock {n} is " + f"{n:x}f3a9" * 60 + "鍵" * 40 + "." for n in range(20)}
    answer = ask(files, "What is the key of the lock?", k=20, budget=5000, always=True)
    assert fakes.generator.shown.count("The key") == 1
    assert all(citation.quote in fakes.generator.shown for citation in answer.citations)
    with pytest.raises(rag_cli.RagError, match="no room for evidence"):
        ask(files, "What is the key of the lock " + "and of the lock " * 80, always=True)


def test_the_named_report_and_the_asked_column_alone_reach_the_model(ask, fakes):
    answer = ask(REPORTS, "What was Acme Tools's rent in FY2018? Answer in USD millions.", "Rent was $303 million.")
    assert fakes.generator.shown.startswith("Text (docs ACMETOOLS 2018")
    assert "(in thousands)\nRent — 2018: 302,578" in fakes.generator.shown
    assert not any(figure in fakes.generator.shown for figure in ("300,578", "99,000"))
    assert (answer.citations[0].quote, answer.notes) == ("| Rent | 302,578 | 300,578 |", ())


def test_a_row_that_is_labelled_by_a_year_keeps_its_label(ask, fakes):
    ask({"ducks.csv": "Year,Fresh,Salt\n2018,135,70\n2019,120,80\n"}, "How many fresh in 2019?", always=True)
    assert "Year: 2019 — Fresh: 120" in fakes.generator.shown


def test_a_name_with_a_digit_meets_its_file(indexed):
    files = {f"{name}_{year}.md": report(year, 5000 + n) for n, (name, year) in enumerate([("3K", 2018), ("7Z", 2018)])}
    assert indexed(files).search("What was 7Z's rent in FY2018?").hits[0].path.name == "7Z_2018.md"


def test_the_next_columns_figure_is_not_supported(ask):
    assert ask(REPORTS, "What was Acme Tools's rent in 2018?", "Rent in 2018 was 300,578.").declined


def test_an_earlier_year_is_found_in_a_later_reports_column(ask):
    answer = ask(REPORTS, "What was Acme Tools's rent in 2020?", "Rent in 2020 was 408,000 thousand.")
    assert answer.citations[0].passage.path.name == "ACMETOOLS_2021.md"


def test_another_period_or_entity_is_declined_with_what_there_is(ask):
    reason = ask(REPORTS, "What was Acme Tools's rent in FY2023?").reason
    assert "not about 2023" in reason
    assert "ACMETOOLS_2018.md, ACMETOOLS_2021.md" in reason
    assert "never mentions Initech" in ask(REPORTS, "What was Initech's rent in 2018?").reason


def test_a_question_about_every_row_is_not_answered_from_a_few(ask):
    rows = "".join(f"Firm {n},Fresno,{n + 10}\n" for n in range(80))
    files = {"layoffs.csv": f"Company,City,Employees\n{rows}"}
    assert "rag search --all Fresno" in ask(files, "How many employees in Fresno in all?", "45").reason
    assert "Coverage is partial" in ask(files, "List all companies in Fresno", always=True).notes[0]


def test_a_neighbouring_row_that_adds_nothing_is_not_shown(ask, fakes):
    table = "Item,2019\nTotal segment assets,38734\nTotal assets,47528\n"
    ask({"assets.csv": table}, "What were the total segment assets in 2019?")
    assert ("38734" in fakes.generator.shown, "47528" in fakes.generator.shown) == (True, False)


def test_how_many_there_were_may_be_one_cell(ask):
    files = {"birds.csv": "Year,Ducks,Geese\n2018,90,4\n2019,120,7\n", "other.md": "The pond was dug in 2019."}
    assert ask(files, "How many ducks were there in 2019?", "There were 120 ducks.").text == "There were 120 ducks."


def test_a_file_that_only_shares_words_with_a_denial_does_not_disagree(ask):
    files = {
        "a.md": "You can't stop a server that has a replica.",
        "b.md": "# Stop\n\nYou can make a new replica of a server.",
    }
    assert (
        ask(files, "Can I stop a server that has a replica?", " you can't stop a server that has a replica.").notes
        == ()
    )
