"""Times a whole command, and finds the peak memory of all its processes together."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

RAG = str(Path(sys.executable).with_name("rag"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*command, stdin="", **options):
    """Exit status 1 is a declined question, which is no failure."""
    peak, over = 0, threading.Event()

    def watch(root):
        nonlocal peak
        while not over.wait(0.1):
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [root, *root.children(recursive=True)]))

    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=output, stderr=output, **options)
        threading.Thread(target=watch, args=[process]).start()
        process.communicate(stdin.encode())
        seconds = time.perf_counter() - started
        over.set()
        output.seek(0)
        if process.returncode not in (0, 1) or b"Traceback" in output.read():
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read().decode(errors='replace')[-2000:]}")
    return Cost(seconds, peak / 1e6)


def spread(values, digits=2):
    """The median, with the least and the greatest."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f}" + (f" ({low:.{digits}f}–{high:.{digits}f})" if len(values) > 1 else "")
