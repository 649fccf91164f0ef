"""Words that are written as one, such as "Mindesturlaub", and their parts.

There is no dictionary, so a part is known by its letters alone. That errs towards finding too much.
"""

import re
from collections.abc import Callable, Iterable

from rag_cli.text.terms import fold, is_function_word, terms

COMPOUNDING = frozenset(("german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian"))
PART, REST = 4, 3
"""The fewest letters of a part that is looked for, and of the rest of its compound. "Art" is no part of "Start"."""
LONGEST_PART = 30
_LETTER = "[a-zæø]"
"""Those that these languages have once folded. Tantivy takes twenty times as long to compile a pattern with a dot."""
_LONG_WORD = re.compile(rf"[^\W\d_]{{{PART + REST},}}")


def long_words(text: str, language: str) -> list[str]:
    """Those that may be compounds. They are not stemmed: "Sonderzahlung" would lose an ending that "Zahlung" keeps."""
    return _LONG_WORD.findall(fold(text)) if language in COMPOUNDING else []


def compound_pattern(stem: str) -> str | None:
    """For the long words of which it is a part, in Python and in Tantivy. The shortest stems must open or end one."""
    if not (stem.isalpha() and PART <= len(stem) <= LONGEST_PART):
        return None
    rest, ending = f"{_LETTER}{{{REST},}}", _LETTER + ("{0,2}" if len(stem) == PART else "*")
    return f"{stem}{rest}|{rest}{stem}{ending}"


def parts_of(word: str, language: str, is_known: Callable[[str], object]) -> list[str]:
    """The stems of its two halves, cut where most of it is known. One half will do.

    The stemmer takes off what joins them, as the "s" of "Urlaubsanspruch".
    """

    def known(half: str) -> list[str]:
        return [stem for stem in terms(half, language) if is_known(stem) and not is_function_word(half, language)]

    cuts = (known(word[:at]) + known(word[at:]) for at in range(REST, min(len(word), 2 * LONGEST_PART) - REST + 1))
    best = max(cuts, key=lambda stems: (len(stems), len("".join(stems))), default=[])
    return best if len("".join(best)) >= PART else []


def held_terms(wanted: Iterable[str], text: str, language: str) -> set[str]:
    """Those that the text has: as words, inside its compounds, or as two words for one."""
    own = set(terms(text, language))
    if language not in COMPOUNDING:
        return own.intersection(wanted)
    long, starts = long_words(text, language), {term[:REST] for term in own}

    def is_in_compounds(term: str) -> bool:
        pattern = compound_pattern(term)
        is_part = pattern and any(re.fullmatch(pattern, word) for word in long if term in word)
        return bool(is_part) or (term[:REST] in starts and len(parts_of(term, language, own.__contains__)) > 1)

    return {term for term in wanted if term in own or is_in_compounds(term)}
