"""Guesses a document's language from its script and its stop words.

It errs towards English, which is also the right treatment for code, logs and tables.
"""

import re

from rag_cli.text.terms import FUNCTION_WORDS, STEMMED, without_stop_words

SAMPLE = 3000
_LETTERS = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile("[^\x00-\u024f\u1e00-\u1eff]")


def language_of(text: str) -> str:
    """One of `STEMMED`, or "other"."""
    sample = _LETTERS.findall(text[:SAMPLE].lower())
    letters = "".join(sample)
    foreign_script = len(_NOT_LATIN.findall(letters)) > 0.3 * len(letters)
    english = sum(word in FUNCTION_WORDS for word in sample)
    if not sample or (english > 0.25 * len(sample) and not foreign_script):
        return "english"
    longer = [word for word in sample if len(word) > 1]  # Single letters are variables as often as words.
    joined = " ".join(longer)
    stops = {name: len(longer) - len(without_stop_words(name).analyze(joined)) for name in STEMMED[1:]}
    best = max(stops, key=lambda name: stops[name])
    if stops[best] > max(1.5 * english, 0.15 * len(sample), 1):
        return best
    accented = sum(not word.isascii() for word in sample)
    return "other" if foreign_script or accented > max(english, 0.15 * len(sample)) else "english"
