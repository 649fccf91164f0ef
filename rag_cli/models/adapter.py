"""An adapter folder: a manifest, and a LoRA adapter for the generator, a query encoder, or both."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rag_cli.errors import ModelError

FORMAT = 1
MANIFEST, LORA, ENCODER = "manifest.json", "generator.gguf", "encoder"


@dataclass(frozen=True)
class Adapter:
    folder: Path
    generator: str | None
    """The model that the LoRA adapter fits, where there is one."""
    embedder: str | None
    """The model whose document vectors the query encoder fits, where there is one."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise ModelError(
                    f"The adapter in {folder} has format {manifest['format']}, and this rag reads up to format "
                    f"{FORMAT}. Upgrade rag to use it."
                )
            return cls(folder.resolve(), manifest["generator"], manifest["embedder"])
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
