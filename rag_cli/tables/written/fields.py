"""The table as the generator sees it: columns with simple names, and a few more that spare it hard SQL."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rag_cli.tables.columns import Column
from rag_cli.tables.table import Table, sql_name

Kind = Literal["cell", "month", "month_number", "year", "weekday", "money"]
_KEYWORDS = frozenset(
    """t add all and as between by case check default distinct else end from group having in index is join like limit
    not null on or order references select set table then to transaction union unique values when where""".split()  # noqa: SIM905
)
_WEEKDAYS = " ".join(f"WHEN '{(n + 1) % 7}' THEN '{name}'" for n, name in enumerate(calendar.day_name))


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    """What the working calls it."""
    sql: str
    column: Column
    kind: Kind = "cell"
    is_shown: bool = True


def fields_of(table: Table) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for n, column in enumerate(table.columns, 1):
        name = sql_name(column.name).replace("table_", "c_").rstrip("_")
        name = f"{name}_{n}" if name in fields or name in _KEYWORDS else name
        fields[name] = Field(name, column.name, column.sql, column)
    for own in list(fields.values()):
        first = next((column for column in table.columns if column.kind == "date"), None)
        made = _of_date(own, is_first=own.column is first) if own.column.kind == "date" else _of_money(own.column)
        fields |= {field.name: field for field in made if field.name not in fields}
    return fields


def _of_date(own: Field, *, is_first: bool) -> Iterator[Field]:
    parts: dict[Kind, str] = {
        "month": f"substr({own.sql}, 1, 7)",
        "year": f"CAST(substr({own.sql}, 1, 4) AS INTEGER)",
        "weekday": f"CASE strftime('%w', {own.sql}) {_WEEKDAYS} END COLLATE NOCASE",
        "month_number": f"substr({own.sql}, 6, 2)",
    }
    for kind, sql in parts.items():
        name, label = kind if is_first else f"{own.name}_{kind}", f"the {kind.partition('_')[0]} of {own.label}"
        yield Field(name, label, sql, own.column, kind, is_shown=is_first and kind in ("month", "year"))


def _of_money(column: Column) -> Iterator[Field]:
    if "spending" in column.traits:
        yield Field("spent", f"{column.name} going out", f"iif({column.sql} < 0, -{column.sql}, NULL)", column, "money")
        yield Field(
            "received", f"{column.name} coming in", f"iif({column.sql} > 0, {column.sql}, NULL)", column, "money"
        )
