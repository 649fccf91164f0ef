"""Papers in an index: their BibTeX entries and keys, their references, and citations that pandoc resolves."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from rag_cli.blocks import Block, Chunk
from rag_cli.cli.pandoc import pandoc_of
from rag_cli.records import Answer, Citation, Claim, Passage
from tests.conftest import write
from tests.formats.test_bibtex import LIBRARY
from tests.formats.test_first_page import TITLE, paper
from tests.formats.test_references import ENTRIES, FINDING
from tools import programs

PAPER = paper("Example Letters 12 (2011) 45-52", "doi:10.1234/el.45").data
OWN = ("doe2011sleep", TITLE, ("Ana Doe", "Bo van Roe"), "2011")
LISTED = ("shift12", "Shift work", ("Cy Poe",), "2012")
NOTE = "\n\n".join(["# Sleep", FINDING, "## References", *ENTRIES])


def entry(fields, key="shift12"):
    title = "" if "title" in fields else "title = {Shift work}, "
    return f"@article{{{key}, author = {{Poe, Cy}}, {title}year = 2012, {fields}}}\n"


def described(index, name="a.pdf"):
    [found] = index.documents(within=[f"docs/{name}"])
    return found.key, found.title, found.authors, found.date


def keys(index):
    return {document.path: document.key for document in index.documents()}


@pytest.fixture
def pandoc():
    if not programs.is_installed(programs.PANDOC):
        pytest.skip("pandoc is not installed. `python tools/programs.py pandoc` installs it.")

    def run(markdown, library):
        options = ["--citeproc", "--fail-if-warnings", "--to=plain", "--wrap=none"]
        files = ["--bibliography", write("out.bib", library), write("out.md", markdown)]
        done = subprocess.run([programs.PANDOC / "bin/pandoc", *options, *files], capture_output=True, check=False)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    return run


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.pdf", "file = {:a.pdf:PDF}"),
        ("a.pdf", "doi = {10.1234/EL.45}"),
        ("a.pdf", "url = {https://doi.org/10.1234/el.45}"),
        ("a.pdf", f"title = {{{{{TITLE.upper()}}}.}}"),
        ("X7/Full Text.pdf", "file = {/Users/cy/Zotero/storage/X7/Full Text.pdf}"),
        ("Poe - 2012.pdf", "file = {/Users/cy/Zotero/storage/X7/Poe - 2012.pdf}"),
    ],
)
def test_an_entry_is_matched_by_file_doi_or_title(indexed, name, fields):
    index = indexed({name: PAPER, "refs.bib": entry(fields) + entry("doi = {10.1234/other}", "other")})
    assert described(index, name)[::2] == LISTED[::2]
    assert [document.doi for document in index.documents(author="Poe", since="2012")] == ["10.1234/el.45"]


@pytest.mark.parametrize(
    "library",
    [
        entry(f"title = {{{TITLE}}}, doi = {{10.1234/other}}"),
        entry("file = {/elsewhere/X7/a.pdf}"),
        entry(f"title = {{{TITLE}}}") + entry(f"title = {{{TITLE}}}", "later").replace("2012", "2014"),
    ],
)
def test_in_doubt_none_is(indexed, library):
    assert described(indexed({"a.pdf": PAPER, "refs.bib": library})) == OWN


def test_a_note_on_a_paper_is_not_that_paper(indexed):
    index = indexed({"a.md": f"# {TITLE}\n\nI doubt it.", "refs.bib": entry(f"title = {{{TITLE}}}")})
    assert described(index, "a.md")[::2] == ("a", ())


def test_the_match_follows_the_files(indexed):
    library = entry("doi = {10.1234/el.45}")
    index = indexed({"a.pdf": PAPER})
    assert described(index) == OWN
    assert described(indexed({"refs.bib": library})) == LISTED
    assert described(indexed({"refs.bib": library.replace("shift12", "poe")}))[0] == "poe"
    assert described(indexed({"copy.pdf": PAPER}), "copy.pdf")[0] == "poe"
    assert described(indexed({"copy.pdf": paper(title="Tides and the moon").data}), "copy.pdf")[0] == "doetides"
    assert index.check() == []
    Path("docs/refs.bib").unlink()
    index.update()
    assert described(index) == OWN
    assert not any(b"Shift work" in file.read_bytes() for file in index.path.rglob("*") if file.is_file())


def test_a_key_never_passes_to_another_work(indexed):
    before = described(indexed({"b/notes.md": "Tides."}), "b/notes.md")[0]
    index = indexed(
        {"a/notes.md": "Moons.", "a.pdf": PAPER, "shift12.md": "Suns.", "refs.bib": entry("file = {a.pdf}")}
    )
    found = keys(index)
    assert (before, before in found.values(), len(set(found.values()))) == ("notes", False, 5)
    assert (described(index)[0], described(index, "refs.bib")[0]) == ("shift12", None)
    assert described(index, "a/notes.md")[0] == found[Path("docs/a/notes.md").resolve()]


def test_the_year_in_which_a_file_was_made_is_not_cited(indexed):
    assert indexed({"a.pdf": paper().data}).bibtex() == (
        f"@misc{{doesleep,\n\tauthor = {{Ana Doe and Bo van Roe}},\n\ttitle = {{{{{TITLE}}}}}\n}}\n"
    )


@pytest.mark.parametrize("files", [{"a.md": NOTE}, {"a.md": FINDING, "refs.bib": LIBRARY}])
def test_a_reference_is_found_and_is_no_evidence(ask, index, files):
    claim = "Caffeine improves memory."
    answer = ask(files, "Does caffeine improve memory?", claim)
    assert (answer.outcome, "Caffeine improves" in answer.closest.quote) == ("unsure", True)
    assert "Caffeine improves" in index.search("caffeine").hits[0].text
    assert not index.verify(claim).supported
    assert "Caffeine" not in "".join(summary.text or "" for summary in index.summarize("docs"))


def test_a_drafts_own_references_claim_nothing(indexed):
    checked = indexed({"a.md": FINDING}).verify(NOTE)
    assert [(claim.text, claim.supported) for claim in checked.claims] == [(FINDING, True)]


def test_an_answer_and_the_list_go_through_pandoc(ask, index, pandoc):
    answer = ask({"a.pdf": PAPER}, "How many night workers were followed?")
    assert "[@doe2011sleep, p. 1]" in (text := pandoc_of(answer, keys(index)))
    assert "(Doe and Roe 2011, 1)" in (printed := pandoc(text, index.bibtex()))
    assert "10.1234/el.45" in printed


def test_odd_names_keys_and_words_stay_as_they_are(indexed, pandoc):
    title, words = r"R&D: 50% of $5 #1 a_b ~x^2 \end", r"Mail @ana or [@bo], pay $5 or $6, x^2^ <b> \alpha *now*"
    front = f"---\ntitle: '{title} {{'\nauthor: ['Doe, Roe, and Poe', 'ana@example.org']\n---\nText."
    library = LIBRARY.replace("keywords", "file = {:b.md:}, keywords") + entry("file = {c.md}", "odd+key.")
    index = indexed(
        {"Zoë's 1.md": front, "b.md": "B.", "c.md": "C.", "日本.txt": "D.", "-.txt": "E.", "r.bib": library}
    )
    passages = [Passage(path, Chunk((Block("", page=n),))) for path in keys(index) for n in (None, 2, 7)]
    citations = tuple(Citation(n, passage, "", None) for n, passage in enumerate(passages, 1))
    claims = (
        Claim(words, tuple(citation.n for citation in citations), "supported"),
        Claim("```\nmail @cy\n```", (1,), "supported", gap=" "),
        Claim("It is free.", (1,), "not_found", gap=" "),
    )
    answer = Answer("?", claims, citations)
    text = pandoc_of(answer, keys(index))
    assert ("@doe2011, pp. 2, 7" in text, "@{odd+key.}" in text, text.count("@")) == (True, True, 9)
    printed = pandoc(text, index.bibtex())
    assert [part in printed for part in (words, title, "mail @cy", "free [unsupported].", "Example Letters")] == [
        True
    ] * 5
    assert pandoc(pandoc_of(replace(answer, outcome="unsure", reason="Ask @ana."), {}), "") == "Not sure. Ask @ana.\n"


def test_the_commands_go_through_pandoc(rag, pandoc):
    write("docs/a.pdf", PAPER)
    write("docs/refs.bib", entry("doi = {10.1234/el.45}"))
    rag("index", "docs")
    listed = rag("index", "list", "--json").json["documents"]
    assert [(each["key"], each["doi"]) for each in listed] == [("shift12", "10.1234/el.45"), (None, None)]
    asked = rag("ask", "--format", "pandoc", "How many night workers were followed?")
    assert "(Poe 2012, 1)" in pandoc(asked.out, rag("index", "list", "--format", "bibtex").out)
    assert rag("index", "list", "--format", "bibtex", "--json").status == 2
