"""How far the generator is trusted: under `full` it judges and writes, and under `small` it does neither."""

from typing import Literal

from rag_cli.models.loader import Models

Profile = Literal["small", "full"]
LARGE = 3_000_000_000
"""Parameters. The smallest generator that is given `full` unasked."""


def profile_of(models: Models) -> Profile:
    """A server's model counts as large. An adapter has learned the small profile's prompts."""
    if models.settings.profile != "auto":
        return models.settings.profile
    return "small" if models.lora or (models.generator().parameters or LARGE) < LARGE else "full"
