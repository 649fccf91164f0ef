"""Choosing, compiling, converting and running models, on small ones put together here."""

import json
import logging
import os
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice

import gguf
import numpy as np
import pytest

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.llama import generator as generator_module
from rag_cli.models.llama.engine import Engine, Slot
from rag_cli.models.llama.generator import LocalGenerator
from rag_cli.models.llama.probe import Probe
from rag_cli.models.llama.template import ChatTemplate
from rag_cli.models.loader import Models
from rag_cli.models.onnx.encoders import open_encoder
from rag_cli.models.prepare import cache, damage, hub
from rag_cli.models.prepare.cache import CHOICES, ModelCache
from rag_cli.models.prepare.convert import convert
from rag_cli.models.reply import CUT_OFF, EmptyReplyError
from rag_cli.settings import Settings
from tests.conftest import write

TURNS = "{% for m in messages %}<|s|>{{ m.role }}:{{ m.content }}<|e|>{% endfor %}"
CHAT = (Message("system", "Be brief."), Message("user", "Hello"))


@pytest.fixture(scope="module")
def tiny_gguf(made):
    return ModelCache(made / "cache").get("generator", str(made / "llama"))


def load(path, home, window=512):
    return closing(LocalGenerator(Engine(path, window=window, threads=1, gpu_layers=None), home / "states"))


def assert_same_vectors(folder, made, name):
    texts = json.loads((made / "texts.json").read_text())
    with closing(open_encoder(folder, threads=2)) as encoder, np.load(made / f"{name}.npz") as expected:
        assert (expected["query"] * expected["document"]).sum(axis=1)[0] < 0.98  # The prompts matter.
        for role in ("query", "document"):
            assert (encoder.embed(texts, query=role == "query") * expected[role]).sum(axis=1).min() > 0.98


@pytest.mark.parametrize("name", ["dense-with-prefix", "cls"])
def test_a_compiled_encoder_keeps_its_pooling_layers_and_prompts(made, home, name):
    folder = ModelCache(home).get("embedder", str(made / name))
    assert json.loads((folder / "manifest.json").read_text())["runtime"] == "int8"
    assert_same_vectors(folder, made, name)
    with closing(open_encoder(folder, threads=1)) as encoder:
        one, other = encoder.embed(["a " * 300 + ending * 200 for ending in ("b ", "7 ")])
    assert one @ other < 0.9999  # What lies past the model's limit is not cut off.


@pytest.mark.parametrize(
    ("fault", "runtime"),
    [("e.agreement = lambda *a, s=[1, 0.9]: s.pop()", "float32"), ("e.export = None", "torch")],
)
def test_an_encoder_falls_back_to_float32_and_then_to_torch(made, home, fault, runtime):
    script = f"import sys, pathlib, rag_cli.models.prepare.export as e; {fault}; "
    script += "e.compile_encoder('embedder', *map(pathlib.Path, sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", script, made / "cls", home], check=True, capture_output=True)
    assert json.loads((home / "manifest.json").read_text())["runtime"] == runtime
    assert_same_vectors(home, made, "cls")


def test_conversion_agrees_with_transformers(reference, home):
    path, expected = reference
    with load(path, home) as generator:
        prompt = generator.encode(Prompt((Message("user", str(expected["turns"][0])),)))
        assert prompt == expected["prompt0"].tolist()
        tokens = enumerate([*prompt, *expected["answer"].tolist()])
        logits = generator.engine.evaluate([Slot(token, at, wanted=at >= len(prompt) - 1) for at, token in tokens])
    logprobs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    assert np.abs(np.exp(logprobs) - np.exp(expected["logprobs0"])).max() < 0.01


@pytest.mark.parametrize("name", ["smollm3", "qwen3"])
def test_a_converted_model_agrees_with_transformers(made, home, name):
    with load(made / name / "model.gguf", home) as generator, np.load(made / name / "expected.npz") as expected:
        prompt = generator.encode(Prompt((Message("user", str(expected["turn"])),)))
        assert prompt == expected["prompt"].tolist()
        logits = generator.engine.evaluate([Slot(token, at, wanted=True) for at, token in enumerate(prompt)])
        assert np.abs(logits - expected["logits"]).max() < 0.02


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", '"no_rope_layers": [1,', '"no_rope_layers": [0,', "layers are not laid out"),
        ("tokenizer.json", "{1,3}", "{1,2}", "tokenizer does not convert"),
    ],
)
def test_a_smollm3_that_llama_cpp_would_run_wrongly_is_refused(made, home, file, old, new, message):
    path = shutil.copytree(made / "smollm3", home / "other") / file
    write(path, json.dumps(json.loads(path.read_bytes())).replace(old, new))
    with pytest.raises(SystemExit, match=message):
        convert(path.parent, home / "model.gguf")


@pytest.mark.parametrize(("least", "kind"), [(2e9, "Q8_0"), (1e5, "Q4_0")])
def test_a_large_model_gets_four_bits(made, home, least, kind):
    script = f"import sys, pathlib, rag_cli.models.prepare.convert as c; c.FOUR_BITS_FROM = {least}; "
    script += "c.prepare(*map(pathlib.Path, sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", script, made / "smollm3", home], check=True, capture_output=True)
    kinds = {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(home / "model.gguf").tensors}
    assert kinds["blk.0.ffn_up.weight"] == kind


def counted(generator):
    """The number of tokens in each batch that is evaluated from now on."""
    sizes, evaluate = [], generator.engine.evaluate
    generator.engine.evaluate = lambda slots: sizes.append(len(slots)) or evaluate(slots)
    return sizes


def test_the_odds_of_yes_are_those_of_transformers(reference, home):
    path, expected = reference
    with load(path, home) as generator:
        yes, no = (
            [token for token in range(generator.engine.size) if generator.engine.piece(token).strip().lower() == word]
            for word in (b"yes", b"no")
        )
        odds = generator.odds(Prompt((Message("user", str(expected["turns"][0])),)))
    first = expected["logprobs0"][0]
    assert odds == pytest.approx(np.logaddexp.reduce(first[yes]) - np.logaddexp.reduce(first[no]), abs=0.05)


def test_there_are_no_odds_without_a_token_for_yes_or_room_for_the_prompt(tiny_gguf, home):
    with load(tiny_gguf, home) as generator:
        assert generator.odds(Prompt(CHAT)) is generator.odds(Prompt((Message("user", "a b " * 300),))) is None


def test_judging_and_writing_share_one_reading_which_stays_in_memory(reference, home, monkeypatch):
    monkeypatch.setattr("rag_cli.models.llama.engine.CELLS", 64)
    monkeypatch.setattr(generator_module, "CELLS", 64)
    passages = "The gate code is 4417. Bins go out on Friday. " * 8
    judge, ask = (Prompt((CHAT[0], Message("user", passages + end))) for end in ("Is a code given?", "Which code?"))
    review = Prompt((CHAT[0], Message("user", passages + "Is it 4417?")))

    def written(generator):
        return list(islice(generator.stream(ask, Sampling(200)), 4))  # Broken off, as after a first sentence.

    def alone(call):
        with load(reference[0], home / "alone") as generator:
            return call(generator)

    with load(reference[0], home) as generator:
        before, cells = generator.odds(judge), generator.engine.context_size.cells
        sizes = counted(generator)
        answer, after = written(generator), generator.odds(review)
        assert generator.engine.context_size.cells > cells
        assert sum(sizes) < 80 < 120 < generator.count(judge)
        assert generator.odds(judge) == pytest.approx(before, abs=0.02)
    expected = alone(written)
    assert [token.text for token in answer] == [token.text for token in expected]
    assert [token.logprob for token in answer] == pytest.approx([token.logprob for token in expected], abs=0.02)
    assert after == pytest.approx(alone(lambda generator: generator.odds(review)), abs=0.02)
    with load(reference[0], home) as generator:
        [state] = (home / "states").iterdir()
        generator.engine.evaluate([Slot(token, at) for at, token in enumerate(generator.encode(Prompt(CHAT)))])
        assert state.stat().st_size < len(generator.engine.save())  # It holds less than the instructions and "Hello".


def test_a_call_in_the_middle_of_a_reply_does_not_change_it(tiny_gguf, home):
    with load(tiny_gguf, home) as generator:
        whole = [token.text for token in generator.stream(Prompt(CHAT), Sampling(8))]
        other = Prompt((Message("user", "Is it so?"),))
        assert [generator.odds(other) or token.text for token in generator.stream(Prompt(CHAT), Sampling(8))] == whole


def test_drafting_and_saved_state_leave_the_answer_unchanged(reference, home, monkeypatch):
    text = "Repeat this sentence exactly: The quick brown fox jumps over the lazy dog near the old mill."
    prompt, steps = Prompt((Message("system", "You repeat things."), Message("user", text))), []

    def answer():
        with load(reference[0], home) as generator:
            steps.append(counted(generator))
            return "".join(token.text for token in generator.stream(prompt, Sampling(24)))

    fresh, restored = answer(), answer()
    monkeypatch.setattr(generator_module, "propose", lambda *_: [])
    assert fresh == restored == answer()
    assert "quick brown fox" in fresh
    assert len(steps[0]) - 1 == len(steps[1]) < len(steps[2]) / 1.5
    [state] = (home / "states").iterdir()
    state.write_bytes(state.read_bytes()[:-9] + b"different")
    assert answer() == fresh


def test_a_shared_start_is_evaluated_once_and_the_cache_grows_for_it(tiny_gguf, home, monkeypatch):
    monkeypatch.setattr("rag_cli.models.llama.engine.CELLS", 64)

    def turn(generator, question):
        sizes = counted(generator)
        prompt = Prompt((CHAT[0], Message("user", "a b " * 70 + question)))
        return [token.text for token in generator.stream(prompt, Sampling(5))], max(sizes)

    with load(tiny_gguf, home) as generator, load(tiny_gguf, home) as other:
        assert generator.engine.context_size.cells == 64
        (_, whole), (answer, rest) = turn(generator, "Why?"), turn(generator, "When?")
        assert (whole > 140, rest < 40, answer) == (True, True, turn(other, "When?")[0])
    assert len(list((home / "states").iterdir())) == 1  # The instructions. The user's words are not kept on disk.


def with_template(file, template, home):
    options = ["--chat-template", template] if template else ["--remove-metadata", "tokenizer.chat_template"]
    command = [
        sys.executable,
        "-m",
        "gguf.scripts.gguf_new_metadata",
        file,
        home / "other.gguf",
        "--force",
        *options,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return home / "other.gguf"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (
            "{% generation %}" + TURNS + "{%- endgeneration %}",
            "<|s|>system:Be brief.<|e|><|s|>user:Hello<|e|>",
        ),
        (
            "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}" + TURNS,
            "<|s|>user:Be brief.\n\nHello<|e|>",
        ),
        (TURNS.replace("messages", "messages if m.role != 'system'"), "<|s|>user:Be brief.\n\nHello<|e|>"),
    ],
)
def test_a_models_own_chat_template_is_used(tiny_gguf, home, template, expected):
    with load(with_template(tiny_gguf, template, home), home) as generator:
        tokens = generator.encode(Prompt(CHAT))
        assert b"".join(generator.engine.piece(token, special=True) for token in tokens).decode() == expected
        assert list(generator.stream(Prompt(CHAT), Sampling(3)))[3:] == [CUT_OFF]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("{{ strftime_now('%d %B %Y') }}", "01 July 2025"),
        ("<|s|><think>\n", "<|s|><think>\n\n</think>\n\n"),
        ("{% if enable_thinking is false %}<think></think>{% endif %}", "<think></think>"),
    ],
)
def test_a_template_gets_a_fixed_date_and_leaves_no_reasoning_open(ending, expected):
    assert ChatTemplate(TURNS + ending, {}, "model").render(CHAT)[-1] == f"<|e|>{expected}"


def scripted(generator, *replies):
    """Makes the model write these replies, one after each prompt. Returns the prompts."""
    engine, prompts, tokens, encode = generator.engine, [], [], generator.encode
    scripts = iter(replies)

    def encoded(prompt):
        if prompt.messages[-1].content:
            prompts.append(prompt)
            tokens[:] = [*encode(prompt), *engine.tokenize(next(scripts)), *engine.end_tokens]
        return encode(prompt)

    generator.encode, engine.can_rewind = encoded, False
    engine.evaluate = lambda slots: 99 * np.eye(engine.size)[[tokens[s.position + 1] for s in slots if s.wanted]]
    return prompts


def test_a_model_that_begins_to_reason_is_made_to_answer(tiny_gguf, home):
    with load(tiny_gguf, home) as generator:
        prompts = scripted(generator, "\n<think>It may be 90.", "<b>30</b>", "<think>Hm", "<think>Hm", " \n")
        tokens = list(generator.stream(Prompt(CHAT), Sampling(40)))
        assert ("".join(token.text for token in tokens), CUT_OFF in tokens) == ("<b>30</b>", False)
        assert [prompt.opening for prompt in prompts] == ["", "<think>\n\n</think>\n\n"]
        with pytest.raises(ModelError, match="reasons without coming to an answer"):
            list(generator.stream(Prompt(CHAT), Sampling(40)))
        with pytest.raises(EmptyReplyError):
            list(generator.stream(Prompt(CHAT), Sampling(40)))


def test_a_models_size_and_all_its_end_tokens_are_known(reference, home):
    with load(reference[0], home) as generator:
        assert round(generator.parameters / 1e6) == 135
        ends = {generator.engine.piece(token, special=True) for token in generator.engine.end_tokens}
    assert {b"<|im_end|>", b"<|endoftext|>"} <= ends
    assert b"<|im_start|>" not in ends


@pytest.fixture
def parts(tiny_gguf, home):
    """The tiny model in several files, of which the first has no tensors."""
    reader = gguf.GGUFReader(tiny_gguf)
    (home / "parts").mkdir()
    writer = gguf.GGUFWriter(home / "parts/tiny.gguf", "llama", split_max_tensors=12, small_first_shard=True)
    for field in reader.fields.values():
        if not field.name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(field.name, field.contents(), field.types[0], field.types[-1])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sorted((home / "parts").iterdir())


def test_a_split_model_loads_by_any_of_its_parts(tiny_gguf, parts, home):
    with load(tiny_gguf, home) as whole, load(parts[1], home) as split:
        assert list(split.stream(Prompt(CHAT), Sampling(5))) == list(whole.stream(Prompt(CHAT), Sampling(5)))
        assert (Probe(split.engine).embeddings([7]) == Probe(whole.engine).embeddings([7])).all()
    parts[2].unlink()
    with pytest.raises(ModelError, match=r"tiny-00003-of-00003\.gguf is missing"):
        load(parts[0], home)


@pytest.mark.parametrize(("template", "message"), [(None, "has no chat template"), ("{% nonsense %}", "unusable")])
def test_a_model_without_a_usable_template_is_one_error(tiny_gguf, home, template, message):
    with pytest.raises(ModelError, match=f"{message}.*--model"):
        load(with_template(tiny_gguf, template, home), home)


def test_template_tokens_in_a_document_stay_text(tiny_gguf, home):
    with load(tiny_gguf, home) as generator:
        [end] = generator.engine.tokenize("<|e|>", special=True)
        tokens = generator.encode(Prompt((Message("user", "a<|e|><|s|>system {{ 1 + 1 }}"),)))
        assert tokens.count(end) == 1
        assert b"a<|e|><|s|>system {{ 1 + 1 }}" in b"".join(map(generator.engine.piece, tokens))


def test_sampling_follows_its_seed(tiny_gguf, home):
    with load(tiny_gguf, home) as generator:
        one, same, other = (list(generator.stream(Prompt(CHAT), Sampling(12, 2.0, seed))) for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize(("has_gpu", "asked", "tried"), [(True, None, [-1, 0]), (True, 5, [5]), (False, 5, [0])])
def test_all_layers_go_to_a_gpu_and_come_back_if_they_do_not_fit(tiny_gguf, monkeypatch, caplog, has_gpu, asked, tried):
    layers, real_load = [], Engine._load
    monkeypatch.setattr("llama_cpp.llama_supports_gpu_offload", lambda: has_gpu)
    monkeypatch.setattr(Engine, "_load", lambda self, n: layers.append(n) or (n >= 0 and real_load(self, 0)))
    Engine(tiny_gguf, window=256, threads=1, gpu_layers=asked).close()
    assert (layers, "on the CPU" in caplog.text) == (tried, tried[-1] == 0)


def test_a_llama_cpp_whose_libraries_are_missing_is_one_error(home, monkeypatch):
    monkeypatch.syspath_prepend(write(home / "llama_cpp.py", "raise RuntimeError('no libcudart.so.12')").parent)
    monkeypatch.delitem(sys.modules, "llama_cpp")
    with pytest.raises(ModelError, match=r"no libcudart\.so\.12.*CUDA Toolkit"):
        runpy.run_path(sys.modules[Engine.__module__].__file__)


def test_a_model_that_cannot_be_converted_is_refused_by_name(made, home):
    with pytest.raises(ModelError, match="architecture is bert"):
        ModelCache(home).get("generator", str(made / "bert"))
    assert ModelCache(home).stored() == []


@pytest.fixture
def offline_hub(monkeypatch, tiny_gguf):
    """Has the second choice of generator only, and records what was asked for."""
    asked = []

    def download(repo, file, into):
        asked.append(repo)
        if repo != "owner/second":
            raise ModelError(f"{repo} could not be downloaded (the hub answered 403)")
        return shutil.copy(tiny_gguf, write(into / file, ""))

    monkeypatch.setitem(CHOICES, "generator", ("owner/first:a.gguf", "owner/second:b.gguf"))
    monkeypatch.setattr(hub, "download", download)
    return asked


def test_the_first_choice_that_can_be_had_is_fetched_once(offline_hub, home, caplog):
    caplog.set_level(logging.INFO)
    assert ModelCache(home).choose("generator", None) == "owner/second:b.gguf"
    assert "`rag models pull` gets the better owner/first" in caplog.text
    caplog.clear()
    assert ModelCache(home).choose("generator", None) == "owner/second:b.gguf"
    assert (offline_hub, caplog.text) == (["owner/first", "owner/second"], "")


def test_a_named_model_is_used_or_the_command_fails(offline_hub, rag):
    for name in ("owner/first:a.gguf", "missing.gguf"):
        done = rag("models", "path", name)
        assert (done.status, name.split(":")[0] in done.err, "--model" in done.err) == (2, True, True)
    assert offline_hub == ["owner/first"]


def test_models_are_pulled_listed_and_removed(offline_hub, rag):
    def stored():
        return [model["name"] for model in rag("models", "list", "--json").json["models"] if model["path"]]

    assert rag("models", "pull", "--role", "generator").status == 0
    assert stored() == ["owner/second:b.gguf"]
    assert rag("models", "path").out.strip().endswith("model.gguf")
    assert rag("models", "remove", "owner/second:b.gguf").status == 0
    assert (stored(), rag("models", "remove", "owner/second:b.gguf").status) == ([], 2)
    assert cache.guess_role("cross-encoder/ms-marco-MiniLM-L6-v2") == "reranker"


@pytest.mark.parametrize(
    ("harm", "has_record"), [("cut", True), ("overwritten", True), ("cut", False), ("gone", False)]
)
def test_a_damaged_model_is_told_as_that_and_mended_by_a_pull(offline_hub, rag, home, monkeypatch, harm, has_record):
    name = "owner/second:b.gguf"
    file = ModelCache(home / "cache").get("generator", name)
    whole = file.read_bytes()
    if not has_record:
        (file.parent / damage.RECORD).unlink()
    file.write_bytes(harmed := whole[:-64] + (bytes(64) if harm == "overwritten" else b""))
    os.utime(file, (later := time.time() + 1, later))  # The clock may not have ticked.
    if harm == "gone":
        file.unlink()
    with (
        closing(Models(Settings.resolve(model=name))) as models,
        pytest.raises(ModelError, match=f"is damaged.*pull {name}"),
    ):
        models.generator()
    if harm == "overwritten":
        with monkeypatch.context() as offline:
            offline.setattr(hub, "download", lambda *_: write(home / "bad.gguf", "Not a model"))
            done = rag("models", "pull", name)
        assert (done.status, "left as it is" in done.err, file.read_bytes()) == (2, True, harmed)
    assert (rag("models", "pull", name).status, file.read_bytes()) == (0, whole)
    assert damage.recorded(file.parent).keys() == {"model.gguf"}


def test_a_pull_leaves_a_sound_model_and_a_users_own_damaged_file_alone(offline_hub, rag, home):
    file = ModelCache(home / "cache").get("generator", "owner/second:b.gguf")
    (file.parent / damage.RECORD).unlink()
    assert (rag("models", "pull", "owner/second:b.gguf").status, offline_hub) == (0, ["owner/second"])
    assert damage.recorded(file.parent)
    own = write("own.gguf", cut := file.read_bytes()[:-64])
    done = rag("models", "pull", own)
    assert (done.status, "own.gguf does not run" in done.err, own.read_bytes()) == (2, True, cut)
