"""A failure is told as what it is, destroys nothing, and what holds a user's text is private."""

import errno
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import rag_cli
from rag_cli import cli
from rag_cli.models.loader import Models
from rag_cli.models.prepare import damage
from rag_cli.models.prepare.cache import ModelCache
from tests.conftest import RAG, write
from tests.fakes import FakeModels

DOCS = {"bridge.md": "The bridge was built in 1924.", "shed.md": "The shed was built in 1990."}
BRIDGE, PERU = "When was the bridge built?", "What is the capital of Peru?"
EVAL = ("eval", "set.csv", "--retrieval-only")
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX's files and permissions")


class Failing(io.RawIOBase):
    def __init__(self, number):
        self.number = number

    def writable(self):
        return True

    def write(self, data):
        raise OSError(self.number, os.strerror(self.number))


def failing(number):
    return number and io.TextIOWrapper(Failing(number))


@pytest.mark.parametrize(
    ("stream", "fault", "statuses"),
    [
        ("stdout", errno.EPIPE, [0, 1, 1, 2]),
        ("stdout", None, [0, 1, 1, 2]),
        ("stdout", errno.ENOSPC, [2, 2, 2, 2]),
        ("stderr", errno.EPIPE, [0, 1, 1, 2]),
        ("stderr", None, [0, 1, 1, 2]),
        ("stderr", errno.ENOSPC, [0, 1, 1, 2]),
    ],
)
def test_only_lost_results_change_a_status(indexed, monkeypatch, stream, fault, statuses):
    indexed(DOCS)
    write("draft.md", "The bridge was built in 1931.")
    commands = (["ask", BRIDGE], ["ask", PERU, "--json"], ["verify", "draft.md"], ["ask", BRIDGE, "--in", "nowhere"])
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, failing(fault))
        assert list(map(cli.run, commands)) == statuses


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no /dev/full")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("config path >/dev/full", 2),
        ("--help >/dev/full", 2),
        ("search x 2>/dev/full", 2),
        ("config get ray <&- >&- 2>&-", 1),
    ],
)
def test_python_adds_no_status_of_its_own_as_it_exits(line, status):
    assert subprocess.run(["sh", "-c", f'"$0" {line}', RAG], capture_output=True, check=False).returncode == status


@pytest.mark.parametrize("command", [["ask", "--batch"], ["chat"], ["extract", "--field", "year=When was it built?"]])
def test_work_stops_once_its_reader_has_gone(indexed, fakes, monkeypatch, command):
    indexed({f"{n}.md": f"Bridge {n} was built in {1900 + n}." for n in range(20)})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO("When was bridge 7 built?\n" * 100))
        patch.setattr(sys, "stdout", failing(errno.EPIPE))
        assert cli.run(command) == 0
    assert 0 < len(fakes.reader.texts) < 20


@pytest.mark.parametrize("flags", [(), ("--verbose",)])
@pytest.mark.parametrize(
    "error",
    [ImportError(), EOFError(), BrokenPipeError(), typer.Abort(), BaseException(), SystemExit(1), SystemExit("No")],
)
def test_no_error_passes_for_a_no(rag, monkeypatch, error, flags):
    def broken(*_, **__):
        raise error

    monkeypatch.setattr(rag_cli.Index, "open", broken)
    done = rag("search", "bridge", *flags)
    assert (done.status, bool(done.err)) == (2, True)


def test_a_library_that_is_missing_at_start_up_is_an_error(rag, monkeypatch):
    monkeypatch.setitem(sys.modules, "rag_cli.cli.app", None)
    assert rag("search", "bridge", "--verbose").status == 2


@posix
def test_a_deleted_current_folder_is_told_unless_it_is_not_needed(indexed, rag, home):
    index = indexed(DOCS)
    (home / "gone").mkdir()
    os.chdir(home / "gone")
    (home / "gone").rmdir()
    done = rag("search", "bridge")
    assert (done.status, "current folder has been deleted" in done.err) == (2, True)
    assert rag("search", "bridge", "--index", index.path).status == 0


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(
    ("name", "harmed"), [("tokenizer.json", "{"), ("tokenizer.json", None), ("manifest.json", "{}")]
)
def test_a_damaged_embedder_is_not_blamed_on_the_documents(rag, fakes, home, monkeypatch, has_record, name, harmed):
    monkeypatch.setattr(FakeModels, "token_limit", Models.token_limit)
    folder = ModelCache(home / "cache").folder("embedder", "fake/embedder")
    write(folder / "tokenizer.json", fakes.token_limit.tokenizer.read_bytes())
    write(folder / "manifest.json", json.dumps({"max_tokens": 128, "document_prompt": ""}))
    if has_record:
        damage.record(folder)
    whole = (file := folder / name).read_bytes()
    file.write_text(harmed) if harmed else file.unlink()
    done = rag("index", write("docs/bridge.md", DOCS["bridge.md"]))
    assert (done.status, "rag models pull" in done.err, "bridge.md" in done.err) == (2, True, False)
    file.write_bytes(whole)
    assert (rag("index", "docs/bridge.md").status, rag("search", "bridge").status) == (0, 0)


@pytest.mark.parametrize("question", ["", " \n", "Why? " * 1000])
def test_a_bad_question_is_refused_before_its_source_is_read(rag, question):
    for command in (("ask", question), ("ask", "-"), ("extract", "--field", f"a={question}")):
        done = rag(*command, "--from", "missing.md", stdin=question)
        assert (done.status, "question" in done.err, "missing.md" in done.err) == (2, True, False)


def test_a_save_on_a_full_disk_can_be_tried_again_and_keeps_the_last(indexed, monkeypatch):
    indexed(DOCS)
    seen = []

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def turns():
        for sync in (full, real := os.fsync, full):
            monkeypatch.setattr(os, "fsync", sync)
            yield from (BRIDGE, "/save out/chat.md")
            seen.append([file.read_text().count(BRIDGE) for file in Path("out").iterdir()])
        write("out/chat.md", "My own notes")
        monkeypatch.setattr(os, "fsync", real)
        yield "/save out/chat.md"

    saved = Path("out/chat.md")
    saved.parent.mkdir()
    monkeypatch.setattr("rag_cli.cli.chat.input_lines", turns)
    assert (cli.run(["chat"]), seen, saved.read_text()) == (2, [[], [2], [2]], "My own notes")


@posix
def test_eval_replaces_only_its_own_results_and_refuses_before_any_work(indexed, rag, fakes):
    indexed(DOCS)
    write("set.csv", f"question,source\n{BRIDGE},bridge.md")
    assert [rag(*EVAL, "--out", "results.jsonl").status for _ in range(2)] == [0, 0]
    write("noted.jsonl", Path("results.jsonl").read_text() + "My note\n")
    write("other.jsonl", json.dumps({"id": 1, "question": "Why?", "setting": "home"}) + "\n")
    Path("link").symlink_to("docs/shed.md")
    os.link("docs/shed.md", "twin")
    os.mkfifo("pipe")
    files = {path: path.read_bytes() for path in Path().glob("*") if path.is_file()}
    fakes.reranker.seen.clear()
    for name in ("set.csv", "noted.jsonl", "other.jsonl", "link", "twin", "pipe", "docs", "missing/new.jsonl"):
        done = rag(*EVAL, "--out", name)
        assert (done.status, f"--out {name}" in done.err) == (2, True)
    assert ({path: path.read_bytes() for path in files}, fakes.reranker.seen) == (files, [])


@posix
def test_results_and_adapters_are_private_whatever_the_umask(indexed, rag):
    indexed({f"{n}.md": f"The code that opens locker {n} in the hall is {4000 + 37 * n}." for n in range(20)})
    write("set.csv", "question,source\nWhat is the code of locker 3?,3.md")
    before = os.umask(0)
    try:
        Path("adapter").mkdir()
        runs = [
            rag(*EVAL),
            rag(*EVAL, "--out", "results.jsonl"),
            rag("train", "--only", "retriever", "--out", "adapter"),
        ]
    finally:
        os.umask(before)
    assert [run.status for run in runs] == [0, 0, 0]
    tops = [Path("adapter"), Path(".rag/eval"), Path("results.jsonl")]
    paths = [path for top in tops for path in (top, *top.rglob("*"))]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths} == {(True, 0o700), (False, 0o600)}
    assert Path("adapter/.gitignore").read_text() == "*\n"
