"""Indexes as released versions stored them. An archive in stored/ is never made again: a new format adds one.

Each holds a project folder that was indexed with the fake embedder, and the output that it gave then.
"""

import json
import shutil
from pathlib import Path

import pytest

from rag_cli.store.schema import FORMAT


def has(got, expected):
    """A later release may add keys."""
    if isinstance(expected, dict):
        return all(has(got[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(got) == len(expected) and all(map(has, got, expected))
    return got == expected


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_index_opens_whole(rag, monkeypatch, version):
    monkeypatch.setenv("RAG_UPDATE", "0")  # The output must come from what was stored.
    shutil.unpack_archive(Path(__file__).with_name("stored") / f"index-{version}.zip")
    for case in json.loads(Path("expected.json").read_text(encoding="utf-8")):
        done = rag(*case["command"], "--json")
        assert done.status == 0, done.err
        assert has(done.json, case["output"]), (case, done.json)
    update = rag("index", "update", "--json").json
    assert (update["added"], update["removed"], update["embedded"]) == (0, 0, 0)
