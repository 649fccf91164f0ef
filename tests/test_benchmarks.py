"""The benchmarks still import, and those that fit weights run on a few rows."""

import importlib
import io
import json
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from rag_cli.documents import wording
from rag_cli.tables import scorer
from tests.conftest import PROJECT, write

BENCHMARKS = PROJECT / "benchmarks"
# The peers import nothing of rag, and run in an environment of their own.
SCRIPTS = [path.relative_to(BENCHMARKS) for path in sorted(BENCHMARKS.rglob("*.py")) if path.parent.name != "peers"]


@pytest.fixture
def benchmark(monkeypatch):
    """Imports a script as Python would run it, beside its neighbours. Several share a name, so none stays loaded."""

    def load(script):
        monkeypatch.syspath_prepend((BENCHMARKS / script).parent)
        return importlib.import_module(Path(script).stem)

    yield load
    for name in {script.stem for script in SCRIPTS} & sys.modules.keys():
        del sys.modules[name]


@pytest.mark.parametrize("script", SCRIPTS, ids=Path.as_posix)
def test_a_benchmark_imports(benchmark, script):
    assert Path(benchmark(script).__file__) == BENCHMARKS / script


def test_weights_for_tables_that_are_fitted_on_a_few_rows_learn_their_questions(benchmark, fakes, home, monkeypatch):
    fit, training = benchmark("spreadsheets/fit.py"), benchmark("spreadsheets/training.py")
    docs = home / "practice/docs"
    made = list(benchmark("spreadsheets/practice.py").write(docs, copies=1, each=2))
    asked = [training.Example("practice", kind, (str(docs / file),), *row) for kind, file, *row in made]
    with ExitStack() as stack:
        examples = training.load({"practice": asked}, home, stack)
        fit.fit_all(examples, home, log := io.StringIO())
        assert len(log.getvalue().splitlines()) == len(examples) > 10
        (home / "weights").mkdir()
        for name in ("route", "plans", "trust", "words"):
            (home / f"{name}.json").rename(home / "weights" / f"{name}.json")
        monkeypatch.setattr(scorer, "files", lambda _: home)
        route, plans, trust = map(scorer.weights.__wrapped__, ("route", "plans", "trust"))
        for_tables = [e for e in examples if e.answer]
        chosen = []
        for example in for_tables:
            planners = [fit.Planner(links, plans) for links in example.links]
            choice = fit.choose(example.source, planners, [c for planner in planners for c in planner.candidates()])
            chosen.append(fit.is_right(choice.run.values, example.answer))
    routed = [(scorer.score(e.route, route) > 0) == (e.answer is not None) for e in examples]
    assert (sum(chosen) > len(chosen) / 2, sum(routed) > 0.8 * len(routed), any(trust.values())) == (True, True, True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_weights_for_wordings_that_are_fitted_on_a_few_rows_tell_a_request_from_a_look_up(benchmark, home, monkeypatch):
    fitter = benchmark("documents/wording.py")
    lines = (PROJECT / "examples/questions.csv").read_text(encoding="utf-8").splitlines()[1:]
    fitter.fit([line.split(",")[0] for line in lines], home / "wording.json", dict.fromkeys(fitter.DRAWS, 12))
    monkeypatch.setattr(wording, "_model", lambda: json.loads((home / "wording.json").read_text(encoding="utf-8")))
    asked = ["summarize the lease", "which files mention the boiler?", "How much is the deposit?"]
    assert [wording.wording_of(question).intent for question in asked] == ["summary", "list", "lookup"]


def test_weights_for_answers_that_are_fitted_on_a_few_rows_rise_with_the_evidence(benchmark, fakes, home):
    fitter, colours = benchmark("fit.py"), ("red", "green", "blue")
    asked = [(f"What is the code of the {colour} gate?", "answerable") for colour in colours]
    asked += [(f"Who painted the {colour} gate last winter?", "withheld") for colour in colours]
    corpus = [{"_id": c, "title": "", "text": f"The code of the {c} gate is 44{n}."} for n, c in enumerate(colours)]
    queries = [{"_id": q, "text": q, "metadata": {"kind": kind, "answers": []}} for q, kind in asked]
    for name, rows in (("corpus", corpus), ("queries", queries)):
        write(f"set/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\n" + "".join(f"{q}\tred\t1\n" for q, _ in asked))
    rows = list(fitter.observe(Path("set"), list(fitter.tuning_questions(Path("set"), {None: slice(None)}))))
    fitted = {name: fitter.fit(name, rows, 0.7) for name in fitter.SIGNALS}
    shipped = json.loads(fitter.WEIGHTS.read_text())
    assert [weights.keys() for weights in fitted.values()] == [weights.keys() for weights in shipped.values()]
    assert (fitted["answers"]["extract"] > 0, fitted["subject"]["score"] > 0) == (True, True)


def test_weights_for_follow_ups_that_are_fitted_on_a_few_talks_go_against_surprise(benchmark, indexed, capsys):
    given = tomllib.loads((BENCHMARKS / "chat/turns.toml").read_text(encoding="utf-8"))
    benchmark("chat/turns.py").fit(indexed(given["documents"]), given["talks"][:4])
    assert "'surprise': -" in capsys.readouterr().out
