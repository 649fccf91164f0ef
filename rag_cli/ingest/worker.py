"""A child process that reads and chunks files, so that a reader's crash or hang costs one file.

It takes pickled jobs on stdin and answers on stdout: None for each sign of life, then an outcome.
"""

import hashlib
import os
import pickle
import queue
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from rag_cli import formats
from rag_cli.errors import UnreadableError
from rag_cli.formats.source import SecretError, Source
from rag_cli.ingest.chunk import Sizer, chunk_blocks, title_of
from rag_cli.ingest.jobs import Job, Outcome
from rag_cli.store.archives import LockedError, member_at
from rag_cli.store.rows import NewChunk, dump_chunk, dump_properties, signature
from rag_cli.text.language import language_of
from rag_cli.text.visible import clean


def work(job: Job, beat: Callable[[], None]) -> Outcome:
    stamp = ""
    try:
        if member := member_at(job.path):
            stamp = member.signature
            formats.screen(member.name, member.head(formats.HEAD_BYTES), member.size)
            data = member.read()
        else:
            with job.path.open("rb", buffering=0) as file:  # A buffer would cost a second copy.
                stat = os.fstat(file.fileno())  # Before the read, so an edit during it is seen next time.
                # Where the clock ticks in whole seconds, a fresh file could change again unseen.
                racy = stat.st_mtime_ns % 10**9 == 0 and abs(time.time() - stat.st_mtime) < 3
                stamp = signature(stat) + ("?" if racy else "")
                formats.screen(job.path.name, file.read(formats.HEAD_BYTES), stat.st_size)
                file.seek(0)
                data = file.read()
        digest = hashlib.sha256(data).hexdigest()
        return Outcome(stamp, digest, same=True) if digest == job.digest else _read(job, data, stamp, digest, beat)
    except UnreadableError as error:
        return _with_problem(Outcome(stamp, forget=isinstance(error, SecretError | LockedError)), error)
    except (OSError, MemoryError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        return Outcome(stamp, problem=f"cannot be read: {cause}.", passing=True)
    except Exception as error:  # noqa: BLE001 - a parser fails on a damaged file in any way it likes
        return Outcome(stamp, problem=clean(f"could not be read ({type(error).__name__}: {error!s:.200})."))


def _read(job: Job, data: bytes, stamp: str, digest: str, beat: Callable[[], None]) -> Outcome:
    options = job.options
    if not data:
        return Outcome(stamp, forget=True, problem="is empty.")
    scratch = job.scratch / digest if job.scratch else None
    reading = formats.read(Source(data, job.path.name, options.encoding, options.ocr, options.ocr_lang, scratch, beat))
    title = clean(reading.title)[:300] or title_of(reading.blocks)
    chunks = []
    for chunk, text in chunk_blocks(
        reading.blocks, title, Sizer(_counter(job.token_limit.tokenizer), job.token_limit.limit, job.words)
    ):
        chunks.append(NewChunk(text, dump_chunk(chunk)))
        beat()
    if not chunks and not reading.gap:
        return Outcome(stamp, forget=True, problem="holds no text.")
    sample = " ".join(chunk.text[:400] for chunk in chunks[:: max(1, len(chunks) // 7)])
    outcome = Outcome(stamp, digest, title, language_of(sample), chunks, dump_properties(reading.properties))
    return _with_problem(outcome, reading.gap) if reading.gap else outcome


def _with_problem(outcome: Outcome, error: UnreadableError) -> Outcome:
    return replace(outcome, problem=clean(str(error)), passing=error.passing, needs_program=error.needs_program)


@cache
def _counter(path: Path) -> Callable[[str], int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: len(tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the replies.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, loading NumPy waits for a pending read of stdin.
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    last_beat = 0.0

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(requests))
        finally:
            os._exit(0)  # The parent is gone, and so is the point of a half-read file.

    def send(reply: Outcome | None) -> None:
        pickle.dump(reply, replies)
        replies.flush()

    def beat() -> None:
        nonlocal last_beat
        if time.monotonic() - last_beat > 0.5:
            last_beat = time.monotonic()
            send(None)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(work(jobs.get(), beat))


if __name__ == "__main__":
    main()
