"""Mends typing slips from the words of the passages that a question found. It errs towards leaving a word alone."""

from collections.abc import Sequence
from difflib import get_close_matches

from rag_cli.models.loader import Models
from rag_cli.models.vocabulary import has_word
from rag_cli.search.find import Hit
from rag_cli.search.languages import crosses
from rag_cli.search.question import Question
from rag_cli.store.store import View
from rag_cli.text.terms import content_terms, words

SHORTEST = 6
ALIKE = 0.86
"""One letter in seven may differ."""


def slips(view: View, question: Question, hits: Sequence[Hit], models: Models) -> dict[str, str]:
    """Each with its mended form. A name is no slip, nor is a word that the index or the embedder's vocabulary has."""
    typed = [word for word in words(question.text) if word.isalpha() and word.islower() and len(word) >= SHORTEST]
    unknown = [word for word in typed if (own := content_terms(word)) and not view.keywords.count(own)]
    if not unknown or any(hit.stored.document.language != "english" for hit in hits):
        return {}
    if crosses(view, question, "english", models):  # "Temperatur" is no slip for "temperature".
        return {}
    known = {word.lower() for hit in hits for word in words(hit.stored.text)}
    near = {word: match for word in unknown for match in get_close_matches(word, known, 1, ALIKE)}
    return {w: near[w] for w in near if not has_word(models.token_limit(view.catalog.embedder[0]).tokenizer, w)}
