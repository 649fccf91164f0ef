"""`rag summarize` and `rag extract`."""

import csv
import shutil

import pytest

import rag_cli
from rag_cli.models.interfaces import Extract
from tests.conftest import PROJECT, write

TOPICS = ["ferry", "harbour", "bridge", "timetable", "pension", "lighthouse"]
FILLER = "Members asked for more detail at sitting {}, which the officers later supplied in writing."
REPORT = "# Review\n\n" + "\n\n".join(
    f"## {topic.title()}\n\nThe {topic} cost {n + 2} million pounds, and the {topic} needs repairs soon.\n\n"
    + " ".join(FILLER.format(10 * n + k) for k in range(8))
    for n, topic in enumerate(TOPICS)
)
RENT, NOTICE = "rent=What is the rent?", "notice=What notice must the tenant give?"


@pytest.fixture
def leases(index):
    shutil.copytree(PROJECT / "examples/documents/leases", "leases")
    index.add("leases")
    return index


def test_a_summary_covers_the_document_in_order_with_its_own_sentences(indexed, fakes):
    index = indexed({"review.md": REPORT, "other.md": "The printer takes A4 paper."})
    for summary in (index.summarize("docs/review.md")[0], index.ask("Summarize review.md")):
        assert [topic for claim in summary.claims for topic in TOPICS if topic in claim.text] == TOPICS
        assert all(claim.text in summary.citations[claim.citations[0] - 1].quote for claim in summary.claims)
        assert len(summary.text.split()) <= 200
    assert fakes.generator.prompts == []


def test_a_summary_keeps_to_its_length_and_its_topic(indexed, rag):
    indexed({"review.md": REPORT})
    assert len(rag("summarize", "docs/review.md", "--words", 40, "--json").json["answer"].split()) <= 40
    on_topic = rag("summarize", "docs/review.md", "--about", "the lighthouse", "--json").json["answer"]
    assert ("lighthouse" in on_topic, "ferry" in on_topic) == (True, False)
    assert rag("summarize", "docs/review.md", "--about", "asbestos").status == 1


def test_a_large_model_is_shown_the_opening_and_the_sums_and_is_asked_to_lead_with_them(indexed, fakes):
    index = indexed({"review.md": REPORT.replace("6 million pounds", "£6m")})
    fakes.generator.parameters, fakes.generator.window = None, 900
    index.summarize("docs/review.md")
    [read] = [prompt.messages[-1].content for prompt in fakes.generator.prompts]
    assert all(part in read for part in ("The ferry cost", FILLER.format(0), "£6m", "says what it is"))
    assert FILLER.format(57) not in read


def test_a_large_model_writes_part_by_part_and_what_fails_the_check_is_left_out(indexed, fakes):
    index = indexed({"review.md": REPORT})
    fakes.generator.parameters, fakes.generator.window = None, 1200
    fakes.generator.reply = "The ferry cost 2 million pounds. The lighthouse cost 7 million pounds."
    [summary] = index.summarize("docs/review.md", words=400)
    read = "".join(prompt.messages[-1].content for prompt in fakes.generator.prompts)
    assert (len(fakes.generator.prompts) > 1, all(topic in read for topic in TOPICS)) == (True, True)
    texts = [claim.text for claim in summary.claims]
    assert (texts[0], texts[-1]) == ("The ferry cost 2 million pounds.", "The lighthouse cost 7 million pounds.")
    assert all(claim.supported for claim in summary.claims)
    assert texts.count(texts[0]) == texts.count(texts[-1]) == 1


@pytest.mark.parametrize(
    ("lead", "given"),
    [("The ferry cost 9 million pounds.", ["The ferry cost 2 million pounds"]), ("Meeting of [date].", [])],
)
def test_a_first_sentence_that_fails_gives_way_to_the_one_that_it_was_made_from(indexed, fakes, lead, given):
    index = indexed({"review.md": REPORT})
    fakes.generator.parameters, fakes.generator.reply = None, f"{lead} The lighthouse cost 7 million pounds."
    [summary] = index.summarize("docs/review.md")
    assert [claim.text.split(",")[0] for claim in summary.claims] == [*given, "The lighthouse cost 7 million pounds."]


def test_each_document_gets_a_line_of_json_and_needs_no_index(rag):
    write("a/one.md", "The ferry leaves at six.")
    write("a/two.md", "The bus leaves at ten.")
    lines = rag("summarize", "a", "--json").lines
    assert [(line["path"], line["answer"]) for line in lines] == [
        ("a/one.md", "The ferry leaves at six."),
        ("a/two.md", "The bus leaves at ten."),
    ]
    assert rag("summarize", "-", "--no-sources", stdin="The tram is late.").out == "The tram is late.\n"


def test_extract_gives_a_row_a_document_with_sources_and_gaps(leases, rag):
    done = rag("extract", "--field", RENT, "--field", NOTICE, "--in", "leases/*")
    _, mill, quay = csv.DictReader(done.out.splitlines())
    assert (mill["rent"], mill["rent_source"]) == ("£1,200", "leases/mill-lane.md:3")
    assert (mill["notice_source"], quay["notice"], quay["notice_source"]) == ("leases/mill-lane.md:5", "", "")
    line = rag("extract", "--field", NOTICE, "--in", "leases/quay*", "--json")
    assert (line.status, line.json["fields"]) == (1, {"notice": {"value": None, "citation": None}})


def test_rows_come_as_they_finish(leases):
    events = []
    fields = {"rent": "What is the rent?"}
    leases.extract(fields, progress=lambda _, *done: events.append(done), on_row=lambda _: events.append("row"))
    assert events == [(0, 3), "row", (1, 3), "row", (2, 3), "row"]


def test_no_cell_can_run_as_a_formula(rag):
    write("=1+1;@a.md", "The rent is £5.")
    done = rag("extract", "--field", "-rent=What is the rent?", "--from", "=1+1;@a.md", "--no-sources")
    assert list(csv.reader(done.out.splitlines())) == [["path", "'-rent"], ["'=1+1;'@a.md", "£5"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["extract"], "No field was given"),
        (["extract", "--field", "rent"], "The field rent has no question"),
        (["extract", "--field", "=What is the rent?"], "has no name"),
        (["extract", "--field", RENT, "--field", RENT], "given twice"),
        (["extract", "--field", "path=Where is it?"], "Two columns would be called path"),
        (["extract", "--field", RENT, "--since", "soon"], "soon"),
        (["summarize"], "No document was given"),
        (["summarize", "nothing.pdf"], "No indexed file matches nothing.pdf"),
        (["summarize", "leases", "--tag", "sold"], "No document has the tag sold"),
    ],
)
def test_bad_input_is_named(leases, rag, arguments, message):
    done = rag(*arguments)
    assert (done.status, done.out, message in done.err) == (2, "", True)


def test_the_library_names_bad_input_too(leases):
    with pytest.raises(rag_cli.RagError, match="words"):
        leases.summarize(words=0)
    with pytest.raises(rag_cli.RagError, match="no question"):
        leases.extract({"rent": None})


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("End date:", None),
        ("End date: 4 May 2021", "4 May 2021"),
        ("End date", None),
        ("4 May 2021", "4 May 2021"),
        ("10:30", "10:30"),
        ("10", None),  # It is only part of a time.
    ],
)
def test_a_cell_has_a_value_and_never_a_label(indexed, fakes, monkeypatch, reply, value):
    index = indexed({"form.txt": "Start date: End date: 4 May 2021 at 10:30"})
    fakes.generator.parameters, fakes.generator.reply = None, reply
    monkeypatch.setattr(fakes.reader, "knows", lambda _: False)
    assert index.extract({"start": "start date"})[0].fields["start"].value == value


@pytest.mark.parametrize(
    ("question", "reply", "value", "quote"),
    [
        ("how many guests", "22", "22", "## Guests (22)"),
        ("who is the speaker", "- Speaker: Ann Shaw", "Ann Shaw", "- Speaker: Ann Shaw"),
        ("who is the speaker", "ANN SHAW", "Ann Shaw", "- Speaker: Ann Shaw"),
        ("who is the speaker", "Bo Lund", None, None),
        ("who is the speaker", "Ann Shaw is the speaker.", None, None),
    ],
)
def test_a_cell_has_words_from_a_place_that_answers(indexed, fakes, monkeypatch, question, reply, value, quote):
    monkeypatch.setattr(fakes.reader, "extract", lambda *_: Extract("", -5))
    index = indexed({"minutes.md": "## Guests (22)\n\n- Ann Shaw\n- Bo Lund\n\n## Talk\n\n- Speaker: Ann Shaw\n"})
    fakes.generator.parameters, fakes.generator.reply = None, reply
    cell = index.extract({"x": question})[0].fields["x"]
    assert (cell.value, cell.citation and cell.citation.quote) == (value, quote)
