"""Follow-ups that the generator restates, and several questions in one."""

import pytest

from rag_cli.jobs.restate import parts_of

DOCS = {
    "bridge.md": "The bridge was built from steel. The bridge was finished in 1924.",
    "shed.md": "The shed was finished in 1990. The shed roof leaks in heavy rain.",
    "bank.csv": "Date,Category,Amount\n2025-03-04,Groceries,60\n2025-04-01,Rent,950\n2025-04-06,Groceries,44\n",
}
BRIDGE, ROOF = "What was the bridge built from?", "When does the shed roof leak?"
BOTH = "What was the bridge built from, and when does the shed roof leak?"


@pytest.fixture
def large(indexed, fakes):
    fakes.generator.parameters = 3_000_000_000
    return indexed(DOCS)


def test_a_follow_up_goes_the_way_of_its_restatement_which_is_shown(large, fakes):
    fakes.generator.replies["restate"] = "Unsaid: the bridge\nWhen was the bridge finished?"
    fakes.generator.reply = "The bridge was built from steel."
    first = large.ask(BRIDGE)
    fakes.generator.reply = "The bridge was finished in 1924."
    second = large.ask("When was it finished?", history=[first])
    assert (second.question, second.restated) == ("When was it finished?", ("When was the bridge finished?",))
    assert (second.text, second.notes) == (fakes.generator.reply, ("Taken as: When was the bridge finished?",))
    assert fakes.generator.tasks["restate"] == [
        f"Earlier: {BRIDGE}\nAnswer: {first.text}\n\nQuestion: When was it finished?"
    ]
    assert "\n\nQuestion: When was the bridge finished?\n" in fakes.generator.prompts[-1].messages[-1].content


def test_a_follow_up_keeps_the_conditions_of_a_sum_and_hands_them_on(large, fakes):
    first = large.ask("how much went on groceries in March?")
    fakes.generator.replies["restate"] = "and April?"
    second = large.ask("and April?", history=[first], short=True)
    large.ask("and on rent?", history=[first, second])
    assert second.text == "44"
    assert fakes.generator.tasks["restate"][-1].startswith("Earlier: how much went on groceries in April?\n")


def test_a_follow_up_that_only_adds_a_date_keeps_the_conditions_of_a_sum(indexed):
    index = indexed(DOCS)
    first = index.ask("how much went on groceries?")
    assert index.ask("how much of that was in April", history=[first], short=True).text == "44"


@pytest.mark.parametrize(
    "reply", ["when does the shed roof leak?", "The bridge is of steel.", "NOT IN THE DOCUMENTS", BRIDGE, "a?\n" * 60]
)
def test_a_new_subject_and_a_restatement_that_is_no_question_leave_the_turn_as_typed(large, fakes, reply):
    fakes.generator.replies["restate"], fakes.generator.reply = reply, "The shed roof leaks in heavy rain."
    answer = large.ask(ROOF, history=[large.ask(BRIDGE)])
    assert (answer.restated, answer.notes, "heavy rain" in answer.text) == ((), (), True)


def test_a_follow_up_of_two_questions_is_restated_and_then_split(large, fakes):
    both = ["When was the bridge finished?", ROOF]
    fakes.generator.replies |= {"restate": f"Unsaid: the bridge\n{' '.join(both)}", "split": "\n".join(both)}
    answer = large.ask(f"When was it finished? {ROOF}", history=[large.ask(BRIDGE)])
    assert (list(answer.restated), fakes.generator.tasks["split"]) == (both, [f"Question: {' '.join(both)}"])


def test_a_plain_question_is_not_restated(large, fakes):
    large.ask("Was the bridge built from steel and stone?")
    assert list(fakes.generator.tasks) == ["route"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Who pays? And when is it due?", ["Who pays?", "when is it due?"]),
        ("how long is leave and is it paid", ["how long is leave", "is it paid"]),
        ("Wer zahlt die Miete und wann ist sie fällig?", ["Wer zahlt die Miete", "wann ist sie fällig?"]),
        ("What was the rent? Answer in millions.", None),
        ("When and where is the exam?", None),
        ("What if I am late and can not attend?", None),
        ("What do salt and pepper cost?", None),
    ],
)
def test_a_turn_is_cut_only_where_a_second_question_begins(text, parts):
    assert parts_of(text) == (parts or [text])


@pytest.mark.parametrize("profile", ["small", "full"])
def test_two_questions_are_one_answer_with_each_ones_source(indexed, rag, fakes, profile):
    indexed({"bridge.md": "The bridge was built from steel.", "shed.md": "The shed roof leaks in heavy rain."})
    fakes.generator.replies["split"] = f"{BRIDGE}\n{ROOF}"
    answer = rag("ask", BOTH, "--json", "--profile", profile, "-k", 1).json
    assert answer["answer"] == "The bridge was built from steel.\n\nThe shed roof leaks in heavy rain."
    assert [claim["citations"] for claim in answer["claims"]] == [[1], [2]]
    assert [(c["n"], c["path"]) for c in answer["citations"]] == [(1, "docs/bridge.md"), (2, "docs/shed.md")]
    assert (answer["question"], len(answer["restated"])) == (BOTH, 2)
    printed = rag("ask", BOTH, "--profile", profile, "-k", 1).out
    assert printed.startswith("The bridge was built from steel. [1]\n\nThe shed roof leaks in heavy rain. [2]\n")


def test_where_one_of_two_is_answered_a_note_names_the_other(indexed):
    index = indexed(DOCS)
    answer = index.ask("What is the capital of Peru, and when does the shed roof leak?")
    assert (answer.outcome, answer.claims[0].citations, answer.claims[0].gap) == ("answered", (1,), "")
    assert answer.notes[0].startswith("Not answered: “What is the capital of Peru”")
    assert index.ask("What is the capital of Peru, and who painted the Mona Lisa?").outcome == "absent"
