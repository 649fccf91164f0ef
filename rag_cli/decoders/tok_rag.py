"""Tok-RAG (Xu et al. 2025, "A Theory for Token-Level Harmonization in Retrieval-Augmented Generation").

Stream 0 reads the passages and stream 1 does not. Where their next tokens differ, the first is kept if

    max_r cos(w_RAG, r) > cos(w_RAG, w_LLM)

w is the mean input embedding of a stream's likeliest tokens, weighted by their probabilities. r runs over the
embeddings of the passages' tokens round those that are most attended to in the layer at which the passages begin to
change the prediction:

    l* = ⌊(argmax_l f(l) + min{l : g(l) > a}) / 2⌋

f(l) is the attention that layer l gives the passages, and g(l) how much further it moves the prediction with them
than without. The layer is the paper's, and the comparison that of the authors' code. The paper prints a softmax over
products of probabilities in its place, which gives every token of the passages nearly the same weight.

Where stream 0 ends the reply, it ends. No passage has an end token, so the rule would make "Park" into "Parkhurst".
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rag_cli.decoders.beam import best_of
from rag_cli.models.interfaces import Inside, Streams, Tokens
from rag_cli.models.logits import log_softmax, utf8_decoder
from rag_cli.records import Token

Floats = NDArray[np.float32]

THRESHOLD = 5e-7 * 32_000
"""a, in nats. The authors' 5e-7 is of a divergence that their code divides by the size of its vocabulary."""
SHALLOW = 1 / 3
"""The share of the layers that is passed over, as in the authors' code. They attend to everything alike."""
USUAL_TURN = 5 / 8
"""How deep the passages are taken to begin to count, where no layer shows it."""
TOP_RAG, TOP_LLM = 2, 3
ATTENDED = 3
BEFORE, AFTER = 2, 1


def tok_rag(streams: Streams, max_tokens: int) -> Iterator[Token]:
    y: Tokens = ()
    decoder = utf8_decoder()
    while len(y) < max_tokens:
        rag, llm = streams.logprobs([(0, y), (1, y)])
        keep = rag.argmax() == llm.argmax() or streams.ends(int(rag.argmax())) or benefit(streams, rag, llm) > 0
        chosen = rag if keep else llm
        if streams.ends(token := int(chosen.argmax())):
            return
        y = (*y, token)
        yield Token(decoder.decode(streams.piece(token)), float(chosen[token]), source="rag" if keep else "llm")


def benefit(streams: Streams, rag: Floats, llm: Floats) -> float:
    """max_r cos(w_RAG, r) - cos(w_RAG, w_LLM). Unless it is positive, the passages are taken to mislead."""
    inside = streams.inside()
    tokens, attention = inside.attention()
    retrieved = attended(streams, tokens, attention[fusion_layer(inside, attention)])
    w_rag, w_llm = mean_embedding(inside, rag, TOP_RAG), mean_embedding(inside, llm, TOP_LLM)
    nearest = max(cosine(w_rag, r) for r in inside.embeddings(retrieved)) if retrieved else 0.0
    return nearest - cosine(w_rag, w_llm)


def fusion_layer(inside: Inside, attention: Floats) -> int:
    """l*."""
    first = int(len(attention) * SHALLOW)
    f = attention[first:].sum(axis=1)
    g = changes(inside.early_logits(0, first)) - changes(inside.early_logits(1, first))
    turns = (layer for layer, rise in enumerate(g, first + 1) if rise > THRESHOLD)
    return (first + int(f.argmax()) + next(turns, int(len(attention) * USUAL_TURN))) // 2


def attended(streams: Streams, tokens: list[int], weights: Floats) -> list[int]:
    """The tokens round the most attended words. Punctuation draws attention and means little.

    A word that opens the reply has no space before it, which makes it another token, so that one counts too.
    """
    pieces = [streams.piece(token).decode(errors="replace") for token in tokens]
    words = [at for at, piece in enumerate(pieces) if any(c.isalnum() or c == "\ufffd" for c in piece)]
    peaks = [words[n] for n in best_of(weights[words], ATTENDED)]
    near = [at for at in range(len(tokens)) if any(-BEFORE <= at - peak <= AFTER for peak in peaks)]
    unspaced = [token for at in near if pieces[at][:1] == " " for token in streams.tokenize(pieces[at][1:])[:1]]
    return [tokens[at] for at in near] + unspaced


def changes(logits: Floats) -> Floats:
    """The Jensen-Shannon divergence between each layer's prediction and the next one's."""
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)

    def entropy(q: Floats) -> Floats:
        return np.asarray(-(q * np.log(q + 1e-30)).sum(axis=1))

    own = entropy(p)
    return entropy((p[1:] + p[:-1]) / 2) - (own[1:] + own[:-1]) / 2


def mean_embedding(inside: Inside, logprobs: Floats, top: int) -> Floats:
    tokens = best_of(logprobs, top)
    return np.exp(log_softmax(logprobs[tokens])) @ inside.embeddings(tokens)


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-12))
