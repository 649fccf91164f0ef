"""Whether the sources have a claim's names, identifiers and commands, and have the names in the same places.

A name is known by its capitals, so one in lower case, or in a script without capitals, is left to the reader model.
"""

import re
from collections.abc import Iterator, Sequence

from rag_cli.records import Evidence
from rag_cli.text.dates import PERIOD
from rag_cli.text.names import names_in
from rag_cli.text.runs import shared_start
from rag_cli.text.terms import fold, is_function_word, terms, words
from rag_cli.verify.figures import Fault

IDENTIFIER = re.compile(
    r"`(?P<code>[^`\n]{1,500})`|(?<![\w@./-])(?:(?P<exact>--[a-z][\w-]*|~?/[\w.-]+/[\w./-]*\w)"
    r"|(?:https?://|www\.)[^\s<>()\[\]]*[\w/]|[\w.+-]{1,64}@[\w.-]*\w"
    r"|(?P<phone>(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}\b)"
    r"|\d+\.\d+\.\d{1,3}(?:\.\d+)*(?!\d)|(?:[A-Za-z][\w-]+\.[a-z]{2,4}\b(?:/[\w/-]*\w)?|[A-Za-z]+(?:_\w|\d)|[A-Z]+-\d)(?:[\w.-]*\w)?)",
    re.ASCII,
)
_DAYS = {
    "monday": "M|Mo|Mon", "tuesday": "T|Tu|Tues?", "wednesday": "W|We|Weds?", "thursday": "R|Th|TH|Thu|Thurs?",
    "friday": "F|Fr|Fri", "saturday": "Sa|Sat", "sunday": "Su|Sun",
}  # fmt: skip
_TIMETABLE = re.compile(r"\b" + "".join(f"(?:({short})[/,& ]{{0,2}})?" for short in _DAYS.values()) + r"\b")
REACH = 4
"""How many words on each side of a name tell its place."""


def code_fault(lines: Sequence[str], sources: Sequence[Evidence]) -> Fault | list[Evidence]:
    """A command is right to the letter or not at all. Without a fault, gives the sources that hold the lines."""
    held = {source: f" {' '.join(source.text.replace('`', ' ').split())} " for source in sources}
    holders = []
    for line in (" ".join(line.replace("`", " ").split()) for line in lines):
        holder = next((s for s in held if any(f" {line}{end}" in held[s] for end in (" ", ". ", ", "))), None)
        if holder is None:
            return Fault(f"the sources do not have `{line}`.")
        holders.append(holder)
    return holders


def identifier_fault(claim: str, context: str) -> Fault | None:
    context = " ".join(context.split())
    for match in IDENTIFIER.finditer(claim):
        written = " ".join((match["code"] or match[0]).split())
        if match["code"] or match["exact"]:
            pattern = re.escape(written)
        elif match["phone"]:
            pattern = r"\W{0,2}".join(re.findall(r"\d+", written))
        else:  # "CS568" is also written "CS 568".
            pattern = "(?i:" + "[ -]?".join(map(re.escape, re.split(r"(?<=[A-Za-z])-?(?=\d)", written))) + ")"
        is_found = re.search(rf"(?<![\w@-]){pattern}(?![\w@]|[.-]\d)", context, re.ASCII)
        if not is_found and not PERIOD.fullmatch(written):
            return Fault(f"the source does not have {match[0]}.")
    return None


def name_fault(claim: str, sources: Sequence[Evidence], context: str, language: str) -> Fault | None:
    """`context` is all that may lend a name: the passages, their titles and the question."""
    known = _spellings(context)
    if fault := _exchange(claim, sources, context, known):
        return fault
    if language == "german":  # Every noun has a capital, and another noun may be a fair paraphrase.
        return None
    for name in names_in(claim):
        opens = re.search(rf"(?:^|[.:!?]\s)\W*{re.escape(name)}", claim)  # "Contact Ana" is not a name.
        if _initials(name) not in known:
            for word in re.split(r"[ /-]", name)[bool(opens) :]:
                if word[:1].isupper() and not is_function_word(word) and not _forms(word) & known:
                    return Fault(f"the source does not mention {word}.")
    return None


def _forms(word: str) -> set[str]:
    """The entries of `_spellings` by which a word is known: as itself, as a longer word's start, or by its own."""
    plain = fold(re.sub(r"['’]s?$|\.|(?<=[A-Z])s$", "", word))
    forms = {plain, f"{plain}…", *terms(plain)[:1]}
    forms |= {f"{plain[:n]}+" for n in range(max(4, len(plain) - 4), len(plain) + 1)}
    if len(plain) > 4:  # "Italy" from "Italian".
        forms.add(f"{plain[:-1]}…")
    if len(plain) > 2 and word.isupper():  # "USA" from "United States".
        forms.add(plain[:-1])
    return forms


def _spellings(text: str) -> set[str]:
    """The text's words, its names' initials, and the days of a timetable such as "MWF".

    "egypt…" says that a name starts so, and "egypt+" that a name is so but for its ending.
    """
    known = set(terms(text))
    for word in {part for whole in words(text) for part in re.split(r"[/-]|['’]s$", whole) if part}:
        plain = fold(word).replace(".", "")[:30]
        known |= {plain, plain.removesuffix("s"), plain.rstrip("0123456789")}
        if word[0].isupper():
            known |= {f"{plain[:n]}…" for n in range(3, len(plain) + 1)} | {f"{plain}+", f"{plain[:-1]}+"}
    for run in re.findall(r"\b[A-Z][\w.]*(?:[ -](?:(?:of|and|for|the|&) ){0,2}[A-Z][\w.]*)+", text):
        letters = _initials(run)
        known |= {letters[at : at + n] for at in range(len(letters)) for n in range(2, 7)}
    for match in _TIMETABLE.finditer(text):
        known |= {day for day, short in zip(_DAYS, match.groups(), strict=True) if short and len(match[0].strip()) > 1}
    return known


def _initials(name: str) -> str:
    letters = [word[0] for word in re.split(r"[ -]", name) if word[:1].isupper()]
    return fold("".join(letters)) if len(letters) > 1 else name


def _exchange(claim: str, sources: Sequence[Evidence], context: str, known: set[str]) -> Fault | None:
    """Where the claim follows a source word for word on both sides of a name, but the source has another name."""
    inside = set(re.findall(r"(?<=[a-z,] )[A-Z]\w+", f"{claim}\n{context}"))
    places = [(source, *place) for source in sources for place in _places(source.text, inside)]
    for name, before, after in _places(claim, inside):
        # A name that the source has may have moved, as in a passive, so its place must agree more closely.
        fits, least = [], 2 if any(_forms(word) & known for word in name.split()) else 1
        for source, theirs, left, right in places:
            one, other = shared_start(before, left), shared_start(after, right)
            has_content = any(w != "•" and not is_function_word(w) for w in before[:one] + after[:other])
            if (
                has_content
                and one >= min(least, len(before))
                and other >= min(least, len(after))
                and one + other > 3 - least
            ):
                fits.append((one + other, theirs, source))
        if fits and not any(_are_one(name, theirs, context) for _, theirs, _ in fits):
            _, theirs, source = max(fits, key=lambda fit: fit[0])
            return Fault(f"the source says {theirs}, not {name}.", source)
    return None


def _places(text: str, inside: set[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each name, or list of names, with the words before and after it, nearest first. Other names read "•"."""
    tokens: list[str] = []
    names: dict[int, str] = {}
    for n, word in enumerate(re.sub(r"['’]s$", "", word) for word in words(text)):
        if not word[0].isupper() or is_function_word(word) or (n == 0 and word not in inside):
            tokens.append(fold(word))
        elif tokens[-1:] == ["•"]:
            names[len(tokens) - 1] += f" {word}"
        elif tokens[-2:-1] == ["•"] and tokens[-1] in ("and", "or", "of", "und"):
            joint = tokens.pop()
            names[len(tokens) - 1] += f" {joint} {word}"
        else:
            names[len(tokens)] = word
            tokens.append("•")
    for at, name in names.items():
        yield name, tokens[max(0, at - REACH) : at][::-1], tokens[at + 1 : at + 1 + REACH]


def _are_one(name: str, other: str, context: str) -> bool:
    """As "UK" and "United Kingdom" are, and "Denver" and "Broncos" where the passage has "Denver Broncos"."""
    known = _spellings(other)
    if _initials(name) in known or any(_forms(word) & known for word in name.split() if word[0].isupper()):
        return True
    return f"{name} {other}" in context or f"{other} {name}" in context
