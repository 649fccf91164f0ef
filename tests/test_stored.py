"""Indexes and adapters as releases stored them. An archive in stored/ is never made again: a new format adds one.

That of an index holds a project folder that was indexed with the fake embedder, and the output that it gave then.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import rag_cli
from rag_cli.models.interfaces import Message, Prompt
from rag_cli.models.loader import Models
from rag_cli.store.schema import FORMAT
from tests.conftest import SMALL
from tests.fakes import FakeModels

STORED = Path(__file__).with_name("stored")


def has(got, expected):
    """A later release may add keys."""
    if isinstance(expected, dict):
        return all(has(got[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(got) == len(expected) and all(map(has, got, expected))
    return got == expected


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_index_opens_whole(rag, monkeypatch, version):
    monkeypatch.setenv("RAG_UPDATE", "0")  # The output must come from what was stored.
    shutil.unpack_archive(STORED / f"index-{version}.zip")
    for case in json.loads(Path("expected.json").read_text(encoding="utf-8")):
        done = rag(*case["command"], "--json")
        assert done.status == 0, done.err
        assert has(done.json, case["output"]), (case, done.json)
    update = rag("index", "update", "--json").json
    # Front matter was stored as it is written, and is now read as properties.
    changed = sum(note.read_bytes().startswith(b"---") for note in Path().rglob("*.md"))
    assert (update["added"], update["removed"], update["embedded"]) == (0, 0, changed)


@pytest.mark.parametrize(
    ("short", "instructions", "turn"),
    [
        (
            False,
            "Give the short answer as one sentence, by quoting the part of the text that holds it, word for word.",
            (
                "Text (Lockers):\nThe code that opens locker 3 is 4111.\n\n"
                "Question: What is the code of locker 3?\nShort answer: 4111"
            ),
        ),
        (
            True,
            (
                "Answer the question with the few words that answer it, not a sentence. "
                "Use only the text, and its own words."
            ),
            "Text (Lockers):\nThe code that opens locker 3 is 4111.\n\nQuestion: What is the code of locker 3?",
        ),
    ],
)
def test_an_adapter_of_format_2_gets_the_prompts_that_it_was_trained_on(fakes, monkeypatch, short, instructions, turn):
    """These are the lessons that the release which wrote the adapter makes of this document."""
    shutil.unpack_archive(STORED / "adapter-2.zip")
    monkeypatch.setattr(FakeModels, "generator_name", vars(Models)["generator_name"])
    with rag_cli.Index.open(create=True, settings=rag_cli.Settings(adapter=Path("adapter"))) as index:
        index.add("docs")
        answer = index.ask("What is the code of locker 3?", short=short)
    [prompt] = fakes.generator.prompts
    assert prompt.messages == (Message("system", instructions), Message("user", turn))
    assert (prompt.adapted, prompt.opening, "4111" in answer.text) == (True, "", True)


@pytest.mark.real
def test_an_adapter_of_format_2_loads_with_its_own_model_and_is_on_only_for_its_prompts():
    shutil.unpack_archive(STORED / "adapter-2.zip")
    with closing(Models(rag_cli.Settings(adapter=Path("adapter"), cache=SMALL["RAG_CACHE"]))) as models:
        turn = (Message("user", "Is 4111 a number?"),)
        off, on, again = (models.generator().odds(Prompt(turn, adapted=adapted)) for adapted in (False, True, False))
        assert models.generator_name == SMALL["RAG_MODEL"]
    assert off == pytest.approx(again, abs=0.001) != on
