"""Makes questions that stand alone out of a follow-up, or out of several questions in one."""

import re

from rag_cli.answer.prompt import reply_to
from rag_cli.documents.references import references_in
from rag_cli.models.interfaces import Generator
from rag_cli.records import Answer
from rag_cli.text.terms import content_terms, terms

MOST = 4
RECALLED = 300
"""Characters of the last question, and of its answer, that the generator is shown."""
_ASKS = (
    r"wh(?:at|ats|en|ere|ich|o|y)|how|(?:is|are|was|do|does|did|can|will) (?:it|they|i|we|you|there|the|that)"
    r"|wer|was für|wie|wann|wo|warum|welche[rs]?|qui|quand|où|quel(?:le)?s?|comment|combien|qué|quién|cuánd?t?o|cómo"
)
_JOINT = re.compile(rf"(?i)(?<=[?？]) (?:(?:and|also),? )*|(?:;|,? (?:and|und|et|y)) (?:also )?(?=(?:{_ASKS})\b)")


def parts_of(text: str) -> list[str]:
    """Cut where a second question seems to begin. "When and where is it?" stays whole."""
    parts = _JOINT.split(text)
    is_told = parts[-1].endswith((".", "!")) and parts[0].endswith("?")  # "What is it? Answer in millions."
    is_several = len(parts) <= MOST and all(content_terms(part) for part in parts) and not is_told
    return parts if is_several else [text]


def as_asked(answer: Answer) -> str:
    """Its question as it was searched for."""
    return " ".join(answer.restated or [answer.question])


def with_other_date(text: str, last: Answer) -> str | None:
    """ "And April?" is the last question again, with that in the place of its date, or at its end."""
    before = as_asked(last)
    new, old = ([found.span for found in references_in(each) if found.kind == "date"] for each in (text, before))
    if len(new) != 1 or len(old) > 1 or content_terms(text[: new[0][0]] + text[new[0][1] :]):
        return None
    date = text[slice(*new[0])]
    if old:
        return before[: old[0][0]] + date + before[old[0][1] :]
    return f"{before.rstrip('? ')} in {date}?" if last.computed or last.readings else None


def restated(text: str, last: Answer, generator: Generator) -> str:
    """As typed, where it stands alone or the generator's reply is no question. `last` is the turn before."""
    before, said = as_asked(last)[-RECALLED:], " ".join((last.text or "Not known.").split())[:RECALLED]
    reply = reply_to("restate", f"Earlier: {before}\nAnswer: {said}", text, generator)
    whole = " ".join(_questions(re.sub(r"\AUnsaid:.*", "", reply)))
    recalled = set(terms(f"{before} {said}")).difference(terms(text))
    return whole if recalled & set(content_terms(whole)) and terms(whole) != terms(before) else text


def split(text: str, generator: Generator) -> list[str]:
    """Its questions, each of which stands alone. The generator is asked only where there seem to be several."""
    questions = _questions(reply_to("split", "", text, generator)) if len(parts_of(text)) > 1 else []
    return questions if len(questions) > 1 else [text]


def _questions(reply: str) -> list[str]:
    lines = list(dict.fromkeys(filter(None, map(str.strip, reply.splitlines()))))
    return lines if len(lines) <= MOST and all(line.endswith(("?", "？")) for line in lines) else []
