"""Runs of words or tokens."""

from collections.abc import Sequence

DRAFT = (0, 2, 5, 9)
"""How many tokens to propose after a match of 0, 1, 2, and 3 or more tokens."""


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items the two begin with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def propose(tokens: Sequence[int], draft: Sequence[int] = DRAFT) -> list[int]:
    """What followed the longest earlier occurrence of the latest tokens."""
    for length in range(len(draft) - 1, 0, -1):
        tail = tokens[-length:]
        for end in range(length, len(tokens)):
            if tokens[end - 1] == tail[-1] and tokens[end - length : end] == tail:
                return list(tokens[end : end + draft[length]])
    return []
