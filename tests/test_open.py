"""`rag open` and `--format markdown`."""

import json
import os
import re
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pyromark
import pytest

from rag_cli.locations import editor_command
from tests.conftest import PROJECT, write

NOTES = "# Shed\n\nIt is green.\n\n## Roof\n\nIt is felt.\nThe roof leaks in heavy rain.\n\n## Door\n\nThe door sticks."
posix = pytest.mark.skipif(sys.platform == "win32", reason="The stand-in programs are scripts")


@pytest.fixture
def program(home, monkeypatch):
    """Puts a program on the path that records its arguments, and gives a function that reads them."""

    def install(name):
        script = f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open({str(home / 'argv')!r}, 'w'))"
        write(home / "bin" / name, script).chmod(0o755)
        return lambda: json.loads((home / "argv").read_text())

    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.delenv("VISUAL", raising=False)
    return install


@posix
def test_the_editor_gets_the_quote_s_line_and_the_path_as_one_argument(indexed, rag, program, monkeypatch):
    indexed({(name := "-shed $(touch x); 'a'.md"): NOTES})
    arguments = program("vim")
    monkeypatch.setenv("EDITOR", "vim -R")
    rag("ask", "When does the roof leak?")
    assert rag("open", "1").status == 0
    assert arguments() == ["-R", "+8", str(Path("docs", name).resolve())]
    monkeypatch.setenv("EDITOR", "no-such-editor")
    assert "no-such-editor is not installed" in rag("open", "1").err


@pytest.mark.parametrize("editor", ["code.cmd", "code.BAT", "code.exe"])
def test_on_windows_a_file_s_name_never_stands_in_a_line_for_cmd(indexed, rag, monkeypatch, editor):
    indexed({(name := "R&D^100%PATH%!(1).md"): NOTES})
    rag("ask", "When does the roof leak?")
    started, child = [], SimpleNamespace(wait=lambda _: 0)
    monkeypatch.setattr("rag_cli.cli.open.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("shutil.which", {"code": editor}.get)
    monkeypatch.setattr("subprocess.Popen", lambda line, env, **_: started.append((line, env)) or child)
    monkeypatch.setenv("VISUAL", "code --wait")
    monkeypatch.setenv("COMSPEC", "cmd.exe")
    assert rag("open").status == 0
    [(line, variables)], words = started, [editor, "--wait", "--goto", f"{Path('docs', name).resolve()}:8"]
    if editor == "code.exe":
        assert (line, variables) == (words, None)
    else:
        assert line == '"cmd.exe" /d /v:off /s /c ""%RAG_OPEN_0%" "%RAG_OPEN_1%" "%RAG_OPEN_2%" "%RAG_OPEN_3%""'
        assert [variables[f"RAG_OPEN_{number}"] for number in range(4)] == words


def test_editors_that_take_the_line_after_a_colon(monkeypatch):
    monkeypatch.setenv("VISUAL", "code --wait")
    assert editor_command(Path("a.md"), 7) == ["code", "--wait", "--goto", "a.md:7"]


@pytest.mark.parametrize(
    ("editor", "command"),
    [
        (r'"C:\Program Files\Vim\gvim.exe" -f', [r"C:\Program Files\Vim\gvim.exe", "-f", "+7", "a.md"]),
        ("'C:/VS Code/bin/code' --wait", ["C:/VS Code/bin/code", "--wait", "--goto", "a.md:7"]),
        (r"C:\O'Neil\vim.exe -R", [r"C:\O'Neil\vim.exe", "-R", "+7", "a.md"]),
        ('"notepad"', ["notepad", "a.md"]),
    ],
)
def test_on_windows_an_editor_loses_its_quotes_and_keeps_its_backslashes(monkeypatch, editor, command):
    monkeypatch.setattr("rag_cli.locations.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("VISUAL", editor)
    assert editor_command(Path("a.md"), 7) == command


@posix
def test_a_pdf_opens_at_its_page(index, rag, program):
    index.add(lease := PROJECT / "examples/docs/home/lease.pdf")
    arguments = program("evince")
    page = rag("search", "notice to end the tenancy", "--json").json["hits"][0]["page"]
    assert (rag("open").status, arguments()) == (0, [f"--page-index={page}", str(lease)])


def test_print_shows_the_source_in_context_and_only_the_last_command_counts(indexed, rag):
    indexed({"shed.md": NOTES, "bridge.md": "The bridge was built in 1924."})
    assert "no answer or search" in rag("open", "1").err
    rag("ask", "When does the roof leak?")
    printed = rag("open", "1", "--print").out
    assert printed.index("is green") < printed.index("»The roof leaks in heavy rain.«") < printed.index("door sticks")
    assert "only source 1" in rag("open", "2").err

    rag("search", "bridge", "-k", "2")
    assert rag("open", "1", "--print").out == "[1] docs/bridge.md:1\n    The bridge was built in 1924.\n"
    assert "1924" not in Path(".rag/sources.json").read_text()
    indexed({"bridge.md": "The bridge has been pulled down."})
    assert "no longer has that passage" in rag("open", "1", "--print").err
    os.remove("docs/bridge.md")  # noqa: PTH107
    assert "no longer there" in rag("open", "1").err

    rag("ask", "When does the roof leak?", "--from", "docs/shed.md")
    assert "--from" in rag("open", "1", "--print").err


def test_markdown_has_the_answer_and_links_to_its_sources(indexed, rag):
    indexed({"my shed (old).md": NOTES})
    done = rag("ask", "When does the roof leak?", "--format", "markdown")
    assert done.out == (
        "## When does the roof leak?\n\nThe roof leaks in heavy rain. [1]\n\n**Sources**\n\n"
        f"1. [docs/my shed (old).md:8]({Path.cwd().as_uri()}/docs/my%20shed%20%28old%29.md), Shed > Roof\n"
        "   > The roof leaks in heavy rain.\n\n"
    )
    declined = rag("ask", "What is the capital of Peru?", "--format", "markdown")
    assert declined.status == 1
    assert "</ol>\n<h2>What is the capital of Peru?</h2>\n<p><strong>Not in your" in pyromark.html(
        done.out + declined.out
    )
    assert rag("ask", "Why?", "--format", "markdown", "--json").status == 2


def test_markdown_links_to_an_archive_for_its_member_and_to_nothing_for_a_pipe(index, rag):
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("shed.md", NOTES)
    index.add("export.zip")
    asked = ("ask", "When does the roof leak?", "--format", "markdown")
    assert f"[export.zip/shed.md:8]({Path('export.zip').resolve().as_uri()})" in rag(*asked).out
    assert "\n1. stdin:1\n" in rag(*asked, "--from", "-", stdin="The roof leaks in heavy rain.").out


@posix
def test_a_hit_opens_at_the_line_that_matches_and_vimgrep_names_it(indexed, rag, program, monkeypatch):
    indexed({"shed.md": "# Shed leaks\n\nThe shed is green.\nThe shed is felt.\nÜber it, the shed roof leaks.\n"})
    arguments = program("vim")
    monkeypatch.setenv("EDITOR", "vim")
    line = "docs/shed.md:5:15:Über it, the shed roof leaks.\n"
    assert rag("search", "does the shed leak", "--format", "vimgrep").out == line
    assert (rag("open").status, arguments()[0]) == (0, "+5")
    assert rag("search", "--batch", "--format", "vimgrep", stdin="shed leak\nshed leak\n").out == line * 2
    assert rag("search", "shed", "--format", "vimgrep", "--json").status == 2


def test_vimgrep_gives_a_file_without_lines_its_page(rag):
    lease = PROJECT / "examples/docs/home/lease.pdf"
    done = rag("search", "keep a cat", "--from", lease, "-k", "1", "--format", "vimgrep")
    assert done.out.startswith(f"{lease}:1:1:(page 2) The tenant may keep one cat.")


def test_a_document_s_words_stay_text_in_markdown(indexed, rag):
    indexed({"a](b).txt": "The roof leaks ![at](x.png) <img src=y> in [heavy](z) *rain* of_late &amp; `<b>`."})
    html = pyromark.html(rag("ask", "When does the roof leak?", "--format", "markdown", "--always").out)
    assert [html.count(tag) for tag in ("<a ", "<img", "<em>", "<b>")] == [1, 0, 0, 0]
    assert "&lt;img src=y&gt; in [heavy](z) *rain* of_late &amp;amp;" in html


RULES = {
    "dogs.md": "A dog in the garden must be on a lead.",
    "cats.md": "One cat may use the garden. " + "It must wear a bell at all times. " * 8 + "Its flap shuts at ten.",
    "hens.md": "No hens are kept in the garden.",
    "bins.md": "The bins stand behind the garden.",
}
UNSURE = ("Must a dog in the garden be on a lead?", "--cutoff", "1")


def test_an_unsure_answer_shows_three_whole_passages_that_open_by_their_numbers(indexed, rag):
    indexed(RULES)
    shown = re.findall(r"(?m)^\[(\d)\] docs/(\w+\.md)", out := rag("ask", *UNSURE).out)
    assert ([number for number, _ in shown], shown[0][1]) == (["1", "2", "3"], "dogs.md")
    assert len({name for _, name in shown}) == 3
    for number, name in shown:
        assert RULES[name] in out
        assert rag("open", number, "--print").out.startswith(f"[{number}] docs/{name}")
    assert rag("open", "4").status == 2
    markdown = rag("ask", *UNSURE, "--format", "markdown").out
    assert re.findall(r"(?m)^(\d)\. \[docs/(\w+\.md)", markdown) == shown
    assert all(RULES[name] in markdown for _, name in shown)
    chat = rag("chat", *UNSURE[1:], stdin=f"{UNSURE[0]}\n/sources\n").out
    assert re.findall(r"(?m)^\[(\d)\] docs/(\w+\.md)", chat) == shown * 2


@pytest.mark.parametrize("flag", ["--short", "--no-sources"])
def test_the_further_passages_leave_stdout_with_the_closest(indexed, rag, flag):
    indexed(RULES)
    done = rag("ask", *UNSURE, flag)
    assert (len(done.out.splitlines()), "[3] docs/" in done.err) == (1, True)
