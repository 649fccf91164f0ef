"""Makes the parts of a table agree: in the names of their columns, in how they write, and in counting nothing twice."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from rag_cli.tables.columns import Value, typed_column
from rag_cli.tables.families import matched
from rag_cli.tables.grids import Exact, Grid
from rag_cli.tables.layout import with_whole_header
from rag_cli.tables.parts import Part, currency_in, distinct, part_of, with_unit
from rag_cli.text.dates import date_of, dates_in, day_comes_first, read_date, years_in
from rag_cli.text.numbers import decimal_mark, exactly, read_number
from rag_cli.text.periods import parts_of_year


def parts_of(grids: Sequence[Grid]) -> list[Part]:
    """A part for each sheet and header, with one name for a column in all."""
    own = [list(run) for _, run in groupby(map(with_whole_header, grids), key=lambda g: (g.path, g.sheet, g.header))]
    paths = {grid.path for grid in grids}
    has_twins = len({path.stem for path in paths}) < len(paths)
    parts = []
    for run in own:
        grid = run[0]
        folder = f"{grid.path.parent.name}/" if has_twins else ""
        sheet = f" ({'hidden ' if grid.is_hidden else ''}sheet {grid.sheet})" if grid.sheet else ""
        parts.append(part_of(run, folder + grid.name, folder + grid.path.name + sheet))
    for part in parts if len(paths) > 1 else ():  # Each file numbers its rows afresh.
        part.columns = {name: cells for name, cells in part.columns.items() if not _counts_rows(name, cells)}
    names = _align(parts)
    for name in names if len(parts) > 1 else ():
        _write_alike([part for part in parts if name in part.columns], name)
    return parts


def _counts_rows(name: str, cells: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"(?i)#|n[or]\.?|row|line|index|column 1", name)) and all(
        cell == str(n) for n, cell in enumerate(cells, 1)
    )


def _align(parts: Sequence[Part]) -> list[str]:
    names: list[str] = []
    for part in parts:
        header, columns = list(part.columns), {}
        places = matched(names, header)
        for n, (name, cells) in enumerate(part.columns.items()):
            if n not in places:
                places[n], names = len(names), distinct([*names, name])
            own, known = currency_in(name), currency_in(names[places[n]])
            columns[names[places[n]]] = [with_unit(cell, own) for cell in cells] if own != known else cells
        part.columns = columns
    return names


def _write_alike(parts: Sequence[Part], name: str) -> None:
    """Each file may have its own order of day and month, and its own decimal mark. One that shows none follows."""
    cells = {part: set(part.columns[name]) for part in parts}
    orders = {part: _order(part, own) for part, own in cells.items() if any(map(_is_in_figures, own))}
    marks = {part: decimal_mark(own) for part, own in cells.items()}
    proven = set(orders.values()) - {None}
    for part, order in orders.items():
        if order is not None or len(proven) == 1:
            first = True in proven if order is None else order
            _rewrite(part, name, lambda cell: read_date(cell, day_first=first))  # noqa: B023
    for part in [part for part in parts if marks[part] == ","] if "." in marks.values() else ():
        _rewrite(part, name, lambda cell: (number := read_number(cell, ",")) and exactly(number))


def _is_in_figures(cell: str) -> bool:
    return cell[:1].isdigit() and read_date(cell, day_first=True) != read_date(cell, day_first=False)


def _order(part: Part, cells: set[str]) -> bool | None:
    """Whether the day comes first, by the cells or else by the month that the file is named after."""
    if (proven := day_comes_first(part_cells := sorted(cells))) is not None or len(month := date_of(part.name)[:7]) < 7:
        return proven
    day, other = (
        sum((read_date(c, day_first=first) or "")[:7] == month for c in part_cells) for first in (True, False)
    )
    return None if day == other else day > other


def _rewrite(part: Part, name: str, read: Callable[[str], str | None]) -> None:
    exact = {cell: Exact(value, cell) for cell in set(part.columns[name]) if (value := read(cell))}
    part.columns[name] = [exact.get(cell, cell) for cell in part.columns[name]]


class _Records:
    """A part's rows as values, which are the same however they were written."""

    def __init__(self, part: Part) -> None:
        self.part = part
        typed = {name: typed_column(name, cells, None) for name, cells in part.columns.items()}
        self.values = {name: own.values for name, own in typed.items()}
        self.dated = next((name for name, own in typed.items() if own.column.kind == "date"), None)
        self.days = sorted(str(day)[:10] for day in self.values[self.dated] if day) if self.dated else []
        self.sums = {
            name: math.fsum(value for value in own.values if isinstance(value, float))
            for name, own in typed.items()
            if own.column.is_amount
        }
        name = part.name.replace("_", " ")
        self.period = ([own.readings for own in dates_in(name, casual=True)], years_in(name), parts_of_year(name))

    def keys(self, other: "_Records") -> list[tuple[Value, ...]]:
        return list(zip(*(self.values[name] for name in sorted(self.values.keys() & other.values.keys())), strict=True))

    def keep(self, wanted: Sequence[bool]) -> None:
        self.part.keep(wanted)
        self.values = {
            name: [v for v, is_kept in zip(own, wanted, strict=True) if is_kept] for name, own in self.values.items()
        }


def drop_repeats(parts: Sequence[Part]) -> Iterator[tuple[Part, str]]:
    """Takes out the rows that stand in another part too. Gives each part that lost some, with the reason."""
    if len({part.label for part in parts}) < 2:
        return
    every = sorted(map(_Records, parts), key=lambda own: own.part.is_hidden)
    for n, later in enumerate(every):
        for earlier in every[:n]:
            if earlier.part.label != later.part.label:
                yield from _compare(earlier, later)
    for own in every:
        others = [other for other in every if other is not own and other.part.places]
        if any(_sums_up(own, some) for some in (others, [o for o in others if o.part.path == own.part.path])):
            own.keep([False] * len(own.part.places))
            yield own.part, f"{own.part.label}, which sums up the others"


def _compare(earlier: _Records, later: _Records) -> Iterator[tuple[Part, str]]:
    """Rows with a date are the same purchase if the two files agree over the days that they share.

    Without dates, January's rent is not February's, and a list that mostly repeats another is a version of it.
    """
    is_dated = earlier.dated and earlier.dated == later.dated and earlier.days and later.days
    if is_dated and (first := max(earlier.days[0], later.days[0])) > (last := min(earlier.days[-1], later.days[-1])):
        return
    if not is_dated and any(earlier.period) and any(later.period) and earlier.period != later.period:
        return
    ours, theirs = earlier.keys(later), later.keys(earlier)
    shared = Counter(ours) & Counter(theirs)
    sizes = (
        [sum(first <= day <= last for day in own.days) for own in (earlier, later)]
        if is_dated
        else [len(ours), len(theirs)]
    )
    if 2 * (count := shared.total()) <= min(sizes) or not count:
        return
    if count < min(sizes) and 2 * count > max(len(ours), len(theirs)):
        old, new = (later, earlier) if later.part.is_hidden else (earlier, later)
        old.keep([False] * len(old.part.places))
        yield old.part, f"{old.part.label}, which seems to be an earlier version of {new.part.label}"
        return
    wanted = []
    for key in theirs:
        wanted.append(shared[key] < 1)
        shared[key] -= 1
    later.keep(wanted)
    some = f"{count:,} {'row' if count == 1 else 'rows'} of {later.part.label}, which {earlier.part.label} has too"
    yield later.part, some if any(wanted) else f"{later.part.label}, whose rows are counted elsewhere"


def _sums_up(own: _Records, others: Sequence[_Records]) -> bool:
    """A summary has fewer rows than the others, and the same sum."""
    names = [name for name in own.sums if own.sums[name] and all(name in other.sums for other in others)]
    if not (names and 1 < len(own.part.places) < sum(len(other.part.places) for other in others)):
        return False
    total = math.fsum(value for other in others for value in other.values[names[-1]] if isinstance(value, float))
    return math.isclose(own.sums[names[-1]], total, abs_tol=0.011) and not own.period[0]
