"""How far the generator is trusted: under `full` it judges and writes, and under `small` it does neither."""

import logging
from typing import Literal
from weakref import WeakSet

from rag_cli.answer.prompt import template
from rag_cli.models.loader import Models

log = logging.getLogger(__name__)

Profile = Literal["small", "full"]
LARGE = 3_000_000_000
"""Parameters. The smallest generator that is given `full` unasked."""
_warned: WeakSet[Models] = WeakSet()


def profile_of(models: Models) -> Profile:
    """An adapter brings the profile whose prompts it learned."""
    chosen, learned = models.settings.profile, _learned(models)
    if chosen == "auto":
        return learned or profile_for(models.generator().parameters)
    if learned not in (None, chosen) and models not in _warned:
        _warned.add(models)
        log.warning(
            "The adapter was trained for --profile %s, so under %s the generator runs without it.", learned, chosen
        )
    return chosen


def profile_for(parameters: float | None) -> Profile:
    """A server's model, whose size is not known, counts as large."""
    return "small" if (parameters or LARGE) < LARGE else "full"


def _learned(models: Models) -> Profile | None:
    if not models.lora:
        return None
    return "full" if template("answer", models.adapter_prompts).adapted_reply else "small"
