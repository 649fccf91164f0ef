"""The tables of docs/quality.md: quality.py DATA [-n N] [--sets NAME…] [--folders NAME,…] [-- options for rag eval]

DATA holds a folder for each question set, in BEIR's layout or with a tasks.jsonl, or is such a folder itself.
`rag eval` asks each set's first N questions.
"""

import argparse
import json
import subprocess
from pathlib import Path

from measure import RAG

from rag_cli.evaluate.everyday import is_everyday
from rag_cli.evaluate.sets import ALL, read_beir

COLUMNS = {
    "n": "Questions",
    "right": "Right",
    "wrong_shown": "Wrong, yet shown as supported",
    "declined": "Has an answer, yet declined",
    "absent": 'Has an answer, yet "not in your documents"',
    "unanswerable_declined": "Has none, and is declined",
    "words": "Words in an answer",
}
EVERYDAY_COLUMNS = {
    "n": "Questions",
    "right": "Has an answer, and gets it",
    "wrong": "Wrong, of all",
    **{name: COLUMNS[name] for name in ("unanswerable_declined", "absent", "words")},
}


def cell(name, value):
    return "" if value is None else f"{value:.0f}" if name in ("n", "words") else f"{value:.2f}"


def print_table(sets, columns, arguments):
    if sets:
        print(f"| Set | {' | '.join(columns.values())} |\n{'|---' * (len(columns) + 1)}|")
    for folder in sets:
        done = subprocess.run([RAG, "eval", folder, "--json", *arguments], stdout=subprocess.PIPE, check=True)
        scores = json.loads(done.stdout)
        print(f"| {folder.name} | {' | '.join(cell(name, scores[name]) for name in columns)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-n", default="200")
    parser.add_argument("--sets", nargs="+", help="default: every folder whose questions have answers")
    parser.add_argument("--folders", help="of a set with a tasks.jsonl, only these, with commas between")
    options, extra = parser.parse_known_args()
    paths = [options.data / name for name in options.sets or ()] or [options.data, *sorted(options.data.glob("*"))]
    everyday = list(filter(is_everyday, paths))
    beir = [path for path in paths if path not in everyday and (options.sets or (path / "queries.jsonl").is_file())]
    beir = [path for path in beir if any(example.answers for example in read_beir(path, ALL))]
    if not (everyday or beir):
        parser.error(f"{options.data} has no set of questions with answers")
    arguments = ["-n", options.n, *filter("--".__ne__, extra)]
    print_table(everyday, EVERYDAY_COLUMNS, ["--folders", options.folders or "", *arguments])
    if everyday and beir:
        print()
    print_table(beir, COLUMNS, ["--split", ALL, *arguments])


if __name__ == "__main__":
    main()
