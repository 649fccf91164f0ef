"""Follow-ups, and the chat's commands."""

import pytest

from rag_cli.serve.follow_up import Turn, resolve

DOCS = {
    "bridge.md": "The bridge was built from steel. The bridge was built in 1924.",
    "shed.md": "The shed was built in 1990. The shed roof leaks in heavy rain.",
}


@pytest.mark.parametrize(
    ("before", "answer", "text", "taken"),
    [
        ("What caused the outage?", "", "and when was that?", "when was the outage?"),
        ("Where was the bridge built?", "", "and when was that?", "when was the bridge built?"),
        ("What caused the outage?", "", "How long did it last?", "How long did the outage last?"),
        ("Who wrote Emma?", "It was by Jane Austen.", "Where was she born?", "Where was Jane Austen born?"),
        ("Where did Tesla work?", "In New York.", "Who was his father?", "Who was Tesla's father?"),
        ("How much was gas in March?", "", "What about April?", "How much was gas in April?"),
        ("How much was gas in March?", "", "and water?", "How much was water in March?"),
        ("When is the rent due?", "", "Why?", "Why (the rent due)?"),
        ("What caused the outage?", "", "And when is the rent due?", "when is the rent due?"),
        *[
            ("What caused the outage?", "", text, text)
            for text in (
                "When is the rent due?",
                "What is the rent?",
                "sourdough",
                "Is it safe to bleed radiators?",
                "Where was Tesla when he died?",
                "What pressure does the boiler need when it is cold?",
                "Who is Tesla?",
            )
        ],
    ],
)
def test_a_follow_up_is_filled_in_and_a_new_subject_is_left_alone(before, answer, text, taken):
    def similarity(one, other):
        return {one, other} in ({"March", "April"}, {"gas", "water"})

    assert resolve(text, Turn(before, before, answer), similarity).question == taken


def test_turns_from_a_pipe_keep_and_change_their_subject(indexed, rag):
    indexed(DOCS)
    turns = "What was the bridge built from?\nand when was it built?\n/sources\n\nWhen does the shed roof leak?\n"
    done = rag("chat", "--json", stdin=turns + "/new\nwhen was it?\n/quit\nNever asked\n")
    first, second, sources, third, forgotten = done.lines
    assert [turn["citations"][0]["path"] for turn in (first, second, third)] == ["docs/bridge.md"] * 2 + [
        "docs/shed.md"
    ]
    assert (second["question"], forgotten["question"]) == ("when was the bridge built?", "when was it?")
    assert (done.status, sources["passages"][0]["text"]) == (0, DOCS["bridge.md"])


def test_ctrl_c_stops_the_answer_and_not_the_chat(indexed, rag, fakes, monkeypatch):
    indexed(DOCS)
    stream = fakes.generator.stream

    def interrupted(*_):
        monkeypatch.setattr(fakes.generator, "stream", stream)
        raise KeyboardInterrupt

    monkeypatch.setattr(fakes.generator, "stream", interrupted)
    done = rag("chat", stdin="When was the bridge built?\nWhen does the shed roof leak?\n/sources\n")
    assert (done.status, "Stopped" in done.err, "1924" in done.out) == (0, True, False)
    assert (done.out.count("»The shed roof leaks"), done.out.count("built in 1990")) == (2, 1)
