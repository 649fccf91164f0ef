"""A paper's title, authors, year and DOI come from its first page, and other documents get none from there."""

import pytest

from rag_cli import formats
from tests.formats.pdf_samples import Sheet

TITLE = "Sleep and memory in workers on permanent night shifts"
PROSE = ["We followed 120 night workers for a year, and asked each of them to keep a diary of their sleep."] * 6


def page(*lines, compress=True):
    """Each line is its text, or that with its size. Prose follows."""
    sheet, y = Sheet(), 50
    sheet.compress = compress
    for text, size in (line if isinstance(line, tuple) else (line, 10) for line in lines):
        sheet.put(306, y := y + 1.3 * size, text, size=size, align=0.5)
    sheet.lines(72, y + 30, PROSE)
    return sheet


def paper(*above, title=TITLE, byline=("Ana Doe and Bo van Roe",), below=("Abstract",), compress=True):
    names = [(line, 12) for line in byline]
    return page(*above, "", (title, 17), "", *names, ("University of Examples", 9), "", *below, compress=compress)


def properties(sheet):
    return formats.read(formats.Source(sheet.data, "a.pdf")).properties


def test_the_page_goes_before_what_a_program_wrote():
    sheet = paper("Example Letters 12 (2011) 45-52", "https://doi.org/10.1234/EL.2011.45")
    sheet.set_author("Typesetting Services")
    sheet.set_title("EL-2011-45-proof")
    found = properties(sheet)
    assert (found.title, found.authors) == (TITLE, ("Ana Doe", "Bo van Roe"))
    assert (found.date, found.date_source, found.doi) == ("2011", "text", "10.1234/el.2011.45")


@pytest.mark.parametrize(
    ("byline", "authors"),
    [
        (["Ana Doe1,2*, J.-P. O'Roe3 & Bo Poe1"], ("Ana Doe", "J.-P. O'Roe", "Bo Poe")),
        (["ANA DOE, Examples Incorporated, Leeds"], ("Ana Doe",)),
        (["Ana Doe, Member, IEEE, and Bo Roe, Jr."], ("Ana Doe", "Bo Roe")),
        (["Ana Doe, Bo Roe, and Cy", "D. Poe"], ("Ana Doe", "Bo Roe", "Cy D. Poe")),
        (["Ana Doe and Bo Roe", "January 5, 2015"], ("Ana Doe", "Bo Roe")),
        (["By Zo¨e M¨uller", "Murray Hill"], ("Zoë Müller",)),
        (["Anonymous Authors"], ()),
        (["The Night Work Consortium and Ana Doe,", "Bo Roe"], ()),
    ],
)
def test_bylines(byline, authors):
    assert properties(paper(byline=byline)).authors == authors


@pytest.mark.parametrize("masthead", ["Journal of Night Work", "Somnologica", "Research Article"])
def test_a_larger_masthead_is_not_the_title(masthead):
    assert properties(paper((masthead, 24))).title == TITLE


def test_a_title_in_double_spacing_is_whole():
    lines = [("Sleep and memory in workers on", 17), "", ("permanent night shifts", 17), "", ("Ana Doe", 12)]
    assert properties(page(*lines, "Abstract")).title == TITLE


@pytest.mark.parametrize(
    ("lines", "doi"),
    [
        (["DOI: 10.1234/own.", "The data are at https://doi.org/10.5281/zenodo.1"], "10.1234/own"),
        (["This repeats an earlier study (doi:10.1234/other)."], ""),
        (["doi:10.1234/one", "doi:10.1234/two"], ""),
        (["https://doi.org/10.1145/nnnnnnn.nnnnnnn"], ""),
    ],
)
def test_only_its_own_doi_is_taken(lines, doi):
    assert properties(paper(below=["Abstract", *lines])).doi == doi


def test_the_year_is_that_of_publication():
    found = properties(paper(below=["Received: 2 May 2010; Published: 4 March 2011", "Abstract"]))
    assert found.date == "2011"


def test_a_preprint_is_known_by_the_stamp_in_its_margin():
    sheet = paper(below=())
    with sheet.rotation(90, 30, 500):
        sheet.put(30, 500, "arXiv:1706.01234v5 [cs.CL] 6 Dec 2019", size=20)
    assert (properties(sheet).authors[0], properties(sheet).date) == ("Ana Doe", "2017")


@pytest.mark.parametrize(
    "lines",
    [
        [("Tenancy Agreement", 20), ("Ana Doe and Bo Roe", 12), "ana@example.org", "1. Introduction"],
        [("Washer WM 400", 20), ("Quick Start", 12), "Contents"],
        [("Acme Storage Server", 20), ("Installation Guide", 12), "Abstract"],
        [("University of Examples", 20), ("Ana Doe", 12), "Department of Admissions", "Dear Bo Roe,"],
        [("Ana Doe", 20), ("Project Manager", 12), "University of Examples"],
        [("Résumé", 10), ("Ana Doe", 20), ("Project Manager", 12)],
    ],
)
def test_other_documents_get_no_author_from_the_page(lines):
    sheet = page(*lines)
    assert properties(sheet).authors == ()
