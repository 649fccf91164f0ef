"""GGUF models in several files, such as big-00001-of-00003.gguf. llama.cpp finds the rest by the name of the first."""

import re
from pathlib import PurePath
from typing import TypeVar

AnyPath = TypeVar("AnyPath", bound=PurePath)
_NUMBERS = re.compile(r"-\d{5}-of-((?!0{5})\d{5})\.gguf$")


def parts_of(file: AnyPath) -> list[AnyPath]:
    """All the files of the model that this is any part of, in order."""
    if not (numbers := _NUMBERS.search(file.name)):
        return [file]
    stem, count = file.name[: numbers.start()], int(numbers[1])
    return [file.with_name(f"{stem}-{number:05}-of-{count:05}.gguf") for number in range(1, count + 1)]


def stored_name(file: PurePath) -> str:
    """What a model's file is called in the cache. A part keeps its numbers."""
    numbers = _NUMBERS.search(file.name)
    return f"model{numbers[0] if numbers else '.gguf'}"
