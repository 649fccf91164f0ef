"""Patterns in the syntax of .gitignore, each set with the folder that it holds under."""

import re
import warnings
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

_AT_ANY_DEPTH = "^(?:.+/)?"
"""How pathspec begins most of its expressions."""


class Patterns:
    """Places are whole paths with forward slashes, and a folder's ends in one."""

    def __init__(self, base: str, lines: Iterable[str], *, root: str = "", any_case: bool = False) -> None:
        """A line that would leave out all of `root` is dropped, since the user has asked for that folder by name."""
        self._start, self._any_case = len(base), any_case
        lines = [line.lower() if any_case else line for line in lines]
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Python's, about "[[" in a pattern.
            lines = list(filter(_is_valid, lines))
            if (inside := self._relative(root)) and _spec(lines).match_file(inside):
                lines = [line for line in lines if not _spec([line]).match_file(inside)]
            self._spec = _spec(lines)
            # Most files match nothing, and one expression finds that out several times faster than a hundred.
            each = [re.sub(r"\(\?P<\w+>", "(?:", one.regex.pattern) for one in self._spec.patterns if one.regex]
            loose = "|".join(one.removeprefix(_AT_ANY_DEPTH) for one in each if one.startswith(_AT_ANY_DEPTH))
            others = [one for one in each if not one.startswith(_AT_ANY_DEPTH)]
            self._any = re.compile("|".join([f"{_AT_ANY_DEPTH}(?:{loose})", *others] if loose else others))

    def verdict(self, place: str) -> bool | None:
        """True where the place is named, False where a "!" takes it back, and None where no line speaks of it."""
        inside = self._relative(place)
        return self._spec.check_file(inside).include if self._any.search(inside) else None

    def _relative(self, place: str) -> str:
        return place[self._start :].lower() if self._any_case else place[self._start :]


def _spec(lines: list[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines, backend="simple")  # The others refuse a name that is no UTF-8.


def _is_valid(line: str) -> bool:
    """Git passes over a malformed line too."""
    try:
        _spec([line])
    except (ValueError, re.error):
        return False
    return True
