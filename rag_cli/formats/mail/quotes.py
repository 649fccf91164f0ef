"""Tells what a message says from the earlier mail that it quotes.

Quoted mail goes last, in a part of its own and under nobody's name. It is dropped only where the same file has
said it before, since a quotation may be the only copy.
"""

import re
from dataclasses import replace
from itertools import groupby

import quotequail

from rag_cli.blocks import QUOTED, Block

_QUOTE_MARKS = re.compile(r"^(?: ?>)+ ?", re.MULTILINE)
_LONGEST_CONTEXT = 300
"""A quotation this short, with an answer below it, stays there: "Yes" means nothing alone."""


def paragraphs(text: str) -> list[Block]:
    """A plain body's paragraphs, with those behind ">" marked as quoted."""
    blocks = []
    for is_quoted, lines in groupby(text.split("\n"), key=lambda line: line.startswith(">")):
        run = _QUOTE_MARKS.sub("", "\n".join(lines))
        blocks += [
            Block(part.strip(), part=QUOTED if is_quoted else "")
            for part in re.split(r"\n[ \t]*\n", run)
            if part.strip()
        ]
    return blocks


class Quotes:
    def __init__(self) -> None:
        self._said: set[int] = set()

    def sorted(self, body: list[Block]) -> list[Block]:
        """The new text, then the quoted text that no earlier message has held."""
        runs = [list(run) for _, run in groupby(_marked(body), key=lambda block: block.part)]
        new: list[Block] = []
        quoted: list[Block] = []
        for n, run in enumerate(runs):
            last = run[-1]
            if last.part and n + 1 < len(runs) and len(last.text) <= _LONGEST_CONTEXT and not last.table:
                new.append(Block(f"> {run.pop().text}"))
            (quoted if last.part else new).extend(run)
        quoted = [block for block in quoted if block.table or _key(block) not in self._said]
        if len(quoted) == 1 and quoted[0].text.endswith(":"):
            quoted = []  # Nothing is left for it to introduce.
        self._said.update(map(_key, new + quoted))
        return new + quoted


def _key(block: Block) -> int:
    """Quoting wraps lines anew."""
    return hash("".join(block.text.split()))


def _marked(body: list[Block]) -> list[Block]:
    """Mark a line such as "On Monday, Ana wrote:", and all below it where the quotation has no marks of its own."""
    blocks: list[Block] = []
    for n, block in enumerate(body):
        start = None if block.part or block.table else _quotation_start(block.text)
        if start is None:
            blocks.append(block)
            continue
        lines = block.text.split("\n")
        own, introduction = "\n".join(lines[:start]), "\n".join(lines[start:])
        blocks += ([replace(block, text=own)] if own else []) + [Block(introduction, part=QUOTED)]
        if not any(following.part for following in body[n + 1 : n + 2]):
            return blocks + [replace(following, part=QUOTED) for following in body[n + 1 :]]
    return blocks


def _quotation_start(text: str) -> int | None:
    """The number of lines above it. The library's patterns are slow on long lines, which introduce nothing."""
    lines = [line if len(line) < 300 else f"{line[:100]}." for line in text.split("\n")]
    # Outlook introduces a quotation with nothing but its headers.
    if ":" in lines[0] and {"from", "subject"} <= (quotequail.unwrap("\n".join(lines[:12])) or {}).keys():
        return 0
    own, *rest = quotequail.quote("\n".join(["", *lines]), limit=len(lines) + 2, quote_intro_line=True)
    return own[1].count("\n") if rest else None
