"""Asks the turns of turns.toml, and prints how many are answered rightly.

With --fit it prints the weights `FOLLOW_UP` of rag_cli/jobs/follow_up.py, and their cross-validated accuracy.
"""

import argparse
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np

from rag_cli import Index
from rag_cli.answer.gather import gather
from rag_cli.jobs.follow_up import FOLLOW_UP, signals_of
from rag_cli.search.question import parse
from rag_cli.settings import AskOptions

KINDS = ("follow_ups", "new_subjects")


def turns(index, talks):
    for talk in talks:
        first = index.ask(talk["first"])
        for kind in KINDS:
            for turn, wanted in talk.get(kind, {}).items():
                yield first, kind, turn, wanted


def score(index, talks):
    tally = Counter()
    for first, kind, turn, wanted in turns(index, talks):
        answer = index.ask(turn, history=[first])
        is_right = wanted.lower() in (answer.text or "").lower() if wanted else answer.declined
        tally[kind, outcome := "right" if is_right else "declined" if answer.declined else "wrong"] += 1
        if not is_right:
            print(f"{outcome:9}{first.question} > {turn} > {answer.text or answer.reason!r:.100}")
    for kind in KINDS:
        print(kind, {outcome: tally[kind, outcome] for outcome in ("right", "declined", "wrong")})


def fit(index, talks):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    names, x, y = [name for name in FOLLOW_UP if name != "bias"], [], []
    for first, kind, turn, _ in turns(index, talks):
        with index.stages() as (view, models):
            signals = signals_of(question := parse(turn), first, gather(view, question, models, AskOptions()), models)
        x.append([signals[name] for name in names])
        y.append(kind == "follow_ups")
    model = LogisticRegression().fit(x, y)
    print(dict(zip(["bias", *names], np.round([*model.intercept_, *model.coef_[0]], 2).tolist(), strict=True)))
    print(f"{cross_val_score(model, x, y, cv=8).mean():.2f} of {len(y)} held-out turns are told rightly")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    given = tomllib.loads(options.file.read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as folder:
        for name, text in given["documents"].items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with Index.temporary([folder, Path(__file__).parents[2] / "examples/docs"]) as index:
            (fit if options.fit else score)(index, given["talks"])


if __name__ == "__main__":
    main()
