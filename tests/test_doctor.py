"""`rag doctor`, and the settings."""

import pytest

from tests.conftest import write


def checks(done):
    return {check["subject"]: check for check in done.json["checks"]}


def test_what_is_missing_comes_with_its_fix_and_nothing_is_made(rag, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = rag("doctor", "--json")
    fixes = {subject: check["fix"] for subject, check in checks(done).items() if check["state"] != "ok"}
    assert (done.status, "rag models pull" in fixes["Generator"], "tesseract-ocr" in fixes["OCR"]) == (0, True, True)
    assert "rag index PATH" in fixes["Index"]
    assert not (home / "cache").exists()


def test_a_mistyped_key_a_damaged_model_and_an_index_that_is_behind_are_found(indexed, rag, home, monkeypatch):
    indexed({"a.md": "Alpha"})
    write("docs/b.md", "Beta")
    config = write(home / "config/rag/config.toml", "treads = 2")
    done = rag("doctor", "--json")
    assert (done.status, checks(done)["Settings"]["fix"]) == (2, "Did you mean threads?")
    assert checks(done)["Index"]["fix"] == "Run `rag index update`."
    assert "unknown key treads" in rag("search", "alpha").err
    config.unlink()
    monkeypatch.setenv("RAG_MODEL", str(write("bad.gguf", "nonsense")))
    done = rag("doctor")
    assert (done.status, "error    Generator  llama.cpp cannot load" in done.out) == (2, True)


@pytest.mark.real
def test_a_sound_installation_passes(real, examples):
    done = real("doctor", "--json", "--index", examples)
    subjects = ("Generator", "Embedder", "Reranker", "Reader", "Checker", "Index")
    states = {checks(done)[subject]["state"] for subject in subjects}
    assert (done.status, states) == (0, {"ok"})


def test_the_shell_completes_commands_and_options(rag, monkeypatch):
    monkeypatch.setenv("_RAG_COMPLETE", "complete_bash")
    for line, offered in (("rag doc", "doctor"), ("rag index reb", "rebuild"), ("rag ask --deco", "--decode")):
        monkeypatch.setenv("COMP_WORDS", line)
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        assert rag().out.split() == [offered]
