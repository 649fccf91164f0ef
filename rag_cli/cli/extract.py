"""`rag extract`."""

import csv
import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import progress_bar, safe, say, say_json, set_volume
from rag_cli.cli.sources import loose_sources, namer, open_sources
from rag_cli.errors import RagError
from rag_cli.serve.outlets import is_read

if TYPE_CHECKING:
    from rag_cli.api import Row

_FORMULA = re.compile(r"(?:^|(?<=;))(?=[ \"]*[-=+@－＝＋＠])")
"""Where a spreadsheet would begin to run a formula. In much of Europe a semicolon opens a cell too."""


@o.including(filters=o.filter_flags, models=o.model_flags, index=o.index_flags)
def extract(
    index: list[Path],
    filters: dict[str, Any],
    models: dict[str, Any],
    given: Annotated[
        list[str] | None,
        Option("--field", metavar="NAME=QUESTION", help="A column, and the question that fills it. May be repeated."),
    ] = None,
    within: o.Within = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", readable=False, help="Read this file or folder, with no index."),
    ] = None,
    no_sources: Annotated[bool, Option("--no-sources", help="Leave out the columns of sources.")] = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Ask each document the same questions, and print a row for each as CSV. Exits with 1 if every cell is empty."""
    from rag_cli.cli.render import place, warn
    from rag_cli.serialize import row_json

    set_volume(quiet=quiet, verbose=verbose)
    fields, has_value = _fields(given or []), False
    header = ["path", *fields, *(f"{field}_source" for field in fields if not no_sources)]
    if not as_json and (twice := next((column for column in header if header.count(column) > 1), None)):
        raise RagError(f"Two columns would be called {twice}. Give that field another name.")
    loose = loose_sources(index, sources, is_stdin_taken=False)
    with open_sources(index, loose, models) as opened, progress_bar() as progress:
        name, headers = namer(opened, loose), [header]

        def write(row: "Row") -> None:
            if sys.stdout.isatty() and sys.stderr.isatty():
                sys.stderr.write("\r\x1b[K")  # The row takes the bar's line, and the bar is drawn again below.
            cited = [cell.citation for cell in row.fields.values()]
            warn((citation.passage for citation in cited if citation), 0)
            if as_json:
                say_json(row_json(row, name))
                return
            places = [place(c.passage, c.lines, name) if c else "" for c in cited if not no_sources]
            for cells in [*headers, [name(row.path), *(cell.value or "" for cell in row.fields.values()), *places]]:
                say(_line(cells))
            headers.clear()

        def take(row: "Row") -> None:
            nonlocal has_value
            write(row)
            has_value |= any(cell.value for cell in row.fields.values())
            if has_value and not is_read():  # The other rows could not change the status.
                raise Exit(0)

        opened.extract(fields, progress=progress, on_row=take, within=within, **filters)
    raise Exit(0 if has_value else 1)


def _fields(given: list[str]) -> dict[str, str]:
    from rag_cli.jobs.extract import questions_of

    fields: dict[str, str] = {}
    for name, _, question in (field.partition("=") for field in given):
        if name.strip() in fields:
            raise RagError(f"The field {name.strip():.80} is given twice. Give each its own name.")
        fields[name.strip()] = question
    questions_of(fields)  # Before any file is read.
    return fields


def _line(cells: Iterable[str]) -> str:
    """An apostrophe makes a spreadsheet take a cell for text."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(_FORMULA.sub("'", safe(" ".join(cell.split()))) for cell in cells)
    return line.getvalue()
