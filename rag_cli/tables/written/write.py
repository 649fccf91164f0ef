"""Asks the generator for a query, from the table's columns and the cells that the question may mean."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any

from sqlglot import exp

from rag_cli.models.interfaces import Generator, Message, Prompt, Sampling
from rag_cli.tables.columns import quote_text
from rag_cli.tables.planner.propose import Cells, Proposal
from rag_cli.tables.results import Result
from rag_cli.tables.table import Table
from rag_cli.tables.written.describe import described
from rag_cli.tables.written.fields import Field, fields_of
from rag_cli.tables.written.repair import NoSuchValueError, make_exact, repair
from rag_cli.tables.written.run import run
from rag_cli.tables.written.sandbox import RefusedError, parse_select
from rag_cli.text.dates import spelled, years_in
from rag_cli.text.periods import local_today, periods_named

DECLINE = "NOT IN THE DOCUMENTS"
MAX_TOKENS = 200
FEW_VALUES = 6
HINTS = 4
_QUERY = re.compile(r"```(?:sql\w*)?\s*(.*?)(?:```|$)", re.DOTALL | re.IGNORECASE)


@cache
def prompts() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "prompts.toml").read_text(encoding="utf-8"))


def prompt_for(name: str, request: str) -> Prompt:
    own = prompts()[name]
    examples = [(Message("user", one["request"]), Message("assistant", one["reply"])) for one in own["examples"]]
    return Prompt(
        (Message("system", own["instructions"]), *(m for pair in examples for m in pair), Message("user", request))
    )


def written(question: str, proposal: Proposal, generator: Generator) -> Result | str:
    """The result, or why there is none. A query that is refused or fails is sent back once, with the cause."""
    table, today = proposal.table, local_today()
    fields, cause = fields_of(table), "its columns do not fit in the model's window"
    periods = [period for _, period in periods_named(question, today, day_first=True)]
    years = years_in(question) or (None if any(period.has_year for period in periods) else [])
    first = request = "\n".join(_request(question, proposal, fields, today))
    for _ in range(2):
        if generator.count(prompt := prompt_for("write", request)) + MAX_TOKENS > generator.window:
            break
        reply = "".join(token.text for token in generator.stream(prompt, Sampling(MAX_TOKENS)))
        if DECLINE in reply:
            return "the model found no way to work it out"
        try:
            return _result(fenced[1] if (fenced := _QUERY.search(reply)) else reply, fields, table, years)
        except NoSuchValueError as error:
            return str(error)
        except RefusedError as error:
            cause = str(error)
        # The retry is one message too, since only the last is kept off the disk.
        request = f"{first}\n\nThis query failed, because {cause}:\n{reply[:1500]}\nWrite it again."
    return cause


def _result(text: str, fields: Mapping[str, Field], table: Table, years: list[int] | None) -> Result:
    query = parse_select(text, table, fields)
    repair(query, fields, table, years)
    if not any(column.name in fields for column in query.find_all(exp.Column)) and not query.find(exp.Count):
        raise RefusedError("it uses no column")
    description, header = (
        described(query, fields),
        [described(own, fields).removeprefix("the ") for own in query.selects],
    )
    make_exact(query, fields)
    if not (result := run(query, fields, table, description, header)):
        raise NoSuchValueError("it found no rows")
    return result


def _request(question: str, proposal: Proposal, fields: Mapping[str, Field], today: date) -> Iterator[str]:
    table, shown = proposal.table, [field for field in fields.values() if field.is_shown]
    yield f"Table t ({table.title.strip()[:80]}):" if table.title.strip() else "Table t:"
    cells = _likely(proposal.cells)
    if any(field.kind == "month" for field in shown) and all(column.name != "File" for _, column, _ in cells):
        shown = [field for field in shown if field.label != "File"]  # It would take the March file for March.
    signed = {field.column for field in shown if field.kind == "money"}
    yield from (f"{own.name}: {_about(own, table)}" for own in shown if own.kind != "cell" or own.column not in signed)
    names = {field.column: field.name for field in shown if field.kind == "cell"}
    for words, column, values in cells:
        test = f"= {quote_text(values[0][:120])}" if len(values) == 1 else f"LIKE {quote_text(f'%{words}%')}"
        yield f'"{words}" may mean {names[column]} {test}'
    if dates := next((field for field in shown if field.kind == "month"), None):
        for (start, end), period in periods_named(question, today, day_first="month first" not in dates.column.traits):
            if period.has_year and not period.text.isdigit() and spelled(str(period.first)[:7]) != period.text:
                days = f"'{period.first}' AND '{period.last}'"
                yield f'"{question[start:end]}" is {names[dates.column]} BETWEEN {days}'
    yield f"Question: {question}"


def _likely(cells: Cells) -> Cells:
    """A model makes a condition of every hint, so a bare figure or letter gives none, nor do words that have one."""
    kept: Cells = []
    for words, column, values in cells:
        is_telling = sum(map(str.isalpha, words)) > 1 or (len(words) > 2 and words in values)
        if is_telling and not any(set(words.split()) < set(other.split()) for other, *_ in cells):
            kept.append((words, column, values))
    return kept[:HINTS]


def _about(field: Field, table: Table) -> str:
    column = field.column
    if field.kind == "money":
        return f"money {field.name}, positive"
    if column.kind == "date":
        first, last = (month[: 4 if field.kind == "year" else 7] for month in (column.values[0], column.values[-1]))
        return (
            "date"
            if field.kind == "cell"
            else f"{first} to {last}"
            if field.kind == "year"
            else f"'{first}' to '{last}'"
        )
    if column.kind == "number" and "identifier" not in column.traits:
        [like] = table.db.execute(f"SELECT rowid FROM {table.sql} WHERE {column.sql} IS NOT NULL LIMIT 1").fetchone()
        return f"number, such as {table.cell(like, column)[:20]}"
    if column.kind == "number":
        return "identifier"
    if 0 < len(column.values) <= FEW_VALUES and sum(map(len, column.values)) < 150:
        return ", ".join(map(quote_text, column.values))
    rows = table.db.execute(f"SELECT DISTINCT {column.sql} FROM {table.sql} WHERE {column.sql} IS NOT NULL LIMIT 2")
    return f"text, such as {', '.join(quote_text(' '.join(value.split())[:40]) for (value,) in rows)}"
