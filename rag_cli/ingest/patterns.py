"""Patterns in the syntax of .gitignore, each set with the folder that it holds under."""

import re
import warnings
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

_AT_ANY_DEPTH = "^(?:.+/)?"
"""How pathspec begins most of its expressions."""


class Patterns:
    """Places are whole paths with forward slashes, and a folder's ends in one."""

    def __init__(self, base: str, lines: Iterable[str], *, any_case: bool = False) -> None:
        self._start, self._any_case = len(base), any_case
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Python's, about "[[" in a pattern.
            rules = [rule for line in lines for rule in _rules(line.lower() if any_case else line)]
            self._rules = [(re.compile(expression), names) for expression, names in reversed(rules)]
            # Most files match nothing, and one expression finds that out several times faster than a hundred.
            loose = "|".join(one.removeprefix(_AT_ANY_DEPTH) for one, _ in rules if one.startswith(_AT_ANY_DEPTH))
            others = [one for one, _ in rules if not one.startswith(_AT_ANY_DEPTH)]
            self._any = re.compile("|".join([f"{_AT_ANY_DEPTH}(?:{loose})", *others] if loose else others))

    def verdict(self, place: str) -> bool | None:
        """True where a line names this very place, False where a "!" takes it back, and otherwise None."""
        inside = place[self._start :].lower() if self._any_case else place[self._start :]
        if not self._any.search(inside):
            return None
        return next((names for expression, names in self._rules if expression.search(inside)), None)

    def covers(self, place: str) -> bool:
        """Whether the place is named, or else the nearest folder above it that a line speaks of."""
        ends = [len(place), *(at + 1 for at in range(len(place) - 2, self._start, -1) if place[at] == "/")]
        return next((verdict for end in ends if (verdict := self.verdict(place[:end])) is not None), False)


def _rules(line: str) -> list[tuple[str, bool]]:
    """pathspec's expression also matches all that lies under a folder. Git's does not, as a walk never goes in there.

    So a folder that the user adds by name is read, though a line names it, and the other lines still hold in it.
    """
    try:
        parsed = GitIgnoreSpec.from_lines([line], backend="simple").patterns
    except (ValueError, re.error):
        return []  # Git passes over a malformed line too.
    found = [(re.sub(r"\(\?P<\w+>/\)", "/$", one.regex.pattern), bool(one.include)) for one in parsed if one.regex]
    return [(f"{one}." if one.endswith("/") else one, names) for one, names in found]
