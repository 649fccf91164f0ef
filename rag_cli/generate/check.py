"""Checks one sentence of an answer against the evidence: its words, names, figures and negations.

It does not understand the sentence. It catches what was added or changed, and misses true words that
were rearranged into something false.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_cli.generate.arithmetic import Stated, matches, stated_in, working
from rag_cli.records import Evidence
from rag_cli.retrieve.question import Question
from rag_cli.text.figures import Figure, figures_in
from rag_cli.text.names import names_in, years_in
from rag_cli.text.negation import disagree, negates
from rag_cli.text.terms import WORD, content_terms, fold, is_function_word, terms, words
from rag_cli.text.visible import LIST_MARKER

MOST_SOURCES = 4
NEW_WORDS_FOUND = 0.6
"""The share of a sentence's words, beyond the question's, that the evidence must have."""
PARAPHRASE = 0.7
"""The cosine at which a sentence with fewer shared words still counts as a paraphrase."""
VERDICT = re.compile(r"(yes|no)\b(?:[,.!:]\s*|$)", re.IGNORECASE)
_FILLER = frozenset(
    terms("according text document passage source states says answer called known named also")
)

Similarity = Callable[[str, str], float]


@dataclass(frozen=True)
class Finding:
    supported: bool
    sources: tuple[Evidence, ...] = ()
    note: str | None = None


def check(claim: str, evidence: Sequence[Evidence], question: Question, similarity: Similarity) -> Finding:
    if claim.startswith("```"):
        return _check_code(claim, evidence)
    marker = LIST_MARKER.match(claim)
    claim = claim[marker.end() :] if marker else claim
    verdict = VERDICT.match(claim) if question.kind == "yes_no" else None
    claim = claim[verdict.end() :] if verdict else claim
    own = [term for term in content_terms(claim) if term not in _FILLER] or terms(claim)
    asked = set(terms(question.text))
    sources = _sources(own or list(asked), asked, evidence)
    if verdict and (fault := _verdict_fault(verdict[1].lower(), question, sources or evidence[:1])):
        return Finding(False, note=fault)
    if verdict and not own:
        return Finding(True, tuple(sources or evidence[:1]))
    figures = _check_figures(claim, sources, evidence, question)
    if not figures.supported:
        return figures
    sources = list(dict.fromkeys([*sources, *figures.sources]))
    if not sources:
        return Finding(False, note="the sources do not say this.")
    fault = (
        _name_fault(claim, sources, question)
        or _negation_fault(claim, sources)
        or (
            None
            if figures.sources and figures.note
            else _word_fault(claim, own, asked, sources, similarity, question)
        )
    )
    return Finding(False, note=fault) if fault else Finding(True, tuple(sources), figures.note)


def _sources(own: Sequence[str], asked: set[str], evidence: Sequence[Evidence]) -> list[Evidence]:
    """The fewest units that hold the claim's words. Words that the question did not have count most."""
    left = {term: 0.4 if term in asked else 1.0 for term in own}
    held = {unit: set(terms(unit.text)) for unit in evidence}
    chosen: list[Evidence] = []
    while left and held and len(chosen) < MOST_SOURCES:
        gains = {unit: sum(left.get(term, 0) for term in unit_terms) for unit, unit_terms in held.items()}
        best = max(gains, key=lambda unit: (round(gains[unit], 3), unit.score))
        if gains[best] < (1 if chosen else 0.1):
            break
        chosen.append(best)
        left = {term: weight for term, weight in left.items() if term not in held[best]}
    return chosen


def _around(sources: Sequence[Evidence]) -> str:
    """The sources with their titles and lead-ins."""
    return "\n".join(f"{unit.source}\n{unit.lead} {unit.text}" for unit in sources)


def _word_fault(
    claim: str,
    own: Sequence[str],
    asked: set[str],
    sources: Sequence[Evidence],
    similarity: Similarity,
    question: Question,
) -> str | None:
    held = set(terms(_around(sources)))
    new = [term for term in own if term not in asked]
    if (
        not new
        and question.kind != "yes_no"
        and not any(fold(claim.strip(".")) in fold(unit.text) for unit in sources)
        and " or " not in question.text
    ):
        return "it only repeats the question."
    found = sum(term in held for term in new or own) / len(new or own)
    if found >= NEW_WORDS_FOUND or (
        found and max(similarity(claim, f"{u.lead} {u.text}") for u in sources) >= PARAPHRASE
    ):
        return None
    return "the sources do not say this."


def _name_fault(claim: str, sources: Sequence[Evidence], question: Question) -> str | None:
    held, asked = set(terms(_around(sources))), set(terms(question.text))
    nearby = set(terms(" ".join(f"{unit.passage.text} {unit.passage.path.stem}" for unit in sources)))
    named = [word for name in names_in(claim) for word in words(name)]
    first = next(iter(words(claim)), "")
    opens_with_name = first.istitle() and not is_function_word(first) and _rival(first, claim, sources)
    for word in [
        *named,
        *([first] if opens_with_name else []),
        *(w for w in words(claim) if re.search(r"[a-z]\d", w)),
    ]:
        whole, *parts = terms(word)
        if whole in held or (parts and held.issuperset(parts)):
            continue
        # A name from the question or from elsewhere in the passage may stand for a pronoun, but not for another name.
        if (rival := _rival(word, claim, sources)) or not (whole in asked or whole in nearby):
            return (
                f"the source says {rival}, not {word}." if rival else f"the source does not mention {word}."
            )
    return None


def _rival(word: str, claim: str, sources: Sequence[Evidence]) -> str | None:
    """Another name that the evidence has just where the claim has this one."""
    said = words(claim)
    at = said.index(word) if word in said else None
    if at is None:
        return None
    before, after = [fold(w) for w in said[max(0, at - 2) : at]], [fold(w) for w in said[at + 1 : at + 3]]
    for unit in sources:
        source = words(unit.text)
        folded = [fold(w) for w in source]
        for n, other in enumerate(source):
            same = _overlap(before[::-1], folded[max(0, n - 2) : n][::-1]) + _overlap(
                after, folded[n + 1 : n + 3]
            )
            if (
                same >= 2
                and other[0].isupper()
                and not is_function_word(other)
                and fold(other) not in map(fold, said)
            ):
                return other
    return None


def _overlap(one: Sequence[str], other: Sequence[str]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def _negation_fault(claim: str, sources: Sequence[Evidence]) -> str | None:
    own = set(content_terms(claim))
    for unit in sources:
        governed = (
            unit.block.kind == "item" and unit.lead.endswith(":") and own & set(content_terms(unit.lead))
        )
        if disagree(claim, unit.text) or (governed and disagree(claim, unit.lead)):
            # Another source may hold the very clause that the claim took.
            if not any(
                other is not unit and negates(other.text) == negates(claim)
                for other in sources[: sources.index(unit)]
            ):
                return "the source says the opposite."
    return None


def contradicts(question: Question, unit: Evidence) -> bool:
    """Whether the evidence denies what a yes-or-no question asks."""
    return disagree(question.core, unit.text) or (
        unit.lead.endswith(":") and disagree(question.core, unit.lead)
    )


def _verdict_fault(verdict: str, question: Question, sources: Sequence[Evidence]) -> str | None:
    if negates(question.core):
        return None  # "Isn't it…?" is answered either way by different speakers.
    if verdict == "yes":
        stated = {figure.digits for unit in sources for figure in figures_in(_around([unit]))}
        other_figure = any(not f.spelled and f.digits not in stated for f in figures_in(question.core))
        return "the source does not say yes." if other_figure or contradicts(question, sources[0]) else None
    # A "no" needs a denial, or a source that says something other than what was asked.
    says_all = set(terms(_around(sources))).issuperset(content_terms(question.core))
    return "the source does not say no." if says_all and not negates(_around(sources)) else None


def _check_figures(
    claim: str, sources: Sequence[Evidence], evidence: Sequence[Evidence], question: Question
) -> Finding:
    stated, used, notes = stated_in(sources), [], []
    framing = " ".join(f"{unit.source} {unit.lead}" for unit in sources)
    given = {figure.digits for figure in figures_in(framing)} | set(years_in(framing))
    nearby = {figure.digits for unit in sources for figure in figures_in(unit.passage.text)}
    given |= nearby & {figure.digits for figure in figures_in(question.text)}
    for figure in figures_in(claim):
        same = [s for s in stated if matches(figure, s, claim)]
        rival = _rival_figure(figure, claim, same, stated)
        if same and not rival:
            notes += [
                f"The table's figures are in {s.table_unit}s."
                for s in same[:1]
                if s.table_unit and not figure.scale
            ]
        elif not rival and (figure.digits in given or (figure.spelled and figure.digits == 1)):
            continue
        elif worked := working(figure, stated_in(evidence), f"{question.text} {claim}", claim):
            notes.append(f"Recomputed: {worked[0]}")
            used += [operand.unit for operand in worked[1]]
        else:
            note = (
                f"the source says {rival.text}, not {figure.text}."
                if rival
                else f"the source does not have {figure.text}."
            )
            return Finding(False, note=note)
    return Finding(True, tuple(used), " ".join(dict.fromkeys(notes)) or None)


def _rival_figure(
    figure: Figure, claim: str, same: Sequence[Stated], stated: Sequence[Stated]
) -> Figure | None:
    """Another figure that the evidence has between the same words, as 30 in "within 30 days"."""
    here = neighbours(claim, figure)

    def fit(other: Stated) -> int:
        return sum(
            bool(a) and a == b for a, b in zip(here, neighbours(other.unit.text, other.figure), strict=True)
        )

    alike = [
        s
        for s in stated
        if s.unit.block.kind != "row" and s.figure.is_year == figure.is_year and s not in same
    ]
    best = max(alike, key=fit, default=None)
    needed = 2 if same else 1
    claimed = {other.digits for other in figures_in(claim)}
    if (
        best
        and fit(best) >= needed + max(map(fit, same), default=0) - bool(same and max(map(fit, same)))
        and (not same or best.figure.digits not in claimed or fit(best) == 2 > max(map(fit, same)))
    ):
        return best.figure if fit(best) > max(map(fit, same), default=0) else None
    return None


def neighbours(text: str, figure: Figure) -> tuple[str, str]:
    before = WORD.findall(text[max(0, figure.span[0] - 30) : figure.span[0]])[-1:]
    after = WORD.findall(text[figure.span[1] : figure.span[1] + 30])[:1]
    return "".join(terms("".join(before))[:1]), "".join(terms("".join(after))[:1])


def _check_code(claim: str, evidence: Sequence[Evidence]) -> Finding:
    """A command is right to the letter or not at all."""
    held = {unit: " ".join(unit.text.split()) for unit in evidence}
    sources = []
    for line in claim.split("\n"):
        if (line := " ".join(line.split())) and not line.startswith("```"):
            holder = next((unit for unit in [*sources, *held] if line in held[unit]), None)
            if holder is None:
                return Finding(False, note=f"the sources do not have `{line}`.")
            sources.append(holder)
    return Finding(bool(sources), tuple(dict.fromkeys(sources)))
