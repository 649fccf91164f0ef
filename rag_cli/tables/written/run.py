"""Runs a model's query, and writes its result the way that the table writes its cells."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress

from sqlglot import exp

from rag_cli.tables.results import CITED, LISTED, Result
from rag_cli.tables.table import Table
from rag_cli.tables.written.fields import Field
from rag_cli.tables.written.sandbox import NAME, RefusedError, guarded
from rag_cli.text.dates import spelled
from rag_cli.text.numbers import write_number

Fields = Mapping[str, Field]


def run(query: exp.Query, fields: Fields, table: Table, description: str, header: list[str]) -> Result | None:
    used = [fields[name] for name in dict.fromkeys(own.name for own in query.find_all(exp.Column)) if name in fields]
    cells = ", ".join(["rowid AS rowid", *(f"{field.sql} AS {exp.to_identifier(field.name, True)}" for field in used)])
    start = f"WITH {NAME} AS (SELECT {cells} FROM {table.sql})"

    def sql_of(own: exp.Query) -> str:
        text = own.sql(dialect="sqlite", comments=False)
        return f"{start},{text.removeprefix('WITH')}" if own.ctes else f"{start} {text}"

    with guarded(table) as db:
        output = [row for row in db.execute(sql_of(query)).fetchmany(LISTED + 1) if any(v is not None for v in row)]
        if not output:
            return None
        count, rowids = table.size, [1]
        with suppress(sqlite3.OperationalError):  # A condition may use a name that only the query itself gives.
            read = " UNION ".join(own.sql(dialect="sqlite") for own in _rows_read(query, used))
            [(count,)] = db.execute(f"{start} SELECT count(*) FROM ({read})")
            rowids = [rowid for (rowid,) in db.execute(f"{start} {read}").fetchmany(CITED)]
            if showing := _rows_shown(query, output[0]):
                rowids = [rowid for (rowid,) in db.execute(sql_of(showing)).fetchmany(CITED)] or rowids
    rows = [
        [_written(v, own, fields, table, rowids) for v, own in zip(row, query.selects, strict=True)] for row in output
    ]
    rows = list(map(list, dict.fromkeys(map(tuple, rows)))) if len(header) == 1 else rows

    def again() -> Result | None:
        with suppress(RefusedError):
            return run(query, fields, table, description, header)
        return None

    return Result(
        table, sql_of(query), description, [": ".join(filter(None, row)) for row in rows], count, rowids,
        list(dict.fromkeys(field.column for field in used)), again, [header, *rows],
        yearless=next((field.column for field in used if field.kind == "month_number"), None),
        is_lookup=count == 1 and not query.find(exp.AggFunc),
    )  # fmt: skip


def _rows_read(query: exp.Query, used: list[Field]) -> Iterator[exp.Select]:
    """For each SELECT that reads the table, but for those inside a condition: the rows that it takes a value from."""
    for source in query.find_all(exp.Table):
        if source.name == NAME and (select := source.parent_select) and not source.find_ancestor(exp.Where):
            own = exp.select("rowid").from_(source.copy())
            own = own.where(where.this.copy()) if (where := select.args.get("where")) else own
            shown = {column.name for each in select.selects for column in each.find_all(exp.Column)}
            if len(amounts := [field.name for field in used if field.name in shown and field.column.is_amount]) == 1:
                own = own.where(exp.column(amounts[0]).is_(exp.null()).not_())
            yield own


def _rows_shown(query: exp.Query, first: tuple[object, ...]) -> exp.Query | None:
    """Of a ranking: its rows, or those of its first group."""
    if not isinstance(query, exp.Select) or not query.args.get("limit") or any(own.alias for own in query.selects[:1]):
        return None
    own = query.select("rowid", append=False)
    if not query.args.get("group"):
        return None if query.find(exp.AggFunc, exp.Distinct, exp.Alias) else own
    for key in ("group", "having", "order", "limit", "offset"):
        own.set(key, None)
    return None if query.selects[0].find(exp.AggFunc) else own.where(query.selects[0].eq(exp.convert(first[0])))


def _written(value: object, selected: exp.Expr, fields: Fields, table: Table, rowids: list[int]) -> str:
    """A figure has its column's unit where that is plain."""
    own = [fields[column.name] for column in selected.find_all(exp.Column) if column.name in fields]
    if not isinstance(value, int | float):
        return (
            spelled(value)
            if isinstance(value, str) and [field.kind for field in own] == ["month"]
            else str(value or "")
        )
    is_ratio = selected.find(exp.Div)
    if is_ratio and any(literal.name in ("100", "100.0") for literal in selected.find_all(exp.Literal)):
        return f"{write_number(value, exact=False)}%"
    if own and not any(field.column.is_amount for field in own) and not selected.find(exp.Count, exp.Sum, exp.Avg):
        return f"{value:.15g}"
    amounts = list({field.column for field in own if field.column.kind == "number"})
    like = [] if is_ratio or selected.find(exp.Count) else table.units_of(amounts, rowids[:5])
    return write_number(value, like, exact=not (is_ratio or selected.find(exp.Avg)))
