"""An adapter folder: a manifest, and a LoRA adapter for the generator, a query encoder, or both."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rag_cli.errors import ModelError

log = logging.getLogger(__name__)

FORMAT = 2
PROMPTS = {"small": "guided", "full": "excerpts"}
"""The prompts, in answer/prompts.toml, that a new adapter learns under each profile."""
FIRST_PROMPTS = "copying"
"""Those of format 1, which does not name them."""
MANIFEST, LORA, ENCODER = "manifest.json", "generator.gguf", "encoder"
WORDS, WORD_VECTORS = "words.json", "words.npy"
"""What the encoder's folder holds in place of a model, where it was fitted without questions."""
NOT_WRONG = "not wrong"
"""The score that is the share of questions without a wrong answer shown as supported."""


def did_harm(scores: dict[str, Any]) -> bool:
    """Whether more answers are wrong, one measure fell by more than chance, or all of them fell together.

    Answers are scored by their words, so a right one that is reworded can count as wrong. This errs towards warning.
    """
    if NOT_WRONG in scores and scores[NOT_WRONG]["after"] < scores[NOT_WRONG]["before"]:
        return True
    gain = sum(score["after"] - score["before"] for score in scores.values())
    return gain < 0 or any(score["change"][1] < 0 for score in scores.values())


@dataclass(frozen=True)
class Adapter:
    folder: Path
    generator: str | None
    """The model that the LoRA adapter fits, where there is one."""
    embedder: str | None
    """The model whose document vectors the query encoder fits, where there is one."""
    prompts: str

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise ModelError(
                    f"The adapter in {folder} has format {manifest['format']}, and this rag reads up to format "
                    f"{FORMAT}. Upgrade rag to use it."
                )
            prompts = manifest["prompts"] if manifest["format"] > 1 else FIRST_PROMPTS
            if did_harm(manifest.get("scores", {})):
                log.warning("The adapter in %s scored worse on its held-out questions than no adapter.", folder)
            return cls(folder.resolve(), manifest["generator"], manifest["embedder"], prompts)
        except (OSError, ValueError, LookupError, TypeError):
            raise ModelError(f"{folder} holds no finished adapter. `rag train --out DIR` makes one.") from None

    def lora_for(self, generator: str) -> Path | None:
        return self._part(LORA, self.generator, generator, f"Give --model {self.generator}")

    def encoder_for(self, embedder: str) -> Path | None:
        return self._part(ENCODER, self.embedder, embedder, f"Run `rag index rebuild --embedder {self.embedder}`")

    def _part(self, name: str, base: str | None, used: str, fix: str) -> Path | None:
        if base not in (None, used):
            raise ModelError(f"The adapter in {self.folder} was trained on {base}, not {used}. {fix}, or train again.")
        return self.folder / name if base else None
