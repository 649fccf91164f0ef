"""The Python interface: its keywords, and that every failure is a RagError."""

import inspect
import shutil
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import rag_cli
from rag_cli import settings
from tests.conftest import write


def test_the_keywords_of_a_search_are_its_options_with_their_defaults():
    parameters = inspect.signature(rag_cli.Index.search).parameters
    filters = settings.Filters().filters
    own = {each.name: each.default for each in fields(settings.SearchOptions) if each.name not in filters}
    assert {name: parameters[name].default for name in own} == own


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("-k 2 --short --max-tokens 9 --type md", {"k": 2, "short": True, "max_tokens": 9, "type": "md"}),
        (
            "--decode sequence --fast --prior-temperature 2",
            {"decode": "sequence", "fast": True, "prior_temperature": 2},
        ),
    ],
)
def test_flags_and_keywords_reach_the_pipeline_as_the_same_options(indexed, rag, monkeypatch, flags, keywords):
    index, given = indexed({"a.md": "The rent is 950."}), []

    def ask(context, text, *_, **__):
        given.append(context.options)
        return rag_cli.Answer(text)

    monkeypatch.setattr("rag_cli.jobs.turn.ask", ask)
    index.ask("rent", **keywords)
    rag("ask", "rent", *flags.split())
    assert given == [settings.AskOptions(**keywords)] * 2


@pytest.mark.parametrize(
    ("keywords", "record"), [(settings.AddKeywords, settings.AddOptions), (settings.FilterKeywords, settings.Filters)]
)
def test_the_shared_keywords_are_their_records_fields(keywords, record):
    assert [name for name in keywords.__annotations__ if name != "clear_excludes"] == [
        each.name for each in fields(record)
    ]


CALLS = {
    "search": ["rent"], "ask": ["rent"], "quiz": ["rent"], "add": ["docs"], "remove": ["docs"], "show": ["docs/a.md"],
    "update": [], "rebuild": [], "check": [], "documents": [], "status": [], "fingerprint": [], "watch": [],
}  # fmt: skip


def test_a_closed_index_says_that_it_is_closed(indexed):
    index = indexed({"a.md": "The rent is 950."})
    index.close()
    for method, arguments in CALLS.items():
        with pytest.raises(rag_cli.RagError, match="has been closed"):
            list(getattr(index, method)(*arguments))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(None), "must be a string"),
        (lambda index: index.search("rent", k="3"), "whole number"),
        (lambda index: index.search("rent", within=3), "a string or a path"),
        (lambda index: index.search("rent", within="~$lease.docx"), "No indexed file"),
        (lambda index: index.ask("rent", temperature="warm"), "a number"),
        (lambda index: index.ask("rent", beams=0), "1 or more"),
        (lambda index: index.ask("rent", shrot=True), "no option shrot. Did you mean short"),
        (lambda index: index.add("a\0b"), "cannot be the name"),
        (lambda index: index.show("\ud800"), "cannot be the name"),
        (lambda index: index.rebuild(chunk_words="many"), "whole number"),
        (lambda _: rag_cli.Index.temporary([]).__enter__(), "No source"),
        (lambda _: rag_cli.Index.open("~nobody-here/index"), "no index"),
        (lambda _: rag_cli.Settings(threads="two"), "whole number"),
    ],
)
def test_a_bad_argument_is_a_rag_error(indexed, call, message):
    with pytest.raises(rag_cli.RagError, match=message):
        call(indexed({"a.md": "The rent is 950."}))


def test_one_value_stands_for_a_list_and_text_for_a_path(index):
    write("docs/a.md", "The rent is 950.")
    write("docs/b.txt", "The rent was 900.")
    assert index.add(Path("docs"), include="*.md").added == 1
    assert len(index.search("rent \ud83d", within=Path("docs")).hits) == 1
    with rag_cli.Index.temporary("docs/b.txt") as other:
        assert [document.path.name for document in other.documents()] == ["b.txt"]
    given = rag_cli.Settings(cache="cache", model=Path("m.gguf"))
    assert (given.cache, given.model) == (Path("cache"), "m.gguf")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not delete a file that is open")
@pytest.mark.parametrize("discard", [shutil.rmtree, lambda folder: folder.rename("old")])
def test_an_open_index_goes_over_to_the_one_that_has_taken_its_place(indexed, discard):
    old = indexed({"gate.md": "The gate code is 4417."})
    assert old.search("gate").hits
    next(watching := old.watch())
    discard(old.path)
    with rag_cli.Index.open(create=True) as new:
        new.add(write("other/gate.md", "The gate code is 9052."))
        with pytest.raises(rag_cli.RagError, match="deleted or replaced"):
            next(watching)
        assert [hit.text for hit in old.search("gate").hits] == ["The gate code is 9052."]
        old.add(write("other/shed.md", "The shed is green."))
        assert ([each.path.name for each in new.documents()], new.check()) == (["gate.md", "shed.md"], [])
