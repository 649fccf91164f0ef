"""Names in a text. A name is known by its capitals, so one typed in lower case is missed."""

import re

from rag_cli.text.dates import PERIOD
from rag_cli.text.terms import WORD, is_function_word

_POSSESSIVE = re.compile(r"['’]s$")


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
