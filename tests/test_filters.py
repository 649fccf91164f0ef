"""Documents' properties, and the filters that use them."""

import asyncio
import os
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from rag_cli import formats
from rag_cli.blocks import Properties
from tests.conftest import write

STATED = {
    "march.md": Properties("Minutes", "2024-03-05", "properties", ("Reyes, Dana",), ("work/board",), ("Kickoff",)),
    "june.md": Properties("", "2024-06", "name", ("Dan Müller",), ("Home",)),
    "year.txt": Properties("", "2023", "text"),
    "plain.txt": Properties(),
}


@pytest.fixture
def stated(monkeypatch):
    """What the readers find is the formats' own tests' business."""
    stated, read = dict(STATED), formats.read
    monkeypatch.setattr(formats, "read", lambda source: replace(read(source), properties=stated[source.name]))
    return stated


@pytest.fixture(autouse=True)
def documents(stated, rag):
    for number, name in enumerate(stated):
        write(f"docs/{name}", f"The gate code is {number}.")
    set_time("docs/plain.txt", 2019)
    rag("index", "docs")


def set_time(path, year):
    os.utime(path, (0, datetime(year, 7, 1, 12).astimezone(UTC).timestamp()))


def stems(records):
    return {Path(record["path"]).stem for record in records}


def test_the_list_gives_the_properties_and_marks_the_last_resort(rag, index):
    listed = {Path(d["path"]).stem: d for d in rag("index", "list", "--json").json["documents"]}
    assert [listed["march"][key] for key in ("title", "date", "authors", "tags", "aliases")] == [
        "Minutes", "2024-03-05", ["Reyes, Dana"], ["work/board"], ["Kickoff"],
    ]  # fmt: skip
    assert (listed["plain"]["date"], listed["plain"]["date_source"]) == ("2019-07-01", "file")
    assert "2019-07-01 (file time)" in rag("index", "list", "--long").out
    set_time("docs/plain.txt", 2020)
    index.update()
    assert [document.date for document in index.documents(until=date(2020, 7, 1))] == ["2020-07-01"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--since 2024", "march june"),
        ("--since 2024-03-05 --until 2024-03-05", "march"),
        ("--since 2024-03-06", "june"),
        ("--since 2024-06-30 --until 2024", "june"),
        ("--until 2024-03", "march year plain"),
        ("--since 2023-12 --until 2023-12", "year"),
        ("--author dana", "march"),
        ("--author dan", "june"),
        ("--author muller --author reyes", "march june"),
        ("--tag #home", "june"),
        ("--tag work", "march"),
        ("--type .TXT", "year plain"),
        ("--type txt --since 2020", "year"),
        ("--in *.md --until 2024-04", "march"),
        ("--since 2099", ""),
    ],
)
def test_a_filter_chooses_the_same_documents_for_a_list_and_a_search(rag, flags, expected):
    assert stems(rag("index", "list", "--json", *flags.split()).json["documents"]) == set(expected.split())
    for how in ("--all", "--mode=hybrid", "--mode=dense"):
        assert stems(rag("search", "gate", how, "--json", *flags.split()).json["hits"]) == set(expected.split())


def test_filters_come_before_the_cut(rag, stated):
    for number in range(120):
        stated[f"{number}.md"] = Properties()
        write(f"docs/{number}.md", f"Gate code, gate code {number}")
    rag("index", "update")
    assert stems(rag("search", "gate code", "-k", "1", "--tag", "home", "--json").json["hits"]) == {"june"}


@pytest.mark.parametrize("command", ["ask", "chat"])
def test_an_answer_keeps_to_the_filters(rag, command):
    done = rag(command, "--author", "Dana Reyes", "--json", stdin="What is the gate code?\n")
    assert stems(done.json["citations"]) == {"march"}
    assert rag(command, "--since", "2099", "--json", stdin="What is the gate code?\n").json["declined"]


def test_an_mcp_client_can_filter(index):
    from rag_cli.serve.mcp import server_for

    result = asyncio.run(server_for(index).call_tool("search", {"query": "gate", "since": "2024", "tag": "home"}))
    assert stems(result.structured_content["hits"]) == {"june"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--since lately", "--since lately is no date"),
        ("--since 6m", "--since 6m is no date"),
        ("--since 01/02/2024", "is no date"),
        ("--since 99999999999d", "is no date"),
        ("--since today --until 7d", "--since today is after --until 7d"),
        ("--until 2024-13", "--until 2024-13 is no date"),
        ("--since 2023-02-30", "is no date"),
        ("--since 2025 --until 2024-12-31", "is after"),
        ("--tag Hom", "No document has the tag Hom. Did you mean Home?"),
        ("--tag zzz", "The tags are: Home; work/board."),
        ("--author Zed", "No document has the author Zed"),
        ("--type pdf", "The types are: md; txt."),
    ],
)
@pytest.mark.parametrize("command", [("search", "gate"), ("index", "list")])
def test_a_bad_filter_is_named(rag, command, flags, message):
    done = rag(*command, *flags.split())
    assert (done.status, done.out, message in done.err) == (2, "", True)


@pytest.mark.parametrize(("query", "name"), [("kickoff", "march.md"), ("home", "june.md")])
def test_a_note_is_found_by_its_alias_or_tag(index, query, name):
    for options in ({}, {"mode": "keyword"}, {"every": True}):
        assert index.search(query, **options).hits[0].path.name == name
