"""The prepared models on disk: which one a role gets, and how it comes to be there."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from rag_cli.errors import ModelError
from rag_cli.models.children import scratch_folder, tied_child
from rag_cli.models.prepare import damage, hub
from rag_cli.models.prepare.first_run import (
    MADE_FROM,
    QWEN,
    SMOLLM2,
    SMOLLM3,
    SMOLLM3_GGUF,
    WEIGHTS_MB,
    fitting_first,
    lack_of_disk,
    lack_of_memory,
    short_of_disk,
)
from rag_cli.models.prepare.split import parts_of, stored_name
from rag_cli.settings import as_path

log = logging.getLogger(__name__)

Role = Literal["generator", "embedder", "reranker", "reader", "checker"]
ROLES: tuple[Role, ...] = get_args(Role)
CHOICES: dict[Role, tuple[str, ...]] = {
    "generator": (QWEN, SMOLLM3_GGUF, SMOLLM3, SMOLLM2),
    "embedder": ("MongoDB/mdbr-leaf-ir", "sentence-transformers/all-MiniLM-L6-v2"),
    "reranker": ("cross-encoder/ms-marco-MiniLM-L6-v2",),
    "reader": ("google/flan-t5-base",),
    "checker": ("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "cross-encoder/nli-deberta-v3-base"),
}
FLAGS: dict[Role, str] = {role: f"--{role}" for role in ROLES} | {"generator": "--model"}
PREPARED_BY: dict[Role, str] = dict.fromkeys(ROLES, "export") | {
    "generator": "convert",
    "reader": "export_t5",
    "checker": "export_checker",
}
ASIDE = logging.DEBUG + 5
"""The level of notices that are shown on a terminal only."""


def canonical(name: str) -> str:
    """A local model's absolute path, or a hub model's name as it is."""
    path = as_path(name)
    if not os.path.lexists(path):
        return name
    # The parts of a split model are found by their names, which the target of a link may not have.
    return str(path.parent.resolve() / path.name if len(parts_of(path)) > 1 else path.resolve())


def guess_role(name: str) -> Role:
    """By the words that publishers put in their models' names."""
    # An embedder may be named for the NLI data that it learned from.
    if re.search(r"(?<![a-z])[amsx]?nli(?![a-z])|entail", name, re.IGNORECASE) and not re.search(
        r"embed|sentence-transformers|\.gguf$", name, re.IGNORECASE
    ):
        return "checker"
    if re.search("rerank|cross-encoder", name, re.IGNORECASE):
        return "reranker"
    if re.search("flan-t5", name, re.IGNORECASE) and not name.lower().endswith(".gguf"):
        return "reader"
    embeds = re.search(r"embed|sentence-transformers|minilm|\b(?:e5|bge|gte|leaf)\b", name, re.IGNORECASE)
    return "embedder" if embeds and not name.lower().endswith(".gguf") else "generator"


@dataclass(frozen=True)
class ModelCache:
    """The cache folder. A model is prepared under a temporary name and renamed when it is whole."""

    root: Path
    before_download: Callable[[], object] = lambda: None

    def choose(self, role: Role, named: str | None) -> str:
        """The named model; else the best choice on disk; else the best that can be had."""
        if named:
            return canonical(named)
        if (chosen := self.on_disk(role, CHOICES[role])) is None:
            return self.pull(role)
        if chosen != (best := CHOICES[role][0]):
            why = self._advice(role, chosen) or f", as the better {self.shortage(role, best)}"
            log.log(ASIDE, "Using %s%s.", chosen, why)
        return chosen

    def on_disk(self, role: Role, names: Sequence[str]) -> str | None:
        """The first that is prepared, or else the first that needs no download. One that fits comes first."""
        fitting = (name for name in names if not self.shortage(role, name))
        return next((name for name in fitting_first(names) if self.has(role, name)), None) or next(
            (name for name in fitting if Path(name).exists() or _in_hub_cache(role, name)), None
        )

    def shortage(self, role: Role, name: str) -> str | None:
        """Why this machine cannot have the model, if it cannot."""
        lack = lack_of_memory(name) or (not self.has(role, name) and lack_of_disk(name, self._downloads(role, name)))
        return f"{_split(name)[0]} {lack}" if lack else None

    def pull(self, role: Role) -> str:
        """Prepare the best of the role's choices that fits and can be had."""
        causes = []
        for name in CHOICES[role]:
            if lack := self.shortage(role, name):
                causes.append(lack)
                continue
            try:
                self._prepare(role, name)
            except ModelError as error:
                causes.append(str(error))
            else:
                if causes:
                    log.info("%s", ". ".join([*causes, f"Using {name}{self._advice(role, name)}."]))
                return name
        raise ModelError(f"No {role} is on disk. {causes[-1]}. {_supply(role)}")

    def get(self, role: Role, name: str) -> Path:
        """The generator's GGUF file or another model's folder, prepared now if it has to be."""
        try:
            path = self._prepare(role, name)
        except ModelError as error:
            raise ModelError(f"{error}. {_supply(role)}") from error
        damage.require_intact(self.folder(role, name))
        return path

    def mend(self, role: Role, name: str) -> Path:
        """As `get`, but every byte is checked and the model is run. A damaged one is prepared again."""
        folder = self.folder(role, name)
        if _is_own_file(role, name) or not folder.is_dir():
            if cause := _fault(role, path := self.get(role, name)):
                raise ModelError(f"{name} does not run ({cause}). Replace it with a whole copy, or name another model.")
            return path
        if cause := damage.alteration(folder, thorough=True) or _fault(role, _model_in(role, folder)):
            log.info("%s is damaged (%s), so it is prepared again.", name, cause)
            try:
                with _lock(folder):
                    self._build(role, name, folder)
            except ModelError as error:
                raise ModelError(f"{name} is damaged, and was left as it is: {error}. {_supply(role)}") from error
        with suppress(OSError):  # The cache may be read-only.
            if (role, name, folder) not in self.stored():
                (folder / damage.NAME).write_bytes(os.fsencode(name))
            if not damage.recorded(folder):
                damage.record(folder)
        return _model_in(role, folder)

    def weights(self, name: str) -> Path:
        """A generator's safetensors, which training needs and a prepared model no longer has."""
        origin = MADE_FROM.get(name, name)
        if origin.lower().endswith(".gguf") or Path(origin).is_file():
            raise ModelError(
                f"{name} is a GGUF file, and training needs the safetensors weights that it was made from. Name their "
                f"repository or folder with --model, such as {SMOLLM3}."
            )
        kept = self.folder("generator", name) / damage.WEIGHTS
        self.get("generator", name)
        if damage.alteration(kept):
            shutil.rmtree(kept)
        if (kept / "whole").exists():
            return kept
        needed = 0 if _in_hub_cache("generator", origin) else WEIGHTS_MB.get(origin, 0) / 1000
        if needed and (lack := short_of_disk(needed, kept)):
            raise ModelError(f"Training downloads {origin}, which {lack}. Free some, or move RAG_CACHE.")
        if (source := self._fetch("generator", origin, kept)) == kept:
            (kept / "whole").touch()
            damage.record(kept)
        return source

    def has(self, role: Role, name: str) -> bool:
        return self.folder(role, name).is_dir()

    def folder(self, role: Role, name: str) -> Path:
        identity = name
        if (source := Path(name)).is_absolute() and source.is_dir():  # New weights make a new model.
            stats = [file.stat() for file in sorted(source.rglob("*.safetensors"))]
            identity += str([(stat.st_size, stat.st_mtime_ns) for stat in stats])
        label = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[-60:].strip("-.")
        return self.root / f"{role}s" / f"{label}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"

    def stored(self) -> list[tuple[Role, str, Path]]:
        return [
            (role, os.fsdecode(label.read_bytes()), label.parent)
            for role in ROLES
            for label in sorted((self.root / f"{role}s").glob(f"*/{damage.NAME}"))
        ]

    def remove(self, name: str) -> None:
        folders = [folder for _, stored, folder in self.stored() if stored in (name, canonical(name))]
        if not folders:
            raise ModelError(f"{name} is not among the prepared models. `rag models list` shows them.")
        for folder in folders:
            shutil.rmtree(folder)

    def _downloads(self, role: Role, name: str) -> Path:
        return self.root / "downloads" / self.folder(role, name).name

    def _advice(self, role: Role, chosen: str) -> str:
        better = (name for name in CHOICES[role][: CHOICES[role].index(chosen)] if not self.shortage(role, name))
        return next((f"; `rag models pull` gets the better {_split(name)[0]}" for name in better), "")

    def _prepare(self, role: Role, name: str) -> Path:
        if _is_own_file(role, name):
            return Path(name)
        folder = self.folder(role, name)
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with _lock(folder):
                if not folder.is_dir():
                    self._build(role, name, folder)
        return _model_in(role, folder)

    def _build(self, role: Role, name: str, folder: Path) -> None:
        downloads = self._downloads(role, name)
        source = self._fetch(role, name, downloads)
        if source.is_file() and role != "generator":
            raise ModelError(f"{name} is a file, and the {role} must be a model's folder")
        with scratch_folder("preparing-", self.root) as scratch:
            draft = scratch / "model"
            draft.mkdir()
            if source.is_file():
                place = shutil.move if source.is_relative_to(downloads) else shutil.copy
                for part in parts_of(source):
                    place(part, draft / stored_name(part))
            else:
                log.info("Preparing %s. This happens once, and takes about a minute.", name)
                status, cause = _run_child(PREPARED_BY[role], role, source, draft)
                if status:
                    raise ModelError(f"{name} could not be prepared as the {role}: {cause}")
            (draft / damage.NAME).write_bytes(os.fsencode(name))
            damage.record(draft)
            if folder.is_dir():  # It is being mended.
                if fault := _fault(role, _model_in(role, draft)):
                    raise ModelError(f"a new copy from {source} does not run either ({fault})")
                folder.rename(scratch / "damaged")
            draft.rename(folder)
        shutil.rmtree(downloads, ignore_errors=True)

    def _fetch(self, role: Role, name: str, downloads: Path) -> Path:
        if Path(name).is_dir():
            return Path(name)
        repo, file = _split(name)
        if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo) or repo.lower().endswith(".gguf"):
            raise ModelError(f"{name} is no file or folder here, and no owner/repo name on the hub")
        if found := _in_hub_cache(role, name):
            return found
        self.before_download()
        return hub.download(repo, file, downloads)


def _is_own_file(role: Role, name: str) -> bool:
    """A user's GGUF file runs where it is."""
    return role == "generator" and Path(name).is_file()


def _model_in(role: Role, folder: Path) -> Path:
    return min(folder.glob("*.gguf"), default=folder / "model.gguf") if role == "generator" else folder


def _lock(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(folder.with_name(folder.name + ".lock"))


def _split(name: str) -> tuple[str, str | None]:
    repo, _, file = name.partition(":")
    return repo, file or None


def _in_hub_cache(role: Role, name: str) -> Path | None:
    return hub.cached(*_split(name), embedder=role == "embedder")


def _run_child(module: str, *arguments: object) -> tuple[int, str]:
    """Its exit status, and its last words."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    with tied_child(
        f"{__package__}.{module}", *arguments, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as child:
        _, noise = child.communicate()
    log.debug("%s", noise)
    return child.returncode, (noise.strip().splitlines() or [f"exit status {child.returncode}"])[-1].rstrip(".")


def _fault(role: Role, path: Path) -> str | None:
    """Why the model does not run, if it does not."""
    status, cause = _run_child("tryout", role, path)
    if status == 1:
        raise ModelError(f"{path} could not be tried: {cause}.")
    return cause if status else None


def _supply(role: Role) -> str:
    kind = "GGUF file" if role == "generator" else "model folder"
    return f"Name a local {kind} with {FLAGS[role]}, or run `rag models pull` while online."
