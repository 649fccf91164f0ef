"""`rag search` over three collections, against one index of the same files. The aim is at most 1.5 times the time."""

import argparse
import os
import statistics
import tempfile
from itertools import islice
from pathlib import Path

from measure import RAG, measure, spread

from rag_cli.evaluate.sets import read_beir, read_corpus

NAMES = ("first", "second", "third")


def build(source, documents, work):
    """Deals the set's documents out to three folders. Gives the flags that search them each way."""
    for number, (_, text) in enumerate(islice(read_corpus(source), documents)):
        (folder := work / NAMES[number % len(NAMES)]).mkdir(parents=True, exist_ok=True)
        if not (path := folder / f"{number}.md").exists():
            path.write_text(text, encoding="utf-8")
    for name in NAMES:
        measure(RAG, "index", work / name, "--name", name)
    measure(RAG, "index", *(work / name for name in NAMES), "--index", work / "whole")
    return {"one index": ["--index", work / "whole"], "three collections": ["-c", ",".join(NAMES)]}


def timed(*arguments, stdin):
    """Seconds on the clock, and of the processor."""
    before = sum(os.times()[2:4])
    return measure(RAG, "search", *arguments, "--json", stdin=stdin).seconds, sum(os.times()[2:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a BEIR folder")
    parser.add_argument("work", type=Path, help="where the files and indexes are kept for the next run")
    parser.add_argument("--documents", type=int, help="only so many of the set's")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batch", type=int, default=20, help="queries in a batch")
    options = parser.parse_args()
    work = options.work.resolve() / f"{options.set.resolve().name}-{options.documents or 'all'}"
    queries = [" ".join(example.question.split()) for example in read_beir(options.set, "test")[: options.batch]]
    tasks = {"one search": (["-"], queries[0]), f"a batch of {len(queries)}": (["--batch"], "\n".join(queries))}
    with tempfile.TemporaryDirectory() as sockets:  # Neither the user's collections nor a `rag serve` take part.
        os.environ.update(XDG_DATA_HOME=str(work / "data"), XDG_RUNTIME_DIR=sockets)
        ways = build(options.set, options.documents, work)
        for task, (arguments, stdin) in tasks.items():
            rounds = [[timed(*arguments, *way, stdin=stdin) for way in ways.values()] for _ in range(options.rounds)]
            for n, clock in enumerate(("clock", "processor")):
                one, three = ([own[n] for own in costs] for costs in zip(*rounds, strict=True))
                ratio = statistics.median(three) / statistics.median(one)
                print(f"{task}, {clock}: one index {spread(one)} s, three {spread(three)} s, {ratio:.2f} times")


if __name__ == "__main__":
    main()
