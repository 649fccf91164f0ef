"""The questions that the weights are fitted on, each with its table loaded."""

import json
import random
import re
import shelve
import shutil
import zlib
from dataclasses import dataclass, field

import numpy as np
import practice
import worded
from judge import figure
from wording import STRANGE

import rag_cli
from rag_cli.search.find import search
from rag_cli.settings import SearchOptions
from rag_cli.tables.grids import first_row
from rag_cli.tables.planner.linking import Links
from rag_cli.tables.route import route_features
from rag_cli.tables.sources import sources_of
from rag_cli.tables.words import stems, words_of

KEPT_BACK = 200
PROSE = {"syllabusqa": slice(275, 500), "squad": slice(2000, 2120)}
"""The rows of each set of prose that are fitted on. Those before them are scored."""
FOLDS = 7
GENERAL = "date day month total amount cost price paid spent item value"
"""Words of a header that could be said of any sheet."""


@dataclass(eq=False)
class Example:
    set: str
    group: str
    """Questions of one group are held out together."""
    within: tuple[str, ...]
    question: str
    answer: list | None
    route: list = field(default_factory=list)
    source: object = None
    links: list = field(default_factory=list)
    marks: dict = field(default_factory=dict)
    """How well each query that was tried answers it."""

    @property
    def fold(self):
        return zlib.crc32(self.group.encode()) % FOLDS


class Remembering:
    """An embedder that embeds each text once."""

    def __init__(self, embedder, vectors):
        self.embedder, self.vectors = embedder, vectors

    def embed(self, texts):
        if new := [text for text in texts if text not in self.vectors]:
            self.vectors.update(zip(new, self.embedder.embed(new), strict=True))
        return np.array([self.vectors[text] for text in texts])


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def table_examples(name, data, docs):
    shutil.copytree(data / name / "files", docs, dirs_exist_ok=True)
    for q in lines(data / name / "questions.jsonl")[KEPT_BACK:]:
        is_figure = re.compile(r"[-+($€£\s]*\d[\d,]*(\.\d+)?[%)\s]*").fullmatch
        answer = [figure(value) if is_figure(value) else value for value in q["answers"]]
        in_prose = q.get("answer_from") == "text" and q["operation"] != "arithmetic"
        yield Example(name, q["file"], (str(docs / q["file"]),), q["question"], None if in_prose else answer)


def about_something_else(question, path):
    """The question, with a word that only a cell has swapped for one that no cell has."""
    header, _, rows = path.read_text(encoding="utf-8").lower().partition("\n")
    cells = set(re.findall(r"(?m)(?:^|,)([a-z]{3,})(?=,|$)", rows)) - set(re.findall(r"\w+", header)) - {"yes"}
    rng = random.Random(question)
    swapped = re.sub(r"\w+", lambda word: rng.choice(STRANGE) if word[0].lower() in cells else word[0], question)
    return swapped if swapped != question else None


def is_only_about(question, path, other):
    """Whether the question names the first sheet, by a word of its name or its header, and nothing in the other."""
    own, others = (f"{file.stem} {file.read_text(encoding='utf-8')}" for file in (path, other))
    asked = {word.stem for word in words_of(question) if word.is_content} - set(stems(GENERAL))
    return asked.intersection(stems(own.partition("\n")[0])) and asked.isdisjoint(stems(others))


def practice_examples(data, docs):
    """The generated questions, and questions about prose that is asked beside one of the sheets."""
    made = list(practice.write(docs))
    for kind, file, question, answer in made:
        yield Example("practice", kind, (str(docs / file), str(docs / "notes")), question, answer)
    varied = list(worded.write("varied", docs / "varied"))
    for n, (path, question, answer) in enumerate(varied):
        within = tuple(map(str, path.parent.glob(f"{path.stem}*")))
        yield Example("varied", path.stem, within, question, answer)
        if answer and n % 3 == 0 and (strange := about_something_else(question, path)):
            yield Example("varied", path.stem, within, strange, [])
        other, *_ = random.Random(n).choice(varied)
        if answer and n % 5 == 1 and is_only_about(question, path, other):
            yield Example("varied", path.stem, (str(other),), question, [])
    for name, rows in PROSE.items():
        texts = {doc["_id"]: doc["text"] for doc in lines(data / name / "corpus.jsonl")}
        labels = data / name / "qrels" / ("train.tsv" if name == "squad" else "test.tsv")
        judged = dict(line.split("\t")[:2] for line in labels.read_text().splitlines())
        for n, q in enumerate(lines(data / name / "queries.jsonl")[rows]):
            document = q["metadata"].get("document") or judged.get(q["_id"])
            if document and (name == "squad" or "| ---" in texts[document]):
                path = docs / f"{name}-{zlib.crc32(document.encode())}.md"
                path.write_text(texts[document], encoding="utf-8")
                sheet = docs / random.Random(n).choice(made)[1]
                yield Example("prose", path.name, (str(path), str(sheet)), q["text"], None)


def prepare(examples, folder, memory, stack):
    """Index the folder, search for each question, and load its table."""
    index = stack.enter_context(rag_cli.Index.open(folder / ".rag", create=True))
    index.add(folder / "docs")
    view, models = stack.enter_context(index.stages())
    tables = {}
    for example in examples:
        if (key := repr((example.question, example.within))) not in memory:
            options = SearchOptions(within=example.within, rerank=False, k=10)
            passages = search(view, example.question, models, options)
            first = next(filter(first_row, passages), None)
            memory[key] = first, first and route_features(example.question, passages)
        first, example.route = memory[key]
        if first:
            key = (first.path, first_row(first).table)
            if key not in tables:
                allowed = {view.catalog.document(first.path).id}
                tables[key] = stack.enter_context(sources_of(view.catalog, [first], allowed))
            example.source = next(iter(tables[key]), None)
    return models.embedder(view.catalog.embedder[0])


def examples_of(data, work):
    """The questions of each set, whose files are written to WORK/SET/docs."""
    sets = {name: list(table_examples(name, data, work / name / "docs")) for name in ("wikitables", "tatqa")}
    return sets | {"practice": list(practice_examples(data, work / "practice/docs"))}


def load(sets, work, stack):
    """Every question for which the search found a table."""
    with shelve.open(str(work / "memory")) as memory:
        for name, own in sets.items():
            embedder = prepare(own, work / name, memory, stack)
        embedder = Remembering(embedder, memory.get("vectors", {}))
        examples = [e for own in sets.values() for e in own if e.source]
        embedder.embed(sorted({word.text for e in examples for word in words_of(e.question)}))
        for e in examples:
            e.links = [Links(e.question, table, embedder, practice.TODAY) for table in e.source.forms]
            _ = e.links[0].closeness
        memory["vectors"] = embedder.vectors
    return examples
