"""Runs the reading workers, and ends one that hangs or outgrows its memory."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterable
from contextlib import suppress

import psutil

from rag_cli.ingest.jobs import Job, Outcome

SILENT_SECONDS = 120.0
"""How long a reader may work on one page, slide or sheet."""
MEMORY_BYTES = 3 << 30
COMMAND = [sys.executable, "-P", "-m", "rag_cli.ingest.worker"]
TICK = 0.2


class _Worker:
    def __init__(self, replies: "queue.SimpleQueue[tuple[_Worker, Outcome | None]]") -> None:
        self.process = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"},
        )
        self.jobs: list[Job] = []
        self.silence = 0.0
        self.verdict: Outcome | None = None
        self._listener = threading.Thread(target=self._listen, args=[replies], daemon=True)
        self._listener.start()

    def _listen(self, replies: "queue.SimpleQueue[tuple[_Worker, Outcome | None]]") -> None:
        assert self.process.stdout is not None
        with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            while True:
                reply = pickle.load(self.process.stdout)
                self.silence = 0.0
                if reply is not None:
                    replies.put((self, reply))
        replies.put((self, None))

    def give(self, job: Job) -> None:
        assert self.process.stdin is not None
        self.jobs.append(job)
        with suppress(OSError):  # It has died, and its listener will say so.
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()

    def watch(self, seconds: float) -> None:
        self.silence = self.silence + seconds if self.jobs else 0.0
        with suppress(psutil.Error):
            if self.silence > SILENT_SECONDS:
                self.verdict = Outcome(problem=f"hung its reader for {SILENT_SECONDS:.0f} seconds.", passing=True)
            elif psutil.Process(self.process.pid).memory_info().rss > MEMORY_BYTES:
                self.verdict = Outcome(problem=f"needs over {MEMORY_BYTES >> 20} MB of memory to read. Split it.")
        if self.verdict:
            self.process.kill()

    def stop(self) -> None:
        self.process.kill()
        self._listener.join()
        with suppress(OSError), self.process:
            pass


def read_files(jobs: Iterable[Job], workers: int) -> Generator[tuple[Job, Outcome] | None, None, None]:
    """Each job with its outcome as it finishes, and None now and then while none does."""
    waiting = list(jobs)[::-1]
    replies: queue.SimpleQueue[tuple[_Worker, Outcome | None]] = queue.SimpleQueue()
    running: list[_Worker] = []
    watched = time.monotonic()
    try:
        while waiting or any(worker.jobs for worker in running):
            _hand_out(waiting, running, workers, replies)
            if (elapsed := time.monotonic() - watched) >= TICK:
                watched += elapsed
                for worker in running:
                    worker.watch(min(elapsed, 5 * TICK))  # A laptop's sleep is not a hang.
            try:
                worker, outcome = replies.get(timeout=TICK)
            except queue.Empty:
                yield None
                continue
            if outcome is None:
                running.remove(worker)
                worker.stop()
                waiting += worker.jobs[1:]
                outcome = worker.verdict or Outcome(problem="crashed its reader.", passing=True)
            if worker.jobs:
                yield worker.jobs.pop(0), outcome
    finally:
        for worker in running:
            worker.stop()


def _hand_out(
    waiting: list[Job],
    running: list[_Worker],
    workers: int,
    replies: "queue.SimpleQueue[tuple[_Worker, Outcome | None]]",
) -> None:
    while waiting:
        if len(running) < workers and all(worker.jobs for worker in running):
            running.append(_Worker(replies))
        idlest = min(running, key=lambda worker: len(worker.jobs))
        # A short queue each keeps them busy during a commit; near the end, nothing waits behind a big file.
        if len(idlest.jobs) >= (8 if len(waiting) > 64 else 1):
            return
        idlest.give(waiting.pop())
