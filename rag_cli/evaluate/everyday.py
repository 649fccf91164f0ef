"""A set of everyday questions over whole folders: `folders/NAME` and `tasks.jsonl`.

Each folder is indexed alone. An answer is judged by patterns and by its length, and not by its likeness to a reference.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rag_cli.api import Index
from rag_cli.errors import RagError
from rag_cli.evaluate.sets import Example, Rubric, field_of, json_lines, strings_of
from rag_cli.evaluate.trial import Trial, checked
from rag_cli.records import Progress
from rag_cli.settings import Settings

TASKS = "tasks.jsonl"
MOST_WORDS = {"lookup": 60, "yesno": 70, "compute": 80, "howto": 250, "list": 250, "documents": 400}
"""By the kind of question. A whole passage is no answer, even if the answer is in it."""
MOST_WORDS_OTHERWISE = 120


def is_everyday(source: Path) -> bool:
    return (source / TASKS).is_file()


def read_everyday(source: Path, folders: Sequence[str]) -> list[Example]:
    """The tasks of the job `ask`, folder by folder. Without `folders`, those of all."""
    by_folder: dict[str, list[Example]] = {}
    for number, (where, task) in enumerate(json_lines(source / TASKS), 1):
        if task.get("job", "ask") == "ask":
            name = field_of(task, "folder", where)
            by_folder.setdefault(name, []).append(_example(task, str(number), source / "folders" / name, where))
    if unknown := [name for name in folders if name not in by_folder]:
        raise RagError(f"{source} has no questions for the folder {unknown[0]}. It has {', '.join(by_folder)}.")
    return checked(source, [example for name in dict.fromkeys(folders or by_folder) for example in by_folder[name]])


def _example(task: dict[str, Any], name: str, folder: Path, where: str) -> Example:
    answers, must = strings_of(task.get("answer"), where), task.get("must") or []
    if not (isinstance(must, list) and all(isinstance(pattern, str) for pattern in must)) or (answers and not must):
        raise RagError(f'{where}: "must" must list the regular expressions that a right answer matches.')
    try:
        patterns = tuple(re.compile(pattern).pattern for pattern in must)
    except re.error as error:
        raise RagError(f'{where}: "must" has a faulty regular expression: {error}.') from None
    rubric = Rubric(patterns, MOST_WORDS.get(str(task.get("kind")), MOST_WORDS_OTHERWISE))
    grades = {str((folder / path).resolve()): 1 for path in strings_of(task.get("source"), where)}
    question = field_of(task, "question", where)
    return Example(name, question, answers, grades, where, folder=folder.resolve(), rubric=rubric)


def indexed(examples: list[Example], settings: Settings, progress: Progress) -> Trial:
    """The indexes are kept in the cache for the next run, and nothing is written to the set."""
    indexes = {}
    for folder in dict.fromkeys(example.folder for example in examples if example.folder):
        key = hashlib.sha256(ascii((str(folder), settings.embedder)).encode()).hexdigest()[:16]
        (home := settings.cache / "sets" / key).mkdir(parents=True, exist_ok=True, mode=0o700)
        with Index.open(home / ".rag", create=True, settings=settings) as index:
            index.add(folder, wait=True, progress=progress, ignore=False)
            indexes[folder] = index.path
    return Trial(next(iter(indexes.values())), examples, indexes)
