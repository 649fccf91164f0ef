"""Rules for the small words on which a sentence turns, where the model reads past them. They are closed classes."""

import re
from collections import Counter

from rag_cli.records import Evidence
from rag_cli.text.terms import content_terms, fold, terms, words
from rag_cli.verify.ruling import Finding, contradicted, lacking

FOLLOWS = 0.6
"""The share of its words that a claim must have from one sentence, to be taken for a restatement of it."""


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_MUST = _any("(?:must|shall)(?! not)|ha(?:ve|s) to|needs? to|requir(?:e[sd]?|ement)|mandatory|compulsory|obliged")
_MAY = _any(r"(?:(?-i:may)|can|might|could)(?! ?not|['’]t| only)|optional(?:ly)?|encouraged?|recommend\w*|permitted")
_CONDITION = _any("(?<!even )(?<!as )if|unless|except|provided that|as long as|only (?:when|after|with|for)|without")
_CONDITIONAL = _any(
    r"if|unless|except\w*|provided|as long as|only|when(?:ever)?|without|should you|in case|otherwise|but|who"
)


def check_wording(claim: str, source: Evidence) -> Finding | None:
    said, text = set(content_terms(claim)), source.text
    if len(said.intersection(terms(source.in_context))) < FOLLOWS * len(said):
        return None
    own, theirs = _MUST.search(claim), _MAY.search(text)
    if own and theirs and not (_MUST.search(f"{source.lead_in} {text}") or _MAY.search(claim)):
        return contradicted(source, f'"{theirs[0]}"', f'"{own[0]}"')
    return _dropped_condition(claim, text)


def _dropped_condition(claim: str, text: str) -> Finding | None:
    said = set(terms(claim))
    for opening in _CONDITION.finditer(text):
        start, end = opening.start(), opening.end() + len(re.split(r"[,;()]|\.(?!\d)", text[opening.end() :])[0])
        before, after = text[:start], text[end:]
        own = set(content_terms(text[opening.end() : end])).difference(terms(f"{before} {after}"))
        is_put_otherwise = len(_CONDITIONAL.findall(claim)) > len(_CONDITIONAL.findall(f"{before} {after}"))
        # The claim is about the condition's clause if it has the words just before or after it.
        beside = content_terms(re.split(r";|, (?:and|but) ", before)[-1])[-4:] or content_terms(after)[:4]
        is_about_it = len(said.intersection(beside)) >= min(2, len(beside))
        if own and 3 * len(own & said) <= len(own) and is_about_it and not is_put_otherwise:
            return lacking(f'it leaves out "{text[start:end].strip()}".')
    return None


def repeats(text: str) -> int:
    """How often its commonest three words stand in it. A run of six that stands twice counts as thrice."""
    said = words(fold(text))
    runs = {length: Counter(zip(*(said[n:] for n in range(length)), strict=False)) for length in (3, 6)}
    return max(max(runs[3].values(), default=0), max(runs[6].values(), default=0) + 1)
