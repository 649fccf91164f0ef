"""What the model is told: instructions, worked examples, the evidence and the question."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rag_cli.errors import RagError
from rag_cli.generate.examples import FORMS, Form
from rag_cli.models.interfaces import Generator, Message, Prompt
from rag_cli.records import Evidence
from rag_cli.retrieve.question import Question

MIN_ANSWER_TOKENS = 16


@dataclass(frozen=True)
class Fitted:
    prompt: Prompt
    evidence: list[Evidence]
    """What the model is shown, best first. Nothing else may be cited."""
    tokens: int
    max_tokens: int


def form_for(question: Question, *, short: bool) -> Form:
    return FORMS["short" if short and question.kind != "yes_no" else question.kind]


def fit(
    question: Question,
    groups: Sequence[Sequence[Evidence]],
    form: Form,
    generator: Generator,
    *,
    budget: int | None,
    max_tokens: int | None,
    opening: str = "",
) -> Fitted:
    """The best evidence that fits the budget and leaves the answer room, by the generator's own count."""
    answer_room = min(max_tokens or form.max_tokens, generator.window // 3)
    for examples in (form.examples, ()):  # In a small window the worked examples go first.
        bare = generator.count(build(question, [], form, examples, opening))
        if bare + answer_room + min(form.budget, generator.window // 3) <= generator.window:
            break
    limit = min(bare + (budget or form.budget), generator.window - answer_room)
    kept: list[Evidence] = []
    for group in groups:
        trial = [*kept, *(unit for unit in group if not any(_same(unit, other) for other in kept))]
        # The best group may pass the usual budget, as an answer needs something to rest on.
        if generator.count(build(question, trial, form, examples, opening)) <= (
            limit if kept else generator.window - answer_room
        ):
            kept = trial
        elif kept and form.in_order:
            break
    if not kept:
        raise RagError(
            f"The question takes {bare:,} tokens, which leaves no room for evidence in the model's window of "
            f"{generator.window:,}. Shorten it, or raise RAG_WINDOW."
        )
    prompt = build(question, kept, form, examples, opening)
    tokens = generator.count(prompt)
    return Fitted(prompt, kept, tokens, min(max_tokens or form.max_tokens, generator.window - tokens))


def build(
    question: Question,
    evidence: Sequence[Evidence],
    form: Form,
    examples: Sequence[tuple[str, str, str]],
    opening: str = "",
) -> Prompt:
    messages = [Message("system", form.instructions)]
    for text, asked, answer in examples:
        messages += [Message("user", turn(text, asked)), Message("assistant", answer)]
    messages.append(Message("user", turn(layout(evidence, in_order=form.in_order), question.text)))
    return Prompt(tuple(messages), opening)


def turn(text: str, question: str) -> str:
    return f"{text}\n\nQuestion: {question}"


def layout(evidence: Sequence[Evidence], *, in_order: bool) -> str:
    """A paragraph a passage. The strongest stand first and last, where models look most (Liu et al. 2024)."""
    by_passage: dict[int, list[Evidence]] = {}
    for unit in evidence:
        by_passage.setdefault(id(unit.passage), []).append(unit)
    parts = [sorted(units, key=lambda unit: unit.span) for units in by_passage.values()]
    if not in_order:
        parts = parts[1::2] + parts[::2][::-1]
    units = [unit for part in parts for unit in part]
    return "\n\n".join(
        _paragraph(source, list(run)) for source, run in groupby(units, key=lambda unit: unit.source)
    )


def _paragraph(source: str, units: list[Evidence]) -> str:
    text, caption = f"Text ({source}):" if source else "Text:", ""
    for before, unit in zip([None, *units], units, strict=False):
        if unit.block.kind == "row" and unit.lead != caption:
            text += "\n" + (caption := unit.lead)
        if unit.block.kind == "code":
            text += f"\n```\n{unit.text}\n```"
        else:
            text += (" " if before and before.block is unit.block else "\n") + unit.text
    return text


def _same(one: Evidence, other: Evidence) -> bool:
    return one.passage is other.passage and one.span == other.span
