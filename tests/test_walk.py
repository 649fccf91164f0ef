"""Which files are read, which are named as skipped, and what happens when a reader fails."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from rag_cli.ingest import pool, preview, watch
from rag_cli.ingest.walk import is_placeholder
from tests.conftest import write

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "A" * 70 + "\n-----END OPENSSH PRIVATE KEY-----\n"


def listed(rag):
    return [document["path"] for document in rag("index", "list", "--json").json["documents"]]


def tree(*names):
    for name in names:
        write(name, f"Text of {name}")


def test_what_a_user_would_not_want_is_left_out(rag):
    tree(
        "d/a.md",
        "d/.secret.md",
        "d/node_modules/x.md",
        "d/env/pyvenv.cfg",
        "d/env/y.md",
        "d/b.log",
        "d/keep.log",
    )
    tree("d/sub/c.md", "d/sub/draft.md", "d/build/z.md", "d/~$a.docx")
    write("d/.gitignore", "*.log\r\n!keep.log\r\nbuild/\r\n")
    write("d/sub/.ragignore", "draft.md".encode("utf-16"))
    write("d/id_key", KEY)
    write("d/program", b"\x7fELF\0\0\0")
    write("d/noise.txt", bytes(range(256)) * 20)
    os.mkfifo("d/pipe")
    done = rag("index", "d", "--json")
    assert listed(rag) == ["d/a.md", "d/keep.log", "d/sub/c.md"]
    reasons = {skip["path"]: skip["reason"] for skip in done.json["skipped"]}
    assert reasons.keys() == {"d/id_key", "d/program", "d/noise.txt"}
    assert "private key" in reasons["d/id_key"]
    assert all(path in done.err for path in reasons)
    assert (done.status, rag("index", "d", "--strict").status) == (0, 2)
    rag("index", "d", "--hidden", "--no-ignore")
    assert {"d/.secret.md", "d/b.log", "d/node_modules/x.md"} < set(listed(rag))
    assert "d/id_key" not in listed(rag)


def test_a_repositorys_ignore_file_holds_for_a_folder_inside_it(rag):
    tree("docs/a.md", "docs/secret.md", ".git/HEAD")
    write(".gitignore", "/docs/secret.md\n")
    rag("index", "docs")
    assert listed(rag) == ["docs/a.md"]


def test_a_ragignore_holds_for_every_folder_below_it(rag):
    tree("d/a.md", "d/diary.md", "d/private/pay.md", "d/private/diary.md", "d/b.log")
    write("../.ragignore", "diary.md\nproject/d/private/\n")
    write(".gitignore", "*.log")
    rag("index", "d")
    assert listed(rag) == ["d/a.md", "d/b.log"]
    rag("index", "d/private")  # Naming a folder lifts the pattern for that folder, and no other.
    assert listed(rag) == ["d/a.md", "d/b.log", "d/private/pay.md"]


@pytest.mark.parametrize("added", [".", "d"])
@pytest.mark.parametrize(
    "lines",
    ["*\n!*/\n!*.md", "d/**\n!d/a.md", "d/*\n!d/sub/", "sub/\n!b.md", "**/sub/*.txt", "/d/*.txt\n*/\n!d/", "d/**/b.*"],
)
def test_an_ignore_file_means_what_it_does_to_git(rag, lines, added):
    tree("d/a.md", "d/diary.txt", "d/sub/b.md", "d/sub/c.txt")
    subprocess.run(["git", "init", "-q"], check=True)
    write(".gitignore", lines)
    kept = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "d"], text=True).split()
    for name in (".gitignore", ".ragignore"):
        Path(".gitignore").rename(name)
        assert sorted(rag("index", added, "--dry-run").out.split()) == kept


def test_a_line_that_names_the_added_folder_still_holds_inside_it(rag):
    tree("private-work/a.md", "private-work/private-salary.md")
    write(".ragignore", "*private*")
    assert rag("index", "private-work", "--dry-run").out == "private-work/a.md\n"


def test_an_unreadable_ignore_file_lets_nothing_in(rag, monkeypatch):
    def refuse(_):
        raise PermissionError(13, "Permission denied")

    tree("d/a.md", "d/diary.md")
    write("d/.ragignore", "diary.md")
    rag("index", "d")
    monkeypatch.setattr("rag_cli.ingest.walk.decode", refuse)  # Permissions alone do not stop root.
    found = rag("search", "text", "--all", "--files")
    assert (found.out, "cannot be read" in found.err, rag("index", "update").status) == ("d/a.md\n", True, 2)


def test_a_new_exclude_takes_out_what_was_added_inside_the_folder(rag):
    tree("d/a.md", "d/b.md", "d/c.md", "d/e.md", "d/sub/f.md")
    rag("index", "d/sub", "d/e.md")
    rag("index", "d", "--exclude", "sub/", "--exclude", "e.md")
    assert listed(rag) == ["d/a.md", "d/b.md", "d/c.md"]


def test_excludes_add_up_until_they_are_cleared(rag):
    tree("d/a.md", "d/b.md", "d/c.md", "d/private/diary.md", "d/old/list.md")
    rag("index", "d", "--exclude", "private")
    rag("index", "d", "--exclude", "old")
    assert listed(rag) == ["d/a.md", "d/b.md", "d/c.md"]
    rag("index", "d", "--clear-excludes", "--exclude", "c.md")
    assert listed(rag) == ["d/a.md", "d/b.md", "d/old/list.md", "d/private/diary.md"]
    assert rag("index", "d", "--clear-excludes", "--json").json["added"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_folders_excludes_hold_in_a_folder_that_is_added_inside_it(rag, order):
    tree("d/a.md", "d/sub/b.md", "d/sub/c.md", "d/sub/private/diary.md", "d/sub/old.md")
    for command in [("d", "--exclude", "d/sub/private"), ("d/sub", "--exclude", "old.md")][::order]:
        rag("index", *command)
    assert listed(rag) == ["d/a.md", "d/sub/b.md", "d/sub/c.md"]


@pytest.mark.parametrize("first", ["d", "d/secret.md"])
def test_a_removed_file_comes_back_only_by_its_own_name(rag, first):
    tree("d/a.md", "d/secret.md")
    Path("d/link.md").symlink_to("secret.md")
    rag("index", first)
    rag("index", "remove", "d/secret.md")
    assert "d/secret.md was removed, and stays out" in rag("index", "d", "--follow-links").err
    assert rag("index", "status", "--json").json["removed"] == ["d/secret.md"]
    for command in (("rebuild",), ("remove", "d"), ("d",), (".",)):
        assert (rag("index", *command).status, "d/secret.md" in listed(rag)) == (0, False)
    rag("index", "d/secret.md")
    assert listed(rag) == ["d/a.md", "d/secret.md"]


def test_a_cloud_placeholder_is_known_by_its_flags():
    assert is_placeholder(SimpleNamespace(st_flags=0x40000000))
    assert is_placeholder(SimpleNamespace(st_file_attributes=0x400020))
    assert not is_placeholder(SimpleNamespace(st_file_attributes=0x20))


def test_options_are_remembered_and_added_to(rag):
    tree("d/a.md", "d/B.MD", "d/c.txt", "d/old/e.md")
    rag("index", "d", "--include", "*.md", "--exclude", "d/old")
    tree("d/f.md", "d/g.txt", "d/.h.md")
    rag("index", "update")
    assert listed(rag) == ["d/B.MD", "d/a.md", "d/f.md"]
    rag("index", "d", "--hidden")
    assert listed(rag) == ["d/.h.md", "d/B.MD", "d/a.md", "d/f.md"]


def test_naming_an_encoding_reads_the_files_again(rag):
    write("d/a.txt", "Καλημέρα κόσμε".encode("iso8859_7"))
    rag("index", "d")
    rag("index", "d", "--encoding", "iso8859_7")
    assert rag("index", "show", "d/a.txt", "--json").json["chunks"][0]["text"] == "Καλημέρα κόσμε"
    assert "no known encoding" in rag("index", "d", "--encoding", "klingon").err


def test_each_file_is_indexed_once_however_it_is_reached(rag):
    tree("d/a.md", "d/sub/b.md", "outside/c.md")
    Path("d/link.md").symlink_to("a.md")
    Path("d/loop").symlink_to(".")
    Path("d/out").symlink_to("../outside")
    Path("d/broken").symlink_to("nowhere")
    Path("d/hard.md").hardlink_to("d/a.md")
    Path("alias").symlink_to("d")
    for spelling in ("d/sub", "d/", "./d/../d", "alias", Path("d").resolve(), "d/a.md"):
        assert rag("index", spelling).status == 0
    assert listed(rag) == ["d/a.md", "d/sub/b.md"]
    rag("index", "d", "--follow-links")
    assert listed(rag) == ["d/a.md", "d/sub/b.md", "outside/c.md"]
    assert rag("index", "update", "--json").json["unchanged"] == 3


@pytest.mark.parametrize("name", ["a b.md", "-x.md", "[bold]*?.md", "it's\"$(x)%.md", "new\nline.md", "caf\udce9.md"])
def test_any_file_name_works(rag, name):
    write(f"d/{name}", "The gate code is 4417")
    write("d/.gitignore", "*.log\n[z-a]\n[[:foo:]]x\n\\")
    assert rag("index", "d", "--json").json["added"] == 1
    assert rag("index", "d", "--json").json["unchanged"] == 1
    [hit] = rag("search", "gate", "--in", f"d/{name}", "--json").json["hits"]
    assert (hit["path"], hit["stale"]) == (f"d/{name}".replace("\udce9", "\ufffd"), False)
    assert rag("index", "remove", f"d/{name}", "--json").json["removed"] == 1


def test_a_removed_file_stays_on_disk_and_out_of_updates(rag):
    tree("d/a.md", "d/b.md")
    rag("index", "d")
    rag("index", "remove", "d/a.md")
    rag("index", "update")
    assert (listed(rag), Path("d/a.md").exists()) == (["d/b.md"], True)
    assert rag("index", "remove", "d/a.md").status == 2
    rag("index", "d/a.md")
    assert listed(rag) == ["d/a.md", "d/b.md"]
    rag("index", "remove", "d")
    rag("index", "update")
    assert listed(rag) == []


def test_a_dry_run_lists_files_and_makes_nothing(rag):
    tree("d/a.md")
    write("d/program", b"\0\0")
    done = rag("index", "d", "--dry-run")
    assert (done.out, "d/program is a binary file" in done.err) == ("d/a.md\n", True)
    assert not Path(".rag").exists()


@pytest.mark.parametrize(("reply", "status"), [(False, 2), (True, 0)])
def test_on_a_terminal_a_job_of_hours_asks_first(rag, monkeypatch, reply, status):
    tree("d/a.md")
    asked = []
    monkeypatch.setattr(preview, "EMBEDDED_BYTES_A_SECOND", 0.001)
    monkeypatch.setattr("rag_cli.cli.index.is_interactive", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question, err: asked.append(question) or reply)
    assert rag("index", "d").status == status
    assert "4 hours" in asked[0]
    assert Path(".rag").exists() == reply


def test_status_names_what_is_new_changed_and_missing(rag):
    tree("d/a.md", "d/b.md")
    write("d/bad.pdf", "%PDF-1.7 and nothing else")
    rag("index", "d")
    assert rag("index", "status", "--check").status == 0
    write("d/a.md", "Changed")
    Path("d/b.md").rename("d/c.md")
    done = rag("index", "status", "--check", "--json")
    assert done.status == 1
    assert [done.json[key] for key in ("new", "changed", "missing")] == [["d/c.md"], ["d/a.md"], ["d/b.md"]]
    assert done.json["skipped"][0]["path"] == "d/bad.pdf"


FAULTY_WORKER = """
import os, time
from rag_cli import formats
from rag_cli.ingest import worker
read = formats.read
def faulty(source):
    if source.name == "crash.md": os.abort()
    hoard = b"x" * 300_000_000 if source.name == "hog.md" else b""
    if source.name in ("hang.md", "hog.md"): time.sleep(600)
    print("chatter from a library")
    return read(source)
formats.read = faulty
worker.main()
"""


def test_a_file_that_crashes_hangs_or_swells_its_reader_is_skipped_by_name(rag, workers, monkeypatch):
    tree("d/a.md", "d/crash.md", "d/hang.md", "d/hog.md", "d/z.md")
    with monkeypatch.context() as patch:
        patch.setattr(pool, "COMMAND", [sys.executable, "-c", FAULTY_WORKER])
        patch.setattr(pool, "SILENT_SECONDS", 5.0)
        patch.setattr(pool, "MEMORY_BYTES", 200 << 20)
        done = rag("index", "d", "--json")
    assert [skip["reason"].split()[0] for skip in done.json["skipped"]] == ["crashed", "hung", "needs"]
    assert listed(rag) == ["d/a.md", "d/z.md"]
    rag("index", "update")
    assert listed(rag) == ["d/a.md", "d/crash.md", "d/hang.md", "d/z.md"]


@pytest.mark.parametrize(("name", "size", "limit"), [("huge.pdf", 50 << 30, 1024), ("long.log", 900 << 20, 128)])
def test_a_file_past_a_size_limit_is_refused_unread(rag, monkeypatch, name, size, limit):
    os.truncate(write(f"d/{name}", "text " * 2000), size)
    monkeypatch.delattr("rag_cli.ingest.worker.hashlib")  # Whatever is loaded is hashed.
    assert f"{limit} MB" in rag("index", "d", "--dry-run").err
    assert f"{limit} MB" in rag("index", "d").err


def test_watching_follows_changes_and_does_not_hold_the_lock(indexed, rag):
    reports = indexed({"a.md": "Alpha"}).watch()
    assert next(reports).unchanged == 1
    assert rag("index", "update").status == 0
    (later := threading.Timer(0.2, write, ["docs/sub/b.md", "Beta"])).start()
    assert next(reports).added == 1
    later.join()
    reports.close()


@pytest.mark.parametrize("replace", [lambda: Path("docs").rename("old"), lambda: shutil.rmtree("docs")])
def test_watching_goes_on_in_a_folder_that_was_replaced(indexed, monkeypatch, replace):
    monkeypatch.setattr(watch, "TICK_SECONDS", 0.1)
    reports = indexed({"a.md": "Alpha"}).watch()
    next(reports)
    replace()
    write("docs/a.md", "Another")
    assert next(reports).updated == 1
    write("docs/b.md", "Beta")
    assert next(reports).added == 1
    reports.close()


def test_naming_many_files_lists_their_folder_a_few_times_only(rag, monkeypatch):
    names = [f"d/{number}.md" for number in range(40)]
    tree(*names)
    rag("index", "d")
    scans, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scans.append(path) or scandir(path))
    assert rag("index", *names, "--json").json["unchanged"] == 40
    assert 0 < scans.count(Path("d").resolve()) < 5
    assert rag("index", "status", "--json").json["roots"] == ["d"]


def test_watching_rescans_after_a_sleep_and_not_otherwise(indexed, monkeypatch):
    index, clock, rescans = indexed({"a.md": "Alpha"}), [0], []

    def ticks(*_, **__):
        for clock[0] in (0, 2, 4, 5000, 5002):
            yield set()
        raise KeyboardInterrupt

    monkeypatch.setattr("watchfiles.watch", ticks)
    monkeypatch.setattr(watch, "time", SimpleNamespace(time=lambda: clock[0]))
    with pytest.raises(KeyboardInterrupt):
        rescans.extend(clock[0] for _ in watch.changes(lambda: [Path("docs")], index.path))
    assert rescans == [0, 5000]
