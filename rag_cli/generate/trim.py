"""Ends a long sentence at the first pause after it has answered the question.

It errs towards keeping: a list is never cut, nor is anything that might qualify what came before.
"""

import re

from rag_cli.text.terms import content_terms, terms

FEWEST_WORDS = 10
NEW_TERMS = 3
"""What is kept must say this much beyond the question's own words."""
CLAUSE_WORDS = 4
"""A shorter stretch between commas is taken for an item of a list."""
_PAUSE = re.compile(r"[,;] |—| [–(]")
_QUALIFIES = re.compile(r"\b(?:unless|except|but|if|only|provided|however|(?:al)?though|not|until|or)\b", re.IGNORECASE)


def trimmed(sentence: str, question: str) -> str:
    asked = set(content_terms(question))
    needed = asked.intersection(terms(sentence))
    for pause in _PAUSE.finditer(sentence):
        head, rest = sentence[: pause.start()], sentence[pause.end() :]
        before, after = _PAUSE.split(head)[-1], _PAUSE.split(rest)[0]
        is_list = pause[0] == ", " and min(len(before.split()), len(after.split())) < CLAUSE_WORDS
        has_answered = needed.issubset(terms(head)) and len(set(content_terms(head)) - asked) >= NEW_TERMS
        is_whole = len(head.split()) >= FEWEST_WORDS and _is_closed(head)
        if has_answered and is_whole and not is_list and not _QUALIFIES.search(rest):
            return head + "."
    return sentence


def _is_closed(text: str) -> bool:
    paired = all(text.count(start) == text.count(end) for start, end in ("()", "[]", "“”"))
    return paired and not any(text.count(mark) % 2 for mark in '"`—')
