"""A question set joined to the index that it is asked of."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_cli.api import Index
from rag_cli.errors import RagError
from rag_cli.evaluate.sets import Example, read_beir, read_corpus, read_own
from rag_cli.records import Progress
from rag_cli.search.question import parse
from rag_cli.settings import Settings


@dataclass(frozen=True)
class Trial:
    index: Path
    examples: list[Example]
    """Their grades are keyed by the indexed files' paths."""
    indexes: dict[Path, Path] = field(default_factory=dict)
    """Where the examples name their folders, the index of each. `index` then only keeps the results."""

    def index_of(self, example: Example) -> Path:
        return self.indexes[example.folder] if example.folder else self.index


def read(source: Path, split: str) -> list[Example]:
    return checked(source, read_beir(source, split) if source.is_dir() else read_own(source))


def checked(source: Path, examples: list[Example]) -> list[Example]:
    if not examples:
        raise RagError(f"{source} holds no questions.")
    for example in examples:
        try:
            parse(example.question)
        except RagError as error:
            raise RagError(f"{example.where}: {error}") from None
    return examples


def joined(source: Path, examples: list[Example], index: Path | None, settings: Settings, progress: Progress) -> Trial:
    return _beir(source, examples, settings, progress) if source.is_dir() else _own(source, examples, index, settings)


def _beir(source: Path, examples: list[Example], settings: Settings, progress: Progress) -> Trial:
    """The corpus becomes a file a record, indexed in the cache and kept for the next run."""
    corpus = dict(read_corpus(source))
    key = hashlib.sha256(ascii((corpus, settings.embedder)).encode()).hexdigest()[:16]
    folder = (settings.cache / "sets" / key).resolve()
    (folder / "docs").mkdir(parents=True, exist_ok=True, mode=0o700)
    paths = {name: folder / "docs" / f"{number}.md" for number, name in enumerate(corpus)}
    for name, path in paths.items():
        data = corpus[name].encode(errors="replace")
        if not path.exists() or path.stat().st_size != len(data):
            path.write_bytes(data)
    with Index.open(folder / ".rag", create=True, settings=settings) as index:
        index.add(folder / "docs", wait=True, progress=progress, ignore=False)
    examples = [replace(e, document=str(paths[e.document]) if e.document in paths else None) for e in examples]
    graded = [
        replace(e, grades={str(paths.get(name, name)): grade for name, grade in e.grades.items()}) for e in examples
    ]
    return Trial(folder / ".rag", graded)


def _own(source: Path, examples: list[Example], folder: Path | None, settings: Settings) -> Trial:
    with Index.open(folder, settings=settings) as index:
        index.catch_up()
        indexed, folder = {document.path for document in index.documents()}, index.path

    def find(name: str, where: str) -> str:
        """From the current folder, the set's or the index's; else as the end of one indexed path."""
        name = name.replace("\\", "/") if not Path(name).exists() else name
        tried = [Path(os.path.realpath(base / name)) for base in (Path.cwd(), source.parent, folder.parent)]
        found = [path for path in tried if path in indexed][:1] or [
            p for p in indexed if p.as_posix().endswith(f"/{name}")
        ]
        if len(found) != 1:
            raise RagError(
                f"{where}: the source {name} {'fits several indexed files' if found else 'is not in the index'}."
            )
        return str(found[0])

    return Trial(folder, [replace(e, grades={find(name, e.where): 1 for name in e.grades}) for e in examples])
