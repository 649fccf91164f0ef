"""From a question to its outcome, with a reader that goes by shared words and a generator that says what it is told."""

import pytest
from fpdf import FPDF

import rag_cli
from rag_cli.models.interfaces import Entailment, Extract

RETURNS = {"returns.md": "# Returns\n\nKeep the box. Faulty goods may be returned within 30 days. Postage is free.\n"}
ASKED = "Within how many days may faulty goods be returned?"
STEPS = [f"{n}. Turn valve number {n} " + "slowly and with great care " * 4 + "until it clicks." for n in range(1, 9)]


def test_the_quote_is_the_supporting_sentence_of_the_source(ask):
    answer = ask(
        {"a.md": "# Sizes\n\nIt is big\\.\nThe *d2\\.xlarge* has\n3 disks\\.\n\nIt is old\\.\n"},
        "How many disks has d2.xlarge?",
        "It has 3 disks.",
    )
    [citation] = answer.citations
    assert (citation.quote, citation.lines) == ("The *d2\\.xlarge* has\n3 disks\\.", (4, 5))


def test_the_reader_finds_the_words_and_a_small_model_is_shown_only_their_sentence(ask, fakes):
    answer = ask(RETURNS, ASKED, "Faulty goods may be returned within 30 days [1][7].", temperature=0.1)
    assert fakes.generator.prompts[-1].messages[-1].content == (
        f"Text (Returns):\nFaulty goods may be returned within 30 days.\n\nQuestion: {ASKED}\nShort answer: 30"
    )
    assert (answer.outcome, answer.profile, [citation.n for citation in answer.citations]) == ("answered", "small", [1])
    assert answer.claims[0].text == "Faulty goods may be returned within 30 days."


@pytest.mark.parametrize(
    "reply", ["They may be returned within 90 days.", "Faulty goods may be returned.", "Cats have 30 whiskers.", " "]
)
def test_where_a_small_model_fails_the_sources_own_sentence_is_the_answer(ask, reply):
    streamed = []
    answer = ask(RETURNS, ASKED, reply, on_claim=streamed.append, temperature=0.1)
    assert (answer.claims[0].text, streamed) == ("Faulty goods may be returned within 30 days.", list(answer.claims))


def test_unasked_a_small_model_writes_nothing(ask, fakes):
    sentence = f"Faulty goods may be returned within 30 days{' by post or by hand' * 4}."
    assert (ask({"a.md": sentence}, ASKED).text, fakes.generator.prompts, fakes.generator.judged) == (sentence, [], [])


@pytest.mark.parametrize("figure", ["-£250", "£-250", "−250", "$.250", "-.250"])
def test_a_short_answer_keeps_what_stands_before_its_figure(ask, fakes, monkeypatch, figure):
    monkeypatch.setattr(fakes.reader, "extract", lambda *_: Extract("250", 9))
    files = {"a.md": f"The balance is {figure} today."}
    assert ask(files, "What is the balance?", short=True).text == figure
    fakes.generator.parameters = None
    assert ask(files, "What is the balance?", "250", short=True).text in (None, figure)


def test_a_short_answer_is_the_readers_and_spelled_as_in_the_source(ask, fakes, monkeypatch):
    monkeypatch.setattr(fakes.reader, "extract", lambda *_: Extract("1 150", 9))
    assert ask({"a.md": "The rent is £1,150.50 a month."}, "What is the rent?", short=True).text == "£1,150.50"
    assert fakes.generator.prompts == []


@pytest.mark.parametrize("profile", ["small", "full"])
@pytest.mark.parametrize("reply", ["named after his wife", "named after his wife Rose", "Rose Cottage"])
def test_other_words_of_the_right_sentence_do_not_pass_as_its_answer(ask, fakes, monkeypatch, profile, reply):
    monkeypatch.setattr(fakes.reader, "extract", lambda *_: Extract("Rose Cottage", 9))
    fakes.generator.parameters = 10**10 if profile == "full" else 10**8
    files = {"a.md": "The house, named after his wife Rose, was called Rose Cottage."}
    answer = ask(files, "What was the house called?", reply, short=True, temperature=0.1)
    is_declined = profile == "full" and reply != "Rose Cottage"
    assert (len(fakes.generator.prompts), answer.text) == (1, None if is_declined else "Rose Cottage")


def test_words_that_the_passage_lacks_are_no_answer(ask, fakes, monkeypatch):
    monkeypatch.setattr(fakes.reader, "extract", lambda *_: Extract("Lima", 9))
    monkeypatch.setattr(fakes.reader, "relevance", lambda *_: -3)
    assert ask({"a.md": "The capital of Peru is large."}, "What is the capital of Peru?").outcome == "unsure"


def test_a_question_off_the_subject_is_absent_and_reaches_no_generator(indexed, rag, fakes):
    indexed(RETURNS)
    for profile in ("small", "full"):
        done = rag("ask", "What is the capital of Peru?", "--profile", profile)
        assert (done.status, done.out) == (1, "Not in your documents. No passage is on the subject.\n")
    answer = rag("ask", "What is the capital of Peru?", "--json").json
    assert [answer[key] for key in ("outcome", "answer", "declined", "citations")] == ["absent", None, True, []]
    assert (answer["nearest"][0]["path"], fakes.generator.prompts) == ("docs/returns.md", [])


def test_in_doubt_the_closest_passage_is_shown_and_not_claimed(indexed, rag):
    indexed(RETURNS)
    done = rag("ask", ASKED, "--cutoff", "1")
    assert (done.status, done.out.splitlines()[0]) == (1, "Not sure. No passage clearly answers it.")
    assert ("»Faulty goods may" in done.out, "docs/returns.md:3" in done.out) == (True, True)
    for flag in ("--short", "--no-sources"):
        done = rag("ask", ASKED, "--cutoff", "1", flag)
        assert ("Faulty" in done.out, "Faulty" in done.err) == (False, True)
    answer = rag("ask", ASKED, "--cutoff", "1", "--json").json
    assert (answer["outcome"], answer["answer"], answer["closest"]["quote_lines"]) == ("unsure", None, [3, 3])
    assert rag("ask", ASKED, "--cutoff", "1", "--always", "--json").json["outcome"] == "answered"


def test_the_profile_goes_by_the_generators_size(indexed, fakes):
    index = indexed(RETURNS)
    for fakes.generator.parameters, profile in ((1_700_000_000, "small"), (4_000_000_000, "full"), (None, "full")):
        assert index.ask(ASKED).profile == profile


@pytest.mark.parametrize("padding", ["", "The office has a kitchen and a roof garden for the use of staff. " * 6])
def test_a_rule_keeps_its_exception(ask, padding):
    rule = "Staff may work remotely 3 days a week, if their manager agrees. This does not apply during probation."
    answer = ask({"a.md": padding + rule}, "How many days may staff work remotely?", "Staff may work remotely 3 days.")
    assert answer.text == rule


def test_a_yes_or_no_comes_with_the_sentence_that_settles_it(ask):
    files = {"a.md": "Do not enable these modes:\n\n- Simple mode\n- Offline mode\n", "b.md": "You may keep one cat."}
    assert ask(files, "Should I enable Offline mode?").text == "No. Do not enable these modes:\n- Offline mode"
    assert ask(files, "Can I keep a cat?").text == "Yes. You may keep one cat."
    assert ask(files, "Can I keep a cat?", short=True).text == "Yes"
    assert ask(files, "Can I keep two cats?").outcome == "unsure"


@pytest.mark.parametrize(("chances", "odds"), [((0.1, 0.2), 5), ((0.2, 0.1), 0.5)])
def test_a_yes_or_no_that_its_own_quote_does_not_bear_out_is_unsure(ask, fakes, monkeypatch, chances, odds):
    monkeypatch.setattr(fakes.checker, "entailment", lambda *_: Entailment(*chances))
    monkeypatch.setattr(fakes.reader, "verdict", lambda *_: odds)
    answer = ask({"a.md": "You may keep one cat.\n\nThe garden is shared.\n"}, "Can I keep a cat?")
    assert (answer.outcome, answer.closest.quote) == ("unsure", "You may keep one cat.")


def test_an_answer_does_not_stop_at_a_lead_in_that_ends_its_chunk(ask):
    opening = "The walk is long and the weather may turn. " * 30 + "Your rucksack weight limits follow:"
    table = "| Age | Kilos |\n|---|---|\n" + "".join(f"| {n} {'or so ' * 30} | {n // 2} |\n" for n in (10, 16))
    answer = ask({"a.md": f"{opening}\n\n{table}"}, "What are the rucksack weight limits?")
    assert "Kilos: 8" in answer.text
    assert answer.text.count("limits follow:") == 1


@pytest.mark.parametrize("profile", ["small", "full"])
def test_an_answer_runs_on_over_a_page_break(ask, fakes, profile):
    pdf, fakes.generator.parameters = FPDF(), 10**10 if profile == "full" else 10**8
    pdf.set_font("Helvetica")
    pages = ("To collect the key, bring a photograph, proof of address,", "the deposit and the signed form.")
    for text in pages:
        pdf.add_page()
        pdf.cell(text=text)
    answer = ask({"a.pdf": bytes(pdf.output())}, "What do I bring to collect the key?", "Bring a photograph of 3 cats.")
    assert answer.text == "\n".join(pages)


def test_a_how_to_gets_every_step_across_chunks(ask):
    steps = "\n".join(["To drain the boiler:", *STEPS])
    files = {"a.md": f"# Boiler\n\n## Draining\n\n{steps}\n\n## Other\n\nNothing."}
    answer = ask(files, "How do I drain the boiler?")
    assert (answer.text, "\n".join(citation.quote for citation in answer.citations)) == (steps, steps)
    assert "goes on" in ask(files, "How do I drain the boiler?", budget=80).notes[0]


def test_a_how_to_runs_through_prose_to_its_code_block_and_not_into_the_next_procedure(ask):
    own = "To clear the queue:\n\n1. Stop the printer.\n\nWait a little.\n\n2. Run this:\n\n```\ncancel -a\n```"
    answer = ask({"a.md": f"{own}\n\nTo add paper:\n\n1. Open the tray.\n"}, "How do I clear the queue?")
    assert answer.text == own.replace("\n\n", "\n")


def test_a_question_about_one_step_gets_that_step(ask):
    files = {"a.md": "To drain it:\n\n1. Let the boiler cool for 2 hours.\n2. Open the valve.\n"}
    assert "valve" not in ask(files, "How long must the boiler cool?").text


def test_a_language_that_the_reader_does_not_know_is_answered_by_quoting(ask, fakes):
    files = {
        "a.md": "Der Zug fährt um acht Uhr ab und ist nicht sehr schnell.\n\nDie Miete für das Haus beträgt 900 Euro."
    }
    assert ask(files, "Was beträgt die Miete für das Haus?").text == "Die Miete für das Haus beträgt 900 Euro."
    other = ask(files, "Was beträgt die Kaution für das Haus?")
    assert (other.outcome, "900 Euro" in other.closest.quote) == ("unsure", True)
    assert (ask(files, "Wer malte Guernica?").outcome, fakes.reader.texts) == ("absent", [])


def test_a_sentence_that_answers_goes_before_a_sum(ask):
    bank = "Date,Category,Amount\n" + "".join(f"2025-0{n}-01,Rent,950\n2025-0{n}-03,Food,{n}0\n" for n in (2, 3, 4))
    files = {"lease.md": "The rent is £950 a month.", "bank.csv": bank}
    assert ask(files, "How much is the rent?").text == "The rent is £950 a month."
    assert ask(files, "What is the total amount for rent?").text.startswith("2,850")


def test_a_typing_slip_is_mended_from_the_passages_and_said(ask):
    answer = ask(
        {"a.md": "A sabbatical lasts 12 weeks.", "b.md": "Leave lasts 5 weeks."}, "how long does a sabatical last"
    )
    assert (answer.text, answer.notes) == (
        "A sabbatical lasts 12 weeks.",
        ("“sabatical” is taken to mean “sabbatical”.",),
    )
    assert answer.restated == ("how long does a sabbatical last",)
    assert ask({"c.md": "Post to Australia lasts 9 days."}, "How long does post to Austria last?").declined


def test_an_overview_gives_the_opening_and_is_not_declined(ask):
    files = {
        "a.md": "# Survey\n\nThis survey records the fruit trees of the parish.\n\n## Findings\n\nMost are apples."
    }
    answer = ask(files, "What is this document about?")
    assert answer.text == "This survey records the fruit trees of the parish.\nMost are apples."


def test_a_comparison_reads_both_files(ask):
    files = {"a.md": "A day ticket costs £6.", "b.md": "The rover pass costs £11.", "c.md": "Bins go out on Friday."}
    answer = ask(files, "Compare a day ticket and the rover pass")
    assert [citation.passage.path.name for citation in answer.citations] == ["a.md", "b.md"]


def test_where_two_files_disagree_both_are_cited(ask):
    answer = ask(RETURNS | {"faq.md": "Faulty goods may be returned within 14 days."}, ASKED, "Within 30 days.")
    assert [citation.passage.path.name for citation in answer.citations] == ["returns.md", "faq.md"]
    assert "14 days" in answer.notes[0]
    agreeing = ask(RETURNS | {"faq.md": "Faulty goods may be returned within thirty days."}, ASKED, "Within 30 days.")
    assert agreeing.notes == ()


def test_evidence_is_dropped_to_fit_a_small_window_and_is_not_cited(ask, fakes):
    fakes.generator.window, fakes.generator.parameters = 520, None
    files = {f"{n}.md": f"The key of lock {n} is " + f"{n:x}f3a9" * 60 + "鍵" * 40 + "." for n in range(20)}
    answer = ask(files, "What is the key of the lock?", k=20, budget=5000, always=True)
    assert fakes.generator.shown.count("The key") == 1
    assert [answer.citations[n - 1].quote in fakes.generator.shown for n in answer.claims[0].citations] == [True]
    with pytest.raises(rag_cli.RagError, match="no room for evidence"):
        ask(files, "What is the key of the lock " + "and of the lock " * 100, always=True)


def test_a_file_that_only_shares_words_with_a_denial_does_not_disagree(ask):
    files = {
        "a.md": "You can't stop a server that has a replica.",
        "b.md": "# Stop\n\nYou can make a new replica of a server.",
    }
    assert (
        ask(files, "Can I stop a server that has a replica?", " you can't stop a server that has a replica.").notes
        == ()
    )


@pytest.mark.parametrize(("links", "is_shown"), [(1, True), (3, False)])
def test_the_reader_sees_a_passages_only_address(ask, fakes, links, is_shown):
    text = " ".join(f"Fill in [the claim form {n}](https://forms.example.org/{n})." for n in range(links))
    ask({"claims.md": text}, "What is the address of the claim form?")
    assert ("forms.example.org" in fakes.reader.texts[0]) == is_shown
