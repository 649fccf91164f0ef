"""A Jeopardy clue by RAG-Token: given the answer, write facts about it from different passages.

Left to itself a small model takes the whole clue from one passage, so this departs from Lewis et al. 2020.
The prior is uniform. Within a clause it follows the posterior, so that a clause keeps to one passage, and
a passage that has had its clause drops out. The second clause opens with a verb that a passage gives the
topic. Tokens that would name the answer are passed over, and a clause that runs on, stutters or fails the
check is written again from the other passages.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise

import numpy as np

from rag_cli.decoders.beam import Choice, best_of, choose
from rag_cli.decoders.token import mix, under_each
from rag_cli.models.interfaces import Streams
from rag_cli.models.logits import log_softmax
from rag_cli.text.sentences import sentence_ends
from rag_cli.text.terms import terms, words

CLAUSE_TOKENS = 40
TRIED_TOKENS = 50
NEARLY = 0.85
_BREAK = re.compile(r", and|;|\n")
_OPEN_BRACKET = re.compile(r" ?\([^()]*$")


def first_clause(text: str) -> str:
    end = min([*sentence_ends(text), *(match.start() for match in _BREAK.finditer(text))], default=None)
    return text if end is None else _OPEN_BRACKET.sub("", text[:end])


def stutters(text: str) -> bool:
    """A word twice running, or three words over again. The check cannot see that, as each word is in the source."""
    said = words(text.lower())
    triples = list(zip(said, said[1:], said[2:], strict=False))
    return len(set(triples)) < len(triples) or any(one == other for one, other in pairwise(said))


@dataclass(frozen=True)
class ClueWriter:
    streams: Streams
    k: int
    hidden: frozenset[str]
    """The words that would give the answer away."""
    verbs: dict[int, int]
    """For each passage that has the topic as its subject, the token that follows."""

    def clause(self, before: Sequence[Choice], start: str, unused: list[int]) -> tuple[list[Choice], int]:
        """The clue with one more clause, and the passage that it came from. Posteriors are under an even prior."""
        forced = [*(choice.token for choice in before), *self.streams.tokenize(start)]
        even = log_softmax(np.zeros(self.k, np.float32))
        led = [z for z in unused if before and z in self.verbs]
        unused = led or unused
        prior = even[unused]
        choices: list[Choice] = []
        while not (cut_off := len(choices) == len(forced) + CLAUSE_TOKENS):
            [rows] = under_each(self.streams, [tuple(choice.token for choice in choices)], self.k)
            if len(choices) < len(forced):
                token = forced[len(choices)]
            else:
                logprobs = mix(prior, rows[unused]).logprobs
                if led and len(choices) == len(forced):
                    token = max((self.verbs[z] for z in led), key=lambda verb: logprobs[verb])
                else:
                    token = self._best_allowed(choices, best_of(logprobs, TRIED_TOKENS))
                prior = log_softmax(prior + rows[unused, token])
            if self.streams.ends(token):
                break
            choices.append(choose(mix(even, rows), token))
            if first_clause(written := self.text(choices[len(forced) :])) != written:
                break
        whole = "" if cut_off else first_clause(self.text(choices[len(forced) :])).rstrip(".,; \n")
        while len(choices) > len(forced) and self.text(choices[len(forced) : -1]).startswith(whole):
            choices.pop()
        return choices, unused[int(prior.argmax())]

    def text(self, choices: Sequence[Choice]) -> str:
        return b"".join(self.streams.piece(choice.token) for choice in choices).decode(errors="replace")

    def names_answer(self, text: str) -> bool:
        return bool(set(terms(text)) & set(terms(" ".join(self.hidden))))

    def gives_away(self, text: str) -> bool:
        """Denied a word's usual tokens, a large model spells it nearly: "Frrench"."""
        hidden, said = [word.lower() for word in self.hidden], re.findall(r"\w+", text.lower())
        return self.names_answer(text) or any(get_close_matches(word, hidden, cutoff=NEARLY) for word in said)

    def _best_allowed(self, choices: Sequence[Choice], tokens: list[int]) -> int:
        def is_allowed(token: int) -> bool:
            word = "".join(words(self.text([*choices[-8:], Choice(token, 0.0)]))[-1:])
            begins = len(word) > 2 and any(name.startswith(word) for name in self.hidden if name[0].isupper())
            return not (begins or self.names_answer(word))

        return next(filter(is_allowed, tokens), tokens[0])
