"""The store's invariants, in the order of docs/architecture.md."""

import os
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

import rag_cli
from rag_cli.ingest import worker
from rag_cli.store import keyword_files, rows
from tests.conftest import contents, write

MODES = ("keyword", "dense", "hybrid")


def texts(index, query, mode="hybrid"):
    return [hit.text for hit in index.search(query, mode=mode).hits]


@pytest.mark.parametrize("mode", MODES)
def test_an_edited_or_deleted_file_does_not_live_on(indexed, mode):
    index = indexed({"gate.md": "The gate code is 4417", "other.md": "Bins go out on Friday"})
    indexed({"gate.md": "The gate code is 9052"})
    assert texts(index, "gate code", mode)[0] == "The gate code is 9052"
    assert "4417" not in str(texts(index, "gate code 4417", mode))
    Path("docs/gate.md").unlink()
    assert index.update().removed == 1
    assert "gate" not in str(texts(index, "gate code", mode))


def test_a_reader_sees_the_new_version_before_the_keyword_index_has_it(indexed, monkeypatch):
    index = indexed({"gate.md": "The gate code is 4417"})
    write("docs/gate.md", "The gate code is 9052")
    seen, catch_up = [], keyword_files.catch_up

    def look_first(*arguments, **options):
        with rag_cli.Index.open(settings=rag_cli.Settings(update=False)) as reader:
            seen.append(texts(reader, "gate code"))
        return catch_up(*arguments, **options)

    monkeypatch.setattr(keyword_files, "catch_up", look_first)
    index.update()
    assert seen == [["The gate code is 9052"]] * 2  # Before the addition, and before the erasure.


def test_a_search_under_way_keeps_its_version(indexed):
    index = indexed({"gate.md": "The gate code is 4417"})
    with rag_cli.Index.open() as reader:
        with reader._store.reading() as view:
            indexed({"gate.md": "The gate code is 9052"})
            assert [c.text.strip() for c in view.catalog.chunks(view.keywords.holding(["gate"]))] == [
                "The gate code is 4417"
            ]
        assert texts(reader, "gate") == texts(index, "gate") == ["The gate code is 9052"]


def test_a_second_writer_is_told_who_holds_the_lock(indexed, rag):
    with indexed({"a.md": "Alpha"})._store.writing():
        second = rag("index", "update")
        assert rag("search", "alpha").status == 0
    assert second.status == 2
    assert f"process {os.getpid()}" in second.err
    assert rag("index", "update").status == 0


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0xFF
    path.write_bytes(data)


DAMAGE = {
    "keywords gone": lambda folder: shutil.rmtree(folder / "keywords", ignore_errors=True),
    "keywords flipped": lambda folder: [flip(file) for file in folder.glob("keywords/*.term")],
    "keywords cut": lambda folder: [file.write_bytes(b"") for file in folder.glob("keywords/*.idx")],
    "meta garbled": lambda folder: [file.write_text("[") for file in folder.glob("keywords/meta.json")],
    "vectors gone": lambda folder: [file.unlink() for file in folder.glob("*.faiss")],
    "vectors flipped": lambda folder: [flip(file) for file in folder.glob("*.faiss")],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("command", [("index", "check"), ("index", "update"), ("search", "gate")])
def test_a_damaged_derived_index_is_made_again_without_embedding(rag, fakes, damage, command):
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    before = contents(".rag")
    DAMAGE[damage](Path(".rag"))
    fakes.embedder().seen.clear()
    done = rag(*command, "--json")
    assert done.status == 0
    assert done.json.get("repaired") != []
    assert rag("index", "check", "--json").json["repaired"] == []
    assert contents(".rag") == before
    assert "4417" not in str(fakes.embedder().seen)


def test_derived_indexes_that_are_behind_give_no_dead_hit(rag):
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    shutil.copytree(".rag", "old", ignore=shutil.ignore_patterns("catalog*"))
    write("docs/gate.md", "The gate code is 9052")
    rag("index", "docs")
    DAMAGE["keywords gone"](Path(".rag"))
    DAMAGE["vectors gone"](Path(".rag"))
    shutil.copytree("old", ".rag", dirs_exist_ok=True)
    for mode in MODES:
        assert [h["text"] for h in rag("search", "gate", "--mode", mode, "--json").json["hits"]] == [
            "The gate code is 9052"
        ]


def test_a_damaged_catalog_is_named(rag):
    write("docs/a.md", "Alpha")
    rag("index", "docs")
    Path(".rag/catalog.sqlite").write_bytes(b"not a database" * 100)
    done = rag("search", "alpha")
    assert (done.status, "is damaged" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("damage", "mendable"),
    [
        ("UPDATE chunks SET body = replace(body, '45', '95')", True),
        ("UPDATE chunks SET body = x'00'", True),
        ("UPDATE documents SET title = 'Other'", True),
        ("""UPDATE documents SET stated = '{"date": "1999"}'""", True),
        ("UPDATE vectors SET data = (SELECT data FROM vectors WHERE id = 1)", True),
        ("UPDATE chunks SET vector = 1", True),
        ("DELETE FROM vectors", True),
        ("DELETE FROM chunks WHERE id = 1", True),
        ("DELETE FROM chunks; DELETE FROM documents", False),
        ("DELETE FROM meta", False),
        ("DROP TABLE chunks", False),
    ],
)
def test_check_finds_what_was_altered_in_the_catalog(rag, damage, mendable):
    write("docs/a.md", "Mileage is 45 pence.")
    write("docs/b.md", "Beta")
    rag("index", "docs")
    with closing(sqlite3.connect(".rag/catalog.sqlite")) as db:
        db.executescript(damage)
    done = rag("index", "check")
    assert (done.status, "is damaged" in done.err, "rebuild" in done.err) == (2, True, mendable)
    if mendable:
        assert rag("index", "rebuild").status == rag("index", "check").status == 0


def test_an_emptied_catalog_is_not_taken_for_a_new_one(rag):
    write("docs/a.md", "Alpha")
    rag("index", "docs")
    write(".rag/catalog.sqlite", "")
    for command in (("index", "check"), ("search", "alpha"), ("index", "update")):
        assert "is damaged (it is empty)" in rag(*command).err


def test_a_large_spreadsheets_table_comes_and_goes_with_it(indexed, monkeypatch):
    monkeypatch.setattr("rag_cli.tables.cache.LARGE", 1)
    index = indexed({"bills.csv": "Month,Gas\nMay,28\nJune,17\n", "a.md": "Alpha"})
    [table] = index.path.glob("tables/*.sqlite")
    table.unlink()
    index.check()
    assert table.exists()
    index.remove("docs/bills.csv")
    assert not list(index.path.glob("tables/*"))


def test_on_windows_a_signature_leaves_out_the_change_time(monkeypatch):
    monkeypatch.setattr(rows, "sys", SimpleNamespace(platform="win32"))
    assert len({rows.signature(SimpleNamespace(st_size=1, st_mtime_ns=2, st_ctime_ns=time)) for time in (3, 4)}) == 1


def test_the_base_file_is_an_inner_product_index_of_unit_vectors(indexed):
    index = indexed({"a.md": "Alpha", "b.md": "Beta"})
    [file] = index.path.glob("*.faiss")
    base = faiss.deserialize_index(np.fromfile(file, np.uint8))
    assert base.metric_type == faiss.METRIC_INNER_PRODUCT
    assert np.linalg.norm(base.index.reconstruct_n(0, 2), axis=1) == pytest.approx(1, abs=1e-3)


def test_text_comes_first_and_a_failed_embedder_loses_nothing(rag, fakes):
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    write("docs/gate.md", "The gate code is 9052")
    fakes.embedder().fails = True
    failed = rag("index", "docs")
    assert (failed.status, "the embedder broke" in failed.err) == (2, True)
    found = rag("search", "9052", "--json")
    assert (found.json["hits"][0]["text"], found.json["pending"]) == ("The gate code is 9052", 1)
    assert "keyword only" in found.err
    fakes.embedder().fails = False
    assert rag("index", "update", "--json").json["embedded"] == 1
    assert rag("index", "status", "--check").status == 0


def test_work_follows_the_change(indexed, monkeypatch):
    index = indexed({"a.md": "# A\n\n## One\n\nFirst.\n\n## Two\n\nSecond.", "b.md": "Beta"})
    read, work = [], worker.work
    monkeypatch.setattr(worker, "work", lambda job, beat: read.append(job.path.name) or work(job, beat))
    assert (index.update().unchanged, read) == (2, [])
    Path("docs/b.md").rename("docs/moved.md")
    shutil.copy("docs/a.md", "docs/copy.md")
    report = index.update()
    assert (report.added, report.removed, report.embedded) == (2, 1, 0)
    write("docs/a.md", "# A\n\n## One\n\nFirst.\n\n## Two\n\nChanged.")
    assert index.update().embedded == 1


def test_an_edit_that_keeps_size_and_date_is_seen_and_a_touch_is_not(indexed):
    index = indexed({"gate.md": "The gate code is 4417"})
    os.utime("docs/gate.md", (1, 1))
    assert not index.search("gate").hits[0].stale
    assert index.update().unchanged == 1
    os.utime(write("docs/gate.md", "The gate code is 9052"), (1, 1))
    assert index.update().updated == 1


def test_an_unreadable_file_is_not_a_deleted_one(indexed, rag, monkeypatch):
    indexed({"gate.md": "The gate code is 4417"})
    Path("docs/gate.md").chmod(0)
    opener = Path.open

    def refuse(path, *arguments, **options):  # Permissions alone do not stop root.
        if path.name == "gate.md":
            raise PermissionError(13, "Permission denied")
        return opener(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        done = rag("index", "update", "--json")
    assert "docs/gate.md cannot be read: Permission denied" in done.err
    assert (done.status, done.json["removed"], len(done.json["skipped"])) == (0, 0, 1)
    assert rag("search", "gate").status == 0
    Path("docs/gate.md").chmod(0o644)
    assert rag("index", "update", "--json").json["skipped"] == []


def test_an_emptied_file_loses_its_text(indexed):
    index = indexed({"gate.md": "The gate code is 4417", "b.md": "Beta"})
    indexed({"gate.md": ""})
    assert texts(index, "gate", "keyword") == []


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_missing_folder_is_reported_and_not_emptied(indexed, mount_point_stays):
    index = indexed({"gate.md": "The gate code is 4417"})
    Path("docs").rename("unplugged")
    if mount_point_stays:
        Path("docs").mkdir()
        with index._store.catalog.transaction():
            index._store.catalog.put_roots([root._replace(device="another") for root in index._store.catalog.roots()])
    for report in (index.update(), index.add("docs")):
        assert (report.removed, report.chunks) == (0, 1)
        assert "is missing" in report.skipped[0].reason
    assert index.status().missing == (Path("docs").resolve(),)


def test_a_project_moves_with_its_index(rag, home, monkeypatch):
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    shutil.copytree(".", home / "José/資料")
    shutil.rmtree("docs")
    monkeypatch.chdir(home / "José/資料")
    [hit] = rag("search", "gate", "--json").json["hits"]
    assert (hit["path"], hit["stale"]) == ("docs/gate.md", False)
    assert rag("index", "update", "--json").json["unchanged"] == 1


def test_no_path_reaches_faiss(rag, monkeypatch):
    handed = []
    for name, position in (("read_index", 0), ("write_index", 1)):
        function = getattr(faiss, name)
        monkeypatch.setattr(faiss, name, lambda *a, f=function, p=position: handed.append(a[p]) or f(*a))
    write("José/資料/gate.md", "The gate code is 4417")
    rag("index", "José", "--index", "José/資料/.rag")
    assert rag("ask", "What is the gate code?", "--index", "José/資料/.rag").status == 0
    assert len(handed) == 2
    assert not any(isinstance(argument, str | os.PathLike) for argument in handed)


def test_a_newer_format_is_refused_and_left_untouched(rag):
    write("docs/a.md", "Alpha")
    rag("index", "docs")
    with closing(sqlite3.connect(".rag/catalog.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    before = {file: file.read_bytes() for file in Path(".rag").rglob("*") if file.is_file()}
    for command in (("index", "docs"), ("search", "alpha"), ("index", "rebuild")):
        done = rag(*command)
        assert (done.status, "format 99" in done.err) == (2, True)
    assert {file: file.read_bytes() for file in Path(".rag").rglob("*") if file.is_file()} == before


def test_the_index_is_private_and_ignores_itself_in_git(indexed):
    index = indexed({"a.md": "Alpha"})
    assert stat.S_IMODE(index.path.stat().st_mode) == 0o700
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], text=True) == "?? docs/\n"


def test_a_folder_of_other_files_is_not_taken_for_an_index(rag):
    write("docs/a.md", "Alpha")
    assert rag("index", "docs", "--index", "docs").status == 2
    assert [file.name for file in Path("docs").iterdir()] == ["a.md"]


@pytest.mark.parametrize("change", [lambda path: path.write_text("New"), Path.unlink])
def test_without_an_update_an_old_hit_is_marked_stale(indexed, rag, change):
    indexed({"gate.md": "The gate code is 4417."})
    change(Path("docs/gate.md"))
    found = rag("search", "gate", "--json", "--no-update")
    assert found.json["hits"][0]["stale"]
    assert "docs/gate.md has changed or gone" in found.err
    assert "(stale)" in rag("search", "gate", "--no-update").out


@pytest.mark.parametrize("other", ["fake/wide", "fake/same-width"])
def test_another_embedder_is_noticed(rag, fakes, monkeypatch, other):
    write("docs/a.md", "Alpha")
    rag("index", "docs")
    write("docs/b.md", "Beta")
    refused = rag("index", "docs", "--embedder", other)
    assert refused.status == 2
    assert all(part in refused.err for part in ("fake/embedder", other, "rag index rebuild"))
    monkeypatch.setenv("RAG_EMBEDDER", other)
    assert "fake/embedder" in rag("index", "docs").err
    assert fakes.embedder(other).seen == []
    assert rag("index", "rebuild", "--embedder", other, "--json").json["embedded"] == 2
    assert rag("index", "status", "--json").json["embedder"] == other
    assert rag("search", "beta", "--mode", "dense", "--json").json["hits"][0]["text"] == "Beta"


def test_other_weights_under_the_same_name_are_noticed(indexed, fakes):
    index = indexed({"a.md": "Alpha"})
    fakes.embedder().name = "retrained"
    with pytest.raises(rag_cli.ModelError, match="rag index rebuild"):
        index.search("alpha")
    index.rebuild()
    assert texts(index, "alpha", "dense") == ["Alpha"]
