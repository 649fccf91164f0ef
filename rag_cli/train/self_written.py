"""Questions that a local model writes from the indexed text, for training where the user has none."""

import json
import random
import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from rag_cli.answer.candidate import Context
from rag_cli.answer.pipeline import ask
from rag_cli.answer.profiles import profile_of
from rag_cli.answer.prompt import fit, template
from rag_cli.evaluate.metrics import contains
from rag_cli.models.interfaces import Sampling
from rag_cli.models.loader import Models
from rag_cli.models.reply import EmptyReplyError
from rag_cli.records import Evidence, Passage, Progress
from rag_cli.search.evidence import points_back, units_of
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.terms import is_function_word

TRIES = 5
"""Sentences that may be tried for each question wanted."""
SENTENCE_WORDS = range(8, 60)
LONGEST_PHRASE, LONGEST_ANSWER = 4, 10
REQUEST = "What question does this text answer?"


def write_questions(view: View, models: Models, path: Path, wanted: int, seed: int, progress: Progress) -> None:
    """Adds to the file until it holds enough, in the form that `rag eval` reads."""
    path.touch()
    kept = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    writer = models.reader_name if profile_of(models) == "small" else models.generator_name
    sentences = islice(enumerate(_sentences(view, seed), 1), kept[-1]["id"] if kept else 0, TRIES * wanted)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in kept)
        for number, unit in sentences:
            file.flush()
            if len(kept) >= wanted:
                return
            progress("writing questions", len(kept), wanted)
            pair = _pair(view, models, unit, random.Random(f"{seed} {number}"))
            if pair and all(row["question"] != pair[0] for row in kept):
                row = {"id": number, "question": pair[0], "answer": pair[1], "source": str(unit.passage.path)}
                kept.append(row | {"labels": "model-labelled", "model": writer})
                file.write(json.dumps(kept[-1]) + "\n")


def _sentences(view: View, seed: int) -> Iterator[Evidence]:
    """One from each chunk in random order, then a second from each, and so on."""
    ids = view.catalog.chunk_ids()
    random.Random(seed).shuffle(ids)
    depth = 0
    while ids:
        left = []
        for stored in (stored for id_ in ids for stored in view.catalog.chunks([id_])):
            units = units_of(Passage(stored.document.path, stored.chunk), stored.text.partition("\n")[0], set())
            units = [u for u in units if u.block.kind != "code" and len(u.text.split()) in SENTENCE_WORDS]
            units.sort(key=lambda unit: points_back(unit.text))
            yield from units[depth : depth + 1]
            left += [stored.id] * (len(units) > depth + 1)
        ids, depth = left, depth + 1


def _pair(view: View, models: Models, unit: Evidence, draw: random.Random) -> tuple[str, str] | None:
    """A question and its short answer, if that answer comes back when the whole index is asked.

    The answer is chosen first, at random. Left to itself, a model asks "When" or "What" of every sentence.
    """
    if not (phrases := _phrases(unit.text)):
        return None
    question = _question(models, unit, meant := draw.choice(phrases))
    if not question.endswith("?") or contains(question, [meant]):
        return None
    answer = ask(Context(view, models, AskOptions(short=True)), question)
    if not (answer.text and len(answer.text.split()) <= LONGEST_ANSWER and contains(unit.text, [answer.text])):
        return None
    return (question, answer.text) if contains(answer.text, [meant]) or contains(meant, [answer.text]) else None


def _phrases(sentence: str) -> list[str]:
    """The short runs of words between its function words and its punctuation."""
    clauses = (clause.split() for clause in re.split(r"[,;:.!?](?: |$)|[()]", sentence))
    runs = (list(run) for clause in clauses for is_break, run in groupby(clause, is_function_word) if not is_break)
    return [" ".join(run) for run in runs if len(run) <= LONGEST_PHRASE]


def _question(models: Models, unit: Evidence, answer: str) -> str:
    """By the generator where it is large, and else by the reader, which asks better than a small one."""
    if profile_of(models) == "small":
        return models.reader().question_for(answer, unit.in_context)
    fitted = fit(REQUEST, [[unit]], template("question"), generator := models.generator(), hint=answer)
    try:
        return "".join(token.text for token in generator.stream(fitted.prompt, Sampling(fitted.max_tokens))).strip()
    except EmptyReplyError:
        return ""
