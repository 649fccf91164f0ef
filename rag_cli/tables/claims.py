"""Checks a claimed sum or ranking: the claim becomes a question, and the table's answer is held against it."""

import re
from collections.abc import Callable
from datetime import datetime

from rag_cli.tables.results import Computed
from rag_cli.tables.words import stems
from rag_cli.text.names import names_in
from rag_cli.text.negation import negates
from rag_cli.text.numbers import SIGNS, read_number
from rag_cli.text.periods import periods_named
from rag_cli.text.quantities import Quantity, quantities_in
from rag_cli.verify.ruling import Finding

Ask = Callable[[str], Computed | None]
"""Gives a question's answer, where a table has one that is beyond doubt."""


def check_computed(claim: str, ask: Ask) -> Finding | None:
    """None where the claim is no sum, count or ranking that can be worked out."""
    if negates(claim):
        return None
    if figures := [own for own in quantities_in(claim) if own.kind == "number" and not own.is_year]:
        return next(filter(None, (_check_figure(claim, figure, ask) for figure in figures[:2])), None)
    return _check_ranking(claim, ask)


def _check_figure(claim: str, figure: Quantity, ask: Ask) -> Finding | None:
    """Any other figure of the claim stays in the question, and must be a condition of it."""
    start, end = figure.span[0], figure.span[0] + len(figure.text)
    is_amount = figure.has_sign or figure.scale or figure.step < 1
    asking = "what percentage" if figure.unit == "%" else "how much" if is_amount else "how many"
    before = re.sub(r"(?:\w+ (?:than|to)|at \w+|\S+) $", "", claim[:start]) if figure.bound else claim[:start]
    before = claim[:start] if figure.bound in ("from", "to", "by") else before
    result = ask(f"{before}{asking}{claim[end:]}")
    if not result or result.is_lookup or not (number := read_number(result.value)):
        return None
    if figure.has_sign and number.unit and SIGNS.get(number.unit.lower()) != SIGNS[figure.unit]:
        return _finding(result, holds=False)
    size, claimed = abs(number.value), abs(figure.value)
    bounds = {"above": size > claimed, "least": size >= claimed, "below": size < claimed, "most": size <= claimed}
    return _finding(result, holds=bounds.get(figure.bound, figure.rounds(size)))


def _check_ranking(claim: str, ask: Ask) -> Finding | None:
    """What the claim names first must come out on top: of the two that it compares, or else of all."""
    periods = periods_named(claim, datetime.now().astimezone().date(), day_first=True)
    named = [claim[slice(*span)] for span, _ in periods] + names_in(claim)
    for first in dict.fromkeys([*sorted(named, key=claim.find)[:1], claim.partition(" ")[0]]):
        for question in (claim, claim.replace(first, "which", 1)):
            result = ask(question)
            if result and len(result.ranks) > 1 and set(stems(first)) <= set(stems(" ".join(result.ranks))):
                return _finding(result, holds=set(stems(first)) <= set(stems(result.value)))
    return None


def _finding(result: Computed, *, holds: bool) -> Finding:
    said = f"{result.value}: {result.working}."
    return Finding("supported" if holds else "contradicted", result.cited[:3], f"Computed as {said}")
