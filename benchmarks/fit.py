"""Fits rag_cli/answer/weights.json, on several sets together: fit.py DATA

Three logistic regressions are fitted, on questions that come after those for which figures are reported.
`answers` tells a question that the documents answer from one that they do not, by the reader's log-odds.
`settles` does so for a yes-or-no question, where the reader confuses a no with a passage that does not answer.
`subject` tells a question on the documents' subject from another set's, by what the search found.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import rag_cli
from rag_cli.answer.gather import gather
from rag_cli.answer.read import read
from rag_cli.answer.weights import WEIGHTS
from rag_cli.evaluate.sets import json_lines, read_beir
from rag_cli.evaluate.trial import joined
from rag_cli.search.question import parse
from rag_cli.settings import AskOptions, Settings

ROWS = {
    "syllabusqa": {None: slice(275, 475)},
    "wikiqa": {None: slice(200, 310)},
    "squad": {"answerable": slice(200, 250), "withheld": slice(100, 140), "off-topic": slice(100, 200)},
}
STRAYS = 40
"""How many of SQuAD's questions are put to syllabi, where they are off the subject."""
SIGNALS = {
    "answers": ("extract", "relevance", "met"),
    "settles": ("extract", "score", "met"),
    "subject": ("similarity", "score", "unknown_names", "size"),
}
DECLINED = 0.73
"""The share of the questions without an answer that fall under the cut-off, as a mean over the sets."""
ABSENT = 0.93
"""The same for the questions that are off the subject."""


def tuning_questions(folder, rows):
    kinds = {record["_id"]: record["metadata"]["kind"] for _, record in json_lines(folder / "queries.jsonl")}
    examples = read_beir(folder, "all")
    for kind, part in rows.items():
        yield from ((e, kinds[e.id]) for e in [e for e in examples if kind in (None, kinds[e.id])][part])


def observe(folder, asked):
    """Each question's signals. The reader is spared those that are off the subject."""
    settings = Settings.resolve(profile="small")
    trial = joined(folder, [example for example, _ in asked], None, settings, lambda *_: None)
    with rag_cli.Index.open(trial.index, settings=settings) as index, index.stages() as (view, models):
        for example, (_, kind) in zip(trial.examples, asked, strict=True):
            question, options = parse(example.question), AskOptions(within=example.within)
            found = gather(view, question, models, options)
            reading = kind != "off-topic" and found.passages and read(view, found, models, options)
            yield (
                found.signals
                | (reading.signals if reading else {})
                | {"set": folder.name, "kind": kind, "verdict": reading and reading.is_yes_no}
            )


def fit(name, rows, declined):
    """Each set's answerable and other questions weigh the same. The bias is then set so that the cut-off is 0.5."""
    x = np.array([[row[signal] for signal in SIGNALS[name]] for row in rows])
    y, sets = np.array([row["kind"] == "answerable" for row in rows]), np.array([row["set"] for row in rows])
    share = np.array([1 / ((sets == s) & (y == label)).sum() for s, label in zip(sets, y, strict=True)])
    spread = x.std(axis=0) + 1e-9  # Or the penalty would fall on the signals with a small range.
    model = LogisticRegression(C=1).fit(x / spread, y, sample_weight=share / share.mean())
    p = model.decision_function(x / spread)
    cutoff = float(np.quantile(p[~y], declined, weights=share[~y], method="inverted_cdf"))
    for s, label in sorted(set(zip(sets, y, strict=True))):
        under = (p[(sets == s) & (y == label)] < cutoff).mean()
        print(f"{name:8}{s:12}{'answerable' if label else 'others':12}{under:4.0%} under the cut-off")
    weights = zip(("bias", *SIGNALS[name]), (model.intercept_[0] - cutoff, *model.coef_[0] / spread), strict=True)
    return {signal: round(float(weight), 3) for signal, weight in weights}


def main(data):
    asked = {name: list(tuning_questions(Path(data) / name, rows)) for name, rows in ROWS.items()}
    strays = zip(asked["squad"][:STRAYS], asked["syllabusqa"], strict=False)
    asked["syllabusqa"] += [(replace(own, question=stray.question), "off-topic") for (stray, _), (own, _) in strays]
    rows = [row for name in ROWS for row in observe(Path(data) / name, asked[name])]
    read_rows = [row for row in rows if "extract" in row]
    weights = {
        "answers": fit("answers", [row for row in read_rows if not row["verdict"]], DECLINED),
        "settles": fit(
            "settles", [row for row in read_rows if row["verdict"] and row["set"] == "syllabusqa"], DECLINED
        ),
        "subject": fit("subject", [row for row in rows if row["kind"] != "withheld"], ABSENT),
    }
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
