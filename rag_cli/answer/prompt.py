"""What the generator is told: instructions and examples from prompts.toml, then the evidence and the question."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from rag_cli.errors import ModelError, RagError
from rag_cli.models.interfaces import CopyBias, Generator, Message, Prompt, Sampling
from rag_cli.models.reply import CUT_OFF, EmptyReplyError
from rag_cli.records import Evidence
from rag_cli.text.terms import is_function_word, terms, words

DECLINES = "NOT IN THE DOCUMENTS"
HOW_TO_DECLINE = f"If they do not answer the question, reply with just these words: {DECLINES}"
LONG_NAME = 48
"""Characters. Of a file's name with more, only the first words are shown, as its numbers take a token a digit."""
_TAG = re.compile(r"<(?=/?excerpt)", re.IGNORECASE)


class Example(NamedTuple):
    question: str
    answer: str
    text: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Template:
    instructions: str
    max_tokens: int
    budget: int = 0
    """Tokens of evidence."""
    examples: tuple[Example, ...] = ()
    bias: CopyBias = field(default_factory=CopyBias)
    guided: bool = False
    """The reader's own short answer is shown after the question."""
    may_decline: bool = False
    adapted: bool = False
    adapted_reply: bool = False
    request: str = ""
    """What follows the question. With it, the evidence is laid out as excerpts."""
    terser: str = ""
    """The request for a second try, where the model has copied a whole excerpt. As the first, it would clip dates."""
    language: str = "the question's language"
    """Stands for `{language}` in the request."""


def template(name: str, adapter: str | None = None) -> Template:
    """`adapter` names the prompts that an adapter learned. For any other prompt the adapter is off."""
    if adapter and adapter not in _tables()["adapters"]:
        raise ModelError(f"The adapter learned the prompts {adapter}, which this rag does not have. Upgrade rag.")
    learned = _tables()["adapters"][adapter].get(name, {}) if adapter else {}
    is_whole = bool(learned) and not learned.get("adapted_reply")
    table = learned if is_whole else _tables()[name] | learned
    examples = tuple(Example(**example) for example in table.get("examples", ()))
    return Template(**table | {"examples": examples, "bias": CopyBias(**table.get("bias", {}))}, adapted=is_whole)


def request(name: str, **parts: str) -> str:
    """A question to the generator that it answers with yes or no."""
    return str(_tables()["requests"][name]).format(**parts)


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("prompts.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Fitted:
    prompt: Prompt
    evidence: list[Evidence]
    """What the model is shown, best first. Nothing else may be cited."""
    tokens: int
    max_tokens: int

    def asking(self, request: str) -> Prompt:
        """Another request after the same excerpts, which the model then need not read again."""
        last = Message("user", f"{as_excerpts(self.evidence)}\n\n{request}")
        return replace(self.prompt, messages=(*self.prompt.messages[:-1], last), adapted_reply=False)


def laid_out(evidence: Sequence[Evidence]) -> Prompt:
    """The evidence alone, to be counted."""
    return Prompt((Message("user", as_excerpts(evidence)),))


def reply_to(name: str, text: str, question: str, generator: Generator) -> str:
    """For a short task that has no evidence. Empty where the window is too small, or the reply is cut off."""
    form = template(name)
    prompt = Prompt((*_opening(form), _turn(text, question, "")))
    if generator.count(prompt) + form.max_tokens > generator.window:
        return ""
    with suppress(EmptyReplyError):
        pieces = list(generator.stream(prompt, Sampling(form.max_tokens)))
        return "" if pieces[-1] is CUT_OFF else "".join(piece.text for piece in pieces).strip()
    return ""


def odds_of(name: str, text: str, question: str, generator: Generator) -> float | None:
    """The same for a task whose reply is Yes or No."""
    return generator.odds(Prompt((*_opening(template(name)), _turn(text, question, ""))))


def fit(
    question: str, groups: Sequence[Sequence[Evidence]], form: Template, generator: Generator, *, hint: str = ""
) -> Fitted:
    """A prompt with the best groups that the budget allows, and room in the window for the answer."""
    window = generator.window
    room = window - min(form.max_tokens, window // 3)

    def prompt(evidence: Sequence[Evidence]) -> Prompt:
        if form.request:
            last = _turn(as_excerpts(evidence), f"{question}\n\n{form.request.format(language=form.language)}", "")
        else:
            last = _turn(layout(evidence), question, hint if form.guided else "")
        return Prompt((*_opening(form), last), adapted=form.adapted, adapted_reply=form.adapted_reply)

    if generator.count(prompt([])) + min(form.budget, window // 3) > room:
        form = replace(form, examples=())  # In a small window they are the first to go.
    limit = min(generator.count(prompt([])) + form.budget, room)
    kept: list[Evidence] = []
    for group in groups:
        if generator.count(prompt([*kept, *group])) <= limit:
            kept += group
        elif not kept:  # An answer needs something to rest on, so the start of the best group may pass the budget.
            size = next((n for n in range(len(group), 1, -1) if generator.count(prompt(group[:n])) <= limit), 1)
            kept += group[:size] if generator.count(prompt(group[:size])) <= room else []
    if (tokens := generator.count(whole := prompt(kept))) >= window or (groups and not kept):
        raise RagError(
            f"The question takes {tokens:,} tokens, which leaves no room for evidence in the model's window of "
            f"{window:,}. Shorten it, or raise RAG_WINDOW."
        )
    shown, asked = tuple(unit.text for unit in kept), set(terms(question))
    echoes = tuple(w for w in words(" ".join(shown)) if not is_function_word(w) and asked.issuperset(terms(w)))
    return Fitted(replace(whole, evidence=shown, echoes=echoes), kept, tokens, min(form.max_tokens, window - tokens))


def _opening(form: Template) -> Iterator[Message]:
    yield Message("system", f"{form.instructions}\n{HOW_TO_DECLINE}" if form.may_decline else form.instructions)
    for example in form.examples:
        yield from (_turn(example.text, example.question, example.hint), Message("assistant", example.answer))


def _turn(text: str, question: str, hint: str) -> Message:
    return Message("user", f"{text}\n\nQuestion: {question}".lstrip() + (hint and f"\nShort answer: {hint}"))


def layout(evidence: Sequence[Evidence]) -> str:
    """As adapters have learned it. The strongest stand first and last, where models look most (Liu et al. 2024)."""
    sections = [list(run) for _, run in groupby(evidence, key=lambda unit: (unit.passage.path, unit.source))]
    titled = (f"Text ({units[0].source}):" if units[0].source else "Text:" for units in sections)
    texts = [_joined(title, units) for title, units in zip(titled, sections, strict=True)]
    return "\n\n".join(texts[1::2] + texts[::2][::-1])


def as_excerpts(evidence: Sequence[Evidence]) -> str:
    """The best file first, and a file's passages in reading order. A model copies "[1]", and does not copy a tag."""
    files = list(dict.fromkeys(unit.passage.path for unit in evidence))
    ordered = sorted(evidence, key=lambda unit: (files.index(unit.passage.path), unit.passage.id or 0))
    excerpts = []
    for _, run in groupby(ordered, key=lambda unit: id(unit.passage)):
        units = list(run)
        name = units[0].passage.path.stem
        title = units[0].source if name.replace("_", " ") in units[0].source else f"{name}, {units[0].source}"
        if len(name) > LONG_NAME:
            short = " ".join(name.replace("_", " ").split()[:2])
            title = title.replace(name, short).replace(name.replace("_", " "), short)
        title, text = (_TAG.sub("‹", each) for each in (title.rstrip(", ").replace('"', "'"), _joined("", units)))
        excerpts.append(f'<excerpt from="{title}">{text}\n</excerpt>')
    return "\n\n".join(excerpts)


def _joined(text: str, units: Sequence[Evidence]) -> str:
    for before, unit in zip([None, *units], units, strict=False):
        if unit.lead_in not in text:
            text += f"\n{unit.lead_in}"
        text += (" " if before and before.block is unit.block else "\n") + unit.quoted
    return text
