"""Asks a set of questions through the command, without --in: ask.py everyday|unseen|messy WORK [OPTION...]

It prints each question that does not end as it should, and then the counts. The options go to `rag ask`.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import everyday
import messy
import worded
from judge import is_right

RAG = str(Path(sys.executable).with_name("rag"))


def questions(name, docs):
    """Each with its answer, which is empty where the files have none, and None where the prose has it."""
    if name not in ("everyday", "messy"):
        return {question: answer for _, question, answer in worded.write(name, docs)}
    made = (messy if name == "messy" else everyday).write(docs)
    asked = {question: own if isinstance(own, list) else [own] for question, own in made.items()}
    if name == "messy":
        return asked
    return asked | {question: [] for question in everyday.UNANSWERABLE} | dict.fromkeys(everyday.PROSE_QUESTIONS)


def outcome(result, wanted):
    if result["declined"]:
        return "declined"
    if wanted is None:
        return "computed" if result["computed"] else "read"
    values = result["answer"].split("; " if "; " in result["answer"] else ", ")
    right = is_right(values if len(wanted) > 1 else [result["answer"]], wanted) and len(values) <= len(wanted) + 1
    mark = "" if all(claim["supported"] for claim in result["claims"]) else ", unsupported"
    return ("right" if right else "wrong") + mark


def main(name, work, *options):
    asked, env = questions(name, Path(work) / "docs"), os.environ | {"RAG_INDEX": str(Path(work) / ".rag")}
    subprocess.run([RAG, "index", Path(work) / "docs"], env=env, check=True)
    command, lines = [RAG, "ask", "--batch", "--json", "--short", *options], "\n".join(asked)
    done = subprocess.run(command, input=lines, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    counts = defaultdict(Counter)
    for (question, wanted), result in zip(asked.items(), map(json.loads, done.stdout.splitlines()), strict=True):
        kind = "in the prose" if wanted is None else "in a table" if wanted else "nowhere"
        counts[kind][ended := outcome(result, wanted)] += 1
        if ended != {"in the prose": "read", "in a table": "right", "nowhere": "declined"}[kind]:
            working = result["computed"]["working"] if result["computed"] else result["reason"]
            print(ended, question, wanted, result["answer"], working, sep=" | ")
    for kind, own in counts.items():
        print(f"{own.total()} with the answer {kind}:", ", ".join(f"{n} {ended}" for ended, n in own.most_common()))


if __name__ == "__main__":
    main(*sys.argv[1:])
