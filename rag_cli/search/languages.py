"""A question's language beside the documents', and the words that a compounding language adds to a search."""

from collections.abc import Mapping

from rag_cli.models.interfaces import Embedder
from rag_cli.models.loader import Models
from rag_cli.search.question import Question
from rag_cli.store.store import View
from rag_cli.text.compounds import COMPOUNDING, long_words, parts_of
from rag_cli.text.terms import STEMMED, is_function_word, terms, words

PART_WEIGHT = 0.5
"""What a word is worth inside a compound, and what half of a compound is worth, beside the word itself."""


def language_asked(view: View, text: str) -> str:
    """One of `STEMMED`, or "other". Empty where nothing tells, as for a few keywords that the documents have.

    A question has few stop words, and languages share some. So the documents' words are the second witness.
    """
    said = words(text)
    votes = {name: sum(is_function_word(word, name) for word in said) for name in (*view.languages, *STEMMED)}
    most = max(votes.values())
    first, *level = (name for name in votes if votes[name] == most)
    if most > 1 and not level:
        return first
    telling = [word for word in said if word.isalpha() and not is_function_word(word, first)]
    known = sum(any(view.keywords.frequency(t) for name in view.languages for t in terms(w, name)) for w in telling)
    if 2 * known > len(telling) or not telling:
        return first if most > 1 or (most and not level and first == "english") else ""
    return "other" if level else first


def multilingual_embedder(view: View, models: Models) -> Embedder | None:
    """One whose vectors the index has."""
    return next((own for space in view.spaces if (own := models.index_embedder(*space)).multilingual), None)


def crosses(view: View, question: Question, language: str, models: Models) -> bool:
    """Whether text in that language is found by its meaning alone, for a question in another."""
    is_other = language_asked(view, question.typed or question.text) not in ("", language)
    return is_other and multilingual_embedder(view, models) is not None


def can_rerank(view: View, question: Question, language: str, models: Models) -> bool:
    """Most rerankers need both the question and the text in English."""
    return models.reranker().multilingual or (language == "english" and not crosses(view, question, language, models))


def with_parts(view: View, query: str, weights: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """The query's terms with the halves of its compounds, and those of them to look for inside compounds."""
    languages = [language for language in view.languages if language in COMPOUNDING]
    if not languages or language_asked(view, query) in set(STEMMED) - COMPOUNDING:
        return dict(weights), {}
    language, frequency = languages[0], view.keywords.frequency
    # A word that only the English documents have, such as "password", stays whole.
    long = [w for w in long_words(query, language) if frequency(w, "long") or not any(map(frequency, terms(w)))]
    halves = [part for word in long for part in parts_of(word, language, frequency)]
    whole = dict.fromkeys(halves, PART_WEIGHT) | dict(weights)
    return whole, {term: PART_WEIGHT * weight for term, weight in whole.items()}
