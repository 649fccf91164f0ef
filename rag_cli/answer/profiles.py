"""How far the generator is trusted: under `full` it judges and writes, and under `small` it does neither."""

import logging
from typing import Literal
from weakref import WeakSet

from rag_cli.answer.prompt import template
from rag_cli.models.loader import Models
from rag_cli.models.prepare.first_run import SMOLLM2

log = logging.getLogger(__name__)

Profile = Literal["small", "full"]
LARGE = 3_000_000_000
"""Parameters. The smallest generator that is given `full` unasked."""
_warned: WeakSet[Models] = WeakSet()


def profile_of(models: Models) -> Profile:
    return _known(models) or profile_for(models.generator().parameters)


def warm_up(models: Models) -> None:
    """Begin to load the generator, unless the profile does without it."""
    models.warm_generator(load=_known(models) != "small")


def _known(models: Models) -> Profile | None:
    """Without loading the generator. An adapter brings the profile whose prompts it learned."""
    chosen, learned = models.settings.profile, _learned(models)
    if chosen == "auto":
        return learned or ("small" if not models.settings.server and models.generator_name == SMOLLM2 else None)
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
