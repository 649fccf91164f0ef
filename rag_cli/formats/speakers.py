"""Finds who speaks in minutes and transcripts, where turns open with a name: "Dana: We ship in May".

It errs towards no speakers. Names must take turns, and what they say must be much of the text and read like speech.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from rag_cli.blocks import Block
from rag_cli.formats.chats import messages

_TIME = r"[\[(]?\d\d?:\d\d(?::\d\d)?(?:\.\d+)?[\])]?"
_WORD = r"[\w.'’-]{0,30}"
_HANDLE = r"[a-z]{1,30}[._@\d][\w.@-]{0,40}"
_NAME = rf"(?P<name>[^\W\d_a-z]{_WORD},?(?: (?:[a-z]?[^\W_a-z]{_WORD}|de|van|von|der|da|di|la)){{0,3}}|{_HANDLE})"
"""Such as "Ana de Vries", "Patel, Dana", "Bob's iPhone" or "mary.jones"."""
LABEL = re.compile(
    rf"(?:[-*•] )?(?:{_TIME} )?\*{{0,2}}{_NAME}(?: \([^()\n]{{1,40}}\)| {_TIME})?\*{{0,2}} ?:\*{{0,2}}\s"
)
_HEADER = re.compile(rf"{_NAME}\s+{_TIME}[ \t]*(?:\n|$)")
"""A name and a time on a line above the words, as meeting programs write them."""
SENTENCE_END = re.compile(r"[.?!…。？！]\W*$")
_SHARE = 1 / 3
_MEAN_WORDS = 6


def with_speakers(blocks: list[Block]) -> list[Block]:
    if any(block.speaker and block.part != "Comments" for block in blocks):
        return blocks
    if chat := messages(blocks):
        return chat
    turns = [turn for block in blocks for turn in _turns(block)]
    spoken = [turn for turn in turns if turn.speaker and not turn.part]
    counts = Counter(turn.speaker for turn in spoken)
    words = sum(len(turn.text.split()) for turn in spoken)
    recurring = sum(count for count in counts.values() if count > 1)
    is_talk = (
        len(counts) > 1
        and 1.5 * recurring >= len(spoken) > 2
        and 2 * sum(bool(SENTENCE_END.search(turn.text[-6:])) for turn in spoken) > len(spoken)
        and words >= _MEAN_WORDS * len(spoken)
        and words >= _SHARE * sum(len(block.text.split()) for block in blocks)
    )
    return turns if is_talk else blocks


def _turns(block: Block) -> Iterator[Block]:
    """The block, cut before each line that opens with a name."""
    if block.kind not in ("text", "item") or block.part or block.markup in ("json", "hidden") or ":" not in block.text:
        yield block
        return
    lines = block.text.split("\n")
    names = {
        n: found["name"] for n, line in enumerate(lines) if (found := LABEL.match(line.lstrip()) or _HEADER.match(line))
    }
    for start, end in pairwise([*sorted({0, *names}), len(lines)]):
        if text := "\n".join(lines[start:end]).rstrip("\n"):
            yield replace(block, text=text, line=block.line and block.line + start, speaker=names.get(start, ""))
