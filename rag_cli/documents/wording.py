"""What a question wants, and which of its words say of what: two small linear models over its wording.

They know the frames of English questions, as in "which files mention …", and nothing of any subject: an unknown word
is just X to them. So they need no embedder, take a fraction of a millisecond, and take what they do not know for a
look-up. The index has the last word on all that they find. `benchmarks/documents/wording.py` fits them.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rag_cli.documents.references import Reference, Span, references_in
from rag_cli.text.terms import WORD

Intent = Literal["lookup", "summary", "gist", "about", "list", "definition", "comparison", "links", "tasks"]
"""`summary` asks outright. `gist` asks what something is about, and `about` what it says: they are look-ups unless
that is a document, a place or a speaker."""
Role = Literal["", "subject", "other", "name", "kind", "speaker", "section", "newest", "oldest", "previous", "count"]
"""`name` and `kind` tell a document, as "boiler" and "manual" do. `other` is the second thing compared, or the note
whose own links are wanted."""
Weights = Mapping[str, Mapping[str, float]]
"""For each feature, its weight for each label."""

WEIGHTS = Path(__file__).with_suffix(".json")
SURE, LIKELY = 0.8, 0.6
"""The least probability of an intent, and of one that comes to nothing unless the index bears it out."""
_CAUTIOUS = ("gist", "about", "list", "definition", "links", "tasks")
LONGEST = 60
"""A question of more words is a look-up."""


class Token(NamedTuple):
    word: str
    """In lower case; or its class, as KIND is for "report"; or FILE, PLACE, DATE, N, or X for unknown words."""
    span: Span


@dataclass(frozen=True)
class Wording:
    text: str
    intent: Intent = "lookup"
    references: Sequence[Reference] = ()
    roles: Sequence[tuple[Role, Token]] = ()

    def span(self, *roles: Role) -> Span | None:
        """From the first word in one of the roles to the last."""
        spans = [token.span for role, token in self.roles if role in roles]
        return (spans[0][0], spans[-1][1]) if spans else None

    def words(self, *roles: Role) -> str:
        return self.text[slice(*span)] if (span := self.span(*roles)) else ""


def wording_of(text: str) -> Wording:
    model, references = _model(), references_in(text)
    tokens = tokens_of(text, references, model["vocabulary"])
    if not 0 < len(tokens) <= LONGEST:
        return Wording(text, references=references)
    words = [token.word for token in tokens]
    intent, sure = _likeliest(intent_features(words), model["intents"])

    def tagged(intent: Intent) -> Wording:
        roles = [_likeliest(role_features(words, at, intent), model["roles"])[0] for at in range(len(words))]
        return Wording(text, intent, references, list(zip(roles, tokens, strict=True)))

    wording = tagged(intent if sure >= (LIKELY if intent in ("gist", "about", "definition") else SURE) else "lookup")
    has_more = any(token.word == "X" and not role for role, token in wording.roles)  # Words that it cannot place.
    is_strange = (
        wording.intent == "list" and frame_of(words, [role for role, _ in wording.roles]) not in model["frames"]
    )
    return tagged("lookup") if is_strange or (has_more and wording.intent in _CAUTIOUS) else wording


def frame_of(words: Sequence[str], roles: Sequence[str]) -> str:
    """The words round the subject. "Which files are backed up?" has a frame that no request for a list has."""
    own = [at for at, role in enumerate(roles) if role == "subject"]
    return f"{['^', *words][own[0]]} … {'$' if own[-1] == len(words) - 1 else 'more'}" if own else ""


def tokens_of(text: str, references: Sequence[Reference], vocabulary: Mapping[str, str]) -> list[Token]:
    tokens = [Token(reference.kind.upper(), reference.span) for reference in references]
    for match in WORD.finditer(text):
        if not any(start < match.end() and match.start() < end for _, (start, end), *_ in references):
            word = match[0].lower().replace("’", "'")
            stem, end = word.removesuffix("'s"), match.end() - (2 if word.endswith("'s") else 0)
            tokens.append(Token(vocabulary.get(stem, "N" if stem.isdigit() else "X"), (match.start(), end)))
            tokens += [Token("'s", (end, match.end()))] if stem != word else []
    merged: list[Token] = []
    for token in sorted(tokens, key=lambda token: token.span):
        runs_on = merged and token.word == merged[-1].word == "X" and text[merged[-1].span[1]] != ","
        merged.append(Token("X", (merged.pop().span[0], token.span[1])) if runs_on else token)
    return merged


def intent_features(words: Sequence[str]) -> set[str]:
    padded = ["^", *words, "$"]
    pairs = [f"{one} {other}" for one, other in pairwise(padded)]
    triples = [" ".join(padded[at : at + 3]) for at in range(len(words))]
    return {"", *words, *pairs, *triples, *(f"longer than {n}" for n in (4, 7, 10, 14) if len(words) > n)}


def role_features(words: Sequence[str], at: int, intent: str) -> set[str]:
    far, before, word, after, beyond = ["^", "^", *words, "$", "$"][at : at + 5]
    near = (f"{before} [{word}]", f"[{word}] {after}", f"{far} {before} []", f"[] {after} {beyond}")
    close = (f"[{word}]", f"{before} []", f"[] {after}", f"{before} [] {after}")
    around = (*(f"{earlier} … []" for earlier in words[:at]), *(f"[] … {later}" for later in words[at + 1 :]))
    return {"", intent, *near, *close, *(f"{intent}: {feature}" for feature in (*close[:3], *around))}


def _likeliest(features: Iterable[str], weights: Weights) -> tuple[Any, float]:
    scores = dict(weights[""])
    for feature in filter(None, features):
        for label, weight in weights.get(feature, {}).items():
            scores[label] += weight
    best = max(scores, key=scores.__getitem__)
    return best, 1 / sum(math.exp(score - scores[best]) for score in scores.values())


@cache
def _model() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))
