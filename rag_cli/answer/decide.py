"""The one place where an outcome is decided: answered, unsure or absent.

Showing a passage is cheap, so doubt ends in `unsure`. Only a question that is off the subject is `absent`.
"""

from collections.abc import Iterable
from dataclasses import replace

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.records import Answer, OnClaim, Outcome
from rag_cli.verify.cite import quote_of

OFF_SUBJECT = "No passage is on the subject."
NOT_ANSWERED = "No passage clearly answers it."
CUT_OFF = "The answer was cut off. Raise --max-tokens for the rest."


def decide(candidates: Iterable[Candidate | None], context: Context) -> tuple[Outcome, Candidate]:
    """The first candidate that is sure spares the rest."""
    doubted = []
    for candidate in filter(None, candidates):
        if candidate.claims and not candidate.doubt and context.reaches_cutoff(candidate.probability):
            return "answered", candidate
        doubted.append(replace(candidate, doubt=candidate.doubt or NOT_ANSWERED))
    if context.options.always and (forced := next((each for each in doubted if each.claims), None)):
        forced.notes.append(f"Without --always this would be declined. {forced.doubt}")
        return "answered", forced
    reason = doubted[0].doubt if doubted else OFF_SUBJECT
    if on_subject := [each for each in doubted if each.evidence]:
        return "unsure", replace(on_subject[-1], doubt=reason, readings=doubted[0].readings)
    return "absent", Candidate(doubt=reason)


def delivered(answer: Answer, outcome: Outcome, candidate: Candidate, on_claim: OnClaim) -> Answer:
    """The answer with its outcome. Only now is `on_claim` told anything, so no sentence is ever taken back."""
    answer, claims = replace(answer, outcome=outcome, confidence=candidate.probability, readings=candidate.readings), []
    if answer.declined:
        closest = quote_of(candidate.evidence) if candidate.evidence else None
        answer = replace(answer, reason=candidate.doubt, closest=closest)
    else:
        for claim in candidate.claims:
            on_claim(claim)
            claims.append(claim)
        answer = replace(answer, claims=tuple(claims), citations=candidate.citations.all(), computed=candidate.computed)
        answer = replace(answer, notes=tuple(filter(None, candidate.notes)))
    read = sum(prompt.tokens for draft in candidate.drafts for prompt in draft.prompts)
    return replace(answer, prompt_tokens=read, answer_tokens=sum(len(draft.written) for draft in candidate.drafts))
