"""Names and years in a text. A name is known by its capitals, so one typed in lower case is missed."""

import re

from rag_cli.text.terms import WORD, is_function_word

_YEAR = re.compile(r"(?<![\d$€£])(?<!\d[.,])((?:1[6-9]|20)\d\d)(?![\d%]|[.,]\d)|\b[FC]Y ?'?(\d\d)(?!\d)")
PERIOD = re.compile(r"(?:[FC]Y)?\d{2,4}(?:[QH][1-4])?|[QH][1-4](?:[FC]Y)?\d*|[FC]Y", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s$")


def years_in(text: str) -> list[int]:
    return sorted({int(match[1] or "20" + match[2]) for match in _YEAR.finditer(text)})


def parts_of_year(text: str) -> set[str]:
    """Quarters and halves, as "q2" and "h1"."""
    spelled = re.findall(r"\b(first|second|third|fourth) (?:\w+ )?(q)uarter", text.lower())
    ordinals = ["first", "second", "third", "fourth"]
    return {
        *re.findall(r"(?<![a-z])[qh][1-4](?!\d)", text.lower()),
        *(f"q{ordinals.index(n) + 1}" for n, _ in spelled),
    }


def names_in(text: str) -> list[str]:
    """Runs of capitalised words. A sentence's first word counts only with other capitals in or after it."""
    runs: list[list[re.Match[str]]] = []
    for match in WORD.finditer(text):
        word = match[0]
        if not any(map(str.isupper, word)) or is_function_word(word) or PERIOD.fullmatch(word):
            continue
        last = runs[-1][-1] if runs else None
        if last and text[last.end() : match.start()] == " " and not _POSSESSIVE.search(last[0]):
            runs[-1].append(match)
        else:
            runs.append([match])
    found = []
    for run in runs:
        opens = text[max(0, run[0].start() - 4) : run[0].start()].rstrip(' \n"“*')[-1:] in (
            "",
            ".",
            "?",
            "!",
            ":",
        )
        if not (opens and len(run) == 1 and run[0][0].istitle() and run[0][0][0].isalpha()):
            found.append(_POSSESSIVE.sub("", " ".join(match[0] for match in run)))
    return list(dict.fromkeys(found))
