"""Whole commands of rag and its two peers, in alternation, on the same files, models and cores."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from itertools import islice
from pathlib import Path

import psutil
from chart import bars
from measure import RAG, Cost, measure, spread

from rag_cli.evaluate.sets import read_beir, read_corpus

PEERS = Path(__file__).resolve().with_name("peers")
TASKS = ("index", "search", "ask", "batch", "full", "start", "fresh")
FRESH_SIZES = (1000, 10_000)
TIME_CATCHING_UP = """
import time, rag_cli
with rag_cli.Index.open() as index:
    started = time.perf_counter()
    index.catch_up()
    print(time.perf_counter() - started)
"""
SERVED = "rag, served"
FULL = ("--profile", "full", "--max-tokens", "64")
"""The peers stop at that many tokens too."""


class Race:
    def __init__(self, options, stack):
        self.work = options.work.resolve() / f"{options.set.resolve().name}-{options.documents or 'all'}"
        (self.work / "docs").mkdir(parents=True, exist_ok=True)
        for number, (_, text) in enumerate(islice(read_corpus(options.set), options.documents)):
            if not (path := self.work / "docs" / f"{number}.md").exists():
                path.write_text(text, encoding="utf-8")
        self.questions = (" ".join(example.question.split()) for example in read_beir(options.set, "test"))
        self.batch, self.full_model = options.batch, options.full_model
        peers = {
            "textbook": [sys.executable, PEERS / "textbook.py"],
            "LlamaIndex": [options.peer_python.absolute(), PEERS / "llamaindex.py"],
        }
        self.tools = {"rag": [RAG]} | {name: peers[name] for name in options.peers}
        # Each has its own folder of sockets, so that only the one finds a server.
        self.sockets = {tool: stack.enter_context(tempfile.TemporaryDirectory()) for tool in ("rag", SERVED)}
        self.server, self.stack = None, stack

    def run(self, tool, verb, argument, stdin="", model=None):
        own = "rag" if tool == SERVED else tool
        folder = str(self.work / own)
        variables = {"RAG_INDEX": folder, "PEER_INDEX": folder, "PEER_GGUF": gguf_of(model)}
        variables["XDG_RUNTIME_DIR"] = self.sockets.get(tool, "")
        if verb == "index":
            shutil.rmtree(folder, ignore_errors=True)
        variables["HF_HUB_OFFLINE"] = str(int(verb != "index"))  # Else the peers would ask the hub for updates.
        flags = ["--always"] if own == "rag" and verb == "ask" else []  # To decline would be quicker than to answer.
        flags += ["--model", model, *FULL] if own == "rag" and model else []
        return measure(*self.tools[own], verb, argument, *flags, stdin=stdin, cwd=self.work, env=os.environ | variables)

    def served(self, question):
        """Its memory is the command's and the server's together."""
        if not self.server:
            environment = os.environ | {"XDG_RUNTIME_DIR": self.sockets[SERVED]}
            self.server = self.stack.enter_context(
                psutil.Popen([RAG, "serve"], env=environment, stderr=subprocess.PIPE)
            )
            self.stack.callback(self.server.terminate)
            if not any(line.startswith(b"Ready") for line in self.server.stderr):
                sys.exit("`rag serve` did not start. Run it by itself to see why.")
        cost = self.run(SERVED, "ask", question)
        return Cost(cost.seconds, cost.megabytes + self.server.memory_info().rss / 1e6)

    def prepare(self):
        for tool in self.tools:
            if not (self.work / tool).exists():
                self.run(tool, "index", "docs")

    def round(self, task):
        """Each round has new questions."""
        if task == "index":
            return {tool: self.run(tool, "index", "docs") for tool in self.tools}
        self.prepare()
        if task == "batch":
            lines = "\n".join(islice(self.questions, self.batch))
            costs = {tool: self.run(tool, "ask", "--batch", lines) for tool in self.tools}
            return {tool: Cost(cost.seconds / self.batch, cost.megabytes) for tool, cost in costs.items()}
        question = next(self.questions)
        if task == "full":
            return {tool: self.run(tool, "ask", question, model=self.full_model) for tool in self.tools}
        costs = {tool: self.run(tool, task, question) for tool in self.tools}
        return costs | ({SERVED: self.served(question)} if task == "ask" and sys.platform != "win32" else {})

    def start_up(self):
        commands = {
            "import typer": [sys.executable, "-c", "import typer"],
            "rag --help": [RAG, "--help"],
            "rag index status": [RAG, "index", "status", "--index", self.work / "rag"],
        }
        self.prepare()
        return {name: measure(*command) for name, command in commands.items()}

    def catching_up(self, files):
        """Seconds that a new process takes to find that nothing has changed. A whole command's time would hide them."""
        if not (folder := self.work.parent / f"fresh-{files}").exists():
            for number in range(files):
                (note := folder / f"docs/{number // 500}/{number // 20}/{number}.md").parent.mkdir(
                    parents=True, exist_ok=True
                )
                note.write_text(f"Gate {number} has the code {number * 7}.", encoding="utf-8")
            (folder / "docs/.gitignore").write_text("".join(f"*.e{n}\nbuild{n}/\n" for n in range(60)))
            measure(RAG, "index", "docs", "--no-embed", "--index", ".rag", cwd=folder)
        variables = os.environ | {"RAG_INDEX": str(folder / ".rag")}
        return float(subprocess.check_output([sys.executable, "-c", TIME_CATCHING_UP], env=variables))


@cache
def gguf_of(model):
    environment = os.environ | ({"RAG_MODEL": model} if model else {})
    return subprocess.check_output([RAG, "models", "path"], text=True, env=environment).strip()


def report(task, rounds, names):
    """A ratio is of one round's times, to the first contender's."""
    for name in names:
        seconds = spread([costs[name].seconds for costs in rounds], 2 + (task == "start"))
        ratio = spread([costs[name].seconds / costs[names[0]].seconds for costs in rounds], 1)
        peak = max(costs[name].megabytes for costs in rounds)
        print(f"| {task} | {name} | {seconds} | {ratio} | {f'{peak:,.0f}' if task != 'start' else ''} |", flush=True)


def compare(race, options):
    saved = options.work / "medians.json"
    medians = json.loads(saved.read_text()) if saved.exists() else {}
    print("| Task | Command | Seconds | Ratio | Peak MB |\n|---|---|---|---|---|")
    for task in options.tasks:
        if task == "fresh":
            for files in FRESH_SIZES:
                seconds = [race.catching_up(files) for _ in range(5 * options.rounds)]
                print(f"| fresh | {files:,} unchanged files | {spread(seconds, 3)} | | |", flush=True)
            continue
        if task == "start":
            report(task, rounds := [race.start_up() for _ in range(5 * options.rounds)], list(rounds[0]))
            continue
        report(task, rounds := [race.round(task) for _ in range(options.rounds)], list(race.tools))
        if SERVED in rounds[0]:
            report("served", rounds, [SERVED, *options.peers])
        names = sorted(rounds[0], key=lambda name: name in options.peers)
        times = {name: statistics.median(costs[name].seconds for costs in rounds) for name in names}
        medians[f"{task}, {options.set.resolve().name}"] = times
        saved.write_text(json.dumps(medians))
        (options.work / "speed.svg").write_text(bars(medians))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a BEIR folder")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, help="ask is also timed under rag serve")
    parser.add_argument("--peers", nargs="*", choices=("textbook", "LlamaIndex"), default=("textbook", "LlamaIndex"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=20, help="questions in a batch")
    parser.add_argument("--documents", type=int, help="use only the first N documents")
    parser.add_argument("--full-model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="for the task full")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="keeps the files, indexes and chart")
    parser.add_argument("--peer-python", type=Path, default=Path(".venv-peers/bin/python"))
    options = parser.parse_args()
    with ExitStack() as stack:
        compare(Race(options, stack), options)


if __name__ == "__main__":
    main()
