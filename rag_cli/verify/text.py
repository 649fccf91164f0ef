"""`rag verify`: checks any text against an index, or against another text. No generator is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rag_cli import formats
from rag_cli.blocks import Block, Chunk
from rag_cli.errors import RagError
from rag_cli.formats.source import Source
from rag_cli.models.loader import Models
from rag_cli.records import Evidence, Passage, Progress, Verification
from rag_cli.search.evidence import row_text, units_of
from rag_cli.search.find import find, passages, require_text
from rag_cli.search.question import MAX_CHARACTERS, Focus, parse
from rag_cli.settings import Filters, SearchOptions
from rag_cli.store.store import View
from rag_cli.text.visible import clean
from rag_cli.verify.checker import Checker, Finder
from rag_cli.verify.cite import Citations
from rag_cli.verify.claims import split_claims

LONGEST_TEXT = 200_000
"""Characters, of the text and of a source that is given as text: some 70 pages."""
PASSAGES = 4


def verify(text: str, finder: Finder, models: Models, progress: Progress) -> Verification:
    sentences = list(_sentences(_blocks(text, "text")))
    models.warm_reader()

    def counted() -> Iterator[tuple[str, str]]:
        for done, sentence in enumerate(sentences):
            progress("checking", done, len(sentences))
            yield sentence

    citations = Citations(apart=True)
    claims = tuple(Checker(models.reader(), finder, citations).claims(counted()))
    return Verification(claims, citations.all())


def in_index(view: View, models: Models, filters: Filters, draft: Path | None) -> Finder:
    """A draft that lies in an indexed folder is left out."""
    require_text(view)
    focus = Focus()
    if own := draft and view.catalog.document(draft):
        focus = Focus(set(view.catalog.document_ids()) - {own.id})
    options = SearchOptions(k=PASSAGES, rerank=False, **filters.filters)

    def evidence(sentence: str) -> list[Evidence]:
        hits, _ = find(view, replace(parse(sentence[:MAX_CHARACTERS]), focus=focus), models, options)
        headings = (hit.stored.text.partition("\n")[0] for hit in hits)
        return [
            unit for p, heading in zip(passages(hits), headings, strict=True) for unit in units_of(p, heading, set())
        ]

    return evidence


def in_text(source: str) -> Finder:
    units = units_of(Passage(Path("source"), Chunk(tuple(_blocks(source, "source")))), "", set())
    return lambda _: units


def text_of(data: bytes, name: str) -> str:
    """A file in any format that can be indexed, as Markdown."""
    return "\n\n".join(_plain(block) for block in formats.read(Source(data, name)).blocks)


def _blocks(text: str, name: str) -> Sequence[Block]:
    if len(text) > LONGEST_TEXT:
        raise RagError(f"The {name} has {len(text):,} characters, and the limit is {LONGEST_TEXT:,}. Split it.")
    if not text.strip():
        raise RagError(f"The {name} is empty.")
    return formats.read(Source(clean(text).encode(), "text.md", encoding="utf-8")).blocks


def _sentences(blocks: Sequence[Block]) -> Iterator[tuple[str, str]]:
    for block in blocks:
        for n, (gap, sentence) in enumerate(
            split_claims(
                _plain(block).splitlines(keepends=True)
                if block.kind == "code"
                else (f"{word} " for word in _plain(block).split())
            )
        ):
            yield gap if n else "\n", sentence


def _plain(block: Block) -> str:
    """A heading or a table's header claims nothing, and a row is read with its columns' names."""
    if block.kind in ("heading", "header"):
        return ""
    if block.kind == "code":
        return block.text.strip() if block.text.lstrip().startswith("```") else f"```\n{block.text}\n```"
    return row_text(block, set()) if any(block.cells) else " ".join(block.text.split())
