"""Large spreadsheets are kept typed on disk. That copy is derived, so losing it loses nothing."""

from pathlib import Path

import pytest

from rag_cli.tables import cache
from tests.tables.conftest import BANK

ASKED = "how much did I spend on groceries?"


@pytest.fixture
def kept(indexed, monkeypatch):
    monkeypatch.setattr(cache, "LARGE", 1)
    index = indexed({"bank.csv": BANK})
    cache.catch_up(index._store.catalog)
    return lambda: list((index.path / "tables").glob("*.sqlite"))


def test_a_kept_table_answers_without_being_built_again(kept, work_out, monkeypatch):
    monkeypatch.setattr(cache, "build", None)
    assert work_out(ASKED).value == "£123.80"


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_bytes(b"junk" * 2000)])
def test_a_missing_or_damaged_table_is_built_again(kept, work_out, harm):
    [file] = kept()
    harm(file)
    assert work_out(ASKED).value == "£123.80"
    assert file.read_bytes().startswith(b"SQLite")


def test_a_read_only_index_is_not_written(kept, work_out, index):
    kept()[0].unlink()
    index._store.catalog.read_only = True
    assert work_out(ASKED).value == "£123.80"
    assert kept() == []


def test_a_damaged_list_of_the_tables_that_belong_together_is_made_afresh(kept, work_out, index):
    [file] = (index.path / "tables").glob("*.json")
    file.write_text("[[1]]")
    assert work_out(ASKED).value == "£123.80"


def test_a_table_follows_its_file_and_goes_with_it(kept, work_out, indexed, index):
    indexed({"bank.csv": BANK + "05/04/2025,ALDI,Groceries,-£1.00\n"})
    assert work_out(ASKED).value == "£124.80"
    index.remove("docs")
    cache.catch_up(index._store.catalog)
    assert list((index.path / "tables").iterdir()) == []
