"""What working over a table comes to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_cli.records import Evidence
from rag_cli.tables.columns import Column
from rag_cli.tables.table import Table

LISTED = 50
"""The most values that an answer lists."""
CITED = 20


@dataclass(frozen=True)
class Result:
    """One reading of a question, as a query that has been run and has found something."""

    table: Table
    sql: str
    description: str
    """ "the sum of Amount where Category is Groceries"."""
    values: Sequence[str]
    count: int
    """How many rows went into it."""
    cited: Sequence[int]
    """The ids of the first of them, or of those that hold the answer."""
    columns: Sequence[Column]
    again: Callable[[], "Result | None"]
    """Runs it on the table as that is now seen."""
    labelled: Sequence[Sequence[str]] = ()
    """The values as rows with their labels, under a header."""
    notes: Sequence[str] = ()
    yearless: Column | None = None
    """The dates in which it takes a month whatever its year."""
    is_lookup: bool = False
    ranks: Sequence[str] = ()
    """Where it is the winner of a ranking, all the names in the running."""

    @property
    def text(self) -> str:
        joint = "; " if any("," in value for value in self.values) else ", "
        return joint.join(self.values[:LISTED]) + (f"{joint}and more" if len(self.values) > LISTED else "")

    @property
    def working(self) -> str:
        return f"{self.description} ({self.count:,} of {self.table.size:,} rows in {self.table.source})"


@dataclass(frozen=True, slots=True)
class Computed:
    value: str
    """As the table would write it: "£412.80"."""
    working: str
    sql: str
    rows: int
    cited: tuple[Evidence, ...]
    notes: tuple[str, ...] = ()
    is_lookup: bool = False
    """It is only a cell, which a reader could have found too."""
    labelled: Sequence[Sequence[str]] = ()
    ranks: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        """Several rows are a Markdown table, padded so that it reads in a terminal too."""
        if len(self.labelled) < 3:
            return f"{self.value}: {self.working}"
        rows = [[" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in self.labelled[: LISTED + 1]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        more = f" Only the first {LISTED} are shown." if len(self.labelled) > LISTED + 1 else ""
        return "\n".join([*lines, "", f"That is {self.working}.{more}"])


@dataclass(frozen=True, slots=True)
class Readings:
    """The readings of a question that were considered, best first. Without a doubt, the first is the answer."""

    found: tuple[Computed, ...] = ()
    doubt: str | None = None
    is_unrelated: bool = False
    """A sentence may still answer it, or no table has any word of it."""
