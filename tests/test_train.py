"""`rag train`, and the adapters that it makes."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import gguf
import numpy as np
import pytest

import rag_cli
from rag_cli.answer.prompt import template
from rag_cli.cli.train import verdict
from rag_cli.errors import ModelError
from rag_cli.evaluate.trial import read
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.llama.engine import Engine, Slot, has_gpu
from rag_cli.models.llama.generator import LocalGenerator
from rag_cli.models.logits import log_softmax
from rag_cli.models.prepare import hub
from rag_cli.models.prepare.cache import ModelCache
from rag_cli.models.prepare.first_run import SMOLLM3_GGUF
from rag_cli.text.runs import shared_start
from rag_cli.train.forecast import size_of
from rag_cli.train.lessons import Teacher
from rag_cli.train.self_written import write_questions
from rag_cli.train.validate import change_interval
from tests.conftest import RAG, SMALL, run_script, write
from tests.test_first_run import machine

ROWS = [(f"locker {n}", str(4000 + 37 * n)) for n in range(20)]
DOCS = {f"{n}.md": f"The code that opens {name} in the hall is {code}." for n, (name, code) in enumerate(ROWS)}
SEARCH_MEASURES = ("dense ndcg@10", "hybrid ndcg@10")


def question_set(count=20):
    lines = [f"What is the code of {name}?,{code},{n}.md" for n, (name, code) in enumerate(ROWS[:count])]
    return write("set.csv", "\n".join(["question,answer,source", *lines]))


@pytest.fixture(scope="module")
def trained(made, tmp_path_factory):
    run_script("tiny_training.py", made, folder := tmp_path_factory.mktemp("trained"))
    return folder


def adapted(trained, name):
    engine = Engine(
        trained / f"{name}.gguf", window=256, threads=1, gpu_layers=None, lora=trained / f"{name}-lora.gguf"
    )
    return closing(LocalGenerator(engine, Path("states")))


def close_to(logits, expected):
    return np.abs(logits - expected).max() < (0.1 if has_gpu() else 0.03)  # A GPU adds in float16.


@pytest.mark.parametrize("name", ["llama", "smollm3", "qwen3"])
def test_the_losses_are_right_and_llama_cpp_agrees_with_peft(trained, name, monkeypatch):
    with adapted(trained, name) as generator, np.load(trained / f"{name}.npz") as expected:
        engine, tokens = generator.engine, expected["tokens"].tolist()
        assert all(np.abs(expected["reply"] - expected[state][14:]).max() > 0.2 for state in ("on", "off"))
        for state in ("on", "off"):
            engine.clear()
            engine.adapt(state == "on")
            logits = engine.evaluate([Slot(token, at, wanted=True) for at, token in enumerate(tokens)])
            assert close_to(logits, expected[state])
        monkeypatch.setattr(generator, "encode", lambda prompt: tokens[: 15 if prompt.messages[-1].content else 3])
        prompt, reply = Prompt((Message("user", "?"),), adapted_reply=True), log_softmax(expected["reply"].T).T
        assert close_to(next(generator._write(prompt, Sampling(1))).logprob, reply[0].max())
        streams = generator.streams([prompt], Sampling(6), width=1)
        assert close_to(
            np.concatenate([streams.logprobs([(0, tuple(tokens[15:end]))]) for end in range(15, 21)]), reply
        )


def test_an_adapter_for_replies_neither_reads_the_prompt_again_nor_changes_a_judgement(trained, monkeypatch):
    plain = Prompt((Message("system", "Be brief."), Message("user", "The gate code is 4417. What is it?")))
    judge = replace(plain, messages=(plain.messages[0], Message("user", "The gate code is 4417. Is it told?")))
    monkeypatch.setattr("rag_cli.models.llama.generator.yes_odds", lambda _, logits: logits)
    with adapted(trained, "qwen3") as generator:

        def reply(**how):
            return generator._write(replace(plain, **how), Sampling(6))

        before, read, evaluate = generator.odds(judge), [], generator.engine.evaluate
        monkeypatch.setattr(generator.engine, "evaluate", lambda slots: read.extend(slots) or evaluate(slots))
        whole = [token.logprob for token in reply(adapted_reply=True)]
        assert read[0].position == shared_start(generator.encode(plain), generator.encode(judge))
        assert close_to(generator.odds(judge), before)
        # The check asks for a judgement between two sentences, and the reply then goes on.
        broken = [(token.logprob, generator.odds(judge)) for token in reply(adapted_reply=True)]
        assert all(close_to(p, q) and close_to(odds, before) for (p, odds), q in zip(broken, whole, strict=True))
        assert not close_to(next(reply()).logprob, whole[0])


def adapter_for(prompts):
    manifest = {"format": 2, "prompts": prompts, "generator": "fake/generator", "embedder": None}
    return write("a/manifest.json", json.dumps(manifest)).parent


@pytest.mark.parametrize("short", [(), ("--short",)])
def test_under_full_an_adapter_writes_and_the_judge_is_asked_as_without_it(indexed, rag, fakes, monkeypatch, short):
    indexed(DOCS)
    judged, ask = [], ("ask", "What is the code of locker 3?", "--json", *short)
    monkeypatch.setattr(fakes.generator, "odds", lambda prompt: judged.append(prompt) or 5.0)
    rag(*ask, "--profile", "full")
    without, judged[:] = list(judged), []
    done = rag(*ask, "--adapter", adapter_for("excerpts"))
    assert (done.json["profile"], done.err, judged) == ("full", "", without)
    assert [(p.adapted, p.adapted_reply) for p in fakes.generator.prompts] == [(False, False), (False, True)]
    assert fakes.generator.prompts[-1].messages[:-1] == judged[0].messages[:-1]


@pytest.mark.parametrize(("prompts", "own", "other"), [("guided", "small", "full"), ("excerpts", "full", "small")])
def test_an_adapter_brings_its_profile_and_says_when_another_leaves_it_off(indexed, rag, fakes, prompts, own, other):
    indexed(DOCS)
    fakes.generator.parameters = 4e9 if own == "small" else 1e8
    ask = ("ask", "What is the code of locker 3?", "--json", "--adapter", adapter_for(prompts))
    assert rag(*ask).json["profile"] == own
    assert rag(*ask, "--profile", other).err.count(f"trained for --profile {own}") == 1


@pytest.mark.parametrize("question", ["What is the code of locker 3?", "Was ist der Code von dem locker 3?"])
def test_a_lesson_under_full_is_the_prompt_that_ask_gives(indexed, fakes, trained, monkeypatch, question):
    index = indexed(DOCS)
    with rag_cli.Index.open(index.path, settings=rag_cli.Settings(adapter=adapter_for("excerpts"))) as opened:
        for short in (True, False):
            opened.ask(question, k=1, short=short)
    with index.stages() as (view, models), adapted(trained, "qwen3") as generator:
        generator.engine.window = 4096
        monkeypatch.setattr(models, "generator", lambda: generator)
        teacher, example = Teacher(view, models, "full"), replace(read(question_set(), "train")[3], question=question)
        for number, target in enumerate(["4111", DOCS["3.md"]]):
            lesson = teacher.from_answer(example, 1, number)
            assert lesson.prompts == [generator.encode(fakes.generator.prompts[number])]
            assert lesson.answer == [*generator.engine.tokenize(target), generator.engine.eos]
        assert teacher.from_answer(replace(example, answers=("9999",)), 1, 0) is None


def test_what_cannot_work_is_refused_before_any_work(indexed, rag):
    indexed(DOCS)
    write("taken/notes.txt", "Mine")
    for options, message in (
        ((question_set(), "--out", "taken"), "holds something else"),
        ((question_set(), "--out", "taken/notes.txt"), "holds something else"),
        ((question_set(), "--out", "new", "--model", write("only.gguf", "GGUF")), "needs the safetensors weights"),
    ):
        done = rag("train", *options)
        assert (done.status, message in done.err) == (2, True), done.err
    assert "There are 5 questions" in rag("train", question_set(5), "--out", "new").err
    assert (Path("new").exists(), Path("taken/notes.txt").read_text()) == (False, "Mine")


def test_an_adapter_for_other_models_is_refused_with_both_names(indexed, rag):
    indexed(DOCS)
    for manifest, command, names in (
        ({"format": 1, "generator": None, "embedder": "other/encoder"}, "search", "other/encoder, not fake/embedder"),
        ({"format": 1, "generator": "other/model", "embedder": None}, "ask", "other/model, not fake/generator"),
        ({"format": 3}, "search", "has format 3"),
        ({}, "search", "holds no finished adapter"),
    ):
        done = rag(command, "code of locker 3", "--adapter", write("a/manifest.json", json.dumps(manifest)).parent)
        assert (done.status, names in done.err) == (2, True), done.err


def written(index, count=10):
    with index.stages() as (view, models):
        write_questions(view, models, Path("own.jsonl"), count, 0, lambda *_: None)
    return list(map(json.loads, Path("own.jsonl").read_text().splitlines()))


def test_self_written_questions_ask_for_different_parts_and_their_answers_come_back(indexed, rag):
    rows = written(indexed(DOCS))
    assert {row["answer"].isdigit() for row in rows} == {True, False}
    for row in rows:
        assert (row["labels"], row["model"]) == ("model-labelled", "fake/reader")
        assert rag("ask", row["question"], "--short", "--json").json["answer"] == row["answer"]
    assert rag("eval", "own.jsonl", "--retrieval-only", "--json").json["n"] == len(rows)


def test_a_question_whose_answer_does_not_come_back_is_dropped(indexed, fakes, monkeypatch):
    monkeypatch.setattr(fakes.reader, "question_for", lambda *_: "What is the capital of Peru?")
    assert written(indexed(DOCS)) == []


def test_a_large_model_writes_the_questions_itself(indexed, fakes):
    fakes.generator.parameters, fakes.generator.reply = None, "Which is it"
    written(indexed(DOCS), 1)
    assert "\nShort answer: " in fakes.generator.prompts[-1].messages[-1].content


def test_without_a_set_too_few_questions_are_refused(indexed, rag):
    indexed(dict(list(DOCS.items())[:5]))
    done = rag("train", "--out", "own", "--only", "retriever")
    assert (done.status, "training needs 20 or more" in done.err) == (2, True), done.err


def test_without_a_set_the_retriever_learns_words_that_the_embedder_blurs(indexed, rag, fakes, monkeypatch):
    index, embed = indexed(DOCS), fakes.embedder().embed
    done = rag("train", "--out", "own", "--only", "retriever", "--json")
    assert (done.json["data"]["lessons"], done.json["generator"], *done.json["scores"]) == (0, None, *SEARCH_MEASURES)
    assert done.json["data"]["held_out"] == len(Path("own/questions.jsonl").read_text().splitlines())

    def blurring(texts, *, query=False):
        return embed([re.sub(r"\d", "", text) if query else text for text in texts])

    def found(adapter):
        with rag_cli.Index.open(index.path, settings=rag_cli.Settings(adapter=adapter)) as opened:
            hits = [opened.search(f"code {code}", mode="dense", rerank=False).hits[:1] for _, code in ROWS]
        return sum(hit.path.name == f"{n}.md" for n, best in enumerate(hits) for hit in best)

    monkeypatch.setattr(fakes.embedder(), "embed", blurring)
    assert (found(None) <= 1, found(Path("own")) >= 15) == (True, True)
    assert rag("search", "zebra", "--adapter", "own") == rag("search", "zebra")
    write("own/encoder/words.npy", "")
    assert "are damaged" in rag("search", "code", "--adapter", "own").err


@pytest.fixture
def fetched(indexed, monkeypatch):
    """Every default model is on disk. These are the repositories that training asks for, and does not get."""

    def download(repo, *_):
        repos.append(repo)
        raise ModelError("No network.")

    repos = []
    indexed(DOCS)
    monkeypatch.setattr(ModelCache, "has", lambda *_: True)
    monkeypatch.setattr(ModelCache, "get", lambda *_: None)
    monkeypatch.setattr(hub, "cached", lambda *_, **__: None)
    monkeypatch.setattr(hub, "download", download)
    return repos


@pytest.mark.parametrize(
    ("options", "origin"),
    [((), "Qwen/Qwen3-4B-Instruct-2507"), (("--model", SMOLLM3_GGUF), "HuggingFaceTB/SmolLM3-3B")],
)
def test_a_default_gguf_trains_from_its_safetensors_after_a_forecast(fetched, rag, monkeypatch, options, origin):
    machine(monkeypatch, memory=16)
    said = rag("train", question_set(), "--out", "new", "--threads", "2", *options).err
    assert re.match(rf"Training {origin} takes about [\d.]+ GB of memory, and \d+ minutes on 2 threads", said), said
    assert ("Only 0.1 GB of memory is free" in said, fetched) == (True, [origin])


@pytest.mark.parametrize(
    ("memory", "disk", "message"), [(8, 100, "GB of memory, and this has 8.0"), (16, 6, "needs 8.1 GB of free disk")]
)
def test_what_cannot_fit_is_refused_before_the_download(fetched, rag, monkeypatch, memory, disk, message):
    machine(monkeypatch, memory=memory, disk=disk)
    done = rag("train", question_set(), "--out", "new")
    assert (done.status, message in done.err, fetched, Path("new").exists()) == (2, True, [], False), done.err


def test_the_size_of_other_weights_is_read_from_their_files(made):
    for name, width in (("smollm3", 4), ("qwen3", 2)):
        size = size_of(made / name)
        assert size.parameters == sum(
            tensor.n_elements for tensor in gguf.GGUFReader(made / name / "model.gguf").tensors
        )
        assert size.bytes == pytest.approx(width * size.parameters, rel=0.05)


def test_an_adapter_is_not_used_until_it_has_been_scored(indexed, rag, monkeypatch):
    indexed(DOCS)
    command = ("train", "--out", "own", "--only", "retriever")
    with monkeypatch.context() as patch:
        patch.setattr("rag_cli.train.run.validate", Mock(side_effect=KeyboardInterrupt))
        assert rag(*command).status == 130
    assert "holds no finished adapter" in rag("search", "code", "--adapter", "own").err
    assert (rag(*command).status, rag("search", "code", "--adapter", "own").status) == (0, 0)


def test_more_wrong_answers_outweigh_any_gain():
    gain, loss = (
        {"before": 0.5, "after": 0.8, "change": [0.1, 0.5]},
        {"before": 1, "after": 0.98, "change": [-0.1, 0.1]},
    )
    assert "did not help" in verdict({"correct": gain, "not wrong": loss}, "mine")


def test_a_t5_model_is_refused_before_any_work(indexed, rag, monkeypatch):
    indexed(DOCS)
    monkeypatch.setattr(ModelCache, "weights", lambda *_: write("t5/config.json", '{"model_type": "t5"}').parent)
    done = rag("train", "--out", "new", "--model", "some/t5")
    assert ("only llama, smollm3, qwen3 train" in done.err, Path("new").exists()) == (True, False)


@pytest.mark.parametrize(("after", "warns"), [(0.4, True), (0.6, False)])
def test_an_adapter_that_did_harm_says_so_each_time_it_is_used(indexed, rag, after, warns):
    indexed(DOCS)
    scores = {"short f1": {"before": 0.5, "after": after, "change": [-0.2, 0.2]}}
    write("a/manifest.json", json.dumps({"format": 1, "generator": None, "embedder": None, "scores": scores}))
    for command in ("search", "ask", "ask"):
        assert ("scored worse" in rag(command, "code of locker 3", "--adapter", "a").err) == warns


@pytest.mark.parametrize(
    ("after", "change", "said"),
    [
        (0.5, [-0.1, 0.1], "did not help"),
        (0.55, [-0.1, 0.2], "may not have helped"),
        (0.7, [0.1, 0.3], "Training helped"),
    ],
)
def test_the_verdict_is_plain(after, change, said):
    assert said in verdict({"f1": {"before": 0.5, "after": after, "change": change}}, "mine")


def test_an_adapter_ends_a_short_answer_without_a_bias_to_carry_on():
    plain, adapted = template("short"), template("short", "guided")
    assert (plain.bias.run > 0, adapted.bias.run, adapted.examples, adapted.adapted) == (True, 0, (), True)
    assert template("quiz", "guided") == template("quiz")


@pytest.mark.real
def test_an_adapter_of_format_1_loads_and_keeps_the_prompts_that_it_learned(real, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "adapter-1.zip")
    prompts, stream = [], LocalGenerator.stream
    monkeypatch.setattr(LocalGenerator, "stream", lambda self, p, s: prompts.append(p) or stream(self, p, s))
    settings = rag_cli.Settings(adapter=Path("adapter"), embedder=SMALL["RAG_EMBEDDER"], cache=SMALL["RAG_CACHE"])
    with rag_cli.Index.open(create=True, settings=settings) as index:
        index.add("docs")
        for case in json.loads(Path("expected.json").read_text()):
            answer = index.ask(case["question"], short=case["short"])
            assert [[message.role, message.content] for message in prompts[-1].messages] == case["messages"]
            assert (prompts[-1].adapted, answer.prompt_tokens, "4111" in answer.text) == (
                True,
                case["prompt_tokens"],
                True,
            )


def test_one_gain_in_sixty_questions_may_be_chance():
    assert change_interval([0.0] * 60) == (0, 0)
    assert change_interval([1.0] + [0.0] * 59) == pytest.approx((-0.016, 0.0493), abs=1e-3)


@pytest.mark.real
def test_a_run_resumes_after_ctrl_c_and_its_adapter_answers(real):
    for name, text in DOCS.items():
        write(f"docs/{name}", text)
    real("index", "docs")
    command = ["train", question_set(), "--out", "adapter", "--steps", "2", "-k", "2", "--json"]
    with subprocess.Popen([RAG, *command], env=os.environ | SMALL, stderr=subprocess.PIPE, text=True) as process:
        assert any("Step 1 of 2" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "Stopped. The same command resumes.\n")
    assert "other data or options" in real(*command, "--seed", "1").err
    done = real(*command)
    assert (done.status, "Resuming" in done.err) == (0, True), done.err
    assert done.json["data"]["held_out"] == 3
    assert list(done.json["scores"]) == [*SEARCH_MEASURES, "short f1", "correct", "not wrong"]
    assert sorted(path.name for path in Path("adapter").iterdir()) == [
        ".gitignore",
        "encoder",
        "generator.gguf",
        "manifest.json",
    ]
    assert not any(path.stat().st_mode & 0o077 for path in Path("adapter").rglob("*"))
    assert (done.json["format"], done.json["prompts"]) == (2, "guided")
    ask = ("ask", "What is the code of locker 3?", "--json")
    adapted = real(*ask, "--adapter", "adapter", PYTHONPROFILEIMPORTTIME="1")
    assert "4111" in adapted.json["answer"]
    assert adapted.json["usage"]["prompt_tokens"] < real(*ask, "--beams", "2").json["usage"]["prompt_tokens"] / 2
    assert (bool(re.search(r"\| +onnxruntime\n", adapted.err)), re.search(r"\| +torch\n", adapted.err)) == (True, None)
