"""Words that the page broke, mended by how the same document spells them elsewhere."""

import re
from collections import Counter
from dataclasses import replace

from rag_cli.blocks import Block

BREAK = "\ufffe"
"""Stands for a hyphen at the end of a line until the whole document can be consulted."""

_BROKEN = re.compile(rf"(?<![\w-])([\w-]+){BREAK}(?=(\w+))")
_AFTER_F = re.compile(r"\b([A-Za-z]{1,8}f) (?=([a-z]+))")
_HYPHENATED_PREFIXES = frozenset({"self", "non", "well", "half", "cross", "quasi"})


def mend_words(blocks: list[Block]) -> list[Block]:
    spelling = _Spelling([block.text for block in blocks])
    # A row's text must stay equal to its cells, whose hyphens are all kept.
    return [block if block.table else replace(block, text=spelling.mend(block.text)) for block in blocks]


def plain(text: str) -> str:
    """A paragraph's text for use before `mend_words` has seen it."""
    return text.replace(BREAK, "-")


class _Spelling:
    def __init__(self, texts: list[str]) -> None:
        self._known: Counter[str] = Counter()
        for word, count in Counter(word for text in texts for word in text.lower().split()).items():
            self._known[word.strip(".,;:!?()[]\"'“”‘’")] += count
        known = self._known
        breaks = [pair for text in texts if BREAK in text for pair in _BROKEN.findall(text.lower())]
        seen = Counter((head + tail in known, f"{head}-{tail}" in known) for head, tail in breaks)
        self._splits_words = seen[True, False] >= seen[False, True]
        pairs = (pair for text in texts for pair in _AFTER_F.findall(text))
        heads = Counter(head.lower() for head, tail in pairs if f"{head.lower()}f{tail}" in known)
        self._fragments = {head for head, count in heads.items() if 2 * count > known[head] and head != "of"}

    def mend(self, text: str) -> str:
        if BREAK in text:
            text = plain(
                _BROKEN.sub(lambda match: match[1] + ("-" if self._has_hyphen(match[1], match[2]) else ""), text)
            )
        return _AFTER_F.sub(self._double_f, text) if self._fragments else text

    def _has_hyphen(self, first: str, second: str) -> bool:
        """Whether a hyphen at a line's end belongs to the word.

        Where the document has the word nowhere else, the hyphen stays if both halves are words, or if
        this document is seen to break its lines at real hyphens rather than inside words.
        """
        head, tail, known = first.lower(), second.lower(), self._known
        if f"{head}-{tail}" in known or head + tail in known:
            return f"{head}-{tail}" in known
        return (
            not self._splits_words
            or not (head + tail).isalpha()
            or (second[0].isupper() and not first.isupper())
            or head in _HYPHENATED_PREFIXES
            or (min(len(head), len(tail)) > 3 and head in known and tail in known)
        )

    def _double_f(self, match: re.Match[str]) -> str:
        """pdfium takes the second f of a slanted "ff" for the first drawn twice, and gives "ef ect"."""
        return f"{match[1]}f" if match[1].lower() in self._fragments else match[0]
