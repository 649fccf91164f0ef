"""The documents that `--in` and the other filters allow.

A document must pass every kind of filter. Where one kind is repeated, any of its values will do.
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from rag_cli.errors import RagError
from rag_cli.settings import Filters, as_path
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document
from rag_cli.text.periods import period_written
from rag_cli.text.terms import fold

log = logging.getLogger(__name__)

SUGGESTED = 8


def allowed_documents(catalog: Catalog, filters: Filters) -> set[int] | None:
    """None allows all. A path, author, tag or type that no document has is an error."""
    since, until = days_of(filters)
    if not any(filters.filters.values()):
        return None
    documents = catalog.documents()
    allowed = {document.id for document in documents}
    if filters.within:
        allowed &= _within(documents, filters.within)
    if filters.type:
        allowed &= _labelled("type", filters.type, {d.id: [d.path.suffix[1:].lower()] for d in documents}, _is_type)
    if since or until or filters.author or filters.tag:
        allowed &= _by_properties(documents, filters, since, until)
    if not allowed:
        log.warning("No document passes the filters.")
    return allowed


def days_of(filters: Filters) -> tuple[str | None, str | None]:
    """`since` and `until` in ISO form, as they are meant now: a chat may last past midnight."""
    since, until = _end_of("since", filters.since), _end_of("until", filters.until)
    if since and until and since[: len(until)] > until:
        raise RagError(f"--since {filters.since} is after --until {filters.until}.")
    return since, until


def _end_of(name: str, text: str | None) -> str | None:
    if text is None:
        return None
    with suppress(ValueError):
        if len(text) in (4, 7):
            return date.fromisoformat(f"{text}-01-01"[:10]).isoformat()[: len(text)]
        return datetime.fromisoformat(text).date().isoformat()
    if period := period_written(text[:100], datetime.now().astimezone()):
        return (period.first if name == "since" else period.last).isoformat()
    raise RagError(
        f"--{name} {text:.40} is no date. Write it as 2024-03-15, 2024-03, 2024, 7d, 6mo, yesterday or 'last month'."
    )


def _within(documents: list[Document], places: Sequence[str]) -> set[int]:
    ids = {document.path.as_posix(): document.id for document in documents}
    allowed: set[int] = set()
    for place in places:
        if not (found := _matching(ids, place)):
            raise RagError(f"No indexed file matches {place}. `rag index list` shows the files.")
        allowed.update(map(ids.__getitem__, found))
    return allowed


def paths_within(paths: Collection[Path], places: Sequence[str]) -> list[Path]:
    """Those that `--in` allows, whether or not they are indexed."""
    found = {name for place in places for name in _matching({path.as_posix() for path in paths}, place)}
    return [path for path in paths if not places or path.as_posix() in found]


def _matching(paths: Collection[str], place: str) -> list[str]:
    """A path or glob is tried from the current folder, then at any depth."""
    real = Path(os.path.realpath(as_path(place))).as_posix().rstrip("/")
    found = [real] if real in paths else [path for path in paths if path.startswith(f"{real}/")]
    for glob in (real, "*/" + Path(place).as_posix()):
        plain = glob.replace("**/", "*").lower()
        found = found or [path for path in paths if any(fnmatchcase(path.lower(), plain + end) for end in ("", "/*"))]
    return found


def _by_properties(documents: list[Document], filters: Filters, since: str | None, until: str | None) -> set[int]:
    if not all(document.stated for document in documents):
        log.warning("Some documents were indexed without their dates, authors and tags. `rag index update` adds them.")
    known = {document.id: document.properties for document in documents}
    allowed = {id_ for id_, properties in known.items() if _overlaps(properties.date, since, until)}
    if filters.author:
        allowed &= _labelled("author", filters.author, {id_: p.authors for id_, p in known.items()}, is_author)
    if filters.tag:
        allowed &= _labelled("tag", filters.tag, {id_: p.tags for id_, p in known.items()}, _is_tag)
    return allowed


def _overlaps(day: str, since: str | None, until: str | None) -> bool:
    """Any of the three may be a month or a year. A document of 2024 may be from June on, so it passes."""
    if not day:
        return not (since or until)
    return (not since or day >= since[: len(day)]) and (not until or day[: len(until)] <= until)


def _labelled(
    kind: str, wanted: Sequence[str], labels: Mapping[int, Iterable[str]], matches: Callable[[str, str], bool]
) -> set[int]:
    holders: dict[str, set[int]] = defaultdict(set)
    for id_, own in labels.items():
        for label in filter(None, own):
            holders[label].add(id_)
    allowed: set[int] = set()
    for value in wanted:
        if not (found := [label for label in holders if matches(fold(value), fold(label))]):
            raise RagError(f"No document has the {kind} {value}. {_suggestion(kind, value, holders)}")
        allowed.update(*(holders[label] for label in found))
    return allowed


def _suggestion(kind: str, value: str, holders: Mapping[str, set[int]]) -> str:
    if close := get_close_matches(value, holders, n=1):
        return f"Did you mean {close[0]}?"
    common = sorted(holders, key=lambda label: (-len(holders[label]), label))
    if not common:
        return f"None has any {kind}."
    return f"The {'commonest ' if len(common) > SUGGESTED else ''}{kind}s are: {'; '.join(common[:SUGGESTED])}."


def _is_type(wanted: str, extension: str) -> bool:
    return wanted.lstrip("*.") == extension


def is_author(wanted: str, author: str) -> bool:
    """By whole words in any order: "dana" is "Reyes, Dana", and "dan" is not."""
    return bool(named := _name_parts(wanted)) and named <= _name_parts(author)


def _name_parts(name: str) -> set[str]:
    return set(re.findall(r"\w+", name))


def _is_tag(wanted: str, tag: str) -> bool:
    """A tag takes in those nested under it: "home" is also "home/boiler"."""
    return f"{tag.lstrip('#')}/".startswith(f"{wanted.lstrip('#').rstrip('/')}/")
