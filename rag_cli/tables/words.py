"""Cuts questions, headers and cells into the same small words, so that they can be matched."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from rag_cli.text.dates import FISCAL_YEAR, MONTH_NAMES, MONTHS, year_of
from rag_cli.text.numbers import CARDINALS, ORDINALS
from rag_cli.text.terms import FUNCTION_WORDS, fold, terms

_PIECE = re.compile(
    rf"{FISCAL_YEAR}|\d+(?:[.,]\d+)*(?:(?:st|nd|rd|th)(?![a-z]{{3}}))?"
    r"|n['’]t\b|[^\W\d_]+(?=n['’]t\b)|[^\W\d_]+|[%<>]"
)
_AFFIX = re.compile(r"['’](?:s|ve|re|ll|d|m)\b|\bFY(?= ?\d{4})")
"""What clings to a word and narrows nothing: the 's of "Priya's", and the FY of "FY2019"."""
_SYMBOLS = {"%": "percent", "<": "under", ">": "over", "n't": "not", "n’t": "not"}
_IRREGULAR = {
    "spent": "spend", "paid": "pay", "sold": "sell", "bought": "buy", "sent": "send", "lent": "lend", "won": "win",
    "built": "build", "taken": "take", "given": "give", "written": "write", "driven": "drive",
}  # fmt: skip
"""Participles that head columns, with their verbs' stems, which the stemmer does not find."""
_IRREGULAR |= {f"un{participle}": f"un{verb}" for participle, verb in _IRREGULAR.items()}


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without case or accents."""
    stem: str
    start: int
    end: int
    capital: bool
    """Whether it has a capital letter that the start of the question does not explain."""

    @property
    def is_content(self) -> bool:
        return self.text not in FUNCTION_WORDS or self.capital

    @property
    def is_ordinal(self) -> bool:
        return self.text in ORDINALS or (self.text[0].isdigit() and self.text[-1].isalpha())

    @property
    def number(self) -> float | None:
        if self.text[0].isdigit():
            return float(self.stem) if re.fullmatch(r"\d+(?:\.\d+)?", self.stem) else None
        return next((float(names.index(self.text)) for names in (CARDINALS, ORDINALS) if self.text in names), None)


def words_of(text: str) -> list[Word]:
    return [
        Word(
            plain,
            stem,
            *piece.span(),
            piece.start() > 0 and piece[0] != "I" and piece[0][0].isupper() and not piece["fiscal"],
        )
        for piece in _PIECE.finditer(_AFFIX.sub(lambda affix: " " * len(affix[0]), text))
        for plain, stem in _analyzed(piece[0])
    ]


def stems(text: str) -> list[str]:
    return [stem for piece in _PIECE.finditer(_AFFIX.sub("", text)) for _, stem in _analyzed(piece[0])]


@lru_cache(maxsize=50_000)
def _analyzed(piece: str) -> list[tuple[str, str]]:
    if stem := _IRREGULAR.get(piece.lower()):
        return [(piece.lower(), stem)]
    fiscal = re.fullmatch(FISCAL_YEAR, piece) if piece[0] in "FCfc" else None
    plain = str(year_of(fiscal)) if fiscal else _SYMBOLS.get(piece) or fold(piece)
    if plain[:1].isdigit():
        return [(plain, re.sub(r",(?=\d{3}(?!\d))|[a-z]+", "", plain).replace(",", "."))]
    found = [MONTH_NAMES[MONTHS[plain] - 1][:3].lower()] if plain in MONTHS else terms(plain)
    return [(plain if len(found) == 1 else stem, stem) for stem in found]


def is_misspelt(typed: str, known: str) -> bool:
    """Whether two stems differ by a slip, or by an ending that the stemmer leaves: "italian" and "itali"."""
    if min(len(typed), len(known)) < 4 or not (typed.isalpha() and known.isalpha()) or abs(len(typed) - len(known)) > 4:
        return False
    if typed[0] != known[0]:
        return False
    if typed.startswith(known) or known.startswith(typed):  # "over" is not "overdue", nor "cashback" "cash".
        return min(len(typed), len(known)) > 4 or abs(len(typed) - len(known)) == 1
    if sorted(typed) == sorted(known):
        return True
    shared = sum(block.size for block in SequenceMatcher(None, typed, known).get_matching_blocks())
    longest = max(len(typed), len(known))
    return longest > 4 and longest - shared <= 1 + (longest > 8)
