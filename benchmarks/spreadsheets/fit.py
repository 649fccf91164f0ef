"""Fits the weights in rag_cli/tables/weights/: fit.py DATA WORK

DATA holds the public sets wikitables, tatqa, syllabusqa and squad. The first questions of each are kept for scoring,
and are not read (see training.py). Those of practice.py and varied.toml are fitted together with the rest. WORK keeps
the indexes, and what was searched and embedded, between runs.

Only answers are labelled, so the planner is fitted to give its probability to whichever plans reach the right one.
Right plans are found only once they score well, so the search for them starts from `PRIOR` and goes through `ROUNDS`.
The weights in place are not read. `trust` is fitted on what the planner chooses for tables that it was not fitted
on, and the printed figures are of those choices. WORK/held-out.tsv lists them.
"""

import gc
import json
import re
import sys
from array import array
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from judge import is_right
from scipy import optimize, sparse, special
from training import FOLDS, examples_of, load

from rag_cli.tables import scorer
from rag_cli.tables.compute import WORTH_TRYING
from rag_cli.tables.planner.candidates import Planner
from rag_cli.tables.planner.choose import choose
from rag_cli.tables.planner.execute import Run
from rag_cli.tables.planner.propose import TRUSTED
from rag_cli.tables.planner.trust import trust_features

TRIED = 14
"""How many of a question's best plans are run, and of its best operations, and of its best conditions."""
ROUNDS = ((5, [None]), (3, [None]), (2, range(FOLDS)), (1, [*range(FOLDS), None]))
"""Each takes every so many questions, and fits weights without each of these folds."""
ORDINARY = 6
"""A word that questions about so many tables use belongs to no one of them."""
LEAST = 0.03
"""Smaller weights are dropped."""
MARGIN = 2.0
"""How far a right plan should score above a wrong one."""
SPREAD = 0.8
KEPT = 9000
"""The planner's largest weights, which are then fitted again without the rest."""
WEIGHT = {"practice": 0.5, "wikitables": 1.5, "tatqa": 1.5, "prose": 1.0, "varied": 1.5}
KNOWN = {"practice": 1, "varied": 1, "wikitables": 0.5, "tatqa": 0.5}
"""What one such table counts towards a word's being known to narrow nothing. It takes 1."""
PENALTY = {"route": 1.0, "plans": 1.0, "trust": 1.5}
PRIOR = {
    "covers": 1.5, "value|share:4": 1.0, "item|share:4": 1.0, "item|share:3": 0.5, "period|": 1.0, "=|": 0.5,
    "list|rows:0": -2.0, "report|rows:0": -2.0, "implied|": -1.0, "not|": -2.0, "lacks|amount": -1.0,
    "measures|gap": -3.0, "measures|product": -2.0, "measures|serial": -1.0, "figure|in range:False": -2.0,
    "list|word used twice": -1.0, "list|overlap": -1.0, "report|overlap": -1.0, "negative|": 0.8,
    "per sum": -1.0, "per count": -1.0, "breakdown mean": -1.0, "value median": -1.0, "value range": -1.0,
    "value|ordinary": -3.0,
}  # fmt: skip


def matrix(rows, width):
    starts = np.cumsum([0, *map(len, rows)])
    flat = np.fromiter((column for row in rows for column in row), np.int32)
    return sparse.csr_matrix((np.ones(len(flat), np.float32), flat, starts), shape=(len(rows), width))


def mark(example, plan):
    """0 for a wrong answer. Of right ones, those with the right sign and with nothing needless are marked highest."""
    if (key := (plan.table.unpivoted, plan.sql)) not in example.marks:
        result = Run(plan)
        right = sum(is_right(result.values, example.answer, signed=signed) for signed in (False, True))
        needless = sum(not condition.words for condition in plan.all_conditions) + (plan.aggregate == "range")
        if right and plan.operation not in ("list", "neighbour") and plan.aggregate != "count":
            needless += result.count == 1
            needless += bool(plan.aggregate and plan.show and "unique" in plan.show.traits)
        example.marks[key] = right and 10 * right - needless
    return example.marks[key]


class Pool:
    """The plans found so far for each question. A plan is a row of parts, and a part a row of features."""

    def __init__(self):
        self.names, self.parts = {name: n for n, name in enumerate(PRIOR)}, {}
        self.features, self.starts = array("i"), array("i", [0])
        self.plans, self.planners = defaultdict(dict), {}

    def extend(self, example, weights):
        self.planners[example] = planners = [Planner(links, weights) for links in example.links]
        every = sorted((c for planner in planners for c in planner.candidates(2)), key=lambda c: -c.score)
        found = every[:TRIED]
        # A kind of plan that was never among the wrong ones would never be marked down.
        for kind in (lambda plan: (plan.operation, plan.aggregate), lambda plan: frozenset(plan.all_conditions)):
            best = {kind(c.plan): c for c in reversed(every)}
            found += sorted(best.values(), key=lambda c: -c.score)[:TRIED]
        if example.answer and max(mark(example, c.plan) for c in found) < max([1, *example.marks.values()]):
            found += [c for c in every[: 10 * TRIED] if mark(example, c.plan)][:3]
        covers = {planner.links.table: planner.covers for planner in planners}
        for c in found:
            parts = (*c.parts, *(covers[c.plan.table][n] for n in sorted(c.words)))
            self.plans[example][c.plan.sql, tuple(self.number(part.features) for part in parts)] = c

    def number(self, features):
        if features not in self.parts:
            self.parts[features] = len(self.parts)
            self.features.extend(self.names.setdefault(feature, len(self.names)) for feature in features)
            self.starts.append(len(self.features))
        return self.parts[features]

    def fit(self, folds):
        """For each fold, the weights fitted without it. They maximise the log probability of the best-marked plans."""
        marks = {e: [mark(e, c.plan) for c in own.values()] for e, own in self.plans.items() if e.answer}
        marks = {e: own for e, own in marks.items() if any(own)}
        plans = matrix([parts for e in marks for _, parts in self.plans[e]], len(self.parts))
        parts = sparse.csr_matrix((np.ones(len(self.features), np.float32), self.features, self.starts), copy=True)
        right = np.concatenate([np.array(own) == max(own) for own in marks.values()])
        sizes = np.array([len(own) for own in marks.values()])
        firsts, prior = np.cumsum(sizes) - sizes, np.array([PRIOR.get(name, 0.0) for name in self.names])
        base = plans @ (parts @ prior) + MARGIN * np.concatenate([np.array(own) == 0 for own in marks.values()])
        groups = np.unique([e.group for e in marks], return_inverse=True)[1].repeat(sizes)
        tables = np.bincount(
            (matrix(groups[:, None], groups.max() + 1).T.tocsr() @ plans @ parts).indices, minlength=len(prior)
        )

        def fit_within(spread, weight, start):
            """`spread` is how far each weight is expected to lie from its prior."""
            used = np.flatnonzero(spread)
            own = (parts[:, used] @ sparse.diags(spread[used].astype(np.float32))).tocsr()

            def loss(w):
                z = base + plans @ (own @ w.astype(np.float32))
                odds = np.exp(z - np.maximum.reduceat(z, firsts).repeat(sizes))
                every, good = np.add.reduceat(odds, firsts), np.add.reduceat(odds * right, firsts) + 1e-300
                slopes = odds * ((weight / every).repeat(sizes) - right * (weight / good).repeat(sizes))
                return weight @ np.log(every / good), own.T @ (plans.T @ slopes).astype(np.float32)

            fitted = np.zeros(len(spread))
            fitted[used] = spread[used] * minimize(loss, start[used] / spread[used], PENALTY["plans"])
            return fitted

        def fit(without):
            weight = np.array([WEIGHT[e.set] if e.fold != without else 0 for e in marks])
            first = fit_within(SPREAD * (tables > 1), weight, np.zeros(len(prior)))
            spread = SPREAD * (4 * abs(first)) ** 0.3  # Those that have begun to matter may grow.
            spread[np.argsort(-abs(first))[KEPT:]] = 0
            weights = prior + fit_within(spread, weight, first)
            return {name: w for name, w in zip(self.names, weights.tolist(), strict=True) if abs(w) >= LEAST}

        return {fold: fit(fold) for fold in folds}

    def choice(self, example, weights):
        """What the planner would choose with those weights."""
        covers = {planner.links.table: planner.covers for planner in self.planners[example]}
        scores, rescored = {}, []
        for planner in self.planners[example]:
            planner.weights = weights
        for (_, numbers), c in self.plans[example].items():
            parts = (*c.parts, *(covers[c.plan.table][n] for n in sorted(c.words)))
            for number, part in zip(numbers, parts, strict=True):
                if number not in scores:
                    scores[number] = scorer.score(part.features, weights)
            rescored.append(replace(c, score=sum(map(scores.get, numbers))))
        return choose(example.source, self.planners[example], rescored)


def minimize(loss, start, penalty):
    def penalized(w):
        value, gradient = loss(w)
        return value + penalty * (w @ w) / 2, gradient + penalty * w

    options = {"maxiter": 50, "maxcor": 5}
    return optimize.minimize(penalized, start, jac=True, method="L-BFGS-B", options=options).x


def fit_logistic(name, examples, rows, labels):
    """The weights from all the examples, and each example's probability by weights fitted without its fold."""
    counts = Counter(feature for row in rows for feature in set(row))
    names = {feature: n for n, feature in enumerate(sorted(f for f, count in counts.items() if count >= 2))}
    x, y = matrix([[names[f] for f in row if f in names] for row in rows], len(names)), np.array(labels, float)
    folds = np.array([e.fold for e in examples])

    def fit(without=None):
        weight = np.array([WEIGHT[e.set] for e in examples]) * (folds != without)
        if name == "trust":  # To answer what the sheet does not hold is the worst mistake.
            weight *= np.where([e.answer == [] for e in examples], 2, 1)
        else:  # The generated questions must not outvote the prose.
            weight *= np.where(y, (1 - y).sum() / y.sum(), 1) * 3

        def loss(w):
            z = x @ w
            return weight @ (np.logaddexp(0, z) - y * z), x.T @ (weight * (special.expit(z) - y))

        return minimize(loss, np.zeros(len(names)), PENALTY[name])

    held_out = sum(special.expit(x @ fit(fold)) * (folds == fold) for fold in range(FOLDS))
    return dict(zip(names, fit(), strict=True)), held_out


def save(file, weights):
    families = defaultdict(dict)
    for feature, weight in sorted(weights.items()):
        if abs(weight) >= LEAST or feature.startswith("word|"):  # That a word is listed says that it is known.
            start = re.match(r"(?:[^|:]*[|:])?", feature)[0]
            families[start][feature.removeprefix(start)] = round(float(weight), 2)
    compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    lines = ",\n".join(f"{compact(start)}:{compact(own)}" for start, own in families.items())
    file.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def fit_trust(examples, choices, routes, log):
    labels = [is_right(c.run.values, e.answer or []) for e, c in zip(examples, choices, strict=True)]
    groups = defaultdict(set)  # The kinds of table for which a right plan has done without each word.
    for example, choice in compress(zip(examples, choices, strict=True), labels):
        for word in choice.left_over.values():
            groups[f"word|{word.text}"].update([(example.set, example.group)] if word.text.isalpha() else [])

    def known(without):
        return {word for word, own in groups.items() if sum(map(KNOWN.get, (name for name, _ in own - {without}))) >= 1}

    elsewhere = {key: known(key) for key in {(e.set, e.group) for e in examples}}
    both = zip(examples, choices, routes, strict=True)
    rows = [trust_features(choice, route, elsewhere[e.set, e.group]) for e, choice, route in both]
    weights, trust = fit_logistic("trust", examples, rows, labels)
    weights = dict.fromkeys(known(None), 0.0) | weights
    counts = defaultdict(Counter)
    for e, choice, right, p, route in zip(examples, choices, labels, trust, routes, strict=True):
        tried = route >= WORTH_TRYING or choice.source.is_spreadsheet
        shown = bool(p >= TRUSTED and tried and choice.run.values)
        reached = any(e.marks.values())
        kind = e.set + (" in prose" if e.answer is None else "" if e.answer else " unanswerable")
        counts[kind].update(
            n=1, reached=reached, best=right, right=shown and right, wrong=shown and not right, routed=int(route > 0.5)
        )
        result = choice.run.result()
        print(
            (
                f"{kind}\t{reached:d}{right:d}\t{route:.2f} {choice.share:.2f} {p:.2f}\t{e.question}\t{e.answer}\t"
                + "\t".join((result.text, result.working) if result else ("", choice.candidate.plan.sql))
            ),
            file=log,
        )
    for kind, own in sorted(counts.items()):
        print(f"{kind:22} {own['n']:5}", *(f"{key} {own[key] / own['n']:.3f}" for key in list(own)[1:]))
    return weights


def ordinary_words(examples):
    """Those that answerable questions use about many tables whose cells do not have them."""
    groups = defaultdict(set)
    for example in (example for example in examples if example.answer):
        for word in example.links[0].words:
            found = example.links[0].table.db.execute("SELECT 1 FROM _words WHERE word = ?", [word.stem]).fetchone()
            if word.is_content and word.text.isalpha() and not (found or word.capital):
                groups[word.stem].add((example.set, example.group))
    return {f"ordinary|{word}": 1.0 for word, own in groups.items() if len(own) >= ORDINARY}


def fit_all(examples, out, log):
    """Writes the four files of weights to the folder `out`."""
    for_tables = [e.answer is not None for e in examples]
    weights, routes = fit_logistic("route", examples, [e.route for e in examples], for_tables)
    save(out / "route.json", weights)
    save(out / "words.json", words := ordinary_words(examples))
    for links in (links for example in examples for links in example.links):
        links.ordinary = words
    pool, without = Pool(), {None: PRIOR}
    for step, folds in ROUNDS:
        for example in examples[step - 1 :: step] if len(examples) > 100 else examples:
            pool.extend(example, without.get(example.fold) or without[None])
        without = pool.fit(folds)
        print(f"{sum(any(e.marks.values()) for e in examples):,} questions have a right plan.", flush=True)
    save(out / "plans.json", without[None])
    save(out / "trust.json", fit_trust(examples, [pool.choice(e, without[e.fold]) for e in examples], routes, log))


def main(data, work):
    data, work = Path(data).resolve(), Path(work).resolve()
    work.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack, (work / "held-out.tsv").open("w", encoding="utf-8") as log:
        examples = load(examples_of(data, work), work, stack)
        gc.freeze()  # Looking through all the tables for cycles would be most of the time.
        fit_all(examples, Path(scorer.__file__).with_name("weights"), log)


if __name__ == "__main__":
    main(*sys.argv[1:])
