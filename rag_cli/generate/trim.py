"""Cuts a long sentence down to the clauses that answer the question.

It errs towards keeping: a list is never cut, nor is anything that might qualify what is kept.
"""

import re

from rag_cli.text.figures import figures_in
from rag_cli.text.terms import content_terms, is_function_word, terms

FEWEST_WORDS = 10
NEW_TERMS = 4
"""What is kept must say this much beyond the question's own words."""
CLAUSE_WORDS = 4
"""A shorter stretch between commas is taken for an item of a list."""
_PAUSE = re.compile(r"[,;] |—| [–(]")
_OPENS_CLAUSE = re.compile(r"(?:which|who|where|while|[a-z]+ing|[a-z]+ed (?:by|in|to|as|on|at|with)|an?) ")
_OPENS_LIST = re.compile(r": |\b(?:such as|including)\b")
_MAIN_VERB = re.compile(r", (?:is|are|was|were|has|have|had|will|would|can|could|may|must) ")
_WANTS_FIGURE = re.compile(r"\b(?:when|how (?:many|much|long|old)|what (?:year|date|percent\w*))\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:unless|except|if|only|provided|until)\b", re.IGNORECASE)
_TURN = re.compile(r"(?:^|[,;—(] ?)(?:but|however|(?:al)?though|not|or)\b", re.IGNORECASE)
_RESUMES = re.compile(r"\([^)]*\) \w|[—–].*[—–]")
"""An aside, after which the clause goes on."""
_LINK = re.compile(r"^[+*•] |^(?:However|Thus|Therefore|Also|Moreover|Furthermore|In addition|Additionally|In fact), ")
_JOINT = re.compile(r"; |, (?:and|but|while|though) (?=[A-Z]|the |an? )")


def trimmed(sentence: str, question: str) -> str:
    asked = set(content_terms(question))
    needed = asked.intersection(terms(sentence))
    figures = [f.text for f in figures_in(sentence) if f.text not in question and _WANTS_FIGURE.search(question)]

    def answers(part: str) -> bool:
        says_enough = needed.issubset(terms(part)) and len(set(content_terms(part)) - asked) >= NEW_TERMS
        has_figure = not figures or any(figure in part for figure in figures)
        return says_enough and has_figure and len(part.split()) >= FEWEST_WORDS and _is_closed(part)

    kept = _LINK.sub("", sentence)
    for joint in reversed(list(_JOINT.finditer(kept))):
        head, rest = kept[: joint.start()], kept[joint.end() :]
        if needed and not needed.intersection(terms(head)) and answers(rest) and not _CONDITION.search(head):
            kept = rest
            break
    for pause in _PAUSE.finditer(kept):
        head, rest = kept[: pause.start()], kept[pause.end() :]
        qualified = _CONDITION.search(rest) or _TURN.search(rest)
        goes_on = _goes_on(head, rest) if pause[0] == ", " else _RESUMES.match(pause[0].strip() + rest)
        if answers(head) and not is_function_word(head.split()[-1]) and not qualified and not goes_on:
            kept = head + "."
            break
    return kept if sentence.startswith(kept[:-1]) or not kept.split()[0].islower() else kept[0].upper() + kept[1:]


def _goes_on(head: str, rest: str) -> bool:
    """Whether a comma parts the items of a list, two adjectives, or a subject from its verb."""
    before, after = _PAUSE.split(head)[-1], _PAUSE.split(rest)[0].strip() or "-"
    is_short = min(len(before.split()), len(after.split())) < CLAUSE_WORDS
    is_series = ", and " in rest or (rest.startswith("and ") and ", " in head)
    is_list = (is_short or is_series or _OPENS_LIST.search(head)) and not _OPENS_CLAUSE.match(after)
    is_phrase = not (is_function_word(after.split()[0]) or _OPENS_CLAUSE.match(after) or after[0].isupper())
    return bool(is_list or is_phrase or _MAIN_VERB.search(f", {rest}"))


def _is_closed(text: str) -> bool:
    paired = all(text.count(start) == text.count(end) for start, end in ("()", "[]", "“”"))
    return paired and not any(text.count(mark) % 2 for mark in '"`—')
