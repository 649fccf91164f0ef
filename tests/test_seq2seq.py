"""T5 as the generator: against transformers, and through the command."""

from contextlib import closing

import numpy as np
import pytest

from rag_cli.decoders import beam
from rag_cli.decoders.sequence import rag_sequence
from rag_cli.decoders.token import explain
from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.llama.engine import Engine
from rag_cli.models.llama.seq2seq import Seq2SeqGenerator
from tests.conftest import run_script

PRIOR = np.array([0.5, 0.3, 0.2], np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run_script("reference_seq2seq.py", "google/flan-t5-small", made := tmp_path_factory.mktemp("t5"))
    return made


@pytest.fixture(scope="module")
def expected(folder):
    with np.load(folder / "reference.npz") as saved:
        return dict(saved)


def opened(path):
    return closing(Seq2SeqGenerator(Engine(path, window=4096, threads=1, gpu_layers=None)))


@pytest.fixture(scope="module")
def generator(folder):
    with opened(folder / "whole.gguf") as whole:
        yield whole


@pytest.fixture
def prompts(expected):
    return [Prompt((Message("user", str(turn)),)) for turn in expected["turns"]]


@pytest.mark.parametrize(
    ("file", "reference", "within"), [("whole", "whole", 0.02), ("quantized", "whole", 0.5), ("tiny", "tiny", 0.02)]
)
def test_tokens_and_log_probabilities_agree_with_transformers(folder, expected, prompts, file, reference, within):
    answer, each = tuple(expected["answer"].tolist()), np.array([expected[f"{reference}{z}"] for z in range(3)])
    with opened(folder / f"{file}.gguf") as generator:
        assert list(map(generator.encode, prompts)) == [expected[f"prompt{z}"].tolist() for z in range(3)]
        streams = generator.streams(prompts, Sampling(16), width=1)
        found = [streams.logprobs([(z, answer[:i]) for z in range(3)])[:, token] for i, token in enumerate(answer)]
    assert pytest.approx(each, abs=within) == np.array(found).T


def test_the_greedy_reply_is_that_of_transformers(generator, prompts, expected):
    streams = generator.streams(prompts[:1], Sampling(16), width=1)
    stepped = list(beam.spelled(beam.settled(beam.search(beam.plain(streams), streams, Sampling(16), 1)), streams))
    drafted = list(generator.stream(prompts[0], Sampling(16)))
    assert {"".join(token.text for token in tokens) for tokens in (stepped, drafted)} == {str(expected["greedy"])}
    assert [token.logprob for token in drafted] == pytest.approx([token.logprob for token in stepped], abs=0.02)


def test_the_odds_of_yes_are_those_of_transformers(generator, prompts, expected):
    assert generator.odds(prompts[-1]) == pytest.approx(expected["odds"], abs=0.02)


def test_each_passage_is_encoded_once_and_beams_keep_their_own_past(generator, prompts, monkeypatch):
    encoded, encode = [], Engine.encode
    monkeypatch.setattr(Engine, "encode", lambda engine, tokens: encoded.append(tokens) or encode(engine, tokens))
    prompts, log_prior = prompts[::2], np.log(PRIOR[:2] / PRIOR[:2].sum())
    choices = list(rag_sequence(generator.streams(prompts, Sampling(5), width=4), log_prior, Sampling(5), 3))
    assert encoded == list(map(generator.encode, prompts))
    reply, alone = tuple(choice.token for choice in choices), []
    for prompt in prompts:
        streams = generator.streams([prompt], Sampling(5), width=1)
        alone.append(sum(choice.logprob for choice in explain(streams, np.zeros(1, np.float32), reply)))
    assert sum(choice.logprob for choice in choices) == pytest.approx(np.logaddexp(*log_prior + alone), abs=0.02)


def test_a_character_that_t5_cannot_write_does_not_vanish(generator):
    assert b"".join(map(generator.piece, generator.engine.tokenize("below <5"))).decode() == " below \ufffd5"


def test_what_t5_cannot_do_is_refused(generator, prompts, monkeypatch):
    with pytest.raises(ModelError, match="tok-rag needs a decoder-only model"):
        generator.streams(prompts, Sampling(4), width=1, watch=True)
    with pytest.raises(ModelError, match="Lower -k"):
        generator.streams(prompts, Sampling(100), width=100)
    with pytest.raises(ModelError, match="this model reads 512"):
        list(generator.stream(Prompt((Message("user", "word " * 600),)), Sampling(4)))
    monkeypatch.setattr(Engine, "evaluate", lambda *_: np.full((1, 4), np.nan, np.float32))
    with pytest.raises(ModelError, match="overflows, as T5 does in float16"):
        list(generator.stream(prompts[0], Sampling(1)))


@pytest.mark.real
@pytest.mark.parametrize("options", ["standard", "token --beams 2 --short", "sequence --beams 2 --short"])
def test_the_command_answers_and_explains_with_a_t5_gguf(real, examples, folder, options):
    flags = ("--json", "--explain", "-k", "2", "--model", folder / "quantized.gguf", "--decode", *options.split())
    done = real("ask", "How long was the checkout service down?", *flags, "--index", examples)
    assert (done.status, done.err) == (0, "")
    answer = done.json
    assert ("47 minutes" in answer["answer"], answer["claims"][0]["supported"]) == (True, True)
    assert (answer["usage"]["completion_tokens"] > 0, "".join(token["text"] for token in answer["tokens"])) == (
        True,
        answer["answer"],
    )
    assert [sum(token["posterior"]) for token in answer["tokens"]] == pytest.approx([1] * len(answer["tokens"]), 1e-3)
