"""The losses of Lewis et al. 2020, for one question x, its answer y and its passages z.

    sequence   −log Σ_z p(z|x) Π_i p(yᵢ | x, z, y<ᵢ)
    token      −Σ_i log Σ_z p(z|x) p(yᵢ | x, z, y<ᵢ)

p(z|x) is a softmax of the cosines of the query and the passages. The passages' vectors are constants from
the index, so the document encoder is not even loaded.
"""

from typing import Any

import torch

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
    """One prompt at a time: on a CPU, padding costs more than a batch saves."""
    rows = []
    for prompt in prompts:
        tokens = torch.tensor([prompt + answer[:-1]], device=generator.device)
        logits = generator(input_ids=tokens, logits_to_keep=len(answer), use_cache=False).logits[0]
        rows.append(logits.log_softmax(dim=-1)[range(len(answer)), answer])
    return torch.stack(rows)
