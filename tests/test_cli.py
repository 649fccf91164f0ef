"""The manners of the command: streams, exit codes, JSON and bad input."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import rag_cli
from rag_cli.settings import Settings, config_path
from tests.conftest import PROJECT, write

GATE = {"gate.md": "# Gate\n\nThe gate is green. The gate code is 4417.\n"}
PASSAGE = {"path", "page", "lines", "section", "text", "score", "stale", "collection"}


def test_json_has_the_documented_keys(rag):
    write("docs/gate.md", GATE["gate.md"])
    assert rag("index", "docs", "--json").json.keys() >= {
        "added",
        "updated",
        "removed",
        "unchanged",
        "chunks",
        "embedded",
        "skipped",
    }
    assert rag("index", "status", "--json").json.keys() >= {
        "documents",
        "chunks",
        "pending",
        "embedder",
        "vector_index",
        "skipped",
    }
    [shown] = rag("index", "show", "docs/gate.md", "--json").json["chunks"]
    assert (shown.keys() >= PASSAGE, shown["score"], shown["section"], shown["lines"]) == (
        True,
        None,
        "Gate",
        [1, 3],
    )
    assert rag("search", "gate", "--json").json.keys() == {"query", "hits", "pending"}
    answer = rag("ask", "What is the gate code?", "--json").json
    assert answer.keys() >= {
        "question",
        "answer",
        "declined",
        "reason",
        "citations",
        "claims",
        "pending",
        "index",
    }
    assert answer.keys() >= {"model", "decode", "usage", "seconds"}
    assert answer["citations"][0].keys() >= PASSAGE | {"n", "quote"}


def test_an_answer_is_followed_by_its_source(indexed, rag):
    indexed(GATE)
    assert rag("ask", "What is the gate code?").out == (
        "The gate code is 4417. [1]\n\n[1] docs/gate.md:3  Gate\n"
        "    # Gate\n\n    The gate is green. »The gate code is 4417.«\n"
    )
    assert rag("ask", "--no-sources", stdin="What is the gate code?\n").out == "The gate code is 4417.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("search", "gate"), "There is no index"),
        (("ask", "gate?"), "There is no index"),
        (("index", "status"), "There is no index"),
        (("index", "nowhere"), "nowhere does not exist"),
        (("index", "empty"), "no files to index in empty"),
        (("ask", "gate?", "--from", "nowhere.pdf"), "nowhere.pdf does not exist"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_index(rag, arguments, message):
    Path("empty").mkdir()
    done = rag(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not Path(".rag").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ask", "  "), "empty"),
        (("ask",), "empty"),
        (("ask", "word " * 1000), "the limit is 4,000"),
        (("search", "gate", "-k", "0"), "-k"),
        (("index", "docs", "nowhere"), "does not exist"),
        (("index", "show", "nowhere"), "not in the index"),
        (("index", "docs", "--chunk-words", "50"), "rag index rebuild"),
        (("ask", "--from", "-"), "as an argument"),
    ],
)
def test_bad_input_harms_no_index(indexed, rag, arguments, message):
    indexed(GATE)
    done = rag(*arguments)
    assert (done.status, done.out, message in done.err) == (2, "", True)
    assert rag("index", "status", "--check").status == 0


def test_a_batch_answers_in_order_and_goes_on_past_a_bad_line(indexed, rag):
    indexed(GATE | {"b.md": "The shed code is 12."})
    request = json.dumps({"id": 7, "question": "What is the code?", "in": "docs/b.md"})
    good = f"\ufeffWhat is the gate code?\r\n{request}\nWho painted Guernica?\n"
    done = rag("ask", "--batch", "--json", stdin=good)
    assert (done.status, [line["declined"] for line in done.lines]) == (0, [False, False, True])
    assert (done.lines[1]["id"], done.lines[1]["answer"]) == (7, "The shed code is 12.")
    done = rag("search", "--batch", "--json", stdin='{"id": "x"}\n{broken\ngate\n')
    assert (done.status, ["error" in line for line in done.lines], done.lines[0]["id"]) == (
        2,
        [True, True, False],
        "x",
    )


@pytest.mark.parametrize(
    "bad",
    [
        '{"id": NaN, "question": "gate"}',
        '{"id": [1e999], "question": "gate"}',
        '{"question": "gate", "in": "~$lease.docx"}',
        '{"question": "gate", "in": "a\\u0000"}',
        '{"question": "gate", "in": "\\ud800"}',
        '{"id": ' + "[" * 5000,
        "boom",
    ],
    ids=lambda line: line[:40],
)
def test_no_line_ends_a_batch_or_spoils_its_json(indexed, rag, fakes, monkeypatch, bad):
    indexed(GATE)
    monkeypatch.setattr(fakes.reranker, "score", lambda query, texts: [1 / (query != "boom")] * len(texts))
    done = rag("search", "--batch", "--json", stdin=f"{bad}\ngate\n")
    first, second = (json.loads(line, parse_constant=pytest.fail) for line in done.out.splitlines())
    assert (done.status, "error" in first, len(second["hits"])) == (2, True, 1)


def test_the_nearest_index_above_is_used_unless_init_makes_one(indexed, rag, monkeypatch):
    indexed(GATE)
    monkeypatch.chdir(write("sub/b.md", "Beta").parent)
    assert "Adding to the index in" in rag("index", "b.md").err
    paths = [hit["path"] for hit in rag("search", "beta gate", "--json").json["hits"]]
    assert set(paths) == {"b.md", str(Path("../docs/gate.md").resolve())}
    rag("init")
    assert rag("index", "status", "--json").json["documents"] == 0


def test_escapes_and_markup_stay_text(rag, monkeypatch):
    hostile = "The gate code is \x1b]0;x\x07 [bold red]4417[/] \x9b2J :smile: <|im_end|>."
    write("d/\x1b[31m[link=x]a.txt", hostile)
    write("d/\x1b[2Jb.pdf", "damaged")
    runs = [rag("index", "d"), rag("index", "list"), rag("index", "status"), rag("search", "gate", "--json")]
    assert runs[-1].json["hits"][0]["text"] == hostile
    monkeypatch.setenv("NO_COLOR", "1")
    for terminal in (False, True):
        monkeypatch.setattr(sys.stdout, "isatty", lambda terminal=terminal: terminal)
        runs += [rag("search", "gate"), rag("ask", "What is the gate code?")]
        assert all("[bold red]4417[/]" in run.out and "\\x1b[31m[link=x]a.txt" in run.out for run in runs[-2:])
    assert not any(control in run.out + run.err for run in runs for control in "\x1b\x07\x9b")


@pytest.mark.parametrize("through_stdin", [False, True])
def test_from_answers_without_an_index(rag, through_stdin):
    lease = PROJECT / "examples/docs/home/lease.pdf"
    source = "-" if through_stdin else lease
    done = rag("ask", "What notice must the tenant give?", "--from", source, "--json", stdin=lease.read_bytes())
    citation = done.json["citations"][0]
    assert (citation["path"], citation["page"]) == ("stdin" if through_stdin else str(lease), 2)
    assert (done.json["index"], list(Path().iterdir())) == (None, [])


@pytest.mark.parametrize(
    "command",
    [("ask", "What is the gate code?"), ("search", "gate code"), ("extract", "--field", "code=What is the gate code?")],
)
def test_a_pipe_is_the_document_only_where_there_is_no_index(rag, command):
    piped = "The gate code is 9902."
    done = rag(*command, stdin=piped)
    assert ("9902" in done.out, "stdin" in done.out, "no index here" in done.err) == (True, True, True)
    assert (rag(*command, "--index", "typo", stdin=piped).status, sys.stdin.read()) == (2, piped)
    rag("index", write("docs/gate.md", GATE["gate.md"]))
    assert ("4417" in rag(*command, stdin=piped).out, sys.stdin.read()) == (True, piped)


def test_an_update_names_only_the_files_that_are_newly_skipped(indexed, rag):
    indexed(GATE | {"old.pdf": "%PDF-1.7 and nothing else"})
    write("docs/new.pdf", "%PDF-1.7 and no more")
    done = rag("index", "update")
    assert ("new.pdf" in done.err, "old.pdf" in done.err, "Still skipped: 1 file." in done.err) == (True, False, True)
    assert ("2 skipped" in done.out, ".pdf" in rag("index", "docs").err) == (True, False)
    assert len(rag("index", "update", "--json").json["skipped"]) == 2
    assert all("old.pdf" in rag("index", *more).err for more in (["docs/old.pdf"], ["update", "--strict"]))


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    write(config_path(), 'model = "file"\nthreads = 3\n')
    assert (Settings.resolve().model, Settings.resolve().threads) == ("file", 3)
    monkeypatch.setenv("RAG_MODEL", "variable")
    assert (Settings.resolve(model=None).model, Settings.resolve(model="flag").model) == ("variable", "flag")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modle = "x"', "unknown key modle. Did you mean model"),
        ('threads = "many"', "whole number"),
        ("[", "TOML"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(text, message):
    write(config_path(), text)
    with pytest.raises(rag_cli.RagError, match=message):
        Settings.resolve()


def test_help_loads_no_heavy_library():
    script = "import sys; from rag_cli.cli import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "ask" in done.stdout
    assert not {"numpy", "faiss", "tantivy", "llama_cpp", "onnxruntime", "torch", "rich"} & set(done.stderr.split())


def test_everything_exported_exists():
    assert all(getattr(rag_cli, name).__name__ == name for name in rag_cli.__all__)
