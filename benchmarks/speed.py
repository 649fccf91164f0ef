"""Whole commands of rag and its two peers, in alternation, on the same files, models and cores."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from pathlib import Path

import psutil
from chart import bars
from measure import RAG, Cost, measure, spread

import rag_cli
from rag_cli.evaluate.everyday import is_everyday, read_everyday
from rag_cli.evaluate.sets import read_beir, read_corpus

PEERS = Path(__file__).resolve().with_name("peers")
TASKS = ("index", "search", "ask", "batch", "start", "fresh")
FRESH_SIZES = (1000, 10_000)
TIME_CATCHING_UP = """
import time, rag_cli
with rag_cli.Index.open() as index:
    started = time.perf_counter()
    index.catch_up()
    print(time.perf_counter() - started)
"""
SERVED = "rag, served"
ASK = ("--always", "--max-tokens", "64")
"""To decline could be quicker than to answer. The peers stop at that many tokens too."""


def beir_questions(options):
    """Each with the folder that holds its documents, as `docs`, and the indexes."""
    home = options.work.resolve() / f"{options.set.resolve().name}-{options.documents or 'all'}"
    (home / "docs").mkdir(parents=True, exist_ok=True)
    for number, (_, text) in enumerate(islice(read_corpus(options.set), options.documents)):
        if not (path := home / "docs" / f"{number}.md").exists():
            path.write_text(text, encoding="utf-8")
    return [(home, example.question) for example in read_beir(options.set, "test")]


def everyday_questions(options):
    """Those with an answer, in a fixed order that mixes the folders."""
    examples = [example for example in read_everyday(options.set, options.folders) if example.answers]
    homes = {e.folder: options.work.resolve() / f"{options.set.resolve().name}-{e.folder.name}" for e in examples}
    for folder, home in homes.items():
        if not home.exists():
            shutil.copytree(folder, home / "docs", copy_function=shutil.copyfile)
    random.Random(0).shuffle(examples)
    return [(homes[example.folder], example.question) for example in examples]


def as_text(home):
    """The peers read only text, so they are given what rag has read from each file."""
    if all(path.suffix == ".md" for path in (home / "docs").iterdir()):
        return "docs"
    (home / "texts").mkdir(exist_ok=True)
    with rag_cli.Index.open(home / "rag") as index:
        for number, document in enumerate(index.documents()):
            text = "\n\n".join(passage.text for passage in index.show(document.path))
            (home / "texts" / f"{number}.md").write_text(text, encoding="utf-8")
    return "texts"


class Race:
    def __init__(self, options, stack):
        asked = (everyday_questions if is_everyday(options.set) else beir_questions)(options)
        self.questions, self.work = [(home, " ".join(text.split())) for home, text in asked], asked[0][0]
        self.batch, self.model = options.batch, {"RAG_MODEL": options.model} if options.model else {}
        peers = {
            "textbook": [sys.executable, PEERS / "textbook.py"],
            "LlamaIndex": [options.peer_python.absolute(), PEERS / "llamaindex.py"],
        }
        self.tools = {"rag": [RAG]} | {name: peers[name] for name in options.peers}
        # Each has its own folder of sockets, so that only the one finds a server.
        self.sockets = {tool: stack.enter_context(tempfile.TemporaryDirectory()) for tool in ("rag", SERVED)}
        self.server, self.stack = None, stack

    @cached_property
    def gguf(self):
        return subprocess.check_output([RAG, "models", "path"], text=True, env=os.environ | self.model).strip()

    def run(self, tool, verb, argument, stdin=""):
        own = "rag" if tool == SERVED else tool
        folder = str(self.work / own)
        variables = {"RAG_INDEX": folder, "PEER_INDEX": folder, "PEER_GGUF": self.gguf, **self.model}
        variables["XDG_RUNTIME_DIR"] = self.sockets.get(tool, "")
        variables["HF_HUB_OFFLINE"] = str(int(verb != "index"))  # Else the peers would ask the hub for updates.
        flags = ASK if own == "rag" and verb == "ask" else ()
        return measure(*self.tools[own], verb, argument, *flags, stdin=stdin, cwd=self.work, env=os.environ | variables)

    def index(self, tool):
        shutil.rmtree(self.work / tool, ignore_errors=True)
        return self.run(tool, "index", "docs" if tool == "rag" else as_text(self.work))

    def served(self, question):
        """Its memory is the command's and the server's together."""
        if not self.server:
            environment = os.environ | {"XDG_RUNTIME_DIR": self.sockets[SERVED]} | self.model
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
                self.index(tool)

    def round(self, task):
        """Each round has new questions."""
        self.work, question = self.questions.pop(0)
        if task == "index":
            return {tool: self.index(tool) for tool in self.tools}
        self.prepare()
        if task == "batch":
            own = [(home, text) for home, text in self.questions if home == self.work][: self.batch]
            self.questions = [each for each in self.questions if each not in own]
            costs = {tool: self.run(tool, "ask", "--batch", "\n".join(text for _, text in own)) for tool in self.tools}
            return {tool: Cost(cost.seconds / len(own), cost.megabytes) for tool, cost in costs.items()}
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
        medians[", ".join(filter(None, [task, options.set.resolve().name, options.model]))] = times
        saved.write_text(json.dumps(medians))
        (options.work / "speed.svg").write_text(bars(medians))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a BEIR folder, or a set of everyday questions")
    parser.add_argument("--folders", type=lambda text: text.split(","), default=(), help="of an everyday set")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, help="ask is also timed under rag serve")
    parser.add_argument("--peers", nargs="*", choices=("textbook", "LlamaIndex"), default=("textbook", "LlamaIndex"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=20, help="questions in a batch")
    parser.add_argument("--documents", type=int, help="use only the first N documents")
    parser.add_argument("--model", help="the generator, for rag and its peers alike")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="keeps the files, indexes and chart")
    parser.add_argument("--peer-python", type=Path, default=Path(".venv-peers/bin/python"))
    options = parser.parse_args()
    with ExitStack() as stack:
        compare(Race(options, stack), options)


if __name__ == "__main__":
    main()
