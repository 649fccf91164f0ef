"""Runs a query again under each way of seeing the columns that it uses, to learn what its result depends on."""

from collections.abc import Sequence
from dataclasses import replace

from rag_cli.tables.columns import Column, Variant
from rag_cli.tables.results import CITED, Result
from rag_cli.text.numbers import read_number


def settled(result: Result) -> tuple[list[Result], str | None]:
    """The result, given apart for each unit and year that it mixes. With a doubt, each result that it may be."""
    for column in result.columns:
        for variant in (own for own in column.variants if own.kind in ("ambiguous", "unread")):
            other = _under(result, column, variant)
            if other and variant.kind == "ambiguous" and other.values != result.values:
                both = [(result, column.assumed), (other, variant.text)]
                found = [replace(own, description=f"{own.description}, with {text}") for own, text in both]
                return found, f"The file does not settle how {column.name} is to be read, and the result depends on it."
            if variant.kind == "unread" and (other and other.values) != result.values:
                own = replace(result, description=f"{result.description}, leaving out {variant.text}")
                return [own], f"The result depends on what could not be read in {column.name}: {variant.text}."
    splits = [(c, units) for c in result.columns if (units := [v for v in c.variants if v.kind == "unit"])]
    if dates := result.yearless:
        years = dict.fromkeys(month[:4] for month in dates.values)
        splits.append((dates, [Variant("year", year, year) for year in years]))
    apart = list(filter(None, (_apart(result, column, variants) for column, variants in splits)))
    if len(mixed := [own for own in apart if own.description != result.description]) > 1:
        return [], "The rows are of several years or units at once. Name one."
    return [next(iter(mixed or apart), result)], None


def _under(result: Result, column: Column, variant: Variant) -> Result | None:
    with result.table.seen_as(column, variant):
        other = result.again()
    return other if other and other.count else None


def _apart(result: Result, column: Column, variants: Sequence[Variant]) -> Result | None:
    found = {variant.text: own for variant in variants if (own := _under(result, column, variant))}
    if len(found) < 2:
        return next(iter(found.values()), None)
    kind, first = variants[0].kind, next(iter(found.values()))
    labelled = [(label, own.text) for label, own in found.items()]
    if kind == "unit":
        labelled.sort(key=lambda pair: -found[pair[0]].count)
    return replace(
        result,
        description=f"{first.description}, for each {kind}",
        values=["; ".join(text if kind == "unit" and _has_unit(text) else f"{text} ({own})" for own, text in labelled)],
        cited=[rowid for own in found.values() for rowid in own.cited[: CITED // len(found) + 1]],
        labelled=[(kind.capitalize(), "Result"), *labelled] if kind == "year" else (),
        is_lookup=False,
    )


def _has_unit(text: str) -> bool:
    return bool((number := read_number(text)) and number.unit)
