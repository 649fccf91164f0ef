"""Mends what a model often gets wrong in a query, where SQLite would run it and give a false figure."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from rag_cli.tables.table import Table
from rag_cli.tables.words import stems
from rag_cli.tables.written.fields import Field
from rag_cli.tables.written.sandbox import RefusedError
from rag_cli.text.dates import MONTHS
from rag_cli.text.numbers import SCALES, stated_scale

Fields = Mapping[str, Field]
MOST_SPELLINGS = 500
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between, exp.Like, exp.ILike)
_PARTS = {"%m": "month", "%Y-%m": "month", "MONTH": "month", "%Y": "year", "YEAR": "year"}


class NoSuchValueError(RefusedError):
    """Asked to try again, a model would leave the condition out."""


def repair(query: exp.Query, fields: Fields, table: Table, years: list[int] | None) -> None:
    """`years` are those that the question names: empty if none, and None if it names a time such as "last month"."""
    for part in list(
        query.find_all(exp.Extract, exp.TimeToStr, exp.Month, exp.Year, exp.DateTrunc, exp.TimestampTrunc)
    ):
        _name_date_part(part, fields)
    for test, column, literals in list(tests_of(query, fields)):
        field = fields[column.name]
        if field.kind == "month" and not isinstance(test, exp.Like | exp.ILike):
            _repair_months(test, column, literals, field, years)
        elif field.column.kind == "text" and isinstance(test, exp.EQ | exp.NEQ | exp.In | exp.Like | exp.ILike):
            _repair_text(test, column, literals, field, table)
        elif field.kind == "cell" and field.column.is_amount:
            _repair_scale(literals, field, table)


def make_exact(query: exp.Query, fields: Fields) -> None:
    """A day's times are on that day, and whole numbers divide with their fractions."""
    for _, column, literals in list(tests_of(query, fields)):
        field, size = fields[column.name], max(len(literal.name) for literal in literals)
        if (
            field.kind == "cell"
            and field.column.kind == "date"
            and size <= len("2025-03-31")
            and "%" not in literals[0].name
        ):
            column.replace(exp.func("substr", column.copy(), exp.Literal.number(1), exp.Literal.number(size)))
            for literal in literals:
                literal.replace(exp.Literal.string(literal.name))
    for division in query.find_all(exp.Div):
        division.set("typed", False)


def tests_of(query: exp.Query, fields: Fields) -> Iterator[tuple[exp.Expr, exp.Column, list[exp.Literal]]]:
    """Each comparison of one column with literals. Calls such as lower() round either are taken off."""
    for test in query.find_all(*_COMPARISONS):
        if isinstance(test, exp.Binary) and isinstance(test, exp.EQ | exp.NEQ) and isinstance(test.left, exp.Literal):
            left, right = test.left, test.right
            test.set("this", right)
            test.set("expression", left)
        for side in list(test.iter_expressions()):
            while (
                isinstance(side, exp.Lower | exp.Upper | exp.Trim | exp.Date | exp.Cast)
                and not side.args.get("zone")
                and not side.expressions
            ):
                side = side.replace(side.this)  # noqa: PLW2901
        column, *literals = test.iter_expressions()
        if (
            isinstance(column, exp.Column)
            and column.name in fields
            and literals
            and all(isinstance(own, exp.Literal) for own in literals)
        ):
            yield test, column, [own for own in literals if isinstance(own, exp.Literal)]


def _name_date_part(part: exp.Expr, fields: Fields) -> None:
    """Every dialect has its own way to say the month of a date."""
    named = part.args.get("format") or part.args.get("unit") or (part.this if isinstance(part, exp.Extract) else None)
    kind = _PARTS.get(named.name if named and "%" in named.name else (named.name if named else part.key).upper())
    dates = [fields[own.name].column for own in part.find_all(exp.Column) if own.name in fields]
    if field := next((own for own in fields.values() if own.kind == kind and [own.column] == dates), None):
        part.replace(exp.column(field.name))


def _repair_months(
    test: exp.Expr, column: exp.Column, literals: list[exp.Literal], field: Field, years: list[int] | None
) -> None:
    """A month may be 3, "March" or "2025-03". Its year is the question's, or else any that the table has."""
    months, found = field.column.values, []
    for literal in literals:
        parts = re.fullmatch(r"(?:(\d{4})-)?(\d\d?)(?:-01)?|([A-Za-z]+) ?(\d{4})?", literal.name)
        if not (number := parts and (int(parts[2]) if parts[2] else MONTHS.get(parts[3].lower()))) or not parts:
            raise RefusedError(f"{literal.name} is no month")
        own = [month[:4] for month in months if int(month[5:]) == number]
        written = parts[1] or parts[4]
        is_trusted = written and (years != [] or written in own)
        found.append(
            (written if is_trusted else str(years[-1]) if years else max(own, default=months[-1][:4]), number, own)
        )
    is_equal = isinstance(test, exp.EQ | exp.In)
    is_yearless = is_equal and years == [] and any(len(own) > 1 for *_, own in found)
    if is_yearless:
        column.replace(exp.column(f"{column.name}_number", column.table or None))
    for literal, (year, number, _) in zip(literals, found, strict=True):
        literal.replace(exp.Literal.string(f"{number:02}" if is_yearless else f"{year}-{number:02}"))
    if is_equal and not any(f"{year}-{number:02}" in months for year, number, _ in found):
        raise NoSuchValueError(f"no row is of {literals[0].name}")


def _repair_scale(literals: list[exp.Literal], field: Field, table: Table) -> None:
    """A model writes "3 million" out in full, though the column is in millions. No row would be over it."""
    stated = stated_scale(f"{field.label} {table.title}")
    for literal in literals:
        if literal.is_number and (value := float(literal.name)) >= SCALES["thousand"] and field.column.is_beyond(value):
            if not stated:
                raise NoSuchValueError(f"{literal.name} is far beyond every figure in {field.label}")
            literal.replace(exp.Literal.number(value / SCALES[stated]))


def _repair_text(test: exp.Expr, column: exp.Column, literals: list[exp.Literal], field: Field, table: Table) -> None:
    """A name covers the cells that have its words. One that no cell has would count to a confident 0."""
    values: list[str] = []
    for literal in literals:
        text, is_like = literal.name, isinstance(test, exp.Like | exp.ILike)
        if is_like and not re.fullmatch(r"%?[^%_]{3,}%?", text):
            return
        text = text.strip("%") if is_like else text
        query = f"SELECT DISTINCT {field.column.sql} FROM {table.sql} WHERE {field.column.sql} = ?"
        same = [] if is_like else [value for (value,) in table.db.execute(query, [text])]
        if not (own := same or _holding(table, field, text)):
            raise NoSuchValueError(f"no row has {text} as its {field.label}")
        values += own
    if len(values) <= MOST_SPELLINGS:
        among = exp.In(this=column.copy(), expressions=[exp.Literal.string(value) for value in dict.fromkeys(values)])
        test.replace(exp.not_(among) if isinstance(test, exp.NEQ) or test.args.get("negate") else among)


def _holding(table: Table, field: Field, text: str) -> list[str]:
    place, words = table.columns.index(field.column), list(dict.fromkeys(stems(text)))[:20]
    each = " INTERSECT ".join([f"SELECT value FROM _words WHERE place = {place} AND word = ?"] * len(words))
    return [value for (value,) in table.db.execute(each, words)] if words else []
