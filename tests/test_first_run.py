"""Which models a first run takes, what it says beforehand, and how they come into the cache."""

import logging
from types import SimpleNamespace

import pytest

from rag_cli.errors import ModelError
from rag_cli.models.loader import Models
from rag_cli.models.prepare import cache as cache_module
from rag_cli.models.prepare import first_run, hub
from rag_cli.models.prepare.cache import CHOICES, ModelCache, canonical
from rag_cli.models.prepare.first_run import DOWNLOAD_MB, QWEN, SMOLLM2, SMOLLM3, SMOLLM3_GGUF
from rag_cli.settings import Settings
from tests.conftest import write


@pytest.fixture
def fetched(monkeypatch, caplog):
    """The repositories that were downloaded from."""
    repos = []
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(hub, "cached", lambda *_, **__: None)
    monkeypatch.setattr(hub, "download", lambda repo, file, into: repos.append(repo) or write(into / "a.gguf", ""))
    return repos


def machine(monkeypatch, *, memory, disk=100):
    """In gigabytes. Hardly any of its memory is free just now."""
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=memory * 1e9, available=1e8))
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=disk * 1e9))
    monkeypatch.setattr(first_run, "CONTAINER_LIMIT", write("memory.max", "max\n"))


@pytest.mark.parametrize(
    ("memory", "disk", "refused", "chosen", "notice"),
    [
        (8, 100, [], QWEN, ""),
        (6, 100, [], SMOLLM3_GGUF, "2507-GGUF needs a machine with 7 GB of memory, and this has 6.0"),
        (8, 4.8, [], SMOLLM3_GGUF, "2507-GGUF needs 5.0 GB of free disk, and there are 4.8"),
        (8, 100, [QWEN], SMOLLM3_GGUF, "2507-GGUF could not be downloaded. Using"),
        (8, 100, [QWEN, SMOLLM3_GGUF], SMOLLM3, "SmolLM3-3B-GGUF could not be downloaded"),
        (8, 10, [QWEN, SMOLLM3_GGUF], SMOLLM2, "SmolLM3-3B needs 15.0 GB of free disk"),
        (4, 100, [], SMOLLM2, "SmolLM3-3B needs a machine with 5.5 GB"),
    ],
)
def test_a_generator_that_does_not_fit_or_cannot_be_had_gives_way(
    fetched, home, monkeypatch, caplog, memory, disk, refused, chosen, notice
):
    def download(repo, file, into, download=hub.download):
        if f"{repo}:{file}" in refused:
            raise ModelError(f"{repo} could not be downloaded")
        return download(repo, file, into)

    machine(monkeypatch, memory=memory, disk=disk)
    monkeypatch.setattr(hub, "download", download)
    assert (ModelCache(home).choose("generator", None), fetched) == (chosen, [chosen.partition(":")[0]])
    assert notice in caplog.text if notice else not caplog.text


def test_the_best_on_disk_is_used_until_a_pull_brings_a_better(fetched, home, monkeypatch, caplog):
    caplog.set_level(cache_module.ASIDE)
    machine(monkeypatch, memory=6)
    cache = ModelCache(home)
    cache.get("generator", SMOLLM2)
    assert (cache.choose("generator", None), len(fetched)) == (SMOLLM2, 1)
    assert "`rag models pull` gets the better ggml-org/SmolLM3-3B-GGUF" in caplog.text
    assert cache.pull("generator") == SMOLLM3_GGUF
    cache.get("generator", QWEN)
    assert cache.choose("generator", None) == SMOLLM3_GGUF
    machine(monkeypatch, memory=16, disk=0)
    assert cache.choose("generator", None) == cache.pull("generator") == QWEN
    write("memory.max", str(4 * 10**9))
    assert (cache.choose("generator", None), len(fetched)) == (SMOLLM2, 3)
    assert "as the better unsloth/Qwen3-4B-Instruct-2507-GGUF needs a machine with 7 GB" in caplog.text
    cache.remove(SMOLLM2)
    assert (cache.choose("generator", None), len(fetched)) == (QWEN, 3)


def test_what_has_been_downloaded_needs_no_room_again(home, monkeypatch):
    machine(monkeypatch, memory=8, disk=4.9995)
    assert first_run.lack_of_disk(QWEN, home / "downloads")
    write(home / "downloads/.unfinished/part", bytes(10**6))
    assert first_run.lack_of_disk(QWEN, home / "downloads") is None


def test_the_first_download_lists_all_that_are_to_come(fetched, monkeypatch, caplog):
    machine(monkeypatch, memory=16)
    models = Models(Settings.resolve())
    assert models.generator_name == CHOICES["generator"][0]
    models.cache.get("generator", SMOLLM3_GGUF)
    total = sum(DOWNLOAD_MB[names[0]] for names in CHOICES.values())
    assert (caplog.text.count("downloaded once"), f"{total:,} MB" in caplog.text) == (1, True)
    assert "generator  2,500 MB  unsloth/Qwen3-4B-Instruct-2507-GGUF\n" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "is_listed"),
    [(["pull", QWEN], False), (["pull", "--role", "generator"], False), (["path"], False), (["pull"], True)],
)
def test_a_command_for_one_model_announces_no_other(fetched, rag, monkeypatch, arguments, is_listed):
    machine(monkeypatch, memory=16)
    monkeypatch.setattr(cache_module, "_fault", lambda *_: None)
    done = rag("models", *arguments)
    assert (fetched[0], "flan-t5" in done.err) == (QWEN.partition(":")[0], is_listed)


def test_the_size_of_every_default_model_is_known():
    assert {name for names in CHOICES.values() for name in names} == DOWNLOAD_MB.keys()


def test_a_split_model_keeps_the_names_that_its_parts_are_found_by(home, monkeypatch):
    parts = [write(home / f"hub/a-0000{number}-of-00002.gguf", str(number)) for number in (1, 2)]
    monkeypatch.setattr(hub, "cached", lambda *_, **__: parts[1])
    first = ModelCache(home / "cache").get("generator", f"owner/model:{parts[1].name}")
    assert (first.read_text(), first.with_name("model-00002-of-00002.gguf").read_text()) == ("1", "2")
    (link := home / parts[0].name).symlink_to(write(home / "blob", ""))  # As in the hub's cache.
    assert canonical(str(link)) == str(link)


def test_a_cached_embedder_must_come_with_its_modules(home, monkeypatch):
    asked = []
    monkeypatch.setattr(hub, "cached", lambda *_, embedder: asked.append(embedder) or home)
    ModelCache(home).choose("embedder", None)
    ModelCache(home).choose("reranker", None)
    assert asked == [True, False]
