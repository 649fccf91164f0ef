"""What is installed, what will run where, and the fix for each thing that is wrong. It changes nothing."""

import platform
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

from rag_cli.api import Index
from rag_cli.errors import NoIndexError, RagError
from rag_cli.formats import programs
from rag_cli.models.loader import Models
from rag_cli.models.prepare.cache import CHOICES, ROLES, canonical
from rag_cli.models.prepare.damage import require_intact
from rag_cli.models.prepare.first_run import fitting_first
from rag_cli.settings import Settings, config_path
from rag_cli.store.collections import home, locate_all, names

LIBRARIES = ("llama-cpp-python", "onnxruntime", "faiss-cpu", "tantivy", "sentence-transformers", "torch")
REINSTALL = "Install rag again, as its README describes."


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "warning", "error"]
    detail: str
    fix: str | None = None


def examine(index: Sequence[Path]) -> list[Finding]:
    findings = _attempt("Versions", _versions, REINSTALL) + _attempt("CPU", _processors, REINSTALL)
    try:
        settings = Settings.resolve()
    except RagError as error:
        settings = Settings()
        findings.append(Finding("Settings", "error", *_cause_and_fix(error, "Correct it.")))
    else:
        findings.append(Finding("Settings", "ok", f"{config_path()}{'' if config_path().exists() else ' (not there)'}"))
    with closing(Models(settings)) as models:
        findings += _attempt("Models", lambda: _models(models), "Run `rag models pull`.")
    findings += _attempt("OCR", _tesseract, "Install Tesseract again.")
    if url := settings.vectors:
        findings += _attempt("Vectors", lambda: _database(url), "Check RAG_VECTORS.")
    return findings + _attempt("Index", lambda: _indexes(index, settings), "Run `rag index check`.")


def _attempt(subject: str, look: Callable[[], Iterator[Finding]], fix: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(look())
    except (RagError, OSError, ImportError, RuntimeError, PackageNotFoundError, subprocess.SubprocessError) as error:
        findings.append(Finding(subject, "error", *_cause_and_fix(error, fix)))
    return findings


def _cause_and_fix(error: Exception, usual: str) -> tuple[str, str]:
    """Our own errors end with their way out."""
    cause, _, fix = str(error).rpartition(". ")
    return (f"{cause}.", fix) if cause and isinstance(error, RagError) else (str(error), usual)


def _versions() -> Iterator[Finding]:
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    yield Finding("Versions", "ok", f"rag {version('rag-cli')}, {system}")
    yield Finding("Libraries", "ok", ", ".join(f"{name} {version(name)}" for name in LIBRARIES))


def _processors() -> Iterator[Finding]:
    import psutil

    from rag_cli.models.llama.engine import has_gpu, system_info

    gpu = has_gpu()
    features = re.findall(r"(\w+) = 1", system_info())
    memory = psutil.virtual_memory().total / 2**30
    detail = f"{Settings().cores} cores, {memory:.0f} GB of memory; llama.cpp uses {' '.join(features)}"
    if {"AVX2", "NEON", "VSX", "RISCV_V"}.isdisjoint(features):
        fix = "If the CPU has AVX2 or NEON, build llama-cpp-python here: `pip install --no-binary llama-cpp-python …`."
        yield Finding("CPU", "warning", f"{detail}, so answers will be slow", fix)
    else:
        yield Finding("CPU", "ok", detail)
    if gpu:
        yield Finding("GPU", "ok", "the generator runs on the GPU")
    elif programs.which("nvidia-smi") or (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        fix = "Install the CUDA or Metal wheel of llama-cpp-python, as the README describes."
        yield Finding("GPU", "warning", "there seems to be one, which this build of llama.cpp cannot use", fix)
    else:
        yield Finding("GPU", "ok", "none; everything runs on the CPU")


def _models(models: Models) -> Iterator[Finding]:
    settings = models.settings
    for role in ROLES:
        subject = role.capitalize()
        wanted = [canonical(named)] if (named := models.named(role)) else fitting_first(CHOICES[role])
        name = next((name for name in wanted if models.cache.has(role, name) or Path(name).is_file()), None)
        if role == "generator" and settings.server:
            yield Finding(subject, "ok", f"{models.generator_name}, on the server that the settings name")
        elif name is None:
            yield Finding(subject, "warning", f"{wanted[0]} is not on disk yet", "Run `rag models pull` while online.")
        else:
            try:
                require_intact(models.cache.folder(role, name), thorough=True)
                _ = models.embedder(name) if role == "embedder" else getattr(models, role)()
            except RagError as error:
                yield Finding(subject, "error", *_cause_and_fix(error, "Run `rag models pull`."))
            else:
                yield Finding(subject, "ok", name)


def _tesseract() -> Iterator[Finding]:
    if not (program := programs.tesseract()):
        fix = "Install it: `apt install tesseract-ocr`, or `brew install tesseract`."
        yield Finding("OCR", "warning", "Tesseract is not on PATH, so scans and images are skipped", fix)
        return
    told = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30, check=True).stdout
    yield Finding("OCR", "ok", f"{''.join(told.splitlines()[:1])}, with {', '.join(programs.languages(program))}")


def _database(url: str) -> Iterator[Finding]:
    from rag_cli.store.postgres import Database

    with closing(Database(url)) as database:
        if pgvector := database.version():
            yield Finding("Vectors", "ok", f"pgvector {pgvector} at {database.name}")
        else:
            fix = "`rag index update` turns it on, if the server has it and this user may."
            yield Finding("Vectors", "warning", f"the database at {database.name} has no pgvector yet", fix)


def _indexes(named: Sequence[Path], settings: Settings) -> Iterator[Finding]:
    for folder in locate_all(named, settings.collection):
        yield from _index(folder, settings)
    if names():
        yield Finding("Named", "ok", f"the collections {', '.join(names())}, in {home()}")


def _index(path: Path, settings: Settings) -> Iterator[Finding]:
    try:
        index = Index.open(path, settings=settings)
    except NoIndexError as error:
        yield Finding("Index", "warning", *_cause_and_fix(error, ""))
        return
    with index:
        status = index.status()
    detail = f"{index.path}: {status.documents:,} documents, {status.chunks:,} chunks"
    if status.behind:
        yield Finding("Index", "warning", f"{detail}; it is behind its files", "Run `rag index update`.")
    else:
        yield Finding("Index", "ok", detail)
    if status.skipped:
        fix = "`rag index status` gives each one's reason."
        yield Finding("Files", "warning", f"{len(status.skipped):,} could not be read", fix)
