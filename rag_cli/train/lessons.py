"""Turns a question into a lesson, with the passages, evidence and prompts that `ask` would use."""

from typing import Any

from rag_cli.answer.excerpts import excerpts, with_language
from rag_cli.answer.gather import gather
from rag_cli.answer.profiles import Profile
from rag_cli.answer.prompt import fit, template
from rag_cli.errors import ModelError
from rag_cli.evaluate.metrics import contains
from rag_cli.evaluate.sets import Example
from rag_cli.models.adapter import PROMPTS
from rag_cli.models.llama.generator import LocalGenerator
from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.matching import Matcher
from rag_cli.search.question import parse
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.store.vector_files import as_arrays
from rag_cli.train.job import Lesson

NEGATIVES = 100
"""The passages nearest to the question are its hard negatives. Their vectors cost nothing."""
FORMS = {"small": ("short", "short", "short", "sentence"), "full": ("answer-short", "answer")}
"""The prompts that lessons take in turn. The first asks for a short answer."""


class Teacher:
    def __init__(self, view: View, models: Models, profile: Profile) -> None:
        self._view, self._models, self._profile = view, models, profile
        self._rows: dict[int, int] = {}

    def from_answer(self, example: Example, k: int, number: int) -> Lesson | None:
        """None where the evidence lacks the answer, since that would teach the model to make one up."""
        question, generator, answers = parse(example.question), self._models.generator(), example.answers or ()
        if not isinstance(generator, LocalGenerator):
            raise ModelError("Training needs a local model. Leave out the server setting.")
        forms = FORMS[self._profile]
        form = template(name := forms[number % len(forms)], PROMPTS[self._profile])
        found = gather(self._view, question, self._models, AskOptions(k=k))

        def merit(unit: Evidence) -> tuple[float, float]:
            return contains(unit.text, answers), unit.score

        if self._profile == "full" and found.passages:
            form = with_language(self._view, found, form)
            groups = excerpts(self._view, found, form, generator)
        else:
            groups = [[max(units, key=merit)] for units in found.passages]
        best = [max(group, key=merit) for group in groups]
        holders = [(unit, answer) for unit in best for answer in answers if contains(unit.text, [answer])]
        if not holders:
            return None
        holder, words = holders[0]
        read = {
            stored.vector: fit(question.text, [group], form, generator, hint=words if unit is holder else "")
            for group, unit in zip(groups, best, strict=True)
            for stored in self._view.catalog.chunks([unit.passage.id or 0])
            if stored.vector
        }
        if not any(contains(unit.text, [words]) for fitted in read.values() for unit in fitted.evidence):
            return None  # The prompt had no room for it.
        target = words if name == forms[0] else holder.text
        engine = generator.engine
        answer = engine.tokenize(target) + engine.tokenize(engine.marks["eos_token"], special=True)
        prompts = [generator.encode(fitted.prompt) for fitted in read.values()]
        return Lesson(question.text, list(map(self._row, read)), prompts, answer, [])

    def from_labels(self, example: Example) -> Lesson | None:
        """A relevant file's chunks count, or those of them that hold the answer where one is given."""
        question, catalog = parse(example.question), self._view.catalog
        matcher = Matcher(self._view, self._models, "dense", NEGATIVES)
        gold = [document.id for path in example.grades if (document := catalog.document(path))]
        found = {**matcher.match(question.text, None), **(matcher.match(question.text, gold) if gold else {})}
        chunks = {chunk.vector: chunk for id_ in found if (chunk := matcher.chunks[id_]).vector}
        relevant = [
            chunk.document.id in gold and bool(not example.answers or contains(chunk.text, example.answers))
            for chunk in chunks.values()
        ]
        return Lesson(question.text, list(map(self._row, chunks)), [], [], relevant) if any(relevant) else None

    def vectors(self) -> Any:
        """The index's own vectors of the lessons' passages."""
        import numpy as np

        vectors, ids = map(np.concatenate, zip(*map(as_arrays, self._view.catalog.vectors(self._rows)), strict=True))
        return vectors[np.argsort([self._rows[id_] for id_ in ids.tolist()])]

    def _row(self, vector: int | None) -> int:
        assert vector is not None
        return self._rows.setdefault(vector, len(self._rows))
