"""Notices a run that would forget most of an added folder, as a mistyped pattern or ignore file would."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rag_cli.errors import RagError
from rag_cli.ingest.roots import owner
from rag_cli.ingest.survey import Held, Survey
from rag_cli.store.archives import exists
from rag_cli.store.rows import Document, Skip

log = logging.getLogger(__name__)

Confirm = Callable[[str], bool]
"""Is told what would be forgotten, and says whether to go on."""
MANY = 10
"""Fewer files are read again in moments, so a warning is enough for them."""
KEPT = "is mostly left out now, but its files are kept. `rag index update --yes` forgets them."


@dataclass(frozen=True)
class Loss:
    folder: Path
    files: tuple[Path, ...]
    total: int
    left_out: bool
    """Most of the files are still on disk, and a pattern or an option now passes over them."""
    grave: bool
    """There are many, or the folder would be left with none."""

    @property
    def needs_consent(self) -> bool:
        return self.grave and self.left_out

    def __str__(self) -> str:
        cause = "are left out by a pattern, an option or an ignore file" if self.left_out else "are gone from the disk"
        return f"{len(self.files):,} of the {self.total:,} indexed files in {self.folder} {cause}"


def losses(held: Held, plan: Survey) -> list[Loss]:
    """A file that only moved is no loss. It is known by its size and its time of change."""
    new = [entry for entry in plan.to_read if entry.known is None]
    moved, filled = {entry.signature.rpartition(":")[0] for entry in new}, {entry.root for entry in new}

    def folder_of(document: Document) -> Path:
        root = owner(document.path, plan.roots)
        return root.path if root else document.root

    lost: dict[Path, list[Path]] = defaultdict(list)
    for document in map(held.documents.__getitem__, plan.gone):
        if exists(document.path) or document.signature.rpartition(":")[0] not in moved:
            lost[folder_of(document)].append(document.path)
    totals = Counter(map(folder_of, held.documents.values()) if lost else ())
    found = []
    for folder, files in lost.items():
        if 2 * len(files) > totals[folder] and files != [folder]:
            left_out = 2 * sum(map(exists, files)) > len(files)
            emptied = len(files) == totals[folder] and folder not in filled
            found.append(Loss(folder, tuple(files), totals[folder], left_out, len(files) >= MANY or emptied))
    return found


def spare(held: Held, plan: Survey) -> list[Loss]:
    """For a run that can neither ask nor stop: what would need consent is kept, and reported. Gives the rest."""
    found = losses(held, plan)
    for loss in found:
        if loss.needs_consent:
            plan.skipped.append(Skip(loss.folder, loss.folder, "", "", KEPT, passing=True))
            plan.gone = list(set(plan.gone).difference(path for path in loss.files if exists(path)))
            plan.has_unseen = True
    return [loss for loss in found if not loss.needs_consent]


def require_consent(found: list[Loss], confirm: Confirm | None) -> None:
    """With nobody to ask, files that are gone are forgotten after a warning, and many that are left out are not."""
    for loss in found:
        if confirm and loss.grave:
            if not confirm(f"{loss}."):
                raise RagError("Nothing was changed.")
        elif loss.needs_consent:
            raise RagError(f"{loss}. Nothing was changed. Check for a slip, or add --yes to forget them.")
        else:
            log.warning("%s, and will be forgotten.", loss)
