"""Every test gets its own home and working folder. `fakes`, `index` and `rag` use fake models."""

import io
import json
import logging
import os
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

import rag_cli
from rag_cli import cli
from rag_cli.ingest import pool, worker
from rag_cli.settings import Settings
from rag_cli.text.terms import terms
from tests.fakes import Fakes

PROJECT = Path(__file__).parents[1]
SHARED = PROJECT.parent / "shared"
RAG = str(Path(sys.executable).with_name("rag"))
SMALL = {
    "RAG_MODEL": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "RAG_EMBEDDER": "sentence-transformers/all-MiniLM-L6-v2",
    "RAG_CACHE": str(Settings.resolve().cache),  # The real models are prepared once, and kept.
}
if "PYTEST_XDIST_WORKER" in os.environ:  # Threads that wait for a busy core spin, and take many times as long.
    SMALL["RAG_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
REAL_READ_FILES = pool.read_files
# Started in the background, pytest would ignore Ctrl-C, and so would every command that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests with real models, which are half of the time, and so prepares those once."""
    for item in items:
        if item.get_closest_marker("real"):
            item.add_marker(pytest.mark.xdist_group("real"))


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RAG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("RAG_CACHE", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    yield tmp_path
    log = logging.getLogger("rag_cli")
    log.handlers, log.propagate, log.level = [], True, logging.NOTSET


@pytest.fixture
def fakes(tmp_path, monkeypatch):
    fakes = Fakes(tmp_path)
    monkeypatch.setattr("rag_cli.api.Models", fakes.models)
    # Starting workers would take most of the suite's time. `workers` brings them back.
    monkeypatch.setattr(pool, "read_files", lambda jobs, _: ((job, worker.work(job, lambda: None)) for job in jobs))
    return fakes


@pytest.fixture
def workers(fakes, monkeypatch):
    monkeypatch.setattr(pool, "read_files", REAL_READ_FILES)


@pytest.fixture
def index(fakes):
    with rag_cli.Index.open(create=True) as opened:
        yield opened


@pytest.fixture
def indexed(index):
    """Writes files under docs/ and indexes them."""

    def add(files):
        for name, content in files.items():
            write(Path("docs") / name, content)
        index.add("docs")
        return index

    return add


@pytest.fixture
def ask(indexed, fakes):
    """Indexes files, and asks a question to which the generator gives `reply`."""

    def run(files, question, reply=None, **options):
        fakes.generator.reply = reply
        return indexed(files).ask(question, **options)

    return run


@pytest.fixture
def rag(fakes, capsys, monkeypatch):
    """The command, run in this process."""

    def run(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = cli.run(list(map(str, arguments)))
        return Run(status, *capsys.readouterr())

    return run


def run_real(*arguments, stdin="", cwd=None, prefix=(), timeout=900, **variables):
    done = subprocess.run(
        [*prefix, RAG, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | SMALL | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
    )
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="session")
def real():
    """The installed command with the small models, which are downloaded on first use."""
    pulled = run_real("models", "pull")
    assert pulled.status == 0, pulled.err
    return run_real


@pytest.fixture(scope="session")
def examples(real, tmp_path_factory):
    """An index of examples/docs, made with the real models."""
    folder = tmp_path_factory.mktemp("examples") / ".rag"
    made = real("index", PROJECT / "examples/docs", "--index", folder, "--strict")
    assert made.status == 0, made.err
    return folder


def contents(folder):
    """What must equal a clean build: each file's chunks, their vectors, and what a search matches."""
    with rag_cli.Index.open(folder) as index, index._store.reading() as view:
        catalog = view.catalog
        vectors = dict(row for batch in catalog.vectors() for row in batch)
        stored = [chunk for document in catalog.documents() for chunk in catalog.chunks_of(document.id)]
        chunks = sorted((c.document.path, c.text, c.body, vectors.get(c.vector)) for c in stored)
        matches = {
            term: view.keywords.count([term])
            for _, text, *_ in chunks[:: len(chunks) // 40 + 1]
            for term in terms(text)
        }
        return chunks, matches, len(vectors), view.vectors.size


def run_script(name, *arguments):
    done = subprocess.run(
        [sys.executable, PROJECT / "tests" / name, *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The tiny models of make_models.py."""
    folder = tmp_path_factory.mktemp("models")
    run_script("make_models.py", folder)
    return folder


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """SmolLM2-135M as an unquantized GGUF file, and what transformers computes for it."""
    import numpy as np

    folder = tmp_path_factory.mktemp("reference")
    run_script("reference_logits.py", "HuggingFaceTB/SmolLM2-135M-Instruct", folder)
    with np.load(folder / "reference.npz") as saved:
        return folder / "model.gguf", dict(saved)
