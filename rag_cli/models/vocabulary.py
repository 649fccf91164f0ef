"""Tells real words and names from slips of the keyboard, by a model's vocabulary."""

from functools import lru_cache
from pathlib import Path
from typing import Any


def has_word(tokenizer: Path, word: str) -> bool:
    """Whether the word, or the name, is one token. A rare word is not, and so may pass for a slip."""
    for spelling in (word, word.capitalize()):
        tokens = _loaded(tokenizer).encode(spelling, add_special_tokens=False).tokens
        if len(tokens) == 1 and tokens[0].lower().endswith(word):  # And not the token for what is unknown.
            return True
    return False


@lru_cache(maxsize=1)
def _loaded(file: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    return tokenizer
