"""Reads a question set: a BEIR folder, or a user's own CSV or JSON Lines file."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from rag_cli.errors import RagError, UnreadableError
from rag_cli.formats.source import decode

TITLE_ROWS = 20
ALL = "all"
"""In place of a split: every question of the set, in its own order."""
COLUMNS = {
    "question": ("question", "questions", "query"),
    "answers": ("answer", "answers"),
    "sources": ("source", "sources", "path", "paths", "file", "files"),
}


@dataclass(frozen=True)
class Rubric:
    """What a right answer is like."""

    patterns: tuple[str, ...]
    most_words: int

    def passes(self, text: str) -> bool:
        plain = text.replace("**", "")
        return len(text.split()) <= self.most_words and all(re.search(p, plain, re.IGNORECASE) for p in self.patterns)


@dataclass(frozen=True)
class Example:
    id: str
    question: str
    answers: tuple[str, ...] | None
    """Empty where the documents have no answer; None where the set does not say."""
    grades: dict[str, int] = field(default_factory=dict)
    """The relevant documents: BEIR ids, or paths."""
    where: str = ""
    document: str | None = None
    """The one document that the question is asked of, where it makes sense of no other ("When is the exam?")."""
    folder: Path | None = None
    """The folder that it is asked of, where the set has several."""
    rubric: Rubric | None = None
    """Judges an answer, in place of its overlap with `answers`."""

    @property
    def within(self) -> tuple[str, ...]:
        return (self.document,) if self.document else ()


def read_beir(folder: Path, split: str) -> list[Example]:
    """The split's questions, then those that the set marks as having no answer."""
    queries = {}
    for where, record in json_lines(folder / "queries.jsonl"):
        metadata = record.get("metadata") or {}
        answers = (
            strings_of(metadata["answers"], where) if isinstance(metadata, dict) and "answers" in metadata else None
        )
        name = field_of(record, "_id", where)
        document = metadata.get("document") if isinstance(metadata, dict) else None
        queries[name] = Example(name, field_of(record, "text", where), answers, where=where, document=document)
    if split == ALL:
        return list(queries.values())
    judged: dict[str, Example] = {}
    for number, (where, line) in enumerate(_lines(folder / "qrels" / f"{split}.tsv")):
        parts = line.split("\t")
        if len(parts) != 3 or not re.fullmatch(r"-?\d+", parts[2].strip()):
            if number == 0 and len(parts) == 3:
                continue
            raise RagError(f"{where}: expected a query id, a document id and a whole number, separated by tabs.")
        if parts[0] not in queries:
            raise RagError(f"{where}: the query {parts[0]} is not in queries.jsonl.")
        if int(parts[2]) > 0:
            judged.setdefault(parts[0], queries[parts[0]]).grades[parts[1]] = int(parts[2])
    return [
        *judged.values(),
        *(query for query in queries.values() if query.answers == () and not query.grades),
    ]


def read_corpus(folder: Path) -> Iterator[tuple[str, str]]:
    """Each record's id, and its text as Markdown."""
    for where, record in json_lines(folder / "corpus.jsonl"):
        if not isinstance(record.get("text"), str):
            raise RagError(f'{where}: "text" is missing.')
        title = f"# {record['title']}\n\n" if record.get("title") else ""
        yield field_of(record, "_id", where), f"{title}{record['text']}\n"


def read_own(path: Path) -> list[Example]:
    """Several answers or sources in one CSV cell are separated by `|`. An empty answer means there is none."""
    is_table = path.suffix.lower() in (".csv", ".tsv")
    examples: list[Example] = []
    for where, record in _csv_records(path) if is_table else json_lines(path):
        given = {key.strip().lower(): value for key, value in record.items()}
        found = {name: given[key] for name, keys in COLUMNS.items() for key in keys if key in given}
        if not found.keys() & {"answers", "sources"}:
            raise RagError(f'{where}: there is no "answer" and no "source" to compare with.')
        lists = {
            name: strings_of(found[name], where, split=is_table) for name in ("answers", "sources") if name in found
        }
        grades = dict.fromkeys(lists.get("sources", ()), 1)
        # A row with a source and a blank answer has an answer that nobody wrote down.
        answers = lists.get("answers") or (None if grades else ())
        name = str(given.get("id", len(examples) + 1))
        examples.append(Example(name, field_of(found, "question", where), answers, grades, where))
    return examples


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for where, line in _lines(path):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise RagError(f"{where}: this is not valid JSON ({getattr(error, 'msg', error)}).") from None
        if not isinstance(record, dict):
            raise RagError(f"{where}: expected a JSON object.")
        yield where, record


def _csv_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The header is the first line that some separator splits into a "question" and more. Titles may stand above."""
    lines = _text(path).split("\n")
    for above, separator in product(range(min(len(lines), TITLE_ROWS)), ",;\t|"):
        header = [cell.strip().lower() for cell in next(csv.reader([lines[above][:4000]], delimiter=separator), [])]
        if len(header) > 1 and set(header) & set(COLUMNS["question"]):
            break
    else:
        raise RagError(f'{path}, line 1: no column is headed "question", beside an "answer" or a "source".')
    rows = csv.reader((line + "\n" for line in lines[above + 1 :]), delimiter=separator, strict=True)
    try:
        for cells in rows:
            where = f"{path}, line {above + 1 + rows.line_num}"
            if any(map(str.strip, cells[len(header) :])):
                raise RagError(f"{where}: there are more cells than columns. Put quotes around text with commas.")
            if any(map(str.strip, cells)):
                yield where, dict(zip_longest(header, cells[: len(header)], fillvalue=""))
    except csv.Error as error:
        raise RagError(f"{path}, line {above + 1 + rows.line_num}: {error}. Check its quotes.") from None


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    return ((f"{path}, line {n}", line) for n, line in enumerate(_text(path).split("\n"), 1) if line.strip())


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise RagError(f"{path} cannot be read: {error.strerror}. A set is a BEIR folder, CSV or JSON Lines.") from None
    except UnreadableError:
        raise RagError(f"{path} is not text. Save it as CSV or JSON Lines in UTF-8.") from None


def field_of(record: dict[str, Any], key: str, where: str) -> str:
    value = record.get(key)
    if not isinstance(value, str | int) or not str(value).strip():
        raise RagError(f'{where}: "{key}" is missing or empty.')
    return str(value)


def strings_of(value: Any, where: str, *, split: bool = False) -> tuple[str, ...]:
    values = value.split("|") if split else value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(item, str | int | float) for item in values):
        raise RagError(f"{where}: answers and sources must be strings, or lists of strings.")
    return tuple(text for item in values if (text := str(item).strip()))
