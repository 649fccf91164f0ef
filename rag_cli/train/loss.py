"""The losses of Lewis et al. 2020, for one question x, its answer y and its passages z.

    sequence   −log Σ_z p(z|x) Π_i p(yᵢ | x, z, y<ᵢ)
    token      −Σ_i log Σ_z p(z|x) p(yᵢ | x, z, y<ᵢ)

p(z|x) is a softmax of the cosines of the query and the passages. The passages' vectors are constants from
the index, so the document encoder is not even loaded.
"""

from contextlib import nullcontext
from typing import Any

import torch
from transformers import DynamicCache

from rag_cli.text.runs import shared_start

TEMPERATURE = 0.05


def sequence_loss(log_prior: Any, logprobs: Any) -> Any:
    """`logprobs` is passages by answer tokens."""
    return -(log_prior + logprobs.sum(dim=1)).logsumexp(dim=0)


def token_loss(log_prior: Any, logprobs: Any) -> Any:
    return -(log_prior[:, None] + logprobs).logsumexp(dim=0).sum()


def label_loss(log_prior: Any, relevant: list[bool]) -> Any:
    """The same loss for a generator that is right on a relevant passage and never on another."""
    return -log_prior[relevant].logsumexp(dim=0)


def log_priors(encoder: Any, queries: list[str], passages: list[Any]) -> list[Any]:
    features = encoder.preprocess(queries, prompt=encoder.prompts.get("query") or "")
    features = {name: v.to(encoder.device) if torch.is_tensor(v) else v for name, v in features.items()}
    vectors = torch.nn.functional.normalize(encoder(features)["sentence_embedding"], dim=1)
    return [(own @ query / TEMPERATURE).log_softmax(dim=0) for query, own in zip(vectors, passages, strict=True)]


def answer_logprobs(generator: Any, prompts: list[list[int]], answer: list[int], *, reply_only: bool) -> Any:
    """With no padding: the prompts' common start, then a branch for each, which sees no other.

    With `reply_only` the adapter is off until a prompt's last token, so no gradient need pass through the prompts.
    """
    shared = min(shared_start(prompts[0], prompt[:-1]) for prompt in prompts)
    placed = [(token, at, 0) for at, token in enumerate(prompts[0][:shared])]
    for n, prompt in enumerate(prompts, 1):
        placed += [(token, at, n) for at, token in enumerate(prompt[shared:-1], shared)]
    read = len(placed)
    for n, prompt in enumerate(prompts, 1):
        placed += [(token, at, n) for at, token in enumerate(prompt[-1:] + answer[:-1], len(prompt) - 1)]
    tokens, positions, branch = torch.tensor(placed, device=generator.device).T
    sees = ((branch == branch[:, None]) | (branch == 0)) & (positions <= positions[:, None])

    def run(start: int, end: int, cache: Any, wanted: int) -> Any:
        """The cache is passed by position, as its name differs between versions of transformers."""
        mask = torch.where(sees[start:end, :end], 0.0, -torch.inf)[None, None]
        inputs = tokens[None, start:end], mask, positions[None, start:end], cache
        return generator(*inputs, use_cache=reply_only, logits_to_keep=wanted).logits

    cache = DynamicCache() if reply_only else None
    if reply_only:
        with torch.no_grad(), getattr(generator, "disable_adapter", nullcontext)():
            run(0, read, cache, wanted=1)
    logits = run(read if reply_only else 0, len(placed), cache, wanted=len(placed) - read)
    return logits.view(len(prompts), len(answer), -1).log_softmax(dim=-1)[:, range(len(answer)), answer]
