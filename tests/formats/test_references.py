"""A list of references is told from the text, in every format that can have one."""

import docx
import pytest

from rag_cli import formats
from tests.formats import samples
from tests.formats.building import saved
from tests.formats.pdf_samples import Sheet

FINDING, APPENDIX = "They slept 6.1 hours a day.", "The diary had twelve questions."
ENTRIES = [
    "Doe, A. and Roe, B. (2011). Caffeine improves memory in older adults. Journal of Examples, 12(3), 45-52.",
    "Poe, C. (2015). Blue light delays sleep by ninety minutes. Example Letters, 4, 1-9.",
]
STYLES = [
    "[1] A. B. Doe and C. Roe, “Caffeine improves memory,” in Proc. Examples, 2011, pp. 45-52.",
    "1. Doe AB, Roe C. Caffeine improves memory in older adults. J Ex. 2011;12(3):45-52.",
    "Doe, Ana. *Caffeine Improves Memory*. Example Press, 2011.",
    "Ana Doe and Bo Roe. 2011. Caffeine improves memory. In Proceedings of Examples.",
    "- Müller, Z. (2011): Koffein verbessert das Gedächtnis. Berlin, S. 45-52.",
    "World Sleep Council (2011). Caffeine improves memory. https://doi.org/10.1234/abc",
]


def parts(heading, paragraph):
    entries = "".join(map(paragraph.format, ENTRIES))
    results, appendix = (
        heading.format(h) + paragraph.format(p) for h, p in [("Results", FINDING), ("Diary", APPENDIX)]
    )
    return results + heading.format("References") + entries + appendix


def word():
    document = docx.Document()
    for line in parts("#{}\n", "{}\n").splitlines():
        document.add_paragraph(line.lstrip("#"), "Heading 1" if line[0] == "#" else None)
    return saved(document)


def pdf():
    sheet = Sheet()
    sheet.lines(72, 80, [FINDING, "", "References", "", ENTRIES[0][:55], "", ENTRIES[0][56:], "", ENTRIES[1][:58]])
    sheet.add_page()
    sheet.lines(72, 80, [ENTRIES[1][59:], "", APPENDIX])
    return sheet.data


FILES = {
    "a.md": lambda: parts("## {}\n\n", "{}\n\n"),
    "bold.md": lambda: parts("**{}**\n\n", "- {}\n\n"),
    "a.txt": lambda: f"{FINDING}\n\nREFERENCES\n" + "\n".join(ENTRIES) + f"\n\n{APPENDIX}",
    "a.rst": lambda: parts("{}\n==========\n\n", "{}\n\n"),
    "a.html": lambda: parts("<h2>{}</h2>", "<p>{}</p>"),
    "a.rtf": lambda: "{\\rtf1 " + parts("{}\\par ", "{}\\par ") + "}",
    "a.tex": lambda: (
        f"{FINDING}\n\\begin{{thebibliography}}{{9}}\\bibitem{{doe}} {ENTRIES[0]}\\bibitem{{poe}} {ENTRIES[1]}"
        f"\\end{{thebibliography}}\n{APPENDIX}"
    ),
    "a.odt": lambda: samples.open_document("text", parts("<text:h>{}</text:h>", "<text:p>{}</text:p>")),
    "a.docx": word,
    "a.pdf": pdf,
}


def split(data, name="a.md"):
    """The text of the references, and the rest."""
    blocks = formats.read(formats.Source(data.encode() if isinstance(data, str) else data, name)).blocks
    return [" ".join(b.text for b in blocks if (b.kind == "reference") == wanted) for wanted in (True, False)]


@pytest.mark.parametrize("name", FILES)
def test_in_every_format(name):
    references, text = split(FILES[name](), name)
    assert [word in references for word in ("Caffeine", "older", "Blue", "Letters")] == [True] * 4
    assert (FINDING in text, APPENDIX in text) == (True, True)


@pytest.mark.parametrize("entry", STYLES)
@pytest.mark.parametrize("heading", ["7. Bibliography", "Literaturverzeichnis"])
def test_in_the_usual_styles(heading, entry):
    assert split(f"# {heading}\n\n{entry}\n")[0] == entry


def test_without_a_heading_it_takes_three_full_entries():
    assert split("\n\n".join([FINDING, *ENTRIES]))[0] == ""
    assert split("\n\n".join([FINDING, *ENTRIES, STYLES[0]]))[1] == FINDING


def test_remarks_in_an_annotated_list_stay_text():
    remark = "This is the largest trial so far, and I doubt its controls."
    assert split("\n\n".join(["# References", ENTRIES[0], remark, ENTRIES[1]]))[1] == f"# References {remark}"


@pytest.mark.parametrize(
    "text",
    [
        "# References\n\nWe give references for anyone who has worked here since 2019.",
        "# References\n\nAna Doe, Acme Ltd (2019), ana@example.org\n\nBo Roe, Head of Sales, 07700 900123",
        "# References\n\nA reference is another name for an object, and cannot be null.",
        "# Literature\n\nDoe, A. and Roe, B. (2011) found that caffeine improves memory. Poe (2015) did not.",
        "# Sources\n\n- Grants, 2021: £4,000\n- Rent from the hall, 2022: £900",
        "# Staff\n\n1. A. Doe, joined 3 May, 2019.\n2. B. Roe, left in June, 2020.\n3. C. Poe, retired (2021).",
    ],
)
def test_what_only_looks_like_one_stays_text(text):
    assert split(text)[0] == ""
