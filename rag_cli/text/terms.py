"""Text as search terms. Documents and queries pass through the same function, so they always meet."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
"""Thai, Lao, Japanese, Chinese and Korean, which are indexed as overlapping pairs of characters."""
_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"  # Indic vowel signs are not in \w.
WORD = re.compile(rf"[{UNSPACED}]+|{_LETTER}+(?:(?:[-./:@&'’]|,(?=\d{{3}}\b)){_LETTER}+)*(?:\+\+|#)?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SEAM = re.compile(r"[-_./:@&'’+#]+|(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640\u00ad\u200b-\u200f]")
_CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))$")
LONGEST = 80

STEMMED = (
    "english", "german", "french", "spanish", "italian", "portuguese", "dutch",
    "swedish", "danish", "norwegian", "finnish", "hungarian", "russian",
)  # fmt: skip
FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being both but by can cannot could did do does
    doing during each for from had has have having he her hers him his how i if in into is it its many may me
    might much must my no not of on onto or our s shall she should so some such t than that the their them then
    there these they this those to upon us was we were what when where whether which while who whom whose why
    will with within would you your""".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    return WORD.findall(text if text.isascii() else _MARKS.sub("", unicodedata.normalize("NFKC", text)))


def terms(text: str, language: str = "english") -> list[str]:
    """Folded stems. An identifier such as `INC-2041` or `loadUserPrefs` comes whole and in parts."""
    analyze = _analyzer(language)
    return [term for word in words(text) for term in analyze(word)]


def content_terms(text: str, language: str = "english") -> list[str]:
    """The terms of the words that carry meaning, each once."""
    kept = " ".join(word for word in words(text) if not is_function_word(word, language))
    return list(dict.fromkeys(terms(kept, language)))


def is_function_word(word: str, language: str = "english") -> bool:
    if len(word) > 1 and word.isupper():  # US, IT, WHO
        return False
    if language == "english":
        return _CONTRACTION.sub("", word.lower()) in FUNCTION_WORDS or word.lower() in ("can't", "won't")
    return language in STEMMED and not without_stop_words(language).analyze(word.lower())


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED.match(word))


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())))


@cache
def without_stop_words(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(language)).build()


@cache
def _analyzer(language: str) -> Callable[[str], tuple[str, ...]]:
    builder = TextAnalyzerBuilder(Tokenizer.raw())
    stem = (builder.filter(Filter.stemmer(language)) if language in STEMMED else builder).build().analyze

    @lru_cache(maxsize=200_000)
    def analyze(word: str) -> tuple[str, ...]:
        if is_unspaced(word):
            return tuple(word[i : i + 2] for i in range(max(1, len(word) - 1)))
        word = re.sub(r"['’]s$|,", "", word[:LONGEST])
        parts = [stem(fold(part))[0] for part in _SEAM.split(word) if fold(part)]
        whole = fold(word).replace("’", "'")
        if whole.isalpha():
            whole = stem(whole)[0]  # "JavaScript" must meet "javascript".
        return tuple(dict.fromkeys(filter(None, [whole, *parts])))

    return analyze


def squashed(text: str) -> str:
    """Its letters and digits alone, by which two spellings of a title compare."""
    return re.sub(r"[\W_]", "", fold(text))
