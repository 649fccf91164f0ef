"""BibTeX files as Zotero, JabRef and people write them."""

import pytest

from rag_cli import formats

LIBRARY = r"""% Encoding: UTF-8
@string{el = "Example Letters"}

@Article{doe2011,
  Author = {Doe, Ana and M{\"u}ller, Zo\"{e} and van Roe, Bo and {Sleep and Work Group} and others},
  title = {Sleep \& {REM}: 50% less
           at night},
  journal = el, year = 2011, month = mar,
  doi = {https://doi.org/10.1234/EL\_45},
  abstract = {Caffeine improves memory.},
  keywords = {sleep}
}
@inproceedings{poe:15, author = "Cy Poe", title = "Blue light", crossref = {night}}
@proceedings{night, title = {Night Work}, date = {2015-06-02}}
@Comment{jabref-meta: databaseType:bibtex;}
"""


def read(text, encoding="utf-8"):
    return formats.read(formats.Source(text.encode(encoding), "Library.BIB"))


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_entries_are_references_with_their_lines(ending, encoding):
    reading = read(LIBRARY.replace("\n", ending), encoding)
    assert [(block.kind, block.line) for block in reading.blocks] == [("reference", n) for n in (4, 13, 14)]
    doe, poe, _ = (block.entry for block in reading.blocks)
    assert (doe.key, doe.title, doe.date, doe.doi) == (
        "doe2011",
        "Sleep & REM: 50% less at night",
        "2011",
        "10.1234/el_45",
    )
    assert doe.authors == ("Ana Doe", "Zoë Müller", "Bo van Roe", "Sleep and Work Group")
    assert dict(doe.fields)["journal"] == "Example Letters"
    assert (poe.title, poe.date, dict(poe.fields)["booktitle"]) == ("Blue light", "2015-06-02", "Night Work")


@pytest.mark.parametrize(
    ("field", "files"),
    [
        (":papers/a.pdf:PDF", ("papers/a.pdf",)),
        (
            "PDF:files/7/Doe - 2011.pdf:application/pdf;Snapshot:files/8/a.html:text/html",
            ("files/7/Doe - 2011.pdf", "files/8/a.html"),
        ),
        (r"Full Text:C\:\\Users\\ana\\a\_b.pdf:application/pdf", ("C:/Users/ana/a_b.pdf",)),
        (r"C:\Users\ana\a.pdf", ("C:/Users/ana/a.pdf",)),
        ("/home/ana/a.pdf;/home/ana/b.pdf", ("/home/ana/a.pdf", "/home/ana/b.pdf")),
        ("file:///home/ana/a%20b.pdf", ("/home/ana/a b.pdf",)),
    ],
)
def test_linked_files(field, files):
    assert read(f"@misc{{a, file = {{{field}}}}}").blocks[0].entry.files == files


def test_a_repeated_field_costs_nothing():
    reading = read("@misc{a, title = {Tides}, keywords = {sea}, keywords = {moon}}")
    assert (reading.blocks[0].entry.title, reading.gap) == ("Tides", None)


def test_a_damaged_entry_is_named_and_costs_only_itself():
    reading = read("@misc{a, title = {One}}\n@misc{b, title = {Two\n@misc{c, title = {Three}}\n")
    assert [block.entry and block.entry.key for block in reading.blocks] == ["a", None, "c"]
    assert "entry on line 2" in str(reading.gap)


def test_another_file_of_that_name_is_text():
    assert [block.kind for block in read("Bibs are in the top drawer.").blocks] == ["text"]
