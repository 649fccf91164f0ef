"""The losses of Lewis et al. 2020, for one question x, its answer y and its passages z.

    sequence   −log Σ_z p(z|x) Π_i p(yᵢ | x, z, y<ᵢ)
    token      −Σ_i log Σ_z p(z|x) p(yᵢ | x, z, y<ᵢ)

p(z|x) is a softmax of the cosines of the query and the passages. The passages' vectors are constants from
the index, so the document encoder is not even loaded.
"""

from itertools import accumulate
from typing import Any

import torch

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


def answer_logprobs(generator: Any, prompts: list[list[int]], answer: list[int]) -> Any:
    """In one pass with no padding: the prompts' common start, then a branch for each, which sees no other."""
    shared = min(shared_start(prompts[0], prompt[:-1]) for prompt in prompts)
    parts = [prompts[0][:shared], *(prompt[shared:] + answer[:-1] for prompt in prompts)]
    placed = [(token, at, n) for n, part in enumerate(parts) for at, token in enumerate(part, shared if n else 0)]
    tokens, positions, branch = torch.tensor(placed, device=generator.device).T
    sees = ((branch == branch[:, None]) | (branch == 0)) & (positions <= positions[:, None])
    ends = list(accumulate(map(len, parts)))[1:]
    logits = generator(
        input_ids=tokens[None],
        position_ids=positions[None],
        attention_mask=torch.where(sees, 0.0, -torch.inf)[None, None],
        logits_to_keep=torch.tensor([at for end in ends for at in range(end - len(answer), end)], device=tokens.device),
        use_cache=False,
    ).logits.view(len(prompts), len(answer), -1)
    return logits.log_softmax(dim=-1)[:, range(len(answer)), answer]
