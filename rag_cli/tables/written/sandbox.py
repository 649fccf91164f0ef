"""Runs a query that a model wrote. It may read the given table, for a few seconds, and do nothing else.

There are two guards. sqlglot parses the text, and only one SELECT over the table's own columns is written out again.
SQLite then refuses any action but reading that table and calling a listed function.
"""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import sqlglot
from sqlglot import exp

from rag_cli.tables.table import Table
from rag_cli.tables.written.fields import Field

NAME = "t"
DIALECTS = ("sqlite", "postgres", "mysql", "tsql")
SHOWN = 6
"""The columns that a star stands for."""
SECONDS = 10.0
LONGEST_VALUE = 100_000
"""Bytes in a value or a row. Sorting spills to a temporary file, so this bounds the memory."""
FUNCTIONS = frozenset(
    """abs avg ceil ceiling coalesce count cume_dist date datetime dense_rank first_value floor glob group_concat
    ifnull iif instr julianday lag last_value lead length like lower ltrim max min nth_value ntile nullif percent_rank
    pow power rank replace round row_number rtrim sign sqrt strftime substr substring sum time total trim
    upper""".split()  # noqa: SIM905
)


class RefusedError(Exception):
    """The query was not run, or was stopped. The message is for the model to put right."""


def parse_select(text: str, table: Table, fields: Mapping[str, Field]) -> exp.Query:
    """With the table and its columns under their simple names."""
    statements = None
    for dialect in DIALECTS:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            statements = statements or [statement for statement in sqlglot.parse(text, read=dialect) if statement]
    if statements is None:
        raise RefusedError("it is not valid SQL")
    if len(statements) != 1 or not isinstance(query := statements[0], exp.Query):
        raise RefusedError("it is not a single SELECT")
    own = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    read = [found for found in query.find_all(exp.Table) if found.name.lower() not in own]
    if not read or NAME in own or any(found.name.lower() not in (NAME, table.name.lower()) for found in read):
        raise RefusedError(f"it must read the table {NAME}, and no other")
    for found in read:
        found.replace(exp.table_(NAME, alias=found.alias or (found.name if found.name != NAME else None)))
    _name_columns(query, fields)
    return query


def _name_columns(query: exp.Query, fields: Mapping[str, Field]) -> None:
    """SQLite would take an unknown "name" for text, and add it up to 0."""
    cells = [field for field in fields.values() if field.kind == "cell"]
    for select in (own for own in query.find_all(exp.Select) if any(each.is_star for each in own.selects)):
        select.set("expressions", [exp.column(field.name, quoted=True) for field in cells[:SHOWN]])
    names = {field.label.lower(): field.name for field in cells} | {name: name for name in (*fields, "rowid")}
    aliases = {alias.alias.lower() for alias in query.find_all(exp.Alias)}
    for column in list(query.find_all(exp.Column)):
        if name := names.get(column.name.lower()):
            column.set("this", exp.to_identifier(name))
        elif column.name.lower() not in aliases:
            raise RefusedError(f'there is no column "{column.name}"')


@contextmanager
def guarded(table: Table) -> Iterator[sqlite3.Connection]:
    def authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
        reads = action == sqlite3.SQLITE_READ and (first == table.name or not second)
        calls = action == sqlite3.SQLITE_FUNCTION and str(second).lower() in FUNCTIONS
        return sqlite3.SQLITE_OK if reads or calls or action == sqlite3.SQLITE_SELECT else sqlite3.SQLITE_DENY

    db, deadline = table.db, time.monotonic() + SECONDS
    longest = db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    db.set_authorizer(authorize)
    db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        yield db
    except sqlite3.Error as error:
        late = time.monotonic() > deadline
        raise RefusedError(f"it ran for over {SECONDS:g} seconds" if late else str(error)) from None
    finally:
        db.set_authorizer(None)
        db.set_progress_handler(None, 0)
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
