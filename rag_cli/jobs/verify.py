"""`rag verify`: checks any text against an index, or against another text. No generator is loaded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rag_cli import formats
from rag_cli.answer.gather import FOR_TABLES
from rag_cli.blocks import Block, Chunk
from rag_cli.errors import RagError
from rag_cli.formats.source import Source
from rag_cli.models.loader import Models
from rag_cli.records import Evidence, Passage, Progress, Verification
from rag_cli.search.evidence import row_text, units_of
from rag_cli.search.find import Hit, find, passages, require_text
from rag_cli.search.question import MAX_CHARACTERS, Focus, Question, parse
from rag_cli.search.scope import allowed_documents
from rag_cli.search.versions import by_age
from rag_cli.settings import Filters, SearchOptions
from rag_cli.store.keyword_files import name_of
from rag_cli.store.store import View
from rag_cli.tables.compute import compute
from rag_cli.tables.grids import first_row
from rag_cli.text.dates import years_in
from rag_cli.text.quantities import quantities_in
from rag_cli.text.sentences import sentences
from rag_cli.text.visible import block_text, clean
from rag_cli.verify.cite import Citations
from rag_cli.verify.claims import as_claim, unmarked
from rag_cli.verify.draft import Finder, claim_of, findings
from rag_cli.verify.ruling import Finding

if TYPE_CHECKING:
    from rag_cli.tables.results import Computed

Computing = Callable[[str], Finding | None]
LONGEST_TEXT = 200_000
"""Characters, of the text and of a source that is given as text: some 70 pages."""
PASSAGES = 5


def verify(
    text: str, finder: Finder, models: Models, progress: Progress, computed: Computing = lambda _: None
) -> Verification:
    found = [claim for block in _blocks(text, "text") for claim in _sentences(block)]

    def counted() -> Iterator[tuple[str, str]]:
        for done, sentence in enumerate(found):
            progress("checking", done, len(found))
            yield sentence

    citations = Citations(apart=True)
    claims = [
        claim_of(own, finding if finding.verdict == "supported" else computed(own) or finding, citations, gap)
        for gap, own, finding in findings(counted(), finder, models)
    ]
    return Verification(tuple(claims), citations.all())


def in_tables(view: View, models: Models, filters: Filters, draft: Path | None) -> Computing:
    """No row says what a month came to, or who was paid most."""
    focus, options = _without(view, draft), SearchOptions(k=FOR_TABLES, rerank=False, **filters.filters)
    allowed = focus.among(allowed_documents(view.catalog, filters))

    def computed(claim: str) -> Finding | None:
        found = passages(find(view, replace(parse(claim[:MAX_CHARACTERS]), focus=focus), models, options)[0])
        if not any(map(first_row, found[:PASSAGES])):
            return None
        from rag_cli.tables.claims import check_computed

        def ask(question: str) -> "Computed | None":
            readings = compute(question, view, models, found, allowed=allowed)
            return readings.found[0] if readings and not readings.doubt else None

        return check_computed(claim, ask)

    return computed


def _without(view: View, draft: Path | None) -> Focus:
    own = draft and view.catalog.document(draft)
    return Focus(set(view.catalog.document_ids()) - {own.id}) if own else Focus()


def in_index(view: View, models: Models, filters: Filters, draft: Path | None) -> Finder:
    """A draft that lies in an indexed folder is left out, and so is a passage that a newer version has replaced."""
    require_text(view)
    focus = _without(view, draft)
    allowed = focus.among(allowed_documents(view.catalog, filters))
    options = SearchOptions(k=PASSAGES, **filters.filters)

    def evidence(sentence: str) -> list[Evidence]:
        hits, named = find(view, claim := replace(parse(sentence[:MAX_CHARACTERS]), focus=focus), models, options)
        hits, _ = by_age(view, _without_figures(claim, hits), hits, named, allowed)
        sources = (_source(hit) for hit in hits)
        return [unit for p, source in zip(passages(hits), sources, strict=True) for unit in units_of(p, source, set())]

    return evidence


def _source(hit: Hit) -> str:
    return " > ".join([hit.stored.document.path.stem.replace("_", " "), hit.stored.text.partition("\n")[0]])


def _without_figures(claim: Question, hits: Sequence[Hit]) -> Question:
    """A version may differ in any figure but the year or month by which the claim names one."""
    years, text = {year for hit in hits for year in years_in(name_of(hit.stored.document))}, claim.text
    for quantity in reversed(quantities_in(text)):
        if not (quantity.text.isalpha() and quantity.kind == "date") and years.isdisjoint(years_in(quantity.text)):
            text = text[: quantity.span[0]] + text[quantity.span[0] + len(quantity.text) :]
    return claim.reworded(text)


def in_text(source: str) -> Finder:
    passage, units, headings = Passage(Path("source"), Chunk(tuple(_blocks(source, "source")))), [], dict[int, str]()
    sections = {}
    for block in passage.chunk.blocks:
        if block.kind == "heading":
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = block_text(block)
        sections[id(block)] = " > ".join(headings.values())
    units = [replace(unit, source=sections.get(id(unit.block), "")) for unit in units_of(passage, "", set())]
    return lambda _: units


def text_of(data: bytes, name: str) -> str:
    """A file in any format that can be indexed, as Markdown."""
    source = Source(data, name)
    if formats.format_of(name).name in ("markdown", "plain"):
        _require_short(source.text(), "text")  # Before it is parsed.
    return "\n\n".join(map(_plain, formats.read(source).blocks))


def _require_short(text: str, name: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise RagError(f"The {name} has {len(text):,} characters, and the limit is {LONGEST_TEXT:,}. Split it.")


def _blocks(text: str, name: str) -> Sequence[Block]:
    _require_short(text, name)
    if not text.strip():
        raise RagError(f"The {name} is empty.")
    return formats.read(Source(clean(text).encode(), "text.md", encoding="utf-8")).blocks


def _sentences(block: Block) -> Iterator[tuple[str, str]]:
    text = _plain(block)
    for n, sentence in enumerate([text] if block.kind in ("code", "heading") else sentences(unmarked(text))):
        yield from as_claim((" " if n else "\n") + sentence)


def _plain(block: Block) -> str:
    """A table's header and a reference claim nothing, and a row is read with its columns' names."""
    if block.kind in ("heading", "header", "reference"):
        return f"# {block_text(block)}" if block.kind == "heading" else ""
    if block.kind == "code":
        return block.text.strip() if block.text.lstrip().startswith("```") else f"```\n{block.text}\n```"
    return row_text(block, set()) if any(block.cells) else " ".join(block.text.split())
