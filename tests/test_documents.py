"""Questions about documents as documents: places, dates, speakers, versions, acronyms, lists and definitions."""

import csv
import os
import shutil

import pytest

from rag_cli.documents.references import references_in
from rag_cli.documents.sentences import spoken
from rag_cli.documents.wording import wording_of
from rag_cli.search.evidence import units_of
from tests.conftest import PROJECT, write

CODE = '''"""Backups."""

KEEP_DAYS = 14


def prune(folder):
    return is_expired(folder)


class Shelf:
    def is_expired(self):
        return self.age > KEEP_DAYS
'''


@pytest.fixture
def office(index):
    shutil.copytree(PROJECT / "examples/documents", "docs")
    shutil.copy(PROJECT / "examples/docs/home/lease.pdf", "docs")
    write("docs/backups.py", CODE)
    index.add("docs")
    return index


def cited(answer):
    return [citation.passage.path.name for citation in answer.citations]


def rules(limit, more=""):
    return f"# Compost rules\n\nThe limit for cadmium in compost is {limit} mg. Each batch is sampled twice.{more}"


# Wording


def test_most_requests_are_understood_and_no_look_up_among_them_is_routed_away():
    with (PROJECT / "benchmarks/documents/requests.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    missed = [row for row in rows if wording_of(row["question"]).intent != row["intent"]]
    assert len(missed) <= len(rows) / 10
    assert [row for row in missed if row["intent"] == "lookup"] == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See clause 3.2(b) and pp. 4-6 of my-lease.v2.pdf.", ["3.2(b)", "4", "my-lease.v2.pdf"]),
        ("Was it on 5 June 2024, or in March?", ["2024-06-05", "????-03"]),
        ("May I mail jan@example.com about $2020, or part of version 3.2?", []),
    ],
)
def test_references_are_parsed(text, found):
    assert [reference.value for reference in references_in(text)] == found


# Places


@pytest.mark.parametrize(
    ("question", "has", "lacks"),
    [
        ("What does clause 2.2 say?", "return all keys", "two months"),
        ("What does section 1 of alder-row.md say?", "deposit of £1,095", "notice"),
        ("What is on page 2 of lease.pdf?", "keep one cat", "£1,150"),
        ("What does the section on leave say?", "28 days", "paid out"),
        ("What does page 2 of the lease say about the roof?", "repairs the roof", "cat"),
        ("What is the rent in quay-street.md?", "£780", "£950"),
        ("What was discussed in the March meeting?", "10 May", "7 June"),
        ("Summarize the last meeting", "7 June", "10 May"),
        ("What is the Blue Book about?", "45 pence", "aliases"),
        ("What did Dana say about the budget?", "too small", "enough"),
        ("What did Omar say about the open day in the March meeting?", "10 May", "June"),
        ("Compare the rent in mill-lane.md and quay-street.md", "£1,200", "notice"),
    ],
)
def test_a_question_goes_to_what_it_points_to(office, question, has, lacks):
    streamed = []
    answer = office.ask(question, on_claim=streamed.append)
    assert (has in answer.text, lacks in answer.text, streamed) == (True, False, list(answer.claims))
    assert all(claim.supported and claim.citations for claim in answer.claims)


@pytest.mark.parametrize(
    ("question", "outcome", "reason"),
    [
        ("What is on page 9 of lease.pdf?", "absent", "No page 9 was found in lease.pdf."),
        ("What does clause 7.1 say?", "absent", "No clause 7.1 was found."),
        ("Summarize nothing.pdf", "absent", "No indexed file is called nothing.pdf."),
        ("Which files by Zed mention the roof?", "absent", "No document gives Zed"),
        ("What did Omar say about the second quote?", "unsure", "Omar does not use those words."),
        ("Who painted Guernica in mill-lane.md?", "unsure", "The search was kept to mill-lane.md."),
    ],
)
def test_what_is_not_there_is_named(office, question, outcome, reason):
    answer = office.ask(question)
    assert (answer.outcome, reason in answer.reason) == (outcome, True)


def test_a_place_that_many_documents_have_is_not_guessed(ask):
    files = {f"{name}.md": f"3.2 No {name} may be brought in." for name in ("dogs", "cats", "candles", "drums")}
    answer = ask(files, "What does clause 3.2 say?")
    assert (answer.outcome, answer.reason.startswith("4 documents could be meant")) == ("unsure", True)
    assert ask(files, "What does clause 3.2 say?", within=["docs/cats.md"]).text == files["cats.md"]


def test_a_reference_that_is_only_mentioned_narrows_nothing(ask):
    files = {
        "a.md": "# Course\n\n## 2. Books\n\nBuy any edition.\n\n## 3. Times\n\nSection 2 meets in room 14.",
        "2024-03-01.md": "The hall is cold.",
        "b.md": "The fair in March has 12 stalls.",
    }
    assert "room 14" in ask(files, "In which room does section 2 meet?").text
    assert "12 stalls" in ask(files, "How many stalls has the fair in March?").text


def test_a_search_goes_to_a_place(office):
    assert {hit.chunk.page for hit in office.search("page 2 of lease.pdf").hits} == {2}
    assert {hit.path.name for hit in office.search("rent in mill-lane.md").hits} == {"mill-lane.md"}


def test_a_large_model_gets_the_question_as_typed_and_is_told_the_place(office, fakes):
    fakes.generator.parameters = None
    office.ask(question := "On page 2 of lease.pdf, who repairs the roof?")
    assert f"\nQuestion: {question}\n" in fakes.generator.prompts[-1].messages[-1].content
    assert ("page 2" in fakes.generator.shown, "£1,150" in fakes.generator.shown) == (True, False)


def test_a_sender_in_a_mailbox_is_kept_to(ask):
    def message(sender, body):
        return f"From x Mon Mar  3 10:00:00 2025\nFrom: {sender} <a@example.com>\nSubject: Launch\n\n{body}\n\n"

    box = message("Dana Reyes", "The launch needs a week more.") + message("Omar Haddad", "The launch is on time.")
    answer = ask({"mail.mbox": box}, "What did Omar say about the launch?")
    assert ("on time" in answer.text, "week" in answer.text) == (True, False)


CHAT = """[13.03.25, 14:02:33] Dana Reyes: We talked for long. The launch needs a week more of testing.
[13.03.25, 14:05:10] Omar Haddad: I will tell the printers about that.
[20.03.25, 09:00:00] Dana Reyes: The launch is on time after all.
[20.03.25, 09:01:00] Omar Haddad: That is good to hear from you.
"""


def test_a_date_points_to_the_messages_of_that_day_in_a_chat_export(ask):
    answer = ask({"team.txt": CHAT}, "What was said about the launch on 13 March 2025?")
    assert ("week" in answer.text, "on time" in answer.text) == (True, False)


def test_a_sentence_of_a_chat_export_names_its_speaker_once_and_one_of_mail_does_not(indexed):
    index = indexed(
        {"team.txt": CHAT, "mail": "From: Bo <b@example.com>\nDate: 3 Mar 2025 10:00\nMessage-ID: <1>\n\nNo."}
    )
    units = [
        unit for name in ("team.txt", "mail") for p in index.show(f"docs/{name}") for unit in units_of(p, "", set())
    ]
    said = list(map(spoken, units))
    assert said[:2] == [CHAT.partition(" The")[0], "Dana Reyes: The launch needs a week more of testing."]
    assert (said[-1], units[-1].block.date) == ("No.", "2025-03-03")


def test_in_a_chat_it_is_the_document_in_hand(office):
    first = office.ask("How much is the deposit in alder-row.md?")
    assert set(cited(office.ask("Summarize it", history=[first]))) == {"alder-row.md"}


# Versions


@pytest.mark.parametrize(
    "names",
    [
        ("rules-2012.md", "rules-2018.md", "rules-2024.md"),
        ("rules_v2.md", "rules_v9.md", "rules_v10.md"),
        ("2012/rules.md", "2018/rules.md", "2024/rules.md"),
        ("rules draft.md", "rules.md", "rules final.md"),
    ],
)
def test_the_wanted_version_answers_and_the_others_are_said_to_differ(ask, names):
    files = dict(zip(reversed(names), map(rules, (1.2, 2.4, 3.5)), strict=True))
    for asked, limit in (("the latest", "1.2"), ("the", "1.2"), ("the previous", "2.4"), ("the original", "3.5")):
        answer = ask(files, f"What is {asked} limit for cadmium in compost?")
        assert (limit in answer.text, "of 3 versions" in answer.notes[0], "differ" in answer.notes[0]) == (True,) * 3


def test_a_year_in_the_question_chooses_and_versions_that_agree_need_no_note(ask):
    files = {"rules-2012.md": rules(3.5), "rules-2024.md": rules(1.2)}
    assert "3.5" in ask(files, "What was the limit for cadmium in compost in 2012?").text
    answer = ask(files, "How often is each batch sampled?")
    assert (cited(answer), answer.notes) == (["rules-2024.md"], ())


def test_a_version_that_repeats_an_old_one_is_not_lost(ask):
    more = " Samples are kept in a cool and dark store for twelve months, and are then given back to their owner." * 2
    files = {f"rules-{year}.md": rules(limit, more) for year, limit in ((2012, 3.5), (2018, 2.4), (2024, 3.5))}
    assert cited(ask(files, "What is the current limit for cadmium in compost?"))[0] == "rules-2024.md"


def test_the_files_own_times_count_only_when_age_is_asked_and_are_owned_up_to(index):
    for day, (name, limit) in enumerate((("rules.md", 3.5), ("rules.txt", 1.2)), 1):
        os.utime(write(f"docs/{name}", rules(limit)), (day * 10**6,) * 2)
    index.add("docs")
    answer = index.ask("What is the latest limit for cadmium in compost?")
    assert ("1.2" in answer.text, "own times" in answer.notes[0]) == (True, True)
    assert "disagree" in index.ask("What is the limit for cadmium in compost?").notes[0]


def test_minutes_do_not_hide_each_other_and_later_ones_are_pointed_to(ask):
    files = {
        "minutes-2025-03-04.md": "The open day is 10 May. Six helpers are needed.",
        "minutes-2025-04-01.md": "Because the roof and gutters will not be ready, we moved our open day to 7 June.",
    }
    assert cited(ask(files, "How many helpers are needed?")) == ["minutes-2025-03-04.md"]
    answer = ask(files, "When is the open day?")
    assert ("10 May" in answer.text, "7 June" in answer.notes[0]) == (True, True)
    assert "7 June" in ask(files, "When is the open day now?").text


# Acronyms

LEDGER = {"systems.md": "The Central Parts Ledger records 900 spare parts.", "park.md": "The car park opens at six."}


@pytest.mark.parametrize("typed", ["CPL", "cpl"])
def test_an_acronym_finds_the_words_that_spell_it(ask, index, typed):
    answer = ask(LEDGER, f"What does the {typed} record?")
    assert ("900" in answer.text, "Central Parts Ledger" in answer.notes[0]) == (True, True)
    assert [hit.path.name for hit in index.search(typed, mode="keyword").hits] == ["systems.md"]


def test_a_long_form_finds_its_acronym(ask):
    files = {"terms.md": "We speak of paid time off (PTO).", "exit.md": "Unused PTO lapses after 90 days."}
    assert cited(ask(files, "When does unused paid time off lapse?")) == ["exit.md"]
    assert cited(ask(files, "Which files mention paid time off?")) == ["terms.md", "exit.md"]


@pytest.mark.parametrize(
    ("more", "question"),
    [
        ("The City Public Library lends books.", "What is the CPL?"),
        ("We met Cora Ann Tull there.", "Where is the cat?"),
        ("We met Wren Ada Smith there.", "WHERE WAS THE LEDGER"),
    ],
)
def test_initials_that_match_by_chance_are_not_taken(ask, more, question):
    answer = ask(LEDGER | {"more.md": more}, question)
    assert "taken to mean" not in f"{answer.notes} {answer.reason}"


# The whole index


def test_the_documents_are_counted_and_listed_with_a_quote_each(office):
    assert office.ask("How many documents do I have?").text == "The index has 9 documents (7 .md, 1 .py, 1 .pdf)."
    assert office.ask("How many PDFs do I have?", short=True).text == "1"
    assert office.ask("How many documents do I have?", short=True, tag=["staff"]).text == "1"
    answer = office.ask("What do I have?")
    assert sorted(cited(answer)) == sorted(document.path.name for document in office.documents())


def test_every_file_that_mentions_something_is_found_past_the_cut(ask, monkeypatch):
    monkeypatch.setattr("tests.fakes.WIDTH", 2048)  # Words that hash alike would be alike in meaning.
    files = {f"{n}.md": f"Note {n}. The fire alarm rang." for n in range(60)}
    files |= {"apart.md": "The alarm clock fell in the fire.", "none.md": "All is calm."}
    answer = ask(files, "Which files mention the fire alarm?")
    assert answer.claims[0].text == "60 of 62 documents mention “fire alarm”."
    assert {citation.quote for citation in answer.citations} == {"The fire alarm rang."}
    assert ("rag search --all --files 'fire alarm'" in answer.notes[0], "apart.md" in answer.notes[1]) == (True, True)
    assert ask(files, "How many files mention the fire alarm?", short=True).text == "60"
    assert ask(files, "Which files mention asbestos?").outcome == "absent"


def test_search_files_lists_no_file_that_is_unrelated(indexed):
    assert [hit.path.name for hit in indexed(LEDGER).search("spare parts", files=True).hits] == ["systems.md"]


@pytest.mark.parametrize("question", ["Which documents do I need for a visa?", "How many books do I have?"])
def test_a_question_that_only_sounds_like_a_list_is_looked_up(ask, question):
    answer = ask({"a.md": "For a visa you need these documents: a passport. You have 3 books."}, question)
    assert "index" not in answer.text


@pytest.mark.parametrize(
    ("name", "line", "code"),
    [
        ("is_expired", 11, "return self.age"),
        ("Shelf.is_expired", 11, "return self.age"),
        ("backups.prune", 6, "def prune"),
        ("the shelf class", 10, "class Shelf:"),
        ("KEEP_DAYS", 3, "KEEP_DAYS = 14"),
    ],
)
def test_a_definition_is_given_and_not_a_use(office, name, line, code):
    answer = office.ask(f"Where is {name} defined?")
    assert (f"backups.py, line {line}:" in answer.text, code in answer.text, len(answer.claims)) == (True, True, 1)


def test_two_files_are_compared_by_the_sentences_that_differ(ask):
    answer = ask({"a.md": rules(3.5), "b.md": rules(1.2)}, "What changed between a.md and b.md?")
    assert ("3.5" in answer.text, "1.2" in answer.text, "sampled" in answer.text) == (True, True, False)
