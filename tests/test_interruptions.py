"""The real command under kills, a full disk, and readers beside the writer."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rag_cli
from tests.conftest import RAG, SMALL, contents, write

pytestmark = pytest.mark.real
KILLED = 1 if sys.platform == "win32" else -signal.SIGKILL
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")


@pytest.fixture(autouse=True)
def small_models(real, home, monkeypatch):
    for name, value in SMALL.items():
        monkeypatch.setenv(name, value)


def start(*arguments, **options):
    return subprocess.Popen([RAG, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def note(number, version):
    return "".join(f"## Part {part}\n\nNote {number} says gate{number} is at v{version}.\n\n" for part in range(3))


def assert_whole(index):
    """Each file is all of one version, and keyword search finds just the chunks that the catalog holds."""
    with index._store.reading() as view:
        held = set()
        for document in view.catalog.documents():
            chunks = view.catalog.chunks_of(document.id)
            assert (len(chunks), len({chunk.text.split()[-1] for chunk in chunks})) == (3, 1)
            held |= {chunk.id for chunk in chunks}
        assert held <= view.keywords.holding(["note"]).keys()


def assert_equal_to_a_clean_build(real):
    for folder in (".rag", "clean"):
        done = real("index", "docs", "--index", folder)
        assert done.status == 0, done.err
    assert contents(".rag") == contents("clean")
    assert real("index", "check", "--json").json["repaired"] == []


def test_sigkill_at_fifty_random_moments(real):
    chance = random.Random(0)
    for number in range(30):
        write(f"docs/{number}.md", note(number, 0))
    real("init")
    started = time.monotonic()
    real("index", "docs", "--index", "timing")
    whole_run, killed = time.monotonic() - started, 0
    for version in range(1, 500):
        for number in chance.sample(range(40), 20):
            write(f"docs/{number}.md", note(number, version))
        Path(f"docs/{chance.randrange(40)}.md").unlink(missing_ok=True)
        with start("index", "docs") as process:
            time.sleep(chance.uniform(0.1, 1) * whole_run)
            process.kill()
            assert process.stderr.read() == ""
        killed += process.returncode == KILLED
        with rag_cli.Index.open() as index:
            assert_whole(index)
        if killed == 50:
            break
    assert killed == 50
    assert_equal_to_a_clean_build(real)


def interrupt(process):
    process.send_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("stop", "status"), [pytest.param(interrupt, 130, marks=posix), (subprocess.Popen.kill, KILLED)]
)
def test_a_book_interrupted_while_embedding_is_finished_by_the_next_run(real, stop, status):
    write(
        "docs/book.md",
        "".join(f"## Part {n}\n\nLine {n}.\n\n" for n in range(499)) + "## End\n\nThe butler did it.",
    )
    with rag_cli.Index.open(create=True) as index, start("index", "docs", "--threads", "1") as process:
        while not 0 < index.status().pending < 500:
            assert process.poll() is None
            time.sleep(0.01)
        stop(process)
        assert (process.wait(), process.stderr.read()) == (status, "")
        assert index.status().behind
    assert_equal_to_a_clean_build(real)
    assert "butler" in real("search", "who did it", "--mode", "dense", "-k", "1").out


def test_a_second_writer_waits_and_readers_see_whole_files(real):
    for number in range(150):
        write(f"docs/{number}.md", note(number, 0))
    real("index", "docs", "--no-embed")
    for number in range(150):
        write(f"docs/{number}.md", note(number, 1))
    with (
        rag_cli.Index.open() as index,
        start("index", "docs", "--wait") as one,
        start("index", "docs", "--wait") as two,
    ):
        looks = 0
        while one.poll() is None or two.poll() is None:
            assert_whole(index)
            assert index.search("gate7", rerank=False).hits[0].path.name == "7.md"
            looks += 1
        assert (one.returncode, two.returncode, looks > 2) == (0, 0, True)
        assert re.search(r"Waiting for (a question, in )?process \d+", one.stderr.read() + two.stderr.read())
    assert_equal_to_a_clean_build(real)


def test_questions_at_once_on_a_changed_folder_all_get_the_new_text(real):
    write("docs/lease.md", "The rent is £950 a month.")
    real("index", "docs")
    write("docs/lease.md", "The rent is £1,100 a month.")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda verb: real(verb, "How much is the rent?"), ["ask", "ask", "search"]))
    assert [(run.status, "1,100" in run.out, "950" in run.out) for run in runs] == [(0, True, False)] * 3
    assert "".join(run.err for run in runs) == "Caught up: read lease.md.\n"


@pytest.mark.parametrize("limit", [1_000, 60_000, 250_000])
def test_writes_that_fail_part_way_lose_nothing(real, limit):
    resource = pytest.importorskip("resource")
    write("docs/0.md", note(0, 0))
    real("index", "docs")
    for number in range(1, 60):
        write(f"docs/{number}.md", note(number, 0))
    with start(
        "index", "docs", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    ) as process:
        message = process.stderr.read()
    assert (process.returncode, message.count("\n"), "space" in message) == (2, 1, True)
    assert real("search", "gate0", "--mode", "keyword", "--no-rerank").status == 0
    assert_equal_to_a_clean_build(real)


@pytest.fixture
def small_disk():
    Path(".rag").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", ".rag"]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small file system needs root")
    yield Path(".rag")
    subprocess.run(["umount", "--lazy", ".rag"], check=True)


@pytest.mark.parametrize("free", [0, 100_000, 300_000, 600_000])
def test_a_full_disk_loses_nothing(real, small_disk, free):
    write("docs/0.md", note(0, 0))
    real("index", "docs")
    for number in range(1, 80):
        write(f"docs/{number}.md", note(number, 0))
    write(small_disk / "ballast", os.urandom(shutil.disk_usage(small_disk).free - free))
    failed = real("index", "docs")
    assert (failed.status, failed.err.count("\n"), "space" in failed.err) == (2, 1, True)
    assert real("search", "gate0", "--mode", "keyword", "--no-rerank").status == 0
    (small_disk / "ballast").unlink()
    assert_equal_to_a_clean_build(real)
