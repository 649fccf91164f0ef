"""The log-odds of Yes against No, from what a server tells of its reply."""

import math
import re
from collections.abc import Sequence
from typing import Any

SURE = 5.0
"""For a bare yes or no, from a server that gives no log-probabilities."""
LEAST_SHARE = 0.01
"""Where Yes and No together are less likely than this, the model is not answering the question."""


def read_odds(reply: str, logprobs: Sequence[Any]) -> float | None:
    """`logprobs` has an entry for each token of the reply, as OpenAI's API gives them, or none."""
    first: Any = next((entry for entry in logprobs if entry["token"].strip()), {})
    top = [(each["token"].strip().lower(), math.exp(each["logprob"])) for each in first.get("top_logprobs") or ()]
    yes, no = (sum(chance for token, chance in top if token == word) for word in ("yes", "no"))
    if len(top) > 1 and yes + no >= LEAST_SHARE:
        unlisted = max(min(chance for _, chance in top), 1e-9)  # The most that a word which is not listed can have.
        return math.log((yes or unlisted) / (no or unlisted))
    # "No pets are allowed" is no verdict, and nor is "No, they are not": it may answer another question.
    word = re.fullmatch(r"\W*(yes|no)\W*", reply.strip().lower().partition("\n")[0])
    return {"yes": SURE, "no": -SURE}[word[1]] if word else None
