"""Follow-ups, and the chat's commands."""

from pathlib import Path

import pytest

DOCS = {
    "bridge.md": "The bridge was built from steel. The bridge was finished in 1924.",
    "shed.md": "The shed was finished in 1990. The shed roof leaks in heavy rain.",
}
SHOP = {
    "shop.md": "# Delivery\n\nStandard delivery takes 5 days.\n\nExpress delivery takes 2 days.\n\n"
    "Parcels go by Northway.\n\n# Cards\n\nGift cards last for 3 years.",
    "bills.csv": "Month,Gas,Water\nMarch,61,31\nApril,52,29\n",
}
BRIDGE, ROOF = "What was the bridge built from?", "When does the shed roof leak?"
DELIVERY = "How long does standard delivery take?"


def chat(rag, *turns, flags=()):
    return rag("chat", "--json", *flags, stdin="".join(f"{turn}\n" for turn in turns))


@pytest.mark.parametrize(("first", "year"), [(BRIDGE, "1924"), (ROOF, "1990")])
def test_a_follow_up_is_answered_of_the_conversations_subject(indexed, rag, first, year):
    indexed(DOCS)
    _, second = chat(rag, first, "And when was it finished?").lines
    assert (second["question"], first in second["restated"][0]) == ("And when was it finished?", True)
    assert year in second["answer"]


def test_a_new_subject_is_answered_as_ask_answers_it_and_is_followed_in_its_turn(indexed, rag):
    indexed(DOCS)
    _, second, third = chat(rag, BRIDGE, ROOF, "When was it finished?").lines
    assert second | {"seconds": 0} == rag("ask", ROOF, "--json").json | {"seconds": 0}
    assert (second["restated"], ROOF in third["restated"][0], "1990" in third["answer"]) == ([], True, True)


def test_new_forgets_the_subject_and_quit_ends(indexed, rag):
    indexed(DOCS)
    done = chat(rag, BRIDGE, "/sources", "", "/new", "When was it finished?", "/quit", "Never asked")
    _, sources, forgotten = done.lines
    assert (done.status, sources["passages"][0]["text"], forgotten["restated"]) == (0, DOCS["bridge.md"], [])


def test_a_question_off_the_documents_leaves_no_subject(indexed, rag):
    indexed(DOCS)
    first, second = chat(rag, "What is the capital of Peru?", "What leaks?").lines
    assert (first["outcome"], second["restated"], second["outcome"]) == ("absent", [], "answered")


def test_more_gives_what_was_not_yet_quoted_until_the_section_ends(indexed, rag):
    indexed(SHOP)
    _, more, end = chat(rag, DELIVERY, "Tell me more.", "Tell me more.").lines
    assert more["answer"].split("\n") == ["Express delivery takes 2 days.", "Parcels go by Northway."]
    assert (end["outcome"], end["reason"]) == ("unsure", "That section says no more.")


def test_the_other_one_is_the_next_best_answer_to_the_subject(indexed, rag):
    indexed(SHOP)
    assert chat(rag, DELIVERY, "What about the other one?").lines[1]["answer"] == "Express delivery takes 2 days."


def test_a_follow_up_keeps_within_the_filter(indexed, rag):
    indexed(DOCS)
    for turn in chat(rag, BRIDGE, "When was it finished?", "Tell me more.", flags=["--in", "docs/shed.md"]).lines:
        assert {passage["path"] for passage in turn["citations"] + turn["nearest"]} <= {"docs/shed.md"}


def test_more_after_the_file_has_gone_is_declined(indexed, index):
    indexed(SHOP)
    first = index.ask(DELIVERY)
    Path("docs/shop.md").write_text("Nothing is sold here any longer.")
    index.update()
    assert index.ask("Tell me more.", history=[first]).declined


def test_save_writes_every_turn_and_over_no_file_but_its_own(indexed, rag):
    indexed(DOCS)
    Path("mine.md").write_text("Mine.")
    done = chat(rag, BRIDGE, "/save my chat.md", "/new", ROOF, "/save my chat.md", "/save mine.md")
    saved = Path("my chat.md").read_text()
    assert all(part in saved for part in (BRIDGE, "steel", ROOF, "heavy rain", "docs/shed.md"))
    assert (done.status, "is there already" in done.err, Path("mine.md").read_text()) == (2, True, "Mine.")


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        (["/save chat.md"], "nothing to save"),
        ([BRIDGE, "/save"], "takes the name of a file"),
        ([BRIDGE, "/save missing/chat.md"], "cannot be written"),
        ([BRIDGE, "/save a\0b"], "no name of a file"),
        ([BRIDGE, "/open first"], "takes the number of a source"),
    ],
)
def test_a_command_that_fails_says_why_and_the_chat_goes_on(indexed, rag, turns, cause):
    indexed(DOCS)
    *_, failure, last = chat(rag, *turns, ROOF).lines
    assert (cause in failure["error"], last["outcome"]) == (True, "answered")


def test_ctrl_c_stops_the_answer_and_not_the_chat(indexed, rag, fakes, monkeypatch):
    indexed(DOCS)
    stream, fakes.generator.reply = fakes.generator.stream, "The shed roof leaks in heavy rain."

    def interrupted(*_):
        monkeypatch.setattr(fakes.generator, "stream", stream)
        raise KeyboardInterrupt

    monkeypatch.setattr(fakes.generator, "stream", interrupted)
    done = rag(
        "chat", "--profile", "full", stdin="When was the bridge finished?\nWhen does the shed roof leak?\n/sources\n"
    )
    assert (done.status, "Stopped" in done.err, "1924" in done.out) == (0, True, False)
    assert (done.out.count("»The shed roof leaks"), done.out.count("finished in 1990")) == (2, 1)


def test_another_month_keeps_the_other_conditions_of_a_sum(indexed, rag):
    rows = "2025-03-04,Groceries,60\n2025-04-01,Rent,950\n2025-04-06,Groceries,44\n"
    indexed({"bank.csv": f"Date,Category,Amount\n{rows}"})
    assert chat(rag, "how much went on groceries in March?", "and April?", flags=["--short"]).lines[1]["answer"] == "44"
