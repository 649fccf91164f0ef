"""Whether a question is one for a table, judged from its wording and from what the search found. It loads no table."""

from collections.abc import Sequence
from itertools import pairwise

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import Passage
from rag_cli.tables.grids import first_row
from rag_cli.tables.scorer import steps
from rag_cli.tables.words import stems, words_of
from rag_cli.text.sentences import sentences

READ = 6
"""The passages whose words are compared with the question's."""


def route_features(question: str, passages: Sequence[Passage]) -> list[str]:
    """At least one of the passages has a table's row."""
    words = words_of(question)
    asked = {word.stem for word in words if word.is_content}
    rank, best = next((n, passage) for n, passage in enumerate(passages) if first_row(passage))
    in_header: set[str] = set()
    in_cells: set[str] = set()
    in_sentences: list[set[str]] = [set()]
    for passage in [*passages[:READ], *([best] if rank >= READ else [])]:
        if row := first_row(passage):
            in_header |= asked.intersection(stems(f"{passage.path.stem} {row.table and row.table.columns}"))
        for block in passage.chunk.blocks:
            if block.table:
                in_cells |= asked.intersection(stem for cell in block.cells for stem in stems(cell[:100]))
            elif block.kind != "heading":
                in_sentences += [asked.intersection(stems(sentence)) for sentence in sentences(block.text)]
    in_table, in_sentence = in_header | in_cells, max(in_sentences, key=len)
    measures = {
        "rank": steps(rank, 0, 1, 3),
        "header": min(len(in_header), 3),
        "table": steps(len(in_table) / max(1, len(asked)), 0, 0.25, 0.5, 0.75, 0.99),
        "sentence": steps(len(in_sentence) / max(1, len(asked)), 0.25, 0.5, 0.65, 0.8, 0.99),
        "only in sentence": min(len(in_sentence - in_table), 4),
        "only in table": min(len(in_table - in_sentence), 4),
    }
    kind = "spreadsheet" if is_spreadsheet(best.path) else "document"
    features = ["", kind, *(f"{name}>{n}" for name, value in measures.items() for n in range(value))]
    plain = ["#" if word.text[0].isdigit() else word.text for word in words]
    wording = ["CELL" if word.stem in in_table else text for word, text in zip(words, plain, strict=True)]
    return [*features, *(f"says:{gram}" for gram in dict.fromkeys([*plain, *map(" ".join, pairwise(["^", *wording]))]))]
