"""Which spreadsheets are exports of one kind, by the names of their columns."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.store.catalog import Catalog
from rag_cli.tables.words import is_misspelt, stems

Header = tuple[str, ...]
SHARED = 3
"""The fewest columns that two headers of one kind have in common, unless they have the same ones."""
RENAMED = 5
"""With so many columns in common, two that stand in the same place under other names are taken for one."""


class Member(NamedTuple):
    document: int
    header: Header


def families_of(catalog: Catalog) -> list[list[Member]]:
    """Every table of every spreadsheet, in the order of their paths."""
    families: dict[Header, list[Member]] = {}
    for document in sorted(catalog.documents(), key=lambda document: document.path):
        for header in filter(None, catalog.headers_of(document.id)) if is_spreadsheet(document.path) else ():
            first = header if header in families else next((own for own in families if _are_alike(own, header)), header)
            families.setdefault(first, []).append(Member(document.id, header))
    return list(families.values())


def _are_alike(one: Header, other: Header) -> bool:
    """Where each has a column that the other lacks, as with Amount and Hours, more must agree."""
    if len(_names(one) & _names(other)) < min(2, len(one)):
        return False
    shared, (few, many) = len(matched(one, other)), sorted(map(len, (one, other)))
    if shared == few:
        return shared == many or (shared >= SHARED and 5 * shared >= 3 * many)
    return shared > SHARED and 4 * shared >= 3 * few and 5 * shared >= 3 * many


def resembles(one: Header, other: Header) -> bool:
    """Whether half of the names are the same."""
    return 2 * len(_names(one) & _names(other)) >= max(len(_names(one)), len(_names(other)), 1)


@lru_cache(maxsize=4096)
def _names(header: Header) -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(stems(name)) for name in header if name)


def matched(known: Sequence[str], header: Sequence[str]) -> dict[int, int]:
    """For each of the header's columns that is among the known ones, its place there."""
    ours, theirs = ([stems(name) or [name] for name in names] for names in (known, header))
    found: dict[int, int] = {}
    tests: list[Callable[[int, int], bool]] = [
        lambda a, b: a == b and ours[a] == theirs[b],
        lambda a, b: ours[a] == theirs[b],
        lambda a, b: len(ours[a]) == len(theirs[b]) and all(map(_is_same_word, ours[a], theirs[b])),
        lambda a, b: set(ours[a]) < set(theirs[b]) or set(theirs[b]) < set(ours[a]),  # Supplier, Supplier name
        lambda a, b: len(found) >= RENAMED and found.get(b - 1, -1) == a - 1 and found.get(b + 1, len(ours)) == a + 1,
    ]
    for test in tests:
        free = set(range(len(ours))).difference(found.values())
        pairs = [(a, b) for b in range(len(theirs)) if b not in found for a in free if test(a, b)]
        found |= {b: a for a, b in pairs if sum(a == c or b == d for c, d in pairs) == 1}
    return found


def _is_same_word(one: str, other: str) -> bool:
    return one == other or is_misspelt(one, other)
