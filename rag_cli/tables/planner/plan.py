"""A plan: one typed reading of a question, which can be written as SQL and in words."""

from dataclasses import dataclass
from typing import Literal

from rag_cli.tables.columns import Column, quote_text
from rag_cli.tables.table import Table

Operation = Literal[
    "value", "per", "group", "breakdown", "list", "top", "edge", "neighbour",
    "difference", "minus", "change", "ratio", "share",
]  # fmt: skip
Aggregate = Literal["", "count", "distinct", "sum", "mean", "median", "extreme", "range"]

SHOWS_CELLS = ("list", "top", "edge", "neighbour")
FORMULAS = {
    "difference": "abs(a - b)",
    "minus": "a - b",
    "change": "100.0 * (a - b) / abs(b)",
    "ratio": "1.0 * a / b",
    "share": "100.0 * a / b",
}


@dataclass(frozen=True, eq=False)
class Term:
    """Something that each row has: a cell, the month of its date, or two of its cells multiplied."""

    sql: str
    name: str
    columns: tuple[Column, ...]
    form: Literal["cell", "month", "year", "weekday", "product", "gap"] = "cell"

    @property
    def traits(self) -> list[str]:
        return self.columns[0].traits if self.form == "cell" else [self.form]


@dataclass(frozen=True, eq=False)
class Condition:
    sql: str
    text: str
    column: Column
    words: frozenset[int]
    """The positions of the question's words that it accounts for."""
    features: tuple[str, ...]
    kind: str = "is"
    sides: tuple["Condition", ...] = ()
    """The alternatives that it joins with "or". Two of them can be compared."""
    when: str = ""
    """Sorts periods in time."""
    outgoing: bool = False
    """It picks negative amounts, which are then measured by their size."""
    note: str = ""
    is_one: bool = True
    """False where part of a name fits several values."""
    values: tuple[str, ...] = ()
    """The cells that it asks for."""
    is_yearless: bool = False

    @property
    def is_ordinary(self) -> bool:
        """Its words are any question's, and only happen to stand in a cell, as "total" does in Total Energies."""
        return "value|ordinary" in self.features


@dataclass(frozen=True, eq=False)
class Plan:
    table: Table
    operation: Operation
    aggregate: Aggregate = ""
    show: Term | None = None
    measure: Term | None = None
    descending: bool = True
    limit: int = 1
    skip: int = 0
    conditions: tuple[Condition, ...] = ()
    sides: tuple[tuple[Condition, ...], ...] = ()
    """What is added to the conditions for each of two figures that are compared."""
    by_size: bool = False
    """Its amounts are all negative, and are measured without their sign."""

    @property
    def columns(self) -> list[Column]:
        terms = [column for term in (self.show, self.measure) if term for column in term.columns]
        return list(dict.fromkeys([*terms, *(condition.column for condition in self.all_conditions)]))

    @property
    def all_conditions(self) -> list[Condition]:
        return [*self.conditions, *(condition for side in self.sides for condition in side)]

    @property
    def measured(self) -> str:
        assert self.measure
        outgoing = any(c.outgoing and (c.column,) == self.measure.columns for c in self.conditions)
        return ("-" if outgoing or self.by_size else "") + self.measure.sql

    def source(self, side: tuple[Condition, ...] = (), also: str = "") -> str:
        """The FROM and WHERE of the rows that go into the result."""
        conditions = (*self.conditions, *side)
        tests = [condition.sql for condition in conditions]
        tests += [
            f"{column.sql} NOT IN ({', '.join(map(quote_text, column.totals))})"
            for column in self.table.columns
            if column.totals and all(condition.column is not column for condition in conditions)
        ]
        if self.measure:
            tests.append(f"{self.measure.sql} IS NOT NULL")
        if self.show and self.operation != "neighbour":
            tests.append(f"{self.show.sql} IS NOT NULL")
        tests += [also] if also else []
        return f"FROM {self.table.sql}" + (" WHERE " if tests else "") + " AND ".join(tests)

    @property
    def sql(self) -> str:
        if self.sides:
            a, b = (f"({self._figure(side)})" for side in self.sides)
            return f"SELECT {FORMULAS[self.operation]}, a, b FROM (SELECT {a} AS a, {b} AS b)"
        if self.operation == "value":
            return self._figure()
        assert self.show
        if self.operation in SHOWS_CELLS:
            return f"SELECT {self.show.sql} {self.chosen}"
        groups = f"SELECT {self.show.sql} AS name, {self._aggregated} AS figure {self.source()} GROUP BY 1"
        if self.operation == "per":
            return f"SELECT avg(figure) FROM ({groups})"
        if self.operation == "breakdown":
            return f"{groups} ORDER BY {'2 DESC' if self.show.form == 'cell' else 1}"
        ranked = f"SELECT *, rank() OVER (ORDER BY figure {self._direction}) AS place FROM ({groups})"
        places = f"= {self.skip + 1}" if self.limit == 1 else f"<= {self.limit}"
        return f"SELECT name, figure FROM ({ranked}) WHERE place {places}"

    @property
    def chosen(self) -> str:
        """The rest of the query for the rows whose cells are the answer. A tie for the top gives all who share it."""
        cut = f"LIMIT {self.limit}" + (f" OFFSET {self.skip}" if self.skip else "")
        if self.operation == "list":
            return self.source()
        if self.operation == "edge":
            return f"{self.source()} ORDER BY rowid {self._direction} {cut}"
        if self.operation == "neighbour":
            step = "max(rowid) + 1" if self.descending else "min(rowid) - 1"
            return f"FROM {self.table.sql} WHERE rowid = (SELECT {step} {self.source()})"
        if self.limit > 1 or self.skip:
            return f"{self.source()} ORDER BY {self.measured} {self._direction} {cut}"
        best = f"SELECT {'max' if self.descending else 'min'}({self.measured}) {self.source()}"
        return self.source(also=f"{self.measured} = ({best})")

    @property
    def _direction(self) -> str:
        return "DESC" if self.descending else "ASC"

    @property
    def _aggregated(self) -> str:
        if self.aggregate in ("count", "distinct"):
            return f"count(DISTINCT {self.show.sql})" if self.aggregate == "distinct" and self.show else "count(*)"
        if self.aggregate == "range":
            return f"max({self.measured}) - min({self.measured})"
        names = {"sum": "sum", "mean": "avg", "extreme": "max" if self.descending else "min"}
        return f"{names[self.aggregate]}({self.measured})"

    def _figure(self, side: tuple[Condition, ...] = ()) -> str:
        source = self.source(side)
        if self.aggregate != "median":
            return f"SELECT {self._aggregated} {source}"
        count = f"(SELECT count(*) {source})"
        middle = f"ORDER BY 1 LIMIT 2 - {count} % 2 OFFSET ({count} - 1) / 2"
        return f"SELECT avg(figure) FROM (SELECT {self.measured} AS figure {source} {middle})"

    def describe(self, figures: tuple[str, ...] = ()) -> str:
        """The working. `figures` are those of the two sides, or the one that won."""
        where = _where(self.conditions)
        if self.sides:
            a, b = (f"{figure}{_where(side) or ' in all'}" for figure, side in zip(figures, self.sides, strict=True))
            phrases = {
                "difference": f"the difference between {a} and {b}",
                "minus": f"{a}, minus {b}",
                "change": f"the percentage change from {b} to {a}",
                "ratio": f"{a}, divided by {b}",
                "share": f"{a}, as a percentage of {b}",
            }
            return f"{phrases[self.operation]}; each is {self.figure_in_words}{where}"
        if self.operation == "value" or not self.show:
            return self.figure_in_words + where
        name, won = self.show.name, "".join(f" ({figure})" for figure in figures)
        place = f"{self.limit} " if self.limit > 1 else f"number {self.skip + 1} " if self.skip else ""
        measure = self.figure_in_words.removeprefix("the ")
        end = ("earliest", "latest") if self.measure and "date" in self.measure.traits else ("lowest", "highest")
        phrases = {
            "list": f"the {name}{where}",
            "edge": f"the {name} in the {place}{'last' if self.descending else 'first'} row{where}",
            "neighbour": f"the {name} in the row {'after' if self.descending else 'before'} that{where}",
            "per": f"{self.figure_in_words}{where}, averaged over each {name}",
            "breakdown": f"{self.figure_in_words} for each {name}{where}",
        }
        return phrases.get(self.operation, f"the {name} with the {place}{end[self.descending]} {measure}{won}{where}")

    @property
    def figure_in_words(self) -> str:
        name = self.measure.name if self.measure else self.show.name if self.show else ""
        phrases = {
            "": name,
            "count": "the number of rows",
            "distinct": f"the number of different values of {name}",
            "extreme": f"the {'highest' if self.descending else 'lowest'} {name}",
            "range": f"the highest {name} minus the lowest",
        }
        return phrases.get(self.aggregate, f"the {self.aggregate} of {name}")


def _where(conditions: tuple[Condition, ...]) -> str:
    return (" where " if conditions else "") + " and ".join(condition.text for condition in conditions)
