"""Whether two English sentences disagree over a "not"."""

import re

from rag_cli.text.terms import content_terms

_NOT = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.| doubt)|never|cannot|neither|nor|none|nobody|nothing|without)\b|n['’]t\b",
    re.IGNORECASE,
)
# Words that a fair paraphrase puts in the place of a "not".
_IMPLIED = re.compile(
    r"\b(?:fail|refus|lack|forbid|prohibit|ban(?:ned|s)?\b|den[iy]|avoid|prevent|exclud|reject|declin|absen|disabl|optional"
    r"|free of|rather than|instead of|un(?!der|i[a-z]|til)\w+(?:ed|able|ible|ly|ful|own|ary)\b"
    r"|impossible|ineligible|invalid|illegal|non-?\w)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[;,(—]|\.\s| (?:but|because|although|though|unless|if|when|while|whereas|which|so|and) ")
_ASIDE = re.compile(r"\b(not|never), \w+(?: \w+){0,2}, ")  # "is not, however, allowed"
SCOPE = 3


def negates(text: str) -> bool:
    return bool(_NOT.search(text) or _IMPLIED.search(text))


def denied(text: str) -> list[list[str]]:
    """For each "not", the first few terms of what it denies."""
    scopes = (content_terms(_CLAUSE_END.split(text[m.end() : m.end() + 200])[0])[:SCOPE] for m in _NOT.finditer(text))
    return [scope for scope in scopes if scope]


def disagree(claim: str, evidence: str) -> bool:
    """One denies something that the other has, and has without any denial near it."""
    claim, evidence = (_ASIDE.sub(r"\1 ", text) for text in (claim, evidence))
    return _denies(claim, evidence) or _denies(evidence, claim)


def _denies(one: str, other: str) -> bool:
    clauses = [(set(content_terms(clause)), negates(clause)) for clause in _CLAUSE_END.split(other)]
    affirmed = {term for clause in _CLAUSE_END.split(one) for term in content_terms(_NOT.split(clause)[0])}
    for scope in denied(one):
        # A word that `one` also uses outside the denial shows nothing.
        telling = [term for term in scope if term not in affirmed] or scope
        shared = [negated for own, negated in clauses if telling[0] in own or len(own.intersection(telling)) > 1]
        if shared and not any(shared):
            return True
    return False
