"""The reader: a FLAN-T5 model that judges a short text, mostly by the first token of its reply.

The prompts follow the wording of the tasks that FLAN-T5 was tuned on: SQuAD 2, QNLI and BoolQ.
"""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rag_cli.models.interfaces import Continuity, Extract
from rag_cli.models.logits import logsumexp
from rag_cli.models.onnx.t5 import END, T5, UNKNOWN, Encoded
from rag_cli.models.prepare.damage import loading
from rag_cli.text.language import language_of
from rag_cli.text.runs import propose

EXTRACT = '{text}\n{question} (If the question is unanswerable, say "unanswerable")'
RELEVANCE = 'Does the sentence "{text}" answer the question "{question}"\n\nOPTIONS:\n- yes\n- no'
VERDICT = "{text}\n\nAnswer yes or no: {question}"
PURPOSE = "{question}\n\nWhat does this ask for?\n\nOPTIONS:\n- instructions\n- a fact\n- a summary"
QUESTION = "Context: {text}\nAnswer: {answer}\nWrite the question that has this answer.\nQuestion:"
NEXT_TURN = "Continue the conversation.\nA: {question}\nB: {answer}\nA:"
SAME_SUBJECT = "A: {question}\nB: {answer}\nA: {turn}\n\nIs A still asking about the same thing? Yes or no?"
LONGEST_TEXT = 2500
"""Characters. The model was trained on texts of about that length, and its time grows faster than theirs."""
LONGEST_ANSWER = 24
MOST_UNKNOWN = 0.2


class T5Reader:
    def __init__(self, model: T5) -> None:
        self._model = model
        self._first = lru_cache(256)(self._first_token)

    def knows(self, text: str) -> bool:
        tokens = self._model.tokenize(text[:LONGEST_TEXT])
        return language_of(text) == "english" and tokens.count(UNKNOWN) <= MOST_UNKNOWN * len(tokens)

    def relevance(self, question: str, text: str) -> float:
        yes, no = self._first(RELEVANCE.format(question=_asked(question), text=text[:LONGEST_TEXT]))
        return yes - no

    def is_yes_no(self, question: str) -> bool:
        """Asked with no text at all, the model guesses, and its guess is of the right kind."""
        yes, no = self._first(_asked(question))
        return math.exp(yes) + math.exp(no) > 0.15

    def wants_steps(self, question: str) -> bool:
        """It errs towards yes."""
        [first] = self._model.logprobs(self._model.encode(self._model.tokenize(PURPOSE.format(question=question))))
        return math.exp(self._opening(first, "instructions")) > 3 / 4

    def verdict(self, question: str, text: str) -> float:
        yes, no = self._first(VERDICT.format(question=_asked(question), text=text[:LONGEST_TEXT]))
        return yes - no

    def is_statement(self, heading: str) -> bool:
        """A statement is likelier after "that", and the name of a subject after "about"."""
        text = heading[: LONGEST_TEXT // 10].lower().rstrip(".")
        return self._likelihood(text, f"It is true that {text}.") > self._likelihood(text, f"This is about {text}.")

    def extract(self, question: str, text: str) -> Extract:
        model = self._model
        prompt = model.tokenize(EXTRACT.format(question=_asked(question), text=text[:LONGEST_TEXT]))
        encoded = model.encode(prompt)
        [first] = model.logprobs(encoded)
        refusal = model.tokenize("unanswerable")[0]
        refused, first[refusal] = float(first[refusal]), -np.inf
        return Extract(self._reply(prompt, encoded, [int(first.argmax())]), float(logsumexp(first)) - refused)

    def question_for(self, answer: str, text: str) -> str:
        prompt = self._model.tokenize(QUESTION.format(answer=answer, text=text[:LONGEST_TEXT]))
        return self._reply(prompt, self._model.encode(prompt), [])

    def _reply(self, prompt: list[int], encoded: Encoded, reply: list[int]) -> str:
        """Greedy decoding. A reply mostly copies the text, so what follows there is checked in one step."""
        while END not in reply and len(reply) < LONGEST_ANSWER:
            draft = propose([*prompt, *reply])
            chosen = self._model.logprobs(encoded, [*reply, *draft])[len(reply) :].argmax(axis=1).tolist()
            agreed = next((n for n, token in enumerate(draft) if token != chosen[n]), len(draft))
            reply += chosen[: agreed + 1]
        return self._model.spell(reply)

    def continuity(self, question: str, answer: str, turn: str) -> Continuity:
        turn = turn[: LONGEST_TEXT // 10]
        yes, no = self._first(SAME_SUBJECT.format(question=question, answer=answer, turn=turn))
        return Continuity(-self._likelihood(NEXT_TURN.format(question=question, answer=answer), turn), yes - no)

    def _likelihood(self, prompt: str, reply: str) -> float:
        tokens = self._model.tokenize(reply)
        rows = self._model.logprobs(self._model.encode(self._model.tokenize(prompt)), tokens)
        return float(rows[np.arange(len(tokens)), tokens].sum())

    def _first_token(self, prompt: str) -> tuple[float, float]:
        """The log-probabilities that the reply opens with yes, and with no."""
        [first] = self._model.logprobs(self._model.encode(self._model.tokenize(prompt)))
        return self._opening(first, "yes"), self._opening(first, "no")

    def _opening(self, logprobs: NDArray[np.float32], word: str) -> float:
        return float(logsumexp(logprobs[[self._model.tokenize(form)[0] for form in (word, word.title())]]))

    def close(self) -> None:
        self._first.cache_clear()


def open_reader(folder: Path, *, threads: int) -> T5Reader:
    with loading(folder):
        return T5Reader(T5(folder, threads))


def _asked(question: str) -> str:
    """Without its mark, a search query is not taken for a question."""
    return question if question.endswith(("?", ".")) else f"{question}?"
