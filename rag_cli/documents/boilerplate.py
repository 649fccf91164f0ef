"""Tells a document's own sentences from those that its neighbours have too, such as a footer or a standing notice."""

from collections import Counter
from collections.abc import Sequence

from rag_cli.documents.sentences import evenly, read_chunks
from rag_cli.records import Evidence
from rag_cli.search.question import Focus
from rag_cli.store.rows import Document
from rag_cli.store.store import View

NEIGHBOURS = 8
CHUNKS = 60
"""So many of each neighbour's are read."""
SHARED_BY = 2
"""With fewer, it may be a copy or another version."""
LEAST_OWN = 0.2
"""A text with less of its own is a filled-in form, whose blanks mean nothing alone."""


def without_boilerplate(view: View, document: Document, units: Sequence[Evidence]) -> list[Evidence]:
    """Its neighbours are the files of its folder that come next to it by name."""
    folder = sorted(
        (d for d in view.catalog.documents() if d.path.parent == document.path.parent), key=lambda d: d.path
    )
    at = [other.path for other in folder].index(document.path)
    near = sorted(range(len(folder)), key=lambda other: abs(other - at))[1 : NEIGHBOURS + 1]
    counts = Counter[str]()
    for n in near:
        ids = evenly([id_ for id_, _ in view.catalog.bodies_of(folder[n].id)], CHUNKS)
        counts.update({unit.text for unit in read_chunks(view.catalog.chunks(ids), Focus())})
    own = [unit for unit in units if counts[unit.text] < SHARED_BY]
    is_enough = sum(len(unit.text) for unit in own) >= LEAST_OWN * sum(len(unit.text) for unit in units)
    return own if is_enough else list(units)
