"""Groups blocks into chunks that follow the document's structure and fit the embedder.

A chunk never crosses a heading or a page, and never splits a table row. A paragraph or a piece of
code is split only when it is too long alone, into even parts, at the largest seam that will do.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from rag_cli.blocks import Block, Chunk, Table
from rag_cli.text.sentences import sentence_spans
from rag_cli.text.visible import block_text, chunk_text, clean

SPECIAL_TOKENS = 3
LONGEST_ROW = 20_000
"""Characters past which a row is a document in a cell, and is split like one."""
CAPTION_WORDS = 30
Span = tuple[int, int]


@dataclass(frozen=True)
class Sizer:
    count: Callable[[str], int]
    """Tokens in a text, by the embedder's tokenizer."""
    tokens: int
    words: int

    def share(self, text: str, room: int) -> float:
        """How much of a chunk the text fills, by tokens or by words, whichever is more."""
        if len(text) > 40 * room:  # Far too long, and counting would be slow.
            return len(text) / (4 * room)
        return max((self.count(text) + 1) / room, len(text.split()) / self.words)

    def heading(self, title: str, section: Sequence[str]) -> str:
        """The title and heading path, cut to a third of a chunk."""
        text = " > ".join(dict.fromkeys(filter(None, [title, *section])))[:1000]
        while self.count(text) > self.tokens // 3:
            text = text[: len(text) * 7 // 8]
        return text


def title_of(blocks: Sequence[Block]) -> str:
    """The first heading, if it comes early and no other is of its rank."""
    opening = islice((block for block in blocks if block.markup != "property"), 3)
    first = next((block for block in opening if block.kind == "heading"), None)
    if first is None or sum(block.kind == "heading" and block.level <= first.level for block in blocks) > 1:
        return ""
    return clean(block_text(first))[:300]


def chunk_blocks(blocks: Sequence[Block], title: str, sizer: Sizer) -> Iterator[tuple[Chunk, str]]:
    """Each chunk, with the text that is embedded and searched for it."""
    for section, run in _sections(_captioned(list(map(_cleaned, blocks)))):
        heading = sizer.heading(title, section)
        for group in _pack(run, sizer, sizer.tokens - SPECIAL_TOKENS - sizer.count(heading)):
            chunk = Chunk(tuple(group), section)
            if any(map(str.isalnum, text := f"{heading}\n{chunk_text(chunk)}")):
                yield chunk, text


def _cleaned(block: Block) -> Block:
    text, part = clean(block.text), clean(block.part)
    return (
        block
        if (text, part) == (block.text, block.part)
        else replace(block, text=text, part=part, cells=tuple(map(clean, block.cells)))
    )


def _captioned(blocks: list[Block]) -> Iterator[Block]:
    """A table without a caption takes the short lines above it, which hold its title and units."""
    original: Table | None = None
    table = Table()
    for n, block in enumerate(blocks):
        if block.table is None:
            original = None
            yield block
            continue
        if block.table != original:
            original, above = block.table, []
            for before in reversed(blocks[max(0, n - 2) : n]):
                text = block_text(before)
                if before.kind != "text" or before.page != block.page or len(text.split()) > CAPTION_WORDS:
                    break
                above.append(text)
            caption = original.caption or " ".join(reversed(above))
            table = Table(tuple(map(clean, original.columns)), clean(caption)[:400])
        yield replace(block, table=table)


def _sections(blocks: Iterator[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """Runs of blocks that share a heading path and a page. Headings open the run that they head."""
    path: list[tuple[int, str]] = []
    run: list[Block] = []

    def section() -> tuple[str, ...]:
        return tuple(filter(None, [*(name for _, name in path), run[-1].part]))

    for block in blocks:
        if run:
            last = run[-1]
            deeper = last.kind == "heading" and block.level > last.level
            moved = (block.page, block.part) != (last.page, last.part)
            if moved or (block.kind == "heading" and not deeper):
                yield section(), run
                run = []
        if block.kind == "heading":
            path = [*(step for step in path if step[0] < block.level), (block.level, block_text(block)[:300])]
        run.append(block)
    if run:
        yield section(), run


def _pack(blocks: list[Block], sizer: Sizer, room: int) -> Iterator[list[Block]]:
    group: list[Block] = []
    shares: list[float] = []
    for block, share in (piece for whole in blocks for piece in _pieces(whole, sizer, room)):
        if (filled := sum(shares)) and filled + share > 1:
            # What introduces this block moves on with it, if there is room. A header always does.
            cut = len(group)
            while cut and _introduces(group[cut - 1], block) and (block.table or sum(shares[cut - 1 :]) + share <= 1):
                cut -= 1
            if cut:
                yield group[:cut]
                group, shares = group[cut:], shares[cut:]
        lead = Chunk((block,)).table_header if not group else ""
        group.append(block)
        shares.append(share + (min(0.6, sizer.share(lead, room)) if lead else 0))
    if group:
        yield group


def _introduces(before: Block, block: Block) -> bool:
    if before.kind in ("heading", "header"):
        return before.kind == "heading" or before.table == block.table
    text = before.text.rstrip()
    return before.kind in ("text", "item") and len(text) < 300 and text.endswith((":", "**"))


def _pieces(block: Block, sizer: Sizer, room: int) -> Iterator[tuple[Block, float]]:
    def share(text: str) -> float:
        return sizer.share(block_text(replace(block, text=text)), room)

    if block.kind == "heading" and len(block.text) <= 1000:
        yield block, 0.0  # The heading path has paid for it.
    elif (whole := sizer.share(block_text(block), room)) <= 1 or (block.cells and len(block.text) <= LONGEST_ROW):
        yield block, whole
    else:
        block = block.as_text(block.text, block.kind if block.kind in ("code", "item", "reference") else "text")
        seams = _SEAMS[1:] if block.kind == "code" else _SEAMS
        line, seen = block.line, 0
        for (start, end), size in _merged(list(_atoms(block.text, (0, len(block.text)), seams, share))):
            if line is not None:
                line, seen = line + block.text.count("\n", seen, start), start
            text = block.text[start:end]
            if text.strip():
                yield (
                    replace(block, text=text.rstrip() if "\n" in text[len(text.rstrip()) :] else text, line=line),
                    size,
                )
                block = replace(block, entry=None)  # The first piece holds it.


def _after(pattern: str) -> Callable[[str], list[Span]]:
    seam = re.compile(pattern)
    return lambda text: list(pairwise(sorted({0, *(match.end() for match in seam.finditer(text)), len(text)})))


_SEAMS = (
    sentence_spans,
    _after(r"\n\n+"),
    _after(r"\n+"),
    _after(r"[,;，；]\s*(?!\d)"),
    _after(r"(?:\S{1,40}\s+){1,8}"),
    _after(r"(?s).{16}"),
)


def _atoms(
    text: str, span: Span, seams: Sequence[Callable[[str], list[Span]]], share: Callable[[str], float]
) -> Iterator[tuple[Span, float]]:
    offset = span[0]
    for start, end in seams[0](text[offset : span[1]]):
        part = (offset + start, offset + end)
        size = share(text[part[0] : part[1]])
        if size <= 1 or len(seams) == 1:
            yield part, size
        else:
            yield from _atoms(text, part, seams[1:], share)


def _merged(atoms: list[tuple[Span, float]]) -> Iterator[tuple[Span, float]]:
    """Neighbouring atoms joined into the fewest parts, of about even size."""
    left = sum(size for _, size in atoms)
    start, filled = 0, 0.0
    for (begin, _), size in atoms:
        even = left / max(1, math.ceil(left / 0.95))
        if filled and (filled + size > 1 or (filled + size / 2 > even and left > 1)):
            yield (start, begin), filled
            start, left, filled = begin, left - filled, 0.0
        filled += size
    yield (start, atoms[-1][0][1]), filled
