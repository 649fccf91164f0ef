"""Runs a plan, and writes its result the way that the table writes its cells."""

import calendar
from dataclasses import dataclass, replace
from functools import cached_property

from rag_cli.tables.columns import Value, quote_text
from rag_cli.tables.planner.plan import SHOWS_CELLS, Plan, Term
from rag_cli.tables.results import CITED, LISTED, Result
from rag_cli.text.dates import NO_YEAR, spelled
from rag_cli.text.numbers import Number, stated_scale, write_number

RANKED = 5000


@dataclass
class Run:
    """Each part is fetched when it is first asked for."""

    plan: Plan
    with_figure: bool = False
    """Whether the top row's name is followed by the figure that put it there."""

    @cached_property
    def values(self) -> list[str]:
        """Empty where no row meets the conditions."""
        plan = self.plan
        if plan.operation in SHOWS_CELLS:
            assert plan.show
            rows = f"SELECT rowid AS id, {plan.show.sql} AS name {plan.chosen}"
            if plan.operation == "list":
                rows = f"SELECT min(id) FROM ({rows}) GROUP BY name ORDER BY 1"
            cells = (self._cell(row[0], plan.show) for row in self._fetch(rows, LISTED + 1))
            names = list(dict.fromkeys(filter(None, cells)))
            if self.with_figure and names and plan.measure:
                names[-1] += f" ({self._cell(self.cited[0], plan.measure)})"
            return names
        if plan.operation == "group":
            return [self._name(name) for name, _ in self._output]
        if plan.operation == "breakdown":
            return [f"{self._name(name)}: {self._figure(figure)}" for name, figure in self._output]
        if not isinstance(value := self._output[0][0], int | float):
            return []
        if plan.operation in ("change", "share", "ratio"):
            return [write_number(value, [Number(0, "%")] if plan.operation != "ratio" else [], exact=False)]
        return [self._figure(value)]

    def result(self) -> Result | None:
        if not self.values:
            return None
        plan, notes = self.plan, [condition.note for condition in self.plan.all_conditions if condition.note]
        is_amount = plan.operation not in ("change", "share", "ratio") and plan.aggregate != "count"
        if (scale := stated_scale(plan.table.title)) and is_amount and "%" not in "".join(self.values):
            notes.append(f"The table gives its amounts in {scale}s.")
        return Result(
            plan.table, plan.sql, self._description, self.values, self.count, self.cited, plan.columns,
            again=lambda: replace(self).result(),
            labelled=self._labelled,
            notes=notes,
            yearless=next((condition.column for condition in plan.all_conditions if condition.is_yearless), None),
            is_lookup=plan.operation == "list" and self.count == 1,
            ranks=self._ranked,
        )  # fmt: skip

    @property
    def _ranked(self) -> list[str]:
        plan = self.plan
        if not plan.show or plan.operation not in ("group", "top") or (plan.limit, plan.skip) != (1, 0):
            return []
        return [self._name(name) for (name,) in self._fetch(f"SELECT DISTINCT {plan.show.sql} {plan.source()}", RANKED)]

    @property
    def _labelled(self) -> list[tuple[str, str]]:
        """A name gets the figure that ranks it, and a figure or a date the name of its row."""
        plan = self.plan
        if not plan.show or len(self.values) < 2:
            return []
        if plan.operation not in SHOWS_CELLS:
            rows = [(self._name(name), self._figure(figure)) for name, figure in self._output]
            return [(plan.show.name, plan.figure_in_words.removeprefix("the ")), *rows]
        used = [*plan.show.columns, *(c.column for c in plan.conditions if c.kind == "is" and c.column.kind == "text")]
        labels = [c for c in plan.table.columns if c not in used and c.kind != "number" and "constant" not in c.traits]
        ids = [rowid for (rowid,) in self._fetch(f"SELECT rowid {plan.chosen}", LISTED + 1)]
        if plan.measure and plan.measure.form == "cell" and plan.measure is not plan.show:
            first, second = plan.show, plan.measure
        elif labels and plan.show.form == "cell" and "text" not in plan.show.traits:
            first, second = Term(labels[0].sql, labels[0].name, (labels[0],)), plan.show
        else:
            return []
        return [(first.name, second.name), *((self._cell(n, first), self._cell(n, second)) for n in ids)]

    @property
    def _description(self) -> str:
        plan, figures = self.plan, []
        if plan.sides:
            figures = [self._figure(figure) for figure in self._output[0][1:]]
        elif plan.operation == "group" and plan.limit == 1:
            figures = [self._figure(self._output[0][1])]
        elif plan.operation == "top" and plan.limit == 1 and plan.measure and plan.measure.form == "cell":
            figures = [self._cell(self.cited[0], plan.measure)]
        return plan.describe(tuple(figures))

    @cached_property
    def count(self) -> int:
        """The rows that went into the result."""
        return int(str(self._fetch(f"SELECT count(*) FROM ({self._used})", 1)[0][0]))

    @cached_property
    def cited(self) -> list[int]:
        """The ids of the first rows that show the result to be so."""
        plan, query = self.plan, self._used
        if plan.operation in SHOWS_CELLS:
            query = f"SELECT rowid {plan.chosen}"
        elif plan.aggregate == "extreme":
            query = f"SELECT rowid {plan.source(also=f'{plan.measured} = ({plan.sql})')}"
        elif plan.operation == "group" and plan.show:
            names = ", ".join(quote_text(name) if isinstance(name, str) else repr(name) for name, _ in self._output)
            query = f"SELECT rowid {plan.source(also=f'{plan.show.sql} IN ({names})')}"
        return [int(str(row[0])) for row in self._fetch(query, CITED)]

    @property
    def _used(self) -> str:
        return " UNION ".join(f"SELECT rowid {self.plan.source(side)}" for side in self.plan.sides or [()])

    @cached_property
    def _output(self) -> list[tuple[Value, ...]]:
        return self._fetch(self.plan.sql, LISTED + 1)

    @cached_property
    def _like(self) -> list[Number]:
        """Some of the numbers that went in, for their unit."""
        plan = self.plan
        if not plan.measure:
            return []
        rows = self._fetch(f"SELECT rowid {plan.source(plan.sides[0] if plan.sides else ())}", 5)
        return plan.table.units_of(plan.measure.columns, [int(str(rowid)) for (rowid,) in rows])

    def _figure(self, value: Value) -> str:
        assert isinstance(value, int | float)
        plan = self.plan
        if plan.measure and "year" in plan.measure.traits and plan.aggregate != "sum":
            return f"{value:g}"
        return write_number(value, self._like, exact=plan.aggregate != "mean" and plan.operation != "per")

    def _cell(self, rowid: Value, term: Term) -> str:
        table = self.plan.table
        if term.form == "cell":
            return table.cell(int(str(rowid)), term.columns[0])
        [(value,)] = self._fetch(f"SELECT {term.sql} FROM {table.sql} WHERE rowid = {rowid}", 1)
        return "" if value is None else self._name(value)

    def _name(self, value: Value) -> str:
        if not isinstance(value, str):
            return f"{value:.12g}"
        form = self.plan.show.form if self.plan.show else ""
        if form == "weekday":
            return calendar.day_name[int(value) - 1]
        if form == "month" or value.startswith(f"{NO_YEAR}-"):
            return spelled(value[:7])
        return value

    def _fetch(self, query: str, most: int) -> list[tuple[Value, ...]]:
        return self.plan.table.db.execute(query).fetchmany(most)
