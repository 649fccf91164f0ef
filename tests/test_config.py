"""`rag config`."""

import stat
from pathlib import Path

import pytest

from rag_cli.settings import Settings, config_path
from tests.conftest import write


def test_a_value_is_set_and_unset_and_comments_stay(rag):
    write(config_path(), "# For the laptop\nthreads = 2  # of four\n")
    assert rag("config", "set", "gpu-layers", "-1").status == rag("config", "set", "model", 'a/"b"\\').status == 0
    assert (Settings.resolve().gpu_layers, Settings.resolve().model) == (-1, 'a/"b"\\')
    assert rag("config", "get", "gpu_layers").out == "-1\n"
    assert rag("config", "unset", "gpu_layers").status == rag("config", "unset", "model").status == 0
    assert rag("config", "get", "model").status == 1
    assert Path(rag("config", "path").out.strip()).read_text() == "# For the laptop\nthreads = 2  # of four\n"
    assert stat.S_IMODE(config_path().stat().st_mode) == 0o600


def test_each_value_says_where_it_came_from(rag, monkeypatch):
    monkeypatch.setenv("RAG_THREADS", "3")
    assert "RAG_THREADS is set" in rag("config", "set", "threads", "2").err
    rag("config", "set", "window", "512")
    settings = rag("config", "list", "--json").json["settings"]
    assert [tuple(settings[key].values()) for key in ("threads", "window", "profile")] == [
        (3, "RAG_THREADS"),
        (512, "config.toml"),
        ("auto", "default"),
    ]
    assert ["window", "512", "config.toml"] in [line.split() for line in rag("config", "list").out.splitlines()]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("http://me:hunter2@localhost:8080/v1", "http://me:***@localhost:8080/v1"),
        ("http://me:hun@ter/2@localhost/v1", "http://me:***@localhost/v1"),
        ("http://hunter2@localhost/v1", "http://***@localhost/v1"),
        ("http://localhost:8080/v1?api_key=hunter2&v=1", "http://localhost:8080/v1?api_key=***&v=1"),
    ],
)
def test_a_password_is_kept_and_never_shown(rag, address, shown):
    rag("config", "set", "server", address)
    assert (Settings.resolve().server, rag("config", "get", "server").out) == (address, shown + "\n")
    assert shown in rag("config", "list").out


def test_a_path_is_kept_whole(rag):
    rag("config", "set", "model", write("my.gguf", ""))
    rag("config", "set", "adapter", "mine")
    assert (Settings.resolve().model, Settings.resolve().adapter) == (str(Path.cwd() / "my.gguf"), Path.cwd() / "mine")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("set", "modle", "x"), "Did you mean model"),
        (("unset", "modle"), "Did you mean model"),
        (("get", "colour"), "is no setting"),
        (("set", "threads", "many"), "whole number"),
        (("set", "threads", "0"), "1 or more"),
        (("set", "profile", "huge"), "no profile"),
        (("set", "model", ""), "unset"),
    ],
)
def test_a_bad_key_or_value_changes_nothing(rag, arguments, message):
    done = rag("config", *arguments)
    assert (done.status, message in done.err, config_path().exists()) == (2, True, False)


def test_a_mistyped_key_can_be_taken_out_and_a_broken_file_is_left_alone(rag):
    write(config_path(), 'modle = "x"\n')
    assert [rag("config", *words).status for words in (["list"], ["unset", "modle"], ["list"])] == [2, 0, 0]
    write(config_path(), "[")
    assert ("not valid TOML" in rag("config", "set", "threads", "2").err, config_path().read_text()) == (True, "[")


@pytest.mark.parametrize(
    "arguments",
    [
        ("ask", "rent", "--threshold", "-2"),
        ("ask", "rent", "--threshold=0"),
        ("eval", "set.csv", "--compare", "threshold=1"),
        ("config", "set", "threshold", "1"),
        ("config", "get", "threshold"),
    ],
)
def test_threshold_is_refused_with_its_successor(rag, arguments):
    done = rag(*arguments)
    assert (done.status, "threshold is gone. Use --cutoff" in done.err) == (2, True)


def test_a_threshold_that_was_set_is_refused_until_it_is_taken_out(rag, monkeypatch):
    write(config_path(), "threshold = 1.5\n")
    done = rag("config", "list")
    assert (done.status, "Use --cutoff" in done.err, "rag config unset threshold" in done.err) == (2, True, True)
    assert rag("config", "unset", "threshold").status == rag("config", "list").status == 0
    monkeypatch.setenv("RAG_THRESHOLD", "1.5")
    done = rag("ask", "rent")
    assert (done.status, "RAG_THRESHOLD is gone. Use --cutoff" in done.err) == (2, True)
