"""Cuts a passage into the units that can be evidence: sentences, rows, list items and pieces of code."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import accumulate, zip_longest

from rag_cli.blocks import Block, Kind, Table
from rag_cli.records import Evidence, Passage
from rag_cli.text.dates import NAMED_YEAR
from rag_cli.text.sentences import sentence_spans
from rag_cli.text.terms import content_terms, terms
from rag_cli.text.visible import block_text, visible

_POINTS_BACK = re.compile(
    r"^(?:\S+ ){0,4}?(?:he|she|they|it|its|his|her|their|this|these|those|such|the (?:latter|former))\b",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"\(\w\)")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*|[-–—]+")


def units_of(
    passage: Passage, source: str, asked: Set[str], *, whole_steps: bool = False, headings: bool = False
) -> list[Evidence]:
    """`asked` holds the question's terms, which choose a row's columns. `whole_steps` keeps list items uncut.

    Headings are no evidence. With `headings` they come after the rest, to be shown.
    """
    return [*_units(passage, source, asked, whole_steps), *(_whole(passage, "heading", "header") if headings else ())]


def references_of(passage: Passage) -> list[Evidence]:
    """The entries that `units_of` leaves out. They may be shown, and support nothing."""
    return _whole(passage, "reference")


def _whole(passage: Passage, *kinds: Kind) -> list[Evidence]:
    chunk = passage.chunk
    ends = accumulate(len(gap) + len(block.text) for gap, block in zip(chunk.gaps, chunk.blocks, strict=True))
    return [
        Evidence(passage, block, (end - len(block.text), end), block_text(block))
        for block, end in zip(chunk.blocks, ends, strict=True)
        if block.kind in kinds
    ]


def _units(passage: Passage, source: str, asked: Set[str], whole_steps: bool) -> Iterator[Evidence]:
    chunk, offset, lead_in, group = passage.chunk, 0, "", ""
    for gap, block in zip(chunk.gaps, _under_years(chunk.blocks), strict=True):
        start, offset = offset + len(gap), offset + len(gap) + len(block.text)
        if block.kind in ("heading", "header", "reference"):
            lead_in = group = ""
        elif block.kind == "row" and block.table:
            if len(block.cells) > 1 and not any(block.cells[1:]):
                group = block.cells[0]
            else:
                yield Evidence(
                    passage,
                    block,
                    (start, offset),
                    row_text(block, asked, group),
                    source,
                    block.table.caption,
                )
                group = "" if block.cells[0].lower().startswith("total") else group
        else:
            whole = block.kind in ("code", "row") or (whole_steps and block.kind == "item")
            for begin, end in [(0, len(block.text))] if whole else sentence_spans(block.text):
                text = block_text(block) if whole else visible(block.text[begin:end], block.markup)
                if any(map(str.isalnum, text)) and block.text.strip(" \t-*+[]"):  # A template leaves "- [ ]".
                    lead = lead_in if block.kind in ("item", "code") else ""
                    yield Evidence(passage, block, (start + begin, start + end), text, source, lead)
                    if block.kind == "text":
                        lead_in = text if text.endswith(":") or len(text.split()) < 12 else ""


def _under_years(blocks: Iterable[Block]) -> Iterator[Block]:
    """Markdown has one header row, so the years under "Year ended" arrive as data. They name the columns below."""
    tables: dict[Table, Table] = {}
    for block in blocks:
        if block.kind != "row" or not block.table:
            yield block
        elif _is_years(block.cells):
            names = zip_longest(block.table.columns, block.cells, fillvalue="")
            columns = tuple(f"{name} {year}".strip() if block.cells.count(year) > 1 else year for name, year in names)
            tables[block.table] = replace(block.table, columns=columns)
            yield replace(block, kind="header")
        else:
            yield replace(block, table=tables[block.table]) if block.table in tables else block


def _is_years(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 1 and not cells[0] and all(map(NAMED_YEAR.fullmatch, filled))


def row_text(row: Block, asked: Set[str], group: str = "") -> str:
    """The row's label, and its cells under their column names.

    Where the question picks out columns, the other figures are left out: a model that is not shown the
    next column's number cannot give it, and the check would not pass it.
    """
    names = row.table.columns if row.table else ()
    cells = [(names[n] if n < len(names) else "", cell) for n, cell in enumerate(row.cells) if cell]
    if not any(name for name, _ in cells):
        return " | ".join(cell for _, cell in cells)
    is_figure = bool(_FIGURE.fullmatch(cells[0][1]) and cells[0][0])
    title, label = ("", "") if is_figure and not row.cells[0] else cells.pop(0)
    if title and (is_figure or set(content_terms(title)) <= asked):
        label = f"{title}: {label}"
    free = asked - set(terms(label))
    fits = [0.0 if _is_asked(cell, asked) else _column_fit(name, free) for name, cell in cells]
    best = max(fits, default=0.0)
    kept = [
        f"{name}: {cell}" if name else cell
        for (name, cell), fit in zip(cells, fits, strict=True)
        if fit >= best or _is_asked(cell, asked) or (fit and _names_whole(name, free, cells, fits))
    ]
    head = " ".join(filter(None, [group.rstrip(":") + ":" if group else "", label]))
    return " — ".join(filter(None, [head, "; ".join(kept)]))


def _column_fit(name: str, asked: Set[str]) -> float:
    """Words that the question has, less a little for those that it has not."""
    own = content_terms(name)
    met = sum(term in asked for term in own)
    return met - 0.5 * (len(own) - met) / len(own) if met else 0.0


def _names_whole(name: str, asked: Set[str], cells: list[tuple[str, str]], fits: list[float]) -> bool:
    """Whether the question has a word for this column that the best column lacks, as in "2018 and 2019"."""
    best = set(content_terms(cells[fits.index(max(fits))][0]))
    return bool(asked & set(content_terms(name)) - best)


def _is_asked(cell: str, asked: Set[str]) -> bool:
    own = content_terms(cell)
    return bool(own) and not _FIGURE.fullmatch(cell) and sum(term in asked for term in own) >= 0.6 * len(own)


def label_fit(unit: Evidence, asked: Set[str]) -> float:
    """The share of a row's label that the question has, where that is most of it.

    The label is the first cell that has words.
    """
    cells = unit.block.cells if unit.block.kind == "row" else ()
    label = next((cell for cell in cells if any(map(str.isalpha, cell))), cells[0] if cells else "")
    own = content_terms(_FOOTNOTE.sub("", label))
    share = sum(term in asked for term in own) / len(own) if own else 0.0
    return share if share > 0.7 and own != ["total"] else 0.0


def points_back(sentence: str) -> bool:
    """Whether a sentence opens with a word that the one before explains."""
    return bool(_POINTS_BACK.match(sentence))
