"""Rewrites a follow-up as a question that stands alone. The cues are English.

It errs towards leaving a question as it is, since dragging a new subject back to the old one is the worse fault.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from rag_cli.text.names import names_in
from rag_cli.text.terms import WORD, content_terms, is_function_word

MOST_OWN_TERMS = 3
"""A question with more content words than this has a subject of its own."""
_LEAD = re.compile(r"^(?:(?:and|but|so|then|also|ok(?:ay)?|thanks)\b[,.!]?\s*)+", re.IGNORECASE)
_SWAP = re.compile(r"(?:(?:what|how) about|and) (?!wh|how\b)(?:(?:in|for|on|at|the) )*([^?]+)\??", re.IGNORECASE)
_PERSON = re.compile(r"\b(?:he|she|him|(his|her))\b", re.IGNORECASE)
_THING = re.compile(r"\b(?:it|they|them|(its|their))\b")
_EVENT = re.compile(r"\b(?:that|this|these|those|there|then)\b(?=\W*$| (?:happen|mean|cost|take|is|was|for)\b)")
_THAT = re.compile(r"\b(?:that|this)\b(?=\W*$| (?:happen|cost|take)\b)")
# "Is it safe to…" and "how long does it take to…" point at nothing.
_EMPTY_IT = re.compile(r"\bit (?:\w+ ){1,2}(?:to|that|if) \w")
_ASKING = re.compile(
    r"^(?:(?:in |at |by )?(?:what|which|who|whom|whose|when|where|why|how(?: much| many| long| often)?)(?:'s)? )?"
    r"(?:(?:is|are|was|were|do|does|did|can|could|may|must|should|will|has|have) (?:i |we |you )?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Turn:
    question: str
    """As it was taken."""
    subject: str
    """The last question that needed no rewriting, or that with a word exchanged."""
    answer: str = ""


def resolve(text: str, last: Turn | None, similarity: Callable[[str, str], float]) -> Turn:
    own = _LEAD.sub("", text.strip()) or text
    telling = content_terms(own)
    if last is None:
        return Turn(text, text)
    points = _PERSON.search(own) or _EVENT.search(own) or (None if _EMPTY_IT.search(own) else _THING.search(own))
    swap = _SWAP.fullmatch(text.strip()) or _SWAP.fullmatch(own)
    if swap and not points and 0 < len(telling) <= 2 and not _asks(swap[1]):
        return Turn(swapped := _swapped(last.subject, swap[1].strip(), similarity), swapped)
    # In "Where was Tesla when he died?" the name comes first, and the pronoun is its own.
    before = own[: points.start()] if points else own
    if len(telling) > MOST_OWN_TERMS + bool(_PERSON.search(own)) or len(content_terms(before)) > 1 or names_in(before):
        return Turn(own, own)
    if not points and (len(telling) > 1 or re.search(r"\b(?:the|an?|my|our|is|are)\b \w", own, re.IGNORECASE)):
        return Turn(own, own)
    if not points and telling and not _asks(own):
        return Turn(own, own)
    return Turn(_filled(own, last), last.subject)


def _asks(text: str) -> bool:
    return _ASKING.sub("", text) != text


def _swapped(question: str, new: str, similarity: Callable[[str, str], float]) -> str:
    """ "What about April?" takes the place of the name or word that is most like it."""
    names = names_in(question)
    plain = [word for word in WORD.findall(question) if not is_function_word(word) and word not in " ".join(names)]
    old = max([*names, *plain], key=lambda word: similarity(word, new), default=None)
    return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, question, count=1) if old else new


def _things(text: str, repeated: set[str]) -> list[str]:
    """Each "the" or "my" with its next words, up to one that is likely a verb or that the follow-up has too."""

    def belongs(word: str) -> bool:
        return not (is_function_word(word) or word in repeated or word.endswith("ed"))

    found = re.findall(r"\b(the|my|our) (?=(.+))", text, re.IGNORECASE)
    phrases = [[start, *takewhile(belongs, WORD.findall(rest)[:3])] for start, rest in found]
    return [" ".join(phrase) for phrase in phrases if len(phrase) > 1]


def _filled(text: str, last: Turn) -> str:
    # The verb of "What caused the outage?" has been answered, and would only find the same sentence again.
    about = re.sub(r"^\w+ed (?=(?:the|my|our) )", "", _ASKING.sub("", last.subject).rstrip("?. "))
    asked, answered = names_in(last.question), [name for name in names_in(last.answer) if name not in last.question]
    people = answered + asked if re.match(r"(?i)(?:by |to )?who", last.question) else asked + answered
    things = _things(about, set(WORD.findall(text)))
    meanings = {_PERSON: people, _THING: [*things[-1:], *names_in(last.subject)], _THAT: [about] * (about in things)}
    for pronoun, meant in meanings.items():
        if (match := pronoun.search(text)) and meant:
            return text[: match.start()] + meant[0] + "'s" * bool(match.lastindex) + text[match.end() :]
    return f"{text.rstrip('?. ')} ({about})?"
