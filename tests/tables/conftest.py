import pytest

from rag_cli.search.find import search
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import SearchOptions
from rag_cli.tables.compute import compute

BANK = """Date,Description,Category,Amount
03/02/2025,TESCO STORES 2041,Groceries,-£20.00
14/02/2025,SHELL PETROL,Transport,-£45.50
25/02/2025,ACME SALARY,Income,"£2,000.00"
02/03/2025,TESCO EXPRESS,Groceries,-£12.30
09/03/2025,ALDI,Groceries,-£60.50
15/03/2025,UBER TRIP,Transport,-£9.00
21/03/2025,ODEON,Leisure,-£24.00
25/03/2025,ACME SALARY,Income,"£2,000.00"
04/04/2025,ALDI,Groceries,-£31.00
"""


@pytest.fixture
def work_out(index):
    """Works a question out over what the search finds. Gives the answer, or the readings if they are in doubt."""

    def run(question, *within, write_sql=False):
        options = SearchOptions(k=10, within=within)
        with index.stages() as (view, models):
            passages, allowed = search(view, question, models, options), allowed_documents(view.catalog, options)
            readings = compute(question, view, models, passages, allowed=allowed, write_sql=write_sql)
        return readings.found[0] if readings and not readings.doubt else readings

    return run
