"""reStructuredText, kept as written: headings, lists, code, and grid and simple tables."""

import re
from dataclasses import replace
from itertools import pairwise

from rag_cli.blocks import Block, Kind
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.tables.blocks import table_blocks

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1++\s*")
_ITEM = re.compile(r"\s*+(?:[-*+•]|\(?(?:\d+|#)[.)])\s")
_CODE_DIRECTIVE = re.compile(r"\s*+\.\. (?:code|code-block|sourcecode|doctest|testcode|math)::")
_FIELD = re.compile(r"^:(\w+): +(.+)", re.MULTILINE)
_GRID_RULE = re.compile(r"\s*+\+(?:[-=]++\+)++\s*")
_SIMPLE_RULE = re.compile(r"\s*+=++(?: ++=++)++\s*")


def read(source: Source) -> Reading:
    document = _Document(source.text().split("\n"))
    blocks: list[Block] = []
    n = 0
    while n < len(document.lines):
        if document.lines[n].strip():
            blocks += document.heading(n) or document.table(n) or document.prose(n)
            n = blocks[-1].last_line or n
        else:
            n += 1
    fields = dict(field for block in blocks[:3] for field in _FIELD.findall(block.text))
    return Reading(blocks, properties=stated(fields))


class _Document:
    """Each method reads from a line's index, and gives nothing where its kind does not begin there."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._levels: dict[tuple[str, bool], int] = {}

    def heading(self, start: int) -> list[Block]:
        overlined = _ADORNMENT.fullmatch(self.lines[start]) is not None
        title, rule = self._line(start + overlined), self._line(start + overlined + 1)
        if not title.strip() or not _ADORNMENT.fullmatch(rule) or len(rule) < min(len(title.strip()), 4):
            return []
        # A document's levels are in the order in which it first uses each adornment.
        level = self._levels.setdefault((rule[0], overlined), len(self._levels) + 1)
        return [replace(self._block(start, start + overlined + 2, "heading"), level=level)]

    def table(self, start: int) -> list[Block]:
        top = self.lines[start]
        if _GRID_RULE.fullmatch(top):
            rule, edges = _GRID_RULE, [mark.start() for mark in re.finditer(r"\+", top)]
        elif _SIMPLE_RULE.fullmatch(top):
            rule, edges = _SIMPLE_RULE, [*(mark.start() for mark in re.finditer("=+", top)), 1 << 30]
        else:
            return []
        rows: list[Block] = []
        header_rows = 0
        first, end = start, self._paragraph_end(start)
        for n in range(start + 1, end):
            following = self._line(n + 1) if n + 1 < end else ""
            ruled = rule.fullmatch(self.lines[n]) is not None
            begins_row = rule is _SIMPLE_RULE and following[: edges[1]].strip() and not rule.fullmatch(following)
            if ruled or begins_row or n + 1 == end:
                body = [line for line in self.lines[first : n + 1] if not rule.fullmatch(line)]
                rows.append(replace(self._block(first, n + 1, "row"), cells=_cells(body, edges)))
                first = n + 1
            if ruled and following and "=" in self.lines[n]:
                header_rows = header_rows or len(rows)
        return table_blocks(rows, header_rows=header_rows)

    def prose(self, start: int) -> list[Block]:
        first = self.lines[start]
        if _CODE_DIRECTIVE.match(first):
            return [self._block(start, self._indented_end(start + 1, _indent(first)), "code")]
        listed = _ITEM.match(first) is not None
        end = start + 1
        while self._line(end).strip() and not (listed and _ITEM.match(self.lines[end])):
            end += 1
        kind: Kind = "item" if listed else "code" if first.lstrip().startswith(">>>") else "text"
        blocks = [self._block(start, end, kind)]
        last = self.lines[end - 1]
        if last.rstrip().endswith("::") and not last.lstrip().startswith(".. "):
            stop = self._indented_end(end, _indent(last) + (2 if listed and end == start + 1 else 0))
            begin = next((n for n in range(end, stop) if self.lines[n].strip()), None)
            blocks += [] if begin is None else [self._block(begin, stop, "code")]
        return blocks

    def _line(self, n: int) -> str:
        return self.lines[n] if n < len(self.lines) else ""

    def _block(self, start: int, end: int, kind: Kind) -> Block:
        return Block("\n".join(self.lines[start:end]), kind, line=start + 1)

    def _paragraph_end(self, n: int) -> int:
        while self._line(n).strip():
            n += 1
        return n

    def _indented_end(self, start: int, indent: int) -> int:
        end = start
        for n in range(start, len(self.lines)):
            if self.lines[n].strip():
                if _indent(self.lines[n]) <= indent:
                    break
                end = n + 1
        return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _cells(lines: list[str], edges: list[int]) -> tuple[str, ...]:
    columns: list[list[str]] = []
    for line in lines:
        for n, (left, right) in enumerate(pairwise(edges)):
            if left >= len(line):
                break
            if n == len(columns):
                columns.append([])
            columns[n] += line[left:right].lstrip("|").split()
    return tuple(map(" ".join, columns))
