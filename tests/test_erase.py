"""What is removed is gone: no byte under .rag holds its text."""

import random
from pathlib import Path

import pytest
import tantivy

from rag_cli.store import erase
from tests.conftest import write
from tests.test_secrets import locked_pdf

WORD = "zqxjkvorp"


def holders(*words):
    """Tantivy packs its words, so it is asked for them, and must have no file but those of its live segments."""
    files = [path for path in Path(".rag").rglob("*") if path.is_file()]
    found = [path.name for path in files for data in [path.read_bytes()] if any(w.encode() in data for w in words)]
    searcher, live = tantivy.Index.open(".rag/keywords").searcher(), Path(".rag/keywords/meta.json").read_text()
    found += [path.name for path in files if path.suffix == ".term" and path.stem not in live.replace("-", "")]
    return found + [word for word in words if searcher.doc_freq("text", word)]


@pytest.fixture
def diary(index, rag):
    """The index stays open, as under `rag mcp`, so SQLite does not clear its log by itself."""
    for number in range(20):
        write(f"d/{number}.md", f"The rent for flat {number} is 950.")
    write("d/diary", f"The diagnosis is {WORD}.")
    index.add("d")
    assert holders(WORD)


@pytest.mark.parametrize(
    ("change", "command"),
    [
        (lambda: None, ("index", "remove", "d/diary")),
        (Path("d/diary").unlink, ("index", "update")),
        (Path("d/diary").unlink, ("search", "rent")),
        (lambda: write("d/.ragignore", "diary"), ("search", "rent")),
        (lambda: write("d/diary", locked_pdf()), ("search", "rent")),
    ],
)
def test_a_file_that_goes_leaves_nothing(diary, rag, change, command):
    write("questions.csv", f"question,answer\nWhat is the diagnosis?,{WORD}\n")
    assert rag("eval", "questions.csv").status == 0
    change()
    assert (rag(*command).status, holders(WORD)) == (0, [])
    assert rag("search", "rent", "--all", "--files").out.count("\n") == 20


def test_a_line_that_is_edited_out_leaves_nothing(diary, rag):
    write("questions.csv", f"question,answer\nWhat is the diagnosis?,{WORD}\n")
    assert rag("eval", "questions.csv").status == 0
    write("d/diary", "All is well.")
    assert (rag("search", "well").status, holders(WORD)) == (0, [])


def test_no_page_of_the_catalog_keeps_a_copy(indexed):
    """SQLite's secure_delete misses the copies that it leaves when it moves rows between pages."""
    chance = random.Random(0)
    index = indexed({f"{n}.md": f"zq{n}x " * chance.randrange(5, 60) for n in range(1200)})
    gone = chance.sample(range(1200), 900)
    for part in (gone[:300], gone[300:600], gone[600:]):
        index.remove([f"docs/{n}.md" for n in part])
    assert holders(*(f"zq{n}x" for n in gone)) == []


@pytest.mark.parametrize("way", ["remove", "check", "a day later"])
def test_a_large_index_is_erased_when_asked_or_within_a_day(diary, rag, monkeypatch, way):
    monkeypatch.setattr(erase, "AT_ONCE", 5)
    Path("d/diary").unlink()
    rag("index", "update")
    assert WORD in holders(WORD)
    if way == "a day later":
        monkeypatch.setattr(erase, "DAY", 0)
    rag("index", *{"remove": ["remove", "d/0.md"], "check": ["check"]}.get(way, ["update"]))
    assert holders(WORD) == []


def test_an_erasure_that_a_reader_holds_up_is_finished_by_the_next_question(diary, index, rag, monkeypatch):
    monkeypatch.setattr(erase, "READERS_SECONDS", 0)
    Path("d/diary").unlink()
    with index.stages():
        rag("index", "update")
    assert holders(WORD)
    rag("search", "rent")
    assert holders(WORD) == []
