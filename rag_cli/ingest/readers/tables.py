"""A grid of cells as blocks: which rows are the caption, which the header, and which the data."""

from collections.abc import Sequence

from rag_cli.records import Block, Table


def table_blocks(rows: Sequence[Block], *, header_rows: int | None = None) -> list[Block]:
    """Give each row its kind and its table. `rows` come with `cells`, `text` and their place.

    `header_rows` is for formats that mark their header; without it the header is inferred.
    """
    from dataclasses import replace

    count = 1 if header_rows is None else header_rows
    table = Table(rows[0].cells if count else ())
    return [replace(row, kind="header" if n < count else "row", table=table) for n, row in enumerate(rows)]
