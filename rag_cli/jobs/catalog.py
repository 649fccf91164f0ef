"""Answers from the catalog alone: how many documents there are, which is the first or last, and their dates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.documents.references import falls_in, references_in
from rag_cli.documents.sentences import opening
from rag_cli.records import Claim
from rag_cli.store.rows import Document
from rag_cli.text.dates import spelled
from rag_cli.verify.cite import Citations

LISTED = 24
"""Of more dates, only the months are given, and of more months the years."""


@dataclass(frozen=True)
class Selection:
    """The documents that a question is about."""

    documents: Sequence[Document]
    among: int
    kind: str = ""
    is_by_name: bool = False
    """There were too many to look into, so others may be of the kind too."""

    @cached_property
    def dated(self) -> list[Document]:
        """Oldest first. A file's own time is mostly that of a download, and is no date."""
        own = (document for document in self.documents if document.properties.date_source not in ("file", ""))
        return sorted(own, key=lambda document: document.properties.date)

    @property
    def told(self) -> str:
        """Says what was counted, as a clause."""
        count, among = len(self.documents), f"{self.among:,} documents"
        if self.is_by_name:
            return f"“{self.kind}” is in the name, title or tags of {count:,} of the {among}"
        if not self.kind:
            return f"The index has {among}"
        if count == self.among:
            return f"All {among} are {self.kind}"
        return f"{count:,} of the {among} {'is among the' if count == 1 else 'are'} {self.kind}"


def answer(context: Context, way: str, selection: Selection, question: str) -> Candidate | None:
    """None where the dates do not settle it."""
    if periods := [reference.value for reference in references_in(question) if reference.kind == "date"]:
        if len(periods) > 1 or len(selection.dated) < len(selection.documents):
            return None
        own = [document for document in selection.dated if falls_in(document.properties.date, periods[0])]
        selection = replace(selection, documents=own, kind=f"{selection.kind or 'documents'} of {spelled(periods[0])}")
    if not (selection.documents and (selection.dated or way == "count")):
        return None
    value, text, cited = WAYS[way](selection)
    citations, undated = Citations(), len(selection.documents) - len(selection.dated)
    numbers = citations.add(filter(None, (opening(context.view, document) for document in cited)))
    text += f" That leaves out {undated:,} without a date." if undated and way != "count" else ""
    return Candidate([Claim(value if context.options.short else text, numbers, "supported")], citations)


Told = tuple[str, str, Sequence[Document]]
"""The value alone, a sentence, and the documents to cite."""


def _count(selection: Selection) -> Told:
    documents, dated = selection.documents, selection.dated
    ends = list(dict.fromkeys([*dated[:1], *dated[-1:]])) if len(dated) == len(documents) else []
    days = " to ".join(dict.fromkeys(spelled(document.properties.date) for document in ends))
    return str(len(documents)), f"{selection.told}{days and f', dated {days}'}.", ends or documents[:2]


def _end(word: str, at: int, selection: Selection) -> Told:
    day = selection.dated[at].properties.date
    same = [document for document in selection.dated if document.properties.date == day][:LISTED]
    names = " and ".join(document.path.name for document in same)
    value = f"{names}, dated {spelled(day)}"
    return value, f"The {word} of the {len(selection.dated):,} {selection.kind or 'documents'}: {value}.", same


def _dates(selection: Selection) -> Told:
    for size in (len("2024-03-05"), len("2024-03"), len("2024")):
        if len(days := dict.fromkeys(document.properties.date[:size] for document in selection.dated)) <= LISTED:
            break
    value = ", ".join(map(spelled, days))
    cited = [selection.dated[0], selection.dated[-1]]
    return value, f"The {len(selection.dated):,} {selection.kind or 'documents'} are dated {value}.", cited


WAYS: dict[str, Callable[[Selection], Told]] = {
    "count": _count,
    "first": partial(_end, "earliest", 0),
    "last": partial(_end, "latest", -1),
    "dates": _dates,
}
