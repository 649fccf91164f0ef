"""Each decoder against a brute-force sum over a tiny fake model, and the engine against transformers."""

import itertools
import zlib
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from rag_cli.decoders import beam
from rag_cli.decoders.sequence import rag_sequence
from rag_cli.decoders.tok_rag import fusion_layer, tok_rag
from rag_cli.decoders.token import explain, rag_token
from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.llama.engine import Engine
from rag_cli.models.llama.generator import LocalGenerator
from rag_cli.models.logits import log_softmax

END, VOCABULARY, LENGTH = 0, 4, 3
PRIOR = np.array([0.5, 0.3, 0.2], np.float32)
EXHAUSTIVE = VOCABULARY**LENGTH
REPLIES = [
    y
    for n in range(1, LENGTH + 1)
    for y in itertools.product(range(VOCABULARY), repeat=n)
    if END not in y[:-1] and (y[-1] == END or n == LENGTH)
]
seeds = pytest.mark.parametrize("seed", range(12))


class Tiny:
    """A random distribution for each prompt and reply. It holds its callers to the rule of `Streams`."""

    def __init__(self, seed, vocabulary=VOCABULARY):
        self.seed, self.vocabulary, self.last = seed, vocabulary, []
        self.table = np.random.default_rng(seed).normal(size=(vocabulary, 6)).astype(np.float32)
        self.evidence = [1, 2, 3, 9, 4, 5, 6, 7, 8, 9, 10, 11, 9, 1, 2, 3, 4, 5]

    def random(self, *key):
        return np.random.default_rng(zlib.crc32(repr((self.seed, key)).encode()))

    def p(self, z, y):
        weights = self.random(z, y).dirichlet([0.7] * self.vocabulary) + 1e-4
        weights[END] /= 8
        return weights / weights.sum()

    def logprobs(self, replies):
        assert all(not y or (z, y[:-1]) in self.last for z, y in replies)
        self.last = list(replies)
        return np.log([self.p(z, y) for z, y in replies]).astype(np.float32)

    def ends(self, token):
        return token == END

    def piece(self, token):
        return b"," if token == 9 else b"%c" % (96 + token)

    def embeddings(self, tokens):
        return self.table[list(tokens)]

    def inside(self):
        return self

    def attention(self):
        """Of nine layers, the eighth attends most."""
        weights = self.random("attention", self.last[0][1]).random((9, len(self.evidence)))
        weights[7] += 1
        return self.evidence, weights

    def early_logits(self, z, first):
        """The passages turn the prediction in the sixth."""
        return turning(5 if z == 0 else None)[first:]


def turning(layer):
    """The early logits of nine layers, which change in just one."""
    return np.array([[0, 5 if layer is not None and n >= layer else 0] for n in range(9)], np.float32)


def p_sequence(model, z, y):
    return np.prod([model.p(z, y[:i])[y[i]] for i in range(len(y))])


def terms_of_token(model, y, i):
    return np.array([PRIOR[z] * model.p(z, y[:i])[y[i]] for z in range(3)])


def tokens_and_p(choices):
    return tuple(choice.token for choice in choices), pytest.approx(np.exp(sum(c.logprob for c in choices)), rel=1e-4)


@seeds
def test_beam_search_finds_the_likeliest_reply(seed):
    model = Tiny(seed)
    choices = list(beam.settled(beam.search(beam.plain(model), model, Sampling(LENGTH), EXHAUSTIVE)))
    best = max(REPLIES, key=lambda y: p_sequence(model, 0, y))
    assert tokens_and_p(choices) == (best, p_sequence(model, 0, best))


@seeds
def test_rag_token_is_a_product_of_sums(seed):
    def p(y):
        return np.prod([terms_of_token(model, y, i).sum() for i in range(len(y))])

    model = Tiny(seed)
    choices = list(rag_token(model, np.log(PRIOR), Sampling(LENGTH), EXHAUSTIVE))
    assert sum(map(p, REPLIES)) == pytest.approx(1)
    best = max(REPLIES, key=p)
    assert tokens_and_p(choices) == (best, p(best))
    for i, choice in enumerate(choices):
        terms = terms_of_token(model, best, i)
        assert choice.posterior == pytest.approx(terms / terms.sum(), rel=1e-4)
    assert list(explain(model, np.log(PRIOR), best)) == choices


@seeds
@pytest.mark.parametrize("beams", [1, EXHAUSTIVE])
@pytest.mark.parametrize("fast", [False, True])
def test_rag_sequence_is_a_sum_of_products(seed, beams, fast):
    model = Tiny(seed)
    proposed = [REPLIES if beams > 1 else [greedy(model, z)] for z in range(3)]

    def terms(y):
        return np.array([PRIOR[z] * p_sequence(model, z, y) if y in proposed[z] or not fast else 0 for z in range(3)])

    choices = list(rag_sequence(model, np.log(PRIOR), Sampling(LENGTH), beams, fast=fast))
    best = max(itertools.chain(*proposed), key=lambda y: terms(y).sum())
    assert tokens_and_p(choices) == (best, terms(best).sum())
    assert choices[-1].posterior == pytest.approx(terms(best) / terms(best).sum(), rel=1e-4)


def greedy(model, z):
    y = ()
    while len(y) < LENGTH and END not in y:
        y += (int(model.p(z, y).argmax()),)
    return y


@seeds
def test_with_one_passage_both_are_greedy_decoding(seed):
    model = Tiny(seed)
    for decoder in (rag_token, rag_sequence):
        assert tokens_and_p(list(decoder(model, np.zeros(1, np.float32), Sampling(LENGTH), 1)))[0] == greedy(model, 0)


def test_tok_rag_follows_its_rule():
    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    sources = set()
    for model in (Tiny(seed, vocabulary=40) for seed in range(20)):
        y, expected = (), []
        while len(y) < 12:
            rag, llm = model.p(0, y), model.p(1, y)
            w_rag, w_llm = (sum(p[t] * model.table[t] for t in np.argsort(-p)[:n]) for p, n in ((rag, 2), (llm, 3)))
            attention = model.random("attention", y).random((9, len(model.evidence)))[(7 + 5) // 2]
            words = [at for at, token in enumerate(model.evidence) if token != 9]
            peaks = sorted(words, key=lambda at: -attention[at])[:3]
            near = [token for peak in peaks for token in model.evidence[max(0, peak - 2) : peak + 2]]
            keep = rag.argmax() in (llm.argmax(), END) or any(
                cosine(w_rag, model.table[t]) > cosine(w_rag, w_llm) for t in near
            )
            if (token := int((rag if keep else llm).argmax())) == END:
                break
            y += (token,)
            expected.append((np.log((rag if keep else llm)[token]), "rag" if keep else "llm"))
        got = [(pytest.approx(token.logprob), token.source) for token in tok_rag(model, 12)]
        assert got == expected
        sources |= {source for _, source in got}
    assert sources == {"rag", "llm"}


def test_tok_rag_ends_where_the_stream_with_the_passages_does(monkeypatch):
    model = Tiny(0)
    monkeypatch.setattr(model, "p", lambda z, y: np.roll([0.7, 0.1, 0.1, 0.1], END if y and not z else 1))
    monkeypatch.setattr("rag_cli.decoders.tok_rag.benefit", lambda *_: -1.0)
    assert [token.text for token in tok_rag(model, 12)] == ["a"]


@pytest.mark.parametrize(
    ("most_attention", "turns", "expected"),
    [(8, (4, None), 6), (4, (8, None), 6), (8, (8, 4), 8), (8, (4, 4), 6), (3, (None, None), 4), (8, (2, None), 6)],
)
def test_tok_rag_looks_midway_between_the_most_attention_and_the_first_change(most_attention, turns, expected):
    """A change that comes without the passages too, or in the shallow layers, is none. The sixth then stands in."""
    inside = SimpleNamespace(early_logits=lambda z, first: turning(turns[z])[first:])
    attention = np.eye(9, dtype=np.float32)[:, [most_attention]]
    attention[0] = 5
    assert fusion_layer(inside, attention) == expected


@pytest.fixture(scope="module")
def generator(reference, tmp_path_factory):
    engine = Engine(reference[0], window=512, threads=2, gpu_layers=None)
    with closing(LocalGenerator(engine, tmp_path_factory.mktemp("states"))) as opened:
        yield opened


@pytest.fixture
def prompts(reference):
    return [Prompt((Message("user", str(turn)),), evidence=(turn.split("\n")[0],)) for turn in reference[1]["turns"]]


def test_rag_token_agrees_with_transformers(generator, prompts, reference):
    expected = reference[1]
    answer = tuple(expected["answer"].tolist())
    terms = np.array([PRIOR[z] * np.exp(expected[f"logprobs{z}"][range(len(answer)), answer]) for z in range(3)])
    choices = list(explain(generator.streams(prompts, Sampling(16), width=1), np.log(PRIOR), answer))
    assert [choice.logprob for choice in choices] == pytest.approx(np.log(terms.sum(axis=0)), abs=0.02)
    assert np.array([choice.posterior for choice in choices]) == pytest.approx((terms / terms.sum(axis=0)).T, abs=0.01)


def test_beams_that_branch_and_die_keep_their_own_past(generator, prompts, monkeypatch):
    streams, calls, evaluate = generator.streams(prompts, Sampling(6), width=3), [], generator.engine.evaluate
    monkeypatch.setattr(generator.engine, "evaluate", lambda slots: calls.append(len(slots)) or evaluate(slots))
    *_, searches = beam.search(beam.plain(streams), streams, Sampling(6), 3, 3)
    assert calls == [3, 9, 9, 9, 9, 9]
    for prompt, replies in zip(prompts, searches, strict=True):
        alone = generator.streams([prompt], Sampling(6), width=1)
        score = sum(choice.logprob for choice in explain(alone, np.zeros(1, np.float32), replies[-1].tokens))
        assert replies[-1].score == pytest.approx(score, abs=0.05)


def test_attention_early_logits_and_embeddings_agree_with_transformers(generator, prompts, reference):
    expected = reference[1]
    for _ in range(2):  # The second time, the cache has been used.
        streams = generator.streams(prompts[:2], Sampling(16), width=1, watch=True)
        for i in range(3):
            streams.logprobs([(z, tuple(expected["answer"][:i].tolist())) for z in range(2)])
        tokens, weights = (inside := streams.inside()).attention()
        assert b"".join(map(streams.piece, tokens)).decode() == prompts[0].evidence[0]
        prompt = expected["prompt0"].tolist()
        start = next(at for at in range(len(prompt)) if prompt[at : at + len(tokens)] == tokens)
        assert weights == pytest.approx(expected["attention0"][:, 2, start : start + len(tokens)], abs=0.005)
    for z in range(2):
        early = inside.early_logits(z, int(expected["layer"]))
        assert early[0] == pytest.approx(expected[f"early{z}"][2], abs=0.1)
        assert log_softmax(early[-1]) == pytest.approx(expected[f"logprobs{z}"][2], abs=0.1)
    assert inside.embeddings(expected["answer"]) == pytest.approx(expected["embeddings"], abs=0.001)


@pytest.mark.parametrize(("width", "max_tokens", "cause"), [(200, 1, "sequences"), (8, 200, "window of 512")])
def test_sequences_that_cannot_be_held_are_refused(generator, prompts, width, max_tokens, cause):
    with pytest.raises(ModelError, match=f"{cause}.*--beams"):
        generator.streams(prompts, Sampling(max_tokens), width=width)
