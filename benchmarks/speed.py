"""Whole commands of rag and its two peers, in alternation, on the same files, models and cores."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from itertools import islice
from pathlib import Path

from chart import bars
from measure import RAG, Cost, measure, spread

from rag_cli.evaluate.sets import read_beir, read_corpus

PEERS = Path(__file__).resolve().with_name("peers")
TASKS = ("index", "search", "ask", "batch", "start")


class Race:
    def __init__(self, options):
        self.work = options.work.resolve() / f"{options.set.resolve().name}-{options.documents or 'all'}"
        (self.work / "docs").mkdir(parents=True, exist_ok=True)
        for number, (_, text) in enumerate(islice(read_corpus(options.set), options.documents)):
            if not (path := self.work / "docs" / f"{number}.md").exists():
                path.write_text(text, encoding="utf-8")
        self.questions = (" ".join(example.question.split()) for example in read_beir(options.set, "test"))
        self.batch = options.batch
        self.gguf = subprocess.run(
            [RAG, "models", "path"], stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()
        self.tools = {
            "rag": [RAG],
            "textbook": [sys.executable, PEERS / "textbook.py"],
            "LlamaIndex": [options.peer_python.absolute(), PEERS / "llamaindex.py"],
        }

    def run(self, tool, verb, argument, stdin=""):
        folder = str(self.work / tool)
        variables = {"RAG_INDEX": folder, "PEER_INDEX": folder, "PEER_GGUF": self.gguf}
        if verb == "index":
            shutil.rmtree(folder, ignore_errors=True)
        else:
            variables["HF_HUB_OFFLINE"] = "1"  # Else the peers would lose time asking the hub for updates.
        always = ["--always"] * (tool == "rag" and verb == "ask")  # To decline would be quicker than to answer.
        command = [*self.tools[tool], verb, argument, *always]
        return measure(*command, stdin=stdin, cwd=self.work, env=os.environ | variables)

    def prepare(self):
        for tool in self.tools:
            if not (self.work / tool).exists():
                self.run(tool, "index", "docs")

    def round(self, task):
        """Each round has new questions."""
        if task == "index":
            return {tool: self.run(tool, "index", "docs") for tool in self.tools}
        self.prepare()
        if task != "batch":
            question = next(self.questions)
            return {tool: self.run(tool, task, question) for tool in self.tools}
        lines = "\n".join(islice(self.questions, self.batch))
        costs = {tool: self.run(tool, "ask", "--batch", lines) for tool in self.tools}
        return {tool: Cost(cost.seconds / self.batch, cost.megabytes) for tool, cost in costs.items()}

    def start_up(self):
        commands = {
            "import typer": [sys.executable, "-c", "import typer"],
            "rag --help": [RAG, "--help"],
            "rag index status": [RAG, "index", "status", "--index", self.work / "rag"],
        }
        self.prepare()
        return {name: measure(*command) for name, command in commands.items()}


def report(task, rounds):
    """A ratio is of one round's times, to the first contender's."""
    first = next(iter(rounds[0]))
    for name in rounds[0]:
        seconds = spread([costs[name].seconds for costs in rounds], 2 + (task == "start"))
        ratio = spread([costs[name].seconds / costs[first].seconds for costs in rounds], 1)
        peak = max(costs[name].megabytes for costs in rounds)
        print(f"| {task} | {name} | {seconds} | {ratio} | {f'{peak:,.0f}' if task != 'start' else ''} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a BEIR folder")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=20, help="questions in a batch")
    parser.add_argument("--documents", type=int, help="use only the first N documents")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="keeps the files, indexes and chart")
    parser.add_argument("--peer-python", type=Path, default=Path(".venv-peers/bin/python"))
    options = parser.parse_args()
    race, saved = Race(options), options.work / "medians.json"
    medians = json.loads(saved.read_text()) if saved.exists() else {}
    print("| Task | Command | Seconds | Ratio | Peak MB |\n|---|---|---|---|---|")
    for task in options.tasks:
        if task == "start":
            report(task, [race.start_up() for _ in range(5 * options.rounds)])
            continue
        report(task, rounds := [race.round(task) for _ in range(options.rounds)])
        times = {tool: statistics.median(costs[tool].seconds for costs in rounds) for tool in race.tools}
        medians[f"{task}, {options.set.resolve().name}"] = times
        saved.write_text(json.dumps(medians))
        (options.work / "speed.svg").write_text(bars(medians))


if __name__ == "__main__":
    main()
