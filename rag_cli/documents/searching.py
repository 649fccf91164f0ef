"""`rag search`: the search, kept to the file, page or clause that the query points to."""

from rag_cli.documents.references import points_somewhere
from rag_cli.models.loader import Models
from rag_cli.records import Results
from rag_cli.search.find import Narrow, search
from rag_cli.settings import SearchOptions
from rag_cli.store.store import View


def results_for(view: View, query: str, models: Models, options: SearchOptions) -> Results:
    narrow: Narrow | None = None
    if points_somewhere(query):
        from rag_cli.documents.request import pointed_to

        narrow = pointed_to
    return Results(query, tuple(search(view, query, models, options, narrow)), view.pending)
