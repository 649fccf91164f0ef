"""Named collections, and several indexes that are asked as one."""

import asyncio
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mcp import Client

from rag_cli import Index, RagError, Settings
from rag_cli.serve.mcp import server_for
from rag_cli.settings import config_path
from rag_cli.store import erase
from rag_cli.store.catalog import Catalog
from rag_cli.store.union import UnionCatalog
from rag_cli.tables import cache
from tests.conftest import PROJECT, write

RENT, LEAVE = "How much is the rent?", "How many days of paid leave do staff have?"
BOTH = ("-c", "home", "-c", "office")
BANK = "Date,Payee,Category,Amount\n{0}-03-01,ALDI,Groceries,{1}\n{0}-03-02,Shell,Fuel,7\n{0}-03-09,LIDL,Groceries,1\n"
SPENT = "What is the total amount for groceries?"


@pytest.fixture
def named(rag, home):
    """Writes files in a folder far from the current one, and makes a collection of that folder's name."""

    def make(name, files, *flags):
        for file, content in files.items():
            write(home / name / file, content)
        done = rag("index", home / name, "--name", name, *flags)
        assert done.status == 0, done.err

    return make


@pytest.fixture
def two(named):
    named("home", {"lease.md": "---\ntags: [flat, 'a b', flat/roof]\n---\nThe rent is £950 a month."})
    named("office", {"leave.md": "Staff have 28 days of paid leave a year. #staff"}, "--embedder", "fake/wide")


def test_collections_with_two_embedders_are_asked_as_one_and_each_source_says_its_own(two, rag, home):
    for question, name, text in ((RENT, "home", "£950"), (LEAVE, "office", "28 days")):
        answer = rag("ask", question, *BOTH, "--json").json
        assert text in answer["answer"]
        assert (answer["citations"][0]["collection"], answer["nearest"][0]["collection"]) == (name, name)
        assert rag("search", question, *BOTH, "--mode", "dense", "--json").json["hits"][0]["collection"] == name
    assert f"[1] {home / 'office/leave.md'}:1 (office)\n" in rag("ask", LEAVE, *BOTH).out
    assert list(Path().iterdir()) == []


def test_every_job_takes_collections(two, rag, home):
    checked = rag("verify", *BOTH, "--json", stdin="The rent is £950 a month. Staff have 28 days of paid leave.").json
    assert (checked["supported"], [own["collection"] for own in checked["citations"]]) == (True, ["home", "office"])
    turns = rag("chat", *BOTH, "--json", stdin=f"{RENT}\n{LEAVE}\n").lines
    assert [turn["citations"][0]["collection"] for turn in turns] == ["home", "office"]
    rows = rag("extract", *BOTH, "--field", f"days={LEAVE}", "--json").lines
    assert [(own := row["fields"]["days"]["citation"]) and own["collection"] for row in rows] == [None, "office"]
    assert rag("summarize", home / "office/leave.md", *BOTH, "--json").json["citations"][0]["collection"] == "office"
    assert "leave.md" in rag("ask", "Which files mention paid leave?", *BOTH).out
    assert rag("search", "rent", *BOTH, "--tag", "staff", "--json").json["hits"][0]["collection"] == "office"
    assert len(rag("index", "list", *BOTH).out.splitlines()) == 2


def test_python_and_mcp_take_collections(two, home):
    async def session(index):
        async with Client(server_for(index)) as client:
            found = await client.call_tool("search", {"query": LEAVE})
            read = await client.call_tool("read", {"path": found.structured_content["hits"][0]["path"]})
            return read.structured_content["chunks"][0]["collection"]

    with Index.open(collection=["home", "office"]) as index:
        assert asyncio.run(session(index)) == "office"
        with pytest.raises(RagError, match="one index at a time"):
            index.add(home / "home")
    with Index.open(settings=Settings(collection="home")) as index:
        assert index.ask(RENT).citations[0].passage.collection == "home"


def test_index_folders_may_be_repeated_and_have_no_name(rag):
    rag("index", write("a/lease.md", "The rent is £950 a month."), "--index", "A")
    rag("index", write("b/leave.md", "Staff have 28 days of paid leave a year."), "--index", "B")
    rag("init", "--index", "empty")
    flags = ("--index", "empty", "--index", "A", "--index", "B", "--index", "A")
    assert [hit["collection"] for hit in rag("search", "rent leave", *flags, "--json").json["hits"]] == [None, None]
    assert "£950" in rag("ask", RENT, *flags).out
    for command in (("index", "a"), ("index", "remove", "a"), ("init",), ("eval", PROJECT / "examples/questions.csv")):
        done = rag(*command, *flags)
        assert (done.status, "one index at a time" in done.err) == (2, True)


@pytest.mark.parametrize("mode", ["keyword", "dense", "hybrid"])
def test_scores_are_those_of_one_index_of_the_same_files(named, rag, home, mode):
    """In a few notes about otters the word is common, and in all the files it is rare."""
    named("few", {f"o{n}.md": f"Otter {'river' if n else 'bank'} note{'abcd'[n]}" for n in range(4)})
    named("many", {f"b{n}.md": f"Loan {'bank' if n < 9 else 'rate'} {chr(100 + n) * 4}" for n in range(12)})
    rag("index", home / "few", home / "many", "--index", "whole")

    def scores(*flags):
        hits = rag("search", "otter bank", "-k", "20", "--mode", mode, "--no-rerank", "--json", *flags).json["hits"]
        return {hit["path"]: hit["score"] for hit in hits}

    assert scores("-c", "few", "-c", "many") == pytest.approx(scores("--index", "whole"), abs=0.05)


def test_a_shard_s_rarity_counts_deleted_chunks_as_tantivy_does(named, home, monkeypatch):
    monkeypatch.setattr(erase, "AT_ONCE", 0)
    named("few", {f"{n}.md": "Otter" if n else "Vole" for n in range(6)})
    for n in (1, 2, 3):
        (home / f"few/{n}.md").unlink()
    with Index.open(collection="few") as index:
        index.update()
        with index.stages() as (view, _):
            [shard], found = view.keywords.shards, view.keywords.search({"otter": 1.0, "vole": 1.0}, 9)
            assert min(found.values()) / max(found.values()) == pytest.approx(
                shard.rarity("otter") / shard.rarity("vole"), rel=1e-3
            )


def test_a_file_in_two_collections_counts_once_and_as_it_is_now(named, rag, home):
    named("all", {"bank/2024.csv": BANK.format(2024, 20), "bank/lease.md": "The rent is £950 a month."})
    rag("index", home / "all/bank", "--name", "bank")
    flags = ("-c", "all", "-c", "bank")
    assert len(rag("index", "list", *flags).out.splitlines()) == 2
    assert len(rag("search", "--all", "rent", *flags, "--json").json["hits"]) == 1
    assert rag("ask", SPENT, *flags, "--short", "--json").json["answer"] == "21"
    write(home / "all/bank/lease.md", "The rent is £1,100 a month.")
    rag("index", "update", "-c", "bank")
    [cited] = rag("ask", RENT, *flags, "--no-update", "--json").json["citations"]
    assert (cited["quote"], cited["collection"]) == ("The rent is £1,100 a month.", "bank")


@pytest.mark.parametrize("large", [1, cache.LARGE])
def test_a_table_joins_exports_of_two_collections_and_neither_keeps_the_other_s(named, rag, home, monkeypatch, large):
    monkeypatch.setattr(cache, "LARGE", large)
    named("notes", {"shed.md": "The shed is green."})
    named("old", {"bank-2023.csv": BANK.format(2023, 300)})
    named("new", {"bank-2024.csv": BANK.format(2024, 20)})
    kept = set(home.glob("data/**/tables/*"))
    answer = rag("ask", SPENT, "-c", "old,new", "--short", "--json").json
    assert (answer["answer"], {own["collection"] for own in answer["citations"]}) == ("322", {"old", "new"})
    assert set(home.glob("data/**/tables/*")) == kept
    monkeypatch.setattr(cache, "build", None)  # A large one that lies in one collection is not built again.
    answer = rag("ask", SPENT, "-c", "notes,new", "--short", "--json").json
    assert (answer["answer"], "ALDI" in answer["citations"][0]["quote"]) == ("21", True)


def test_each_collection_catches_up_and_no_old_fact_passes(two, rag, home):
    write(home / "office/leave.md", "Staff have 31 days of paid leave a year.")
    held = rag("ask", LEAVE, *BOTH, "--no-update", "--json").json
    assert (held["outcome"], held["closest"]["collection"]) == ("unsure", "office")
    assert "31 days" in held["closest"]["quote"]
    assert rag("index", "status", "--check", *BOTH).status == 1
    assert "31 days" in rag("ask", LEAVE, *BOTH).out
    write(home / "home/shed.md", "The shed is green.")
    assert [report["added"] for report in rag("index", "update", *BOTH, "--json").lines] == [1, 0]


def test_a_collection_without_vectors_is_found_beside_one_with_them(two, named, rag):
    named("plain", {"gate.md": "The gate code is 4417."}, "--no-embed")
    found = rag("search", "gate code", "-c", "plain", *BOTH, "--json").json
    assert (found["hits"][0]["collection"], found["pending"]) == ("plain", 1)


def test_the_setting_is_for_where_no_project_has_an_index(two, rag, monkeypatch):
    def names():
        return {hit["collection"] for hit in rag("search", "rent leave", "--json", stdin="Rent").json["hits"]}

    write(config_path(), 'collection = ["home", "office"]')
    assert names() == {"home", "office"}
    rag("config", "set", "collection", "office")
    assert names() == {"office"}
    monkeypatch.setenv("RAG_COLLECTION", "home")
    assert names() == {"home"}
    assert "in place of home" in rag("index", write("rent.md", "No rent is due.")).err
    assert names() == {None}
    assert "£950" in rag("ask", RENT, "-c", "home").out


def test_open_finds_the_last_answer_without_being_told_its_collections(two, rag):
    rag("index", write("gate.md", "The gate code is 4417."))
    rag("ask", "What is the gate code?")
    rag("ask", LEAVE, *BOTH)
    assert "(office)\n    »Staff have 28 days" in rag("open", "--print").out
    rag("ask", "What is the gate code?")
    assert "4417" in rag("open", "--print").out


def test_list_and_remove_cope_with_damage_and_leave_the_documents(two, rag, home):
    first, second = rag("collections", "list", "--json").json["collections"]
    assert (first["name"], first["folders"], first["documents"]) == ("home", [str(home / "home")], 1)
    assert re.fullmatch(rf"home\t1 document\t[\d.]+ MB\t{home / 'home'}\noffice.*\n", rag("collections", "list").out)
    with Index.open(collection="home") as index, index._store.writing():
        assert "is being written" in rag("collections", "remove", "home").err
    write(Path(second["index"], "catalog.sqlite"), "junk" * 999)
    assert "office\tunreadable" in rag("collections", "list").out
    assert rag("collections", "remove", "office").status == 0
    assert (Path(second["index"]).exists(), (home / "office/leave.md").exists()) == (False, True)
    assert "There is no collection office. There is home." in rag("ask", LEAVE, *BOTH, stdin="Text").err


def test_damage_is_laid_to_the_index_that_has_it(two, rag, home):
    with closing(sqlite3.connect(home / "data/rag/collections/home/catalog.sqlite")) as db:
        db.execute("ALTER TABLE vectors DROP COLUMN data")
    assert "collections/home is damaged" in rag("search", "rent", *BOTH).err


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "", ".hidden", "a" * 61])
def test_a_name_is_no_path(rag, home, name):
    for command in (("index", write("a.md", "Alpha"), "--name"), ("collections", "remove"), ("search", "a", "-c")):
        assert "cannot be a collection's name" in rag(*command, name).err
    assert not (home / "data").exists()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ask -c ", ["home", "office"]),
        ("index docs --name o", ["office"]),
        ("collections remove h", ["home"]),
        ("search -c home -c office --tag ", ["flat", "flat/roof", "staff"]),
        ("search -c typo --tag ", []),
    ],
)
def test_the_shell_completes_collections_and_tags(two, rag, monkeypatch, typed, offered):
    monkeypatch.setenv("_RAG_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"rag {typed}")
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ") + 1))
    done = rag()
    assert (done.status, done.out.split(), done.err) == (0, offered, "")


def test_the_union_has_every_method_that_a_question_calls_on_a_catalog():
    stages = ("answer", "documents", "jobs", "search", "tables", "verify")
    code = "".join(file.read_text("utf-8") for stage in stages for file in (PROJECT / "rag_cli" / stage).rglob("*.py"))
    called = {name for name in re.findall(r"catalog\.(\w+)", code) if callable(vars(Catalog).get(name))}
    assert len(called) > 5
    assert called <= vars(UnionCatalog).keys()
