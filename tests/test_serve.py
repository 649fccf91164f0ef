"""`rag serve` and its clients, as real processes. The models are fakes, but for one test."""

import json
import os
import select
import signal
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rag_cli.serve import client
from tests.conftest import PROJECT, RAG, SMALL, Run, run_real, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Python has no Unix sockets on Windows")

DOCS = {"bridge.md": "The bridge was built in 1924.", "shed.md": "The shed roof leaks in heavy rain."}
SERVER = """
import sys, pathlib, rag_cli.api, rag_cli.serve.resident
from tests.fakes import Fakes
rag_cli.api.Models = rag_cli.serve.resident.Models = Fakes(pathlib.Path(sys.argv.pop(1))).models
from rag_cli.cli import main
main()
"""
ALONE = 99
CLIENT = f"""
import sys
from rag_cli.serve.client import served
status = served(sys.argv[1:])
assert not {{"typer", "numpy", "rich", "rag_cli.settings"}} & sys.modules.keys()
sys.exit({ALONE} if status is None else status)
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def start(monkeypatch):
    """Starts a process, and ends it after the test. Sockets get a folder of their own, with a short path."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.setenv("PYTHONPATH", str(PROJECT))

        def started(*command, **options):
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), **PIPES | options))
            stack.callback(process.kill)
            return process

        yield started


@pytest.fixture
def serve(start, indexed, home):
    indexed(DOCS)

    def serving(*flags):
        server = start(sys.executable, "-c", SERVER, home, "serve", *flags)
        assert "Ready" in server.stderr.readline(), server.stderr.read()
        return server

    return serving


def served(*arguments, stdin="", cwd=None, **variables):
    """Never works alone, so that what it prints has come from a server."""
    command = [sys.executable, "-c", CLIENT, *arguments]
    done = subprocess.run(
        command, input=stdin, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    return Run(done.returncode, done.stdout, done.stderr)


def test_collections_and_a_piped_document_are_served(serve, rag, home):
    serve()
    rag("index", write(home / "far/gate.md", "The gate code is 4417."), "--name", "far")
    both = served("search", "gate bridge", "-c", "far", "--index", ".rag", "--json").json["hits"]
    assert {Path(hit["path"]).name: hit["collection"] for hit in both[:2]} == {"gate.md": "far", "bridge.md": None}
    assert "4417" in served("ask", "What is the gate code?", cwd=home, RAG_COLLECTION="far").out
    assert "9902" in served("ask", "What is the gate code?", cwd=home, stdin="The gate code is 9902.").out


def test_a_served_command_prints_what_it_would_alone_and_sees_updates(serve, rag, indexed):
    serve()
    commands = [
        (("ask", "When was the bridge built?"), ""),
        (("ask", "What is the capital of Peru?"), ""),
        (("ask", "--batch"), 'When was the bridge built?\n{"question": 3}\nWhen does the shed roof leak?'),
        (("ask", "Why?", "--in", "nowhere"), ""),
        (("search", "-k", "1", "-"), "shed röof"),
    ]
    runs = [served(*arguments, stdin=stdin) for arguments, stdin in commands]
    assert runs == [rag(*arguments, stdin=stdin) for arguments, stdin in commands]
    assert [run.status for run in runs] == [0, 1, 2, 2, 0]

    indexed({"bridge.md": "The bridge was built in 1931, after the flood."})
    assert served("ask", "When was the bridge built?", "--json").json["answer"].count("1931") == 1
    assert served("search", "shed", "--files", "-k", "1", cwd="docs").out == "shed.md\n"
    assert "no index" in served("search", "shed", RAG_INDEX="elsewhere").err


def test_other_settings_and_a_client_s_own_files_are_left_to_the_client(serve, home):
    serve("--threads", "1")
    question = ("ask", "When was the bridge built?")
    assert served(*question, "--threads", "1").status == served(*question, RAG_THREADS="1").status == 0
    assert served(*question, "--threads", "1", "--cutoff", "1").status == 1
    for flags in ((), ("--threads", "2"), ("--threads", "1", "--model", "other/model")):
        assert served(*question, *flags) == Run(ALONE, "", "")
    for flags in (("--from", "/dev/stdin"), ("--help",), ("--no-such-flag",)):
        assert served(*question, *flags, RAG_THREADS="1") == Run(ALONE, "", "")
    write(home / "config/rag/config.toml", "window = 512")
    assert served(*question, "--threads", "1").status == ALONE


def test_another_installation_is_not_served(serve, monkeypatch, capfd):
    serve()
    monkeypatch.setattr(sys, "stdin", sys.__stdin__)
    assert client.served(["search", "shed"]) == 0
    monkeypatch.setattr(client, "PACKAGE", "/another/rag_cli")
    assert client.served(["search", "shed"]) is None
    assert capfd.readouterr().out.count("heavy rain") == 1


def test_two_clients_take_turns_and_a_killed_one_harms_neither(serve, start):
    server = serve()
    Path("other").mkdir()
    batch = start(sys.executable, "-c", CLIENT, "ask", "--batch", "--json")

    def cited(question):
        print(question, file=batch.stdin, flush=True)
        return json.loads(batch.stdout.readline())["citations"][0]["path"]

    assert cited("When was the bridge built?") == "docs/bridge.md"
    assert served("search", "shed", "--files", "-k", "1", cwd="docs").out == "shed.md\n"
    assert cited("When does the shed roof leak?") == "docs/shed.md"
    print("When was the bridge built?\n" * 500, file=batch.stdin, flush=True)
    batch.stdout.readline()
    batch.kill()
    assert served("ask", "When was the bridge built?").status == 0
    server.terminate()
    assert (server.wait(), server.stderr.read()) == (0, "")
    assert not list(client.socket_folder().glob("*.sock"))


def test_a_reader_that_has_gone_ends_a_served_batch_and_changes_no_verdict(serve, start):
    serve()
    write("many.txt", "When was the bridge built?\n" * 100_000)
    write("draft.md", "The bridge was built in 1931.")
    for arguments, status in ((("ask", "--batch"), 0), (("verify", "draft.md"), 1), (("ask", "Why?", "--in", "x"), 2)):
        reading, writing = os.pipe()
        os.close(reading)
        with Path("many.txt").open() as many:
            command = start(RAG, *arguments, stdin=many, stdout=writing, stderr=writing)
        os.close(writing)
        assert command.wait(30) == status


def test_output_that_nobody_reads_holds_up_no_other_command_and_arrives_whole(serve, start, indexed, rag):
    server = serve()
    indexed(
        {f"{n}.md": f"Hotel note {n}. " + "The room was clean and the breakfast was fine. " * 400 for n in range(60)}
    )
    everything = ("search", "--all", "breakfast")
    paged, forgotten = (start(sys.executable, "-c", CLIENT, *everything) for _ in range(2))
    for each in (paged, forgotten):
        assert select.select([each.stdout], [], [], 60)[0]
    assert served("search", "shed").status == 0
    assert (paged.communicate()[0], paged.returncode) == (whole := rag(*everything).out, 0)
    assert len(whole) > 1_000_000
    server.terminate()
    assert server.wait(10) == 0
    assert "stopped before the command was done" in forgotten.communicate()[1]


def test_a_batch_waits_for_its_reader(serve, start):
    serve()
    with write("many.txt", "shed\n" * 100_000).open() as many:
        start(sys.executable, "-c", CLIENT, "search", "--batch", "--json", stdin=many)
    last, deadline = None, time.monotonic() + 60
    while not (sources := Path(".rag/sources.json")).exists() or last != (last := sources.stat().st_mtime_ns):
        assert time.monotonic() < deadline  # Each search writes that file.
        time.sleep(1)
    assert served("search", "bridge").status == 0


def test_kill_ends_the_server_in_the_midst_of_a_long_question(start, indexed, home):
    indexed(DOCS)
    slow = "import time, rag_cli; rag_cli.Index.ask = lambda *_, **__: print('Working') or time.sleep(600)"
    server = start(sys.executable, "-c", slow + SERVER, home, "serve")
    assert "Ready" in server.stderr.readline()
    asking = start(RAG, "ask", "When was the bridge built?")
    assert asking.stdout.readline() == "Working\n"
    server.terminate()
    assert (server.wait(10), asking.wait(10), list(client.socket_folder().glob("*.sock"))) == (0, 2, [])


def test_a_file_s_day_is_that_of_the_client_s_time_zone(serve, monkeypatch):
    monkeypatch.setenv("TZ", "UTC0")
    serve()
    evening = datetime(2024, 3, 5, 20, tzinfo=UTC).timestamp()
    os.utime(write("docs/gate.md", "The gate code is 4417."), (evening, evening))
    search = ("search", "--all", "gate", "--since", "2024-03-06")
    assert [served(*search, TZ=zone).status for zone in ("UTC0", "JST-9", "EST5")] == [1, 0, 1]


def test_a_served_draft_on_stdin_is_no_evidence_for_itself(serve, start):
    serve()
    with write("docs/draft.md", "The landlord pays for the broadband.").open() as draft:
        assert start(sys.executable, "-c", CLIENT, "verify", stdin=draft).wait(30) == 1


def test_only_its_user_can_reach_the_socket_and_a_dead_server_is_replaced(serve, start, home):
    server = serve()
    [socket] = (folder := client.socket_folder()).glob("*.sock")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, socket)] == [0o700, 0o600]
    assert "already running" in start(sys.executable, "-c", SERVER, home, "serve").stderr.read()

    folder.chmod(0o755)
    assert served("search", "shed").status == ALONE
    assert "only you can open" in start(sys.executable, "-c", SERVER, home, "serve").stderr.read()
    folder.chmod(0o700)

    server.send_signal(signal.SIGSTOP)
    assert served("search", "shed").status == ALONE
    server.kill()
    server.wait()
    assert (socket.exists(), served("search", "shed").status) == (True, ALONE)
    serve()
    assert served("search", "shed").status == 0


def test_idle_ends_the_server_but_not_under_a_client(serve, start):
    server = serve("--idle", "0.025")
    waiting = start(sys.executable, "-c", CLIENT, "search", "-")
    time.sleep(2.5)
    assert "heavy rain" in waiting.communicate("shed")[0]
    assert (server.wait(), "--idle" in server.stderr.read()) == (0, True)


def test_a_terminal_is_shown_the_source_before_the_answer(serve, start):
    import pty

    serve()
    screen, terminal = pty.openpty()
    asking = start(
        sys.executable, "-c", CLIENT, "ask", "When was the bridge built?",
        stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"},
    )  # fmt: skip
    assert asking.wait() == 0
    shown = ""
    while select.select([screen], [], [], 0.1)[0]:
        shown += os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    before, erased, after = shown.rpartition("\x1b[2K")
    assert ("Reading docs/bridge.md:1" in before, bool(erased), "[1]" in after) == (True, True, True)


@pytest.mark.real
def test_real_models_answer_alike_served_and_alone(examples, start):
    question = ("ask", "How much notice must I give to end the tenancy?", "--index", str(examples))
    alone = run_real(*question)
    server = start(RAG, "serve", env=os.environ | SMALL)
    assert "Ready" in server.stderr.readline()
    assert [served(*question, **SMALL) for _ in range(2)] == [alone, alone]
    assert "two months" in alone.out
