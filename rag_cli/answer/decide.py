"""The one place where an outcome is decided: answered, unsure or absent.

Showing a passage is cheap, so doubt ends in `unsure`. Only a question that is off the subject is `absent`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_cli.answer.gather import Found
from rag_cli.answer.read import Reading
from rag_cli.answer.weights import CUTOFF, probability
from rag_cli.records import Answer, Claim, Evidence
from rag_cli.settings import Settings
from rag_cli.verify.check import RULES_ONLY
from rag_cli.verify.cite import quote_of

NEAR = 0.35
"""With this confidence of the reader's, a passage is on the subject, whatever the search made of it."""
MET = {"answered": 0.24, "unsure": 0.15}
"""Where no model knows the language: how much of the question a passage must have, for each outcome."""


class Doubt(NamedTuple):
    reason: str
    is_absent: bool = False


NOTHING = Doubt("No passage is on the subject.", is_absent=True)
NOT_ANSWERED = Doubt("No passage clearly answers it.")


def confidence(found: Found, reading: Reading) -> float | None:
    """From 0 to 1, how sure it is that the reader's passage answers. None where the reader has given none."""
    model = "settles" if reading.verdict else "answers"
    return probability(model, found.signals | reading.signals) if reading.signals else None


def doubt_of(found: Found, reading: Reading, settings: Settings) -> Doubt | None:
    """Why no answer should be written."""
    if not reading.answer:
        return NOTHING
    sure = confidence(found, reading)
    if (found.seems_off_subject if found.score is not None else found.met < MET["unsure"]) and (sure or 0) < NEAR:
        return NOTHING
    if settings.threshold is not None and found.score is not None and found.score < settings.threshold:
        return Doubt(f"The best passage scores {found.score:.1f}, under the threshold of {settings.threshold:g}.")
    if reading.is_left_to_generator:
        return None
    if reason := found.mismatch or reading.warning:
        return Doubt(reason)
    if sure is None:
        return NOT_ANSWERED if found.met < MET["answered"] and not found.is_overview else None
    return NOT_ANSWERED if sure < (CUTOFF if settings.cutoff is None else settings.cutoff) else None


def declined(answer: Answer, doubt: Doubt, nearest: Sequence[Evidence]) -> Answer:
    if doubt.is_absent:
        return replace(answer, outcome="absent", reason=doubt.reason)
    return replace(answer, outcome="unsure", reason=doubt.reason, closest=quote_of(nearest))


def standing(
    claims: Iterable[Claim], on_claim: Callable[[Claim], None], *, always: bool
) -> tuple[list[Claim], Doubt | None]:
    """An answer stands once a sentence of it has passed. Until then `on_claim` is told nothing."""
    kept: list[Claim] = []
    told = 0
    for claim in claims:
        kept.append(claim)
        if told or always or claim.supported or claim.note == RULES_ONLY:
            for new in kept[told:]:
                on_claim(new)
            told = len(kept)
    if told:
        return kept, None
    if not kept:
        return [], Doubt("The model found no answer in the passages.")
    return [], Doubt(f"The model's answer did not pass the check: {kept[0].note}")
