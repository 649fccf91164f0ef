"""Kills an index's writer at seeded moments, and checks that nothing is lost: python -m tests.kills [KILLS]

A quarter of the kills each fall in an update, in a question that catches up, in the first update of a format 1 index,
and inside its migration's SQL. Models are fakes and files are tiny. Each step is a fork, so it needs Linux or macOS.
"""

import logging
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from importlib import import_module
from itertools import count
from pathlib import Path

import rag_cli.api
from rag_cli.ingest import pool, sync, worker
from rag_cli.store import catalog, schema
from tests.conftest import contents, write
from tests.fakes import Fakes

FORMAT_1 = Path(__file__).with_name("stored").resolve() / "index-1.zip"
MIGRATION_STEPS = 750
"""A little more than the instructions that SQLite runs for the migration."""
PRELOADED = ("filelock", "rag_cli.formats.pdf.reader", "rag_cli.documents.searching", "rag_cli.store.vectors")
"""With the readers, so that a child's time goes to writing and not to importing."""


def fork(step, *arguments, kill_after=None):
    """Runs a step in a child, and says whether that was killed. A step that fails ends the run."""
    if not (pid := os.fork()):
        try:
            step(*arguments)
            os._exit(0)
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            os._exit(1)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL), f"{step.__name__} failed"
    return bool(status)


def update(folder=".rag"):
    with rag_cli.Index.open(folder, create=True) as index:
        index.add("docs")


def question():
    with rag_cli.Index.open(".rag") as index:
        index.search("gate", rerank=False)


def update_dying_in_sql(step):
    def migrate(db, folder):
        steps = count()
        db.set_progress_handler(lambda: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL), 1)
        schema.migrate(db, folder)
        os._exit(0)

    catalog.migrate = migrate
    update()


def texts(folder):
    """Each file's chunks, and whether all of them have their vectors."""
    found = {}
    with closing(sqlite3.connect(Path(folder, catalog.FILE))) as db:
        query = "SELECT path, text, vector FROM documents JOIN chunks ON document = documents.id ORDER BY chunks.id"
        for path, text, vector in db.execute(query):
            found.setdefault(path, []).append((text, vector is not None))
    return {path: ([text for text, _ in rows], all(has for _, has in rows)) for path, rows in found.items()}


def verify(before):
    """Each file is whole, old or new, and the next run ends equal to a clean build. The index stays as it was left."""
    shutil.copytree(".rag", "copy")
    update("clean")
    left, clean = texts("copy"), texts("clean")
    for path in before.keys() | left.keys():
        old, new, now = (each.get(path, (None, False)) for each in (before, clean, left))
        assert now[0] in (old[0], new[0]), f"{path} is neither its old nor its new version"
        assert now[1] or old != new or not old[1], f"{path} lost its vectors"
    with rag_cli.Index.open("copy", settings=rag_cli.Settings.resolve(update=False)) as index:
        index._store.audit()
        assert index.search("gate boiler", rerank=False).hits
    update("copy")
    assert contents("copy") == contents("clean")
    with rag_cli.Index.open("copy") as index:
        assert (index.check(), index.status().outdated) == ([], ())
    shutil.rmtree("copy")
    shutil.rmtree("clean")


def edit_notes(chance):
    version = chance.randrange(10**6)
    for number in chance.sample(range(16), 8):
        parts = (f"## Part {part}\n\nNote {number} says the gate is at v{version}.\n\n" for part in range(3))
        write(f"docs/{number}.md", "".join(parts))
    Path(f"docs/{chance.randrange(16)}.md").unlink(missing_ok=True)


def unpack_format_1(_):
    shutil.rmtree(".rag", ignore_errors=True)
    shutil.unpack_archive(FORMAT_1)


def kill_often(name, kills, prepare, writer=update, in_sql=False):
    chance, states = random.Random(name), Counter()
    os.chdir(tempfile.mkdtemp(dir=os.environ["RAG_CACHE"]))
    prepare(chance)
    fork(update)
    prepare(chance)
    started = time.monotonic()
    fork(writer)
    longest = time.monotonic() - started
    while states.total() < kills:
        prepare(chance)
        before = texts(".rag")
        if in_sql:
            killed = fork(update_dying_in_sql, chance.randrange(MIGRATION_STEPS))
        else:
            killed = fork(writer, kill_after=chance.uniform(0, longest))
        if killed:
            fork(verify, before)
            with closing(sqlite3.connect(Path(".rag", catalog.FILE))) as db:
                [(version,)] = db.execute("PRAGMA user_version")
            states[f"format {version}, {'untouched' if texts('.rag') == before else 'changed'} text"] += 1
    print(f"{name}: {kills} kills, nothing lost. They left {dict(states)}", flush=True)


def main(kills=200):
    with tempfile.TemporaryDirectory() as work:
        os.environ.pop("RAG_EMBEDDER", None)
        os.environ.update(RAG_CACHE=work, XDG_CONFIG_HOME=work, TOKENIZERS_PARALLELISM="false")
        rag_cli.api.Models = Fakes(Path(work)).models
        pool.read_files = lambda jobs, _: ((job, worker.work(job, lambda: None)) for job in jobs)
        logging.disable(logging.WARNING)
        sync.COMMIT_SECONDS = 0.005  # As many commits as a long run has.
        for module in PRELOADED:
            import_module(module)
        for name in ("a.md", "a.txt", "a.csv", "a.py"):
            worker.formats.read(worker.Source(b"Text", name))
        kill_often("updates", kills // 4, edit_notes)
        kill_often("questions", kills // 4, edit_notes, question)
        kill_often("first updates of format 1", kills // 4, unpack_format_1)
        kill_often("migrations", kills // 4, unpack_format_1, in_sql=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
