"""A mended reader, and a new format of the catalog, reach what is already indexed."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import rag_cli
from rag_cli import formats
from rag_cli.blocks import Block, Properties
from rag_cli.errors import UnreadableError
from rag_cli.formats.source import SecretError
from rag_cli.ingest import survey
from rag_cli.store import keywords
from rag_cli.store.schema import FORMAT
from tests.conftest import write


def unpack(version=1):
    shutil.unpack_archive(Path(__file__).with_name("stored") / f"index-{version}.zip")


def stored_format():
    with closing(sqlite3.connect(".rag/catalog.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def mend(monkeypatch):
    """Gives the Markdown reader a new version, which passes each reading through a function. Notes what is read."""

    def mend(change):
        def format_of(name):
            old = formats.format_of(name)
            return replace(old, version=old.version + 1, change="reads tables") if name.endswith(".md") else old

        names, read = [], formats.read
        monkeypatch.setattr(survey, "format_of", format_of)
        monkeypatch.setattr(formats, "read", lambda source: names.append(source.name) or change(read(source)))
        return names

    return mend


def test_only_a_mended_readers_files_are_read_and_only_changed_text_embedded(indexed, rag, mend):
    indexed({"a.md": "# One\n\nFirst.\n\n# Two\n\nWrong.", "b.md": "Beta", "c.txt": "Wrong."})
    read = mend(lambda r: replace(r, blocks=[replace(b, text=b.text.replace("Wrong", "Right")) for b in r.blocks]))
    why = "the markdown reader has changed (reads tables)"
    status = rag("index", "status", "--check", "--json")
    assert (status.status, status.json["changed"], status.json["outdated"]) == (0, [], [{"reason": why, "files": 2}])
    done = rag("index", "update", "--json")
    assert (sorted(read), done.err) == (["a.md", "b.md"], f"Reading 2 files again, as {why}.\n")
    assert [done.json[key] for key in ("updated", "unchanged", "embedded")] == [1, 2, 1]
    assert (rag("index", "update", "--json").json["outdated"], len(read)) == ([], 2)


def test_a_skipped_file_is_tried_again_by_a_mended_reader(indexed, mend):
    index = indexed({"a.md": " ", "b.txt": "Beta"})
    mend(lambda reading: replace(reading, blocks=[Block("Found after all.")]))
    assert (index.update().added, index.status().skipped) == (1, ())


def test_a_file_that_the_new_reader_fails_on_keeps_its_text(indexed, mend):
    def refuse(_):
        raise UnreadableError("is damaged.")

    index = indexed({"a.md": "Alpha"})
    read = mend(refuse)
    assert (index.update().chunks, index.update().chunks, read) == (1, 1, ["a.md"])


def test_a_key_that_an_older_reader_indexed_is_forgotten(indexed, mend):
    def refuse(_):
        raise SecretError("holds a private key.")

    index = indexed({"a.md": "Alpha", "b.txt": "Beta"})
    mend(refuse)
    assert (index.update().removed, [document.path.name for document in index.documents()]) == (1, ["b.txt"])


def test_format_1_gains_properties_at_its_next_update_without_embedding(rag, monkeypatch):
    unpack()
    assert "`rag index update` adds them" in rag("index", "list", "--since", "2000").err
    assert (rag("search", "boiler", "--no-update").status, stored_format()) == (0, 1)
    read, tagged = formats.read, Properties(tags=("xylophone",))
    monkeypatch.setattr(formats, "read", lambda source: replace(read(source), properties=tagged))
    done = rag("index", "update", "--json").json
    assert (done["embedded"], sum(each["files"] for each in done["outdated"]), stored_format()) == (0, 8, FORMAT)
    assert len(rag("search", "xylophone", "--all", "--tag", "xylophone", "--json").json["hits"]) == 8
    assert rag("index", "update", "--json").json["outdated"] == []


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_question_upgrades_a_stored_index(rag, version):
    unpack(version)
    assert "boiler" in rag("search", "boiler", "--json").json["hits"][0]["path"]
    status = rag("index", "status", "--json").json
    assert (status["documents"], status["outdated"], status["behind"], stored_format()) == (8, [], False, FORMAT)


def test_format_1_stays_whole_where_its_files_are_gone(rag):
    unpack()
    shutil.rmtree("docs")
    done = rag("index", "update", "--json").json
    assert (done["removed"], done["chunks"], done["pending"], stored_format()) == (0, 18, 0, FORMAT)
    assert rag("search", "boiler warranty", "--json").json["hits"][0]["stale"]
    assert rag("index", "check", "--json").json == {"ok": True, "repaired": []}


def files():
    return {path: (path.stat().st_mtime_ns, path.is_dir() or path.read_bytes()) for path in Path(".rag").rglob("*")}


def read_only(monkeypatch):
    """Permissions alone do not stop root."""
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_read_only_index_is_searched_and_not_written(rag, monkeypatch, version):
    unpack(version)
    before = files()
    read_only(monkeypatch)
    for case in json.loads(Path("expected.json").read_text(encoding="utf-8")):
        assert rag(*case["command"]).status == 0
    assert rag("index", "list", "--since", "2000").status == rag("index", "check").status == 0
    refused = rag("index", "update")
    assert (refused.status, "is read-only" in refused.err, files()) == (2, True, before)


def test_a_read_only_reader_sees_its_owners_updates(rag, monkeypatch):
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    with monkeypatch.context() as patch:
        read_only(patch)
        reader = rag_cli.Index.open()
    monkeypatch.delattr(keywords, "in_memory")  # The stored keywords serve.
    with reader:
        assert "4417" in reader.search("gate").hits[0].text
        write("docs/gate.md", "The gate code is 9052")
        with rag_cli.Index.open() as owner:
            owner.update()
            assert "9052" in reader.search("gate").hits[0].text


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chunks SET text = 'x' WHERE id = 1",
        "UPDATE chunks SET body = '{' WHERE id = 1",
        "UPDATE vectors SET data = zeroblob(length(data))",
        "DELETE FROM chunks WHERE id = 1",
        "DELETE FROM documents WHERE id = 1",
    ],
)
def test_damage_to_format_1_is_found_without_checksums(rag, damage):
    unpack()
    with closing(sqlite3.connect(".rag/catalog.sqlite")) as db:
        db.executescript(damage)
    assert "is damaged" in rag("index", "check").err
