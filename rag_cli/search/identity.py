"""Which documents a question names, by their folders, file names, titles and opening text.

The page that holds a fact often never says whose it is or of what year; only the document does.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from rag_cli.search.languages import language_asked
from rag_cli.search.question import Question
from rag_cli.store.keyword_files import name_of
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.dates import PERIOD, years_in
from rag_cli.text.periods import parts_of_year
from rag_cli.text.terms import fold, is_function_word, terms, words

MOST = 150
"""Words that fit more documents than this do not name any."""
BY_OPENING = 0.6
BY_PLAIN_WORD = 0.5
EARLIER_YEAR = 0.3
"""A document of a later year usually covers the earlier ones too, and never the reverse."""


@dataclass(frozen=True)
class Named:
    fit: dict[int, float] = field(default_factory=dict)
    """Document ids, with 1 for those that fit best."""
    sure: bool = False
    """A file's own name holds a name from the question, or two of its words."""
    spent: frozenset[str] = frozenset()
    """The words that did the naming. Inside the document they tell nothing."""


def named_documents(view: View, question: Question, allowed: set[int] | None) -> Named:
    evidence: dict[int, dict[str, float]] = defaultdict(dict)
    in_file_name: dict[int, set[str]] = defaultdict(set)
    proper = {word for name in question.names for word in words(name)}
    for phrase, spelling in _spellings(question, language_asked(view, question.text)):
        whole, *parts = terms(spelling) or [""]  # 3M_2018.pdf has the parts of "3M", and not the whole.
        found = view.keywords.cards("name", [whole], MOST + 1) or view.keywords.cards("name", parts, MOST + 1)
        if len(found) <= MOST:
            for document in found:
                evidence[document] |= {word: 1.0 if word in proper else BY_PLAIN_WORD for word in phrase}
                in_file_name[document].update(phrase)
    for name in question.names:
        if len(found := view.keywords.cards("opening", terms(name), MOST + 1)) <= MOST:
            for document in found:
                evidence[document] = dict.fromkeys(words(name), BY_OPENING) | evidence[document]
    documents = [
        document
        for document in view.catalog.documents(evidence)
        if (allowed is None or document.id in allowed) and (document.chunks > 1 or in_file_name[document.id])
    ]
    if not documents:
        return Named()
    periods = _period_fits(view, question, documents)
    scores = {document.id: sum(evidence[document.id].values()) + periods[document.id] for document in documents}
    best = max(scores, key=lambda id_: scores[id_])
    own = in_file_name[best]
    sure = bool(own & proper) or len(own) + (periods[best] >= 1) > 1
    spent = own if sure else set(evidence[best])
    return Named({id_: 3 ** (score - scores[best]) for id_, score in scores.items()}, sure, frozenset(spent))


def _spellings(question: Question, language: str) -> list[tuple[tuple[str, ...], str]]:
    """The question's words, and its pairs of words run together, as in BESTBUY_2019.pdf."""
    plain = [word.removesuffix("'s").removesuffix("’s") for word in words(question.text)]

    def telling(word: str) -> bool:
        is_empty = is_function_word(word) or is_function_word(word, language)
        return not (is_empty or PERIOD.fullmatch(word) or word.isdigit())

    pairs: list[tuple[tuple[str, ...], str]] = [
        (pair, fold("".join(pair))) for pair in pairwise(plain) if all(map(telling, pair))
    ]
    return [((word,), word) for word in plain if telling(word)] + pairs


def _period_fits(view: View, question: Question, documents: list[Document]) -> dict[int, float]:
    years = question.years
    parts = parts_of_year(question.text)
    opened = set(view.keywords.cards("opening", [str(years[-1])], view.keywords.size)) if years else set()
    fits = {}
    for document in documents:
        name = name_of(document)
        own = years_in(name)
        if years and own:
            is_soon_after = any(year <= own[-1] <= year + 2 for year in years)
            fit = 1.0 if years[-1] in own else EARLIER_YEAR if is_soon_after else 0.0
        else:
            fit = BY_OPENING if document.id in opened else 0.0
        # A quarter's document is the better one only for a question about that quarter.
        own_parts = parts_of_year(name)
        fits[document.id] = fit + (0.5 if own_parts & parts else -0.25 if own_parts else 0.0)
    return fits
