import json
import random
from pathlib import Path

import pytest
import pytrec_eval

from rag_cli.evaluate import metrics
from rag_cli.evaluate.everyday import read_everyday
from rag_cli.evaluate.summary import suggest_cutoff
from tests.conftest import write

DOCS = {"gate.md": "The gate code is 4417.", "bins.md": "Bins go out on Friday."}
ROWS = [
    ("Question", "Answer", "Source"),
    ("What is the gate code?", "4417|forty-four seventeen", "docs/gate.md"),
    ("When do bins go out?", "Mondé", "bins.md"),
    ("Who painted Guernica?", "", ""),
]


def table(separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in ROWS)


@pytest.mark.parametrize("seed", range(20))
def test_ranking_measures_agree_with_trec_eval(seed):
    chance = random.Random(seed)
    names = [f"d{n}" for n in range(25)]
    grades = {name: chance.randint(1, 3) for name in chance.sample(names, chance.randint(1, 14))}
    ranked = chance.sample(names, chance.randint(1, 20))
    judge = pytrec_eval.RelevanceEvaluator({"q": grades}, {"ndcg_cut.10", "recall.5", "recip_rank"})
    expected = judge.evaluate({"q": {name: -float(rank) for rank, name in enumerate(ranked)}})["q"]
    assert metrics.ndcg(ranked, grades, 10) == pytest.approx(expected["ndcg_cut_10"])
    assert metrics.recall(ranked, grades, 5) == pytest.approx(expected["recall_5"])
    assert metrics.reciprocal_rank(ranked, grades) == pytest.approx(expected["recip_rank"])


def test_answer_measures_follow_squad():
    assert metrics.exact("The Denver Broncos!", ["Panthers", "denver broncos"]) == 1
    assert metrics.exact("Broncos", ["Denver Broncos"]) == 0
    assert metrics.f1("the Broncos of Denver won", ["Denver Broncos", "Panthers"]) == pytest.approx(2 / 3)
    assert (metrics.contains("In 1998.", ["1998"]), metrics.contains("In 1998.", ["98"])) == (1, 0)


def test_intervals():
    assert metrics.interval([1.0] * 81 + [0.0] * 182) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert metrics.interval([0.25, 0.75] * 50) == pytest.approx((0.451, 0.549), abs=0.006)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.csv", table()),
        ("SET.CSV", ("Our questions;;\r\n\r\n" + table(";", "\r\n")).encode("cp1252")),
        ("set.tsv", table("\t").encode("utf-16")),
        (
            "set.jsonl",
            (
                '{"question": "What is the gate code?", "answers": [4417], "sources": ["docs/gate.md"]}\n'
                '{"question": "When do bins go out?", "answer": "Mondé", "source": "bins.md"}\n\n'
                '{"question": "Who painted Guernica?", "answers": []}\n'
            ),
        ),
    ],
)
def test_a_users_own_set_is_scored_however_it_was_saved(indexed, rag, name, content):
    indexed(DOCS)
    result = rag("eval", write(name, content), "--json").json
    wanted = {
        "n": 3,
        "mrr": 1,
        "exact": 0,
        "f1": 0.2,
        "correct": 0.5,
        "declined": 0,
        "unanswerable_declined": 1,
    }
    assert {key: result[key] for key in wanted} == wanted
    rows = [json.loads(line) for line in Path(result["results"]).read_text().splitlines()]
    assert [(row["answer"], row["expected"]) for row in rows[1:]] == [
        ("Bins go out on Friday.", ["Mondé"]),
        (None, []),
    ]


def beir(qrels="query-id\tcorpus-id\tscore\nq1\tgate\t1\nq2\tgate\t1\nq2\tbins\t0\n"):
    write(
        "set/corpus.jsonl",
        "".join(json.dumps({"_id": n[:-3], "title": "", "text": t}) + "\n" for n, t in DOCS.items()),
    )
    write("set/queries.jsonl", '{"_id": "q1", "text": "gate code"}\n{"_id": "q2", "text": "bins go out Friday code"}\n')
    return write("set/qrels/test.tsv", qrels).parents[1]


def test_settings_are_compared_on_the_same_questions_of_a_beir_folder(rag):
    result = rag("eval", beir(), "--compare", "mode=keyword,rerank=false", "--json").json
    # Only the keyword search lists a file for one word in four.
    assert [(s["mrr"], s["recall@5"], s["f1"]) for s in result["settings"]] == [(0.5, 0.5, None), (0.75, 1, None)]
    assert rag("eval", "set", "--compare", "mode=keyword").out.splitlines()[0].split() == [
        "2",
        "questions",
        "default",
        "mode=keyword",
    ]
    assert "cannot change colour" in rag("eval", "set", "--compare", "colour=red").err
    assert not Path(".rag").exists()


def test_the_sets_may_be_kept_behind_a_link(rag, home):
    for name in ("cache", "big-disk"):
        (home / name).mkdir(exist_ok=True)
    (home / "cache/sets").symlink_to(home / "big-disk")
    assert rag("eval", beir(), "--retrieval-only", "--json").json["mrr"] == 0.5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.jsonl", '{"question": "a", "answer": "b"}\n{"question": \n', "line 2: this is not valid JSON"),
        ("s.jsonl", '\n\n{"answer": "b"}\n', 'line 3: "question" is missing'),
        ("s.csv", "question,answer\na,b\nc,d\n,e\n", 'line 4: "question" is missing'),
        ("s.csv", "question,answer\na,b\nc,d\ne, or f,g\n", "line 4: there are more cells"),
        ("s.csv", "question,source\na,nowhere.md\n", "line 2: the source nowhere.md is not in the index"),
        ("s.csv", "a,b\nc,d\n", 'line 1: no column is headed "question"'),
    ],
)
def test_a_malformed_set_is_refused_with_its_line(indexed, rag, name, content, message):
    indexed(DOCS)
    done = rag("eval", write(name, content))
    assert (done.status, message in done.err) == (2, True)


def test_malformed_qrels_are_refused_with_their_line(rag):
    assert "test.tsv, line 2: the query q9" in rag("eval", beir("q1\tgate\t1\nq9\tgate\t1\n")).err


def test_a_stopped_run_resumes(indexed, rag, fakes, monkeypatch):
    indexed(DOCS)
    write("set.csv", table())
    stream, fakes.generator.parameters, fakes.generator.reply = fakes.generator.stream, None, DOCS["gate.md"]

    def stop_at_the_second(prompt, sampling):
        if fakes.generator.prompts:
            raise KeyboardInterrupt
        return stream(prompt, sampling)

    with monkeypatch.context() as patch:
        patch.setattr(fakes.generator, "stream", stop_at_the_second)
        assert rag("eval", "set.csv").status == 130
    done = rag("eval", "set.csv", "--json")
    assert (done.json["n"], done.json["correct"], len(fakes.generator.prompts)) == (3, 0.5, 2)
    assert "Resuming after 1" in done.err


def test_the_suggested_cutoff_loses_one_answerable_question_in_twenty():
    rows = [{"confidence": n / 100, "expected": ["x"]} for n in range(100)]
    rows += [{"confidence": confidence, "expected": []} for confidence in (0.0, 0.02, 0.04, 0.5, None)]
    assert suggest_cutoff(rows) == {"suggested": 0.05, "unanswerable_below": 0.75}
    assert suggest_cutoff(rows[:10]) is None


def test_the_suggested_cutoff_is_the_highest_that_keeps_the_answers(indexed, rag):
    indexed(DOCS)
    write("set.csv", "question,answer\n" + "What is the gate code?,4417\n" * 20)
    cutoff = rag("eval", "set.csv", "--json").json["cutoff"]["suggested"]
    asked = [rag("ask", "What is the gate code?", "--cutoff", round(cutoff + more, 2)) for more in (0, 0.01)]
    assert [done.status for done in asked] == [0, 1]
    assert f"--cutoff {cutoff} keeps 95%" in rag("eval", "set.csv").out


@pytest.mark.parametrize(
    ("noise", "twin"), [("misleading", "The shed code is 4417."), ("irrelevant", "The gate code is 4417.")]
)
def test_noise_gives_the_evidence_a_twin(indexed, rag, fakes, noise, twin):
    indexed({"gate.md": "The gate code is 4417.", "shed.md": "The shed code is 9052."})
    write("set.csv", "question,answer\nWhat is the gate code?,4417\nWhat is the shed code?,9052\n")
    assert rag("eval", "set.csv", "--noise", noise, "-k", "1", "--profile", "full").status == 0
    assert fakes.generator.prompts[-1].evidence == (twin, "The shed code is 9052.")


def task(folder, question, answer=None, *must, **more):
    return {
        "job": "ask",
        "folder": folder,
        "kind": "lookup",
        "question": question,
        "answer": answer,
        "must": must,
    } | more


TASKS = [
    task("house", "What is the gate code?", "It is 4417.", r"\b4417\b", "GATE", source="gate.md"),
    task("farm", "What is the gate code?", "It is 9052.", "9052"),
    task("house", "When do bins go out?", "On Friday, by seven.", "friday", "seven"),
    task("house", "Who painted Guernica?", "Picasso.", "picasso"),
    task("farm", "Who composed Tosca?"),
    task("farm", "What is the gate code?"),
    {"job": "verify", "folder": "farm", "claim": "The gate code is 1.", "true": False},
]


def everyday(tasks=TASKS):
    for name, text in DOCS.items():
        write(f"set/folders/house/{name}", text)
    write("set/folders/farm/gate.md", "The gate code is 9052.")
    return write("set/tasks.jsonl", "".join(json.dumps(each) + "\n" for each in tasks)).parent


def test_everyday_tasks_are_asked_of_their_own_folder_and_judged_by_their_patterns(rag):
    result = rag("eval", everyday(), "--json").json
    wanted = {"n": 6, "right": 0.5, "wrong": 0.3333, "unanswerable_declined": 0.5, "absent": 0.25, "words": 5, "mrr": 1}
    assert {key: result[key] for key in wanted} == wanted
    assert not list(Path("set").rglob(".rag"))
    farm = rag("eval", "set", "--folders", "farm", "--json").json
    rows = [json.loads(line) for line in Path(farm["results"]).read_text().splitlines()]
    assert (farm["right"], [(row["folder"], row["id"]) for row in rows]) == (1, [("farm", n) for n in "256"])
    assert "It has house, farm" in rag("eval", "set", "--folders", "barn").err
    assert "--folders is for a set with" in rag("eval", "set/folders", "--folders", "farm").err


def test_an_everyday_answer_must_keep_within_the_words_of_its_kind():
    kinds = [task("farm", "Which code?", "9052", "code 9052", kind=kind) for kind in ("lookup", "whatif", "howto")]
    rubrics = [example.rubric for example in read_everyday(everyday(kinds), [])]
    passed = [[rubric.passes("Code **9052**" + " and" * (n - 2)) for rubric in rubrics] for n in (60, 61, 121)]
    assert passed == [[True, True, True], [False, True, True], [False, False, True]]


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (task("farm", "Which code?", "9052", "(90"), 'line 1: "must" has a faulty regular expression'),
        (task("farm", "Which code?", "9052"), 'line 1: "must" must list'),
        (task("", "Which code?"), 'line 1: "folder" is missing'),
        (task("barn", "Which code?"), "barn"),
    ],
)
def test_a_malformed_everyday_task_is_refused(rag, faulty, message):
    done = rag("eval", everyday([faulty]))
    assert (done.status, message in done.err) == (2, True)
