"""Compares the files on disk with the catalog, by their sizes and times alone. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from rag_cli.formats.registry import Format, format_of
from rag_cli.ingest.drives import MISSING, is_unplugged, mount_point, unmounted
from rag_cli.ingest.roots import Roots, by_path, owner, walk
from rag_cli.ingest.walk import Found, lies_under
from rag_cli.settings import AddOptions
from rag_cli.store.archives import is_archive
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document, Root, Skip, signature

NO_PROPERTIES = "dates, authors and tags are now kept"
_LACKING = "|with only "


@dataclass(frozen=True)
class Held:
    """What the catalog holds. Without arguments, that of an index that is yet to be made."""

    roots: Roots = field(default_factory=dict)
    documents: Mapping[Path, Document] = field(default_factory=dict)
    skips: Mapping[Path, Skip] = field(default_factory=dict)
    mounts: Collection[Path] = ()
    identity: str = ""

    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        documents, skips = {d.path: d for d in catalog.documents()}, {s.path: s for s in catalog.skips()}
        return cls(by_path(catalog.roots()), documents, skips, catalog.mounts(), catalog.get("identity"))


class ToRead(NamedTuple):
    path: Path
    root: Path
    options: AddOptions
    recipe: str
    size: int
    signature: str
    known: Document | None
    retry: bool
    outdated: str
    """Why it is read again even if it has not changed."""
    was_tried: bool
    """It has failed as it is now, for a cause that may pass. An update tries it again, and a question does not."""


@dataclass(frozen=True)
class Outdated:
    """Files that a newer rag, or a newer plug-in, reads better than when they were indexed."""

    reason: str
    files: int


@dataclass
class Survey:
    roots: Roots
    """As they are to be afterwards."""
    to_read: list[ToRead] = field(default_factory=list)
    unchanged: int = 0
    gone: list[Path] = field(default_factory=list)
    has_unseen: bool = False
    """Some documents stay although their files were not found."""
    skipped: list[Skip] = field(default_factory=list)
    """Skips that stand without reading the file again."""
    forgotten_skips: list[Path] = field(default_factory=list)
    mounts: set[Path] = field(default_factory=set)
    """Where drives were met inside a root, or behind its links."""
    moved: dict[Path, Path] = field(default_factory=dict)
    """For an added folder that has moved, where to."""

    @property
    def outdated(self) -> tuple[Outdated, ...]:
        reasons = Counter(entry.outdated for entry in self.to_read if entry.outdated)
        return tuple(Outdated(reason, files) for reason, files in reasons.most_common())


def survey(held: Held, roots: Roots, scope: Collection[Path] | None = None) -> Survey:
    """What an update of the paths in `scope`, or of every root, would have to do."""
    result, scope, lacking = Survey(roots), None if scope is None else set(scope), cache(programs_mark)
    seen: set[Path] = set()
    devices: dict[tuple[Path, int], Path] = {}
    blind: dict[Path, Skip] = {}
    for root, (path, stat, problem, member) in files_under(roots, scope, held.documents):
        if stat is None:
            blind[path] = Skip(path, root.path, "", "", problem or "", passing=True)
            continue
        seen.add(path)
        if root.device and (root.path, stat.st_dev) not in devices:
            devices[root.path, stat.st_dev] = mount_point(path)
        size, stamp = (member.size, member.signature) if member else (stat.st_size, signature(stat))
        _compare(held, root, path, size, stamp, lacking, result)
    result.mounts = {mount for (root, _), mount in devices.items() if not root.is_relative_to(mount)}

    def is_missing(entry: Document | Skip) -> bool:
        return entry.path not in seen and (scope is None or is_under(entry, scope))

    missing = list(filter(is_missing, held.documents.values()))
    away = _away(missing, blind, unmounted(held.mounts))
    blind = {path: skip for path, skip in blind.items() if skip.reason != MISSING or path in roots} | away
    result.skipped += blind.values()
    result.gone = [document.path for document in missing if not is_under(document, blind)]
    result.has_unseen = len(result.gone) < len(missing)
    result.forgotten_skips = [s.path for s in held.skips.values() if is_missing(s) and not is_under(s, blind)]
    return result


def programs_mark(ocr: bool) -> str:
    """Ends the recipe of a file that lacked a program, so that it is read again when the programs have changed."""
    from rag_cli.formats.programs import installed

    return f"{_LACKING}{installed()}{'' if ocr else ', and no OCR'}"


def _compare(
    held: Held, root: Root, path: Path, size: int, stamp: str, lacking: Callable[[bool], str], result: Survey
) -> None:
    options, reader = root.options or AddOptions(), format_of(path.name)
    asked = f"1|{held.identity}|{options.encoding}|{options.ocr_lang}"  # As format 1 wrote it, which had no stamps.
    recipe = f"{asked}|{reader.stamp}"
    now, document, skip = (stamp, recipe), held.documents.get(path), held.skips.get(path)
    is_current = document is not None and (document.signature, document.recipe) == now
    lacks_properties = document is not None and not document.stated
    was_tried = skip is not None and (skip.signature, skip.recipe) == (
        stamp,
        recipe + lacking(options.ocr) if _LACKING in skip.recipe else recipe,
    )
    if skip and was_tried and not skip.passing and not (is_current and lacks_properties):
        result.skipped.append(skip)
        result.unchanged += is_current
    elif is_current and not skip and not lacks_properties:
        result.unchanged += 1
    else:
        before, outdated = (skip or document), ""
        if before and f"{before.recipe}|".startswith(f"{asked}|"):
            is_same_reader = before.recipe.partition(_LACKING)[0] == recipe
            outdated = (NO_PROPERTIES if lacks_properties else "") if is_same_reader else _improvement(reader)
        facts = (recipe, size, stamp, document, bool(skip), outdated, was_tried)
        result.to_read.append(ToRead(path, root.path, options, *facts))


def _improvement(reader: Format) -> str:
    subject = f"the {reader.name} reader has" if reader.suffixes else "the readers have"
    return f"{subject} changed ({reader.change})" if reader.change else f"{subject} changed"


def _away(missing: list[Document], blind: Mapping[Path, Skip], mounts: list[Path]) -> dict[Path, Skip]:
    """The bare mount points, and the ends of dead links, that documents lay under.

    A linked file that has gone from a folder that is still there was deleted.
    """
    places = {*mounts, *(path for path, skip in blind.items() if skip.reason == MISSING)}
    return {
        place: Skip(place, document.root, "", "", MISSING, passing=True)
        for document in (missing if places else ())
        for place in places.intersection((document.path, *document.path.parents))
        if (place != document.path and not is_archive(place.name)) or not place.parent.is_dir()
    }


def is_under(entry: Document | Skip, places: Container[Path]) -> bool:
    """A followed link's file lies elsewhere, and counts as under the root that led to it."""
    return lies_under(entry.path, places) or lies_under(entry.root, places)


def files_under(roots: Roots, scope: set[Path] | None, known: Container[Path]) -> Iterator[tuple[Root, Found]]:
    """Each file once, however many roots, links or hard links lead to it."""
    paths: set[Path] = set()
    linked: dict[tuple[int, int], tuple[Root, Found]] = {}
    added = {path: root for path, root in roots.items() if root.options}
    for root, only in _walks(roots, scope):
        if is_unplugged(root):
            above = owner(root.path.parent, added)
            # A folder that has gone from inside a root that is still there was deleted.
            if above is None or is_unplugged(above) or root.path.exists():
                yield root, Found(root.path, None, MISSING)
                continue
        for found in walk(root, roots, only):
            if found.path in paths:
                continue
            paths.add(found.path)
            if found.stat and found.stat.st_nlink > 1 and found.stat.st_ino and not found.member:
                inode = (found.stat.st_dev, found.stat.st_ino)
                if inode not in linked or found.path in known:
                    linked[inode] = (root, found)
            else:
                yield root, found
    yield from linked.values()


def _walks(roots: Roots, scope: set[Path] | None) -> Iterator[tuple[Root, set[Path] | None]]:
    """Each root that the scope touches, with the paths in it that are wanted where not all of it is."""
    inside: dict[Path, set[Path]] = defaultdict(set)
    for path in scope or ():
        if above := owner(path, roots):
            inside[above.path].add(path)
    for root in roots.values():
        if root.options and (scope is None or lies_under(root.path, scope)):
            yield root, None
        elif root.options and root.path in inside:
            yield root, inside[root.path]
