"""Chunks follow the structure, fit the embedder, and know their place."""

from hypothesis import given
from hypothesis import strategies as st

from rag_cli.blocks import Block
from rag_cli.formats import code, markdown, plain
from rag_cli.formats.source import Source
from rag_cli.ingest.chunk import Sizer, chunk_blocks, title_of
from rag_cli.store.rows import dump_chunk, load_chunk
from rag_cli.text.sentences import sentences
from rag_cli.text.visible import visible

SIZER = Sizer(lambda text: len(text.split()), tokens=60, words=300)
TABLE = "Stock by part (in units)\n\n| Part | Price | Stock |\n|---|---|---|\n" + "".join(
    f"| P{n} | {n}.50 | {n * 7} |\n" for n in range(1, 201)
)


def chunks(text, reader=markdown):
    blocks = reader.read(Source(text.encode(), "file")).blocks
    return list(chunk_blocks(blocks, title_of(blocks), SIZER))


def test_a_chunk_knows_its_lines_and_heading_path():
    found = chunks("# Manual\n\nIntro.\n\n## Install\n\n### Linux\n\nRun it.\n\n## Use\n\nAsk.\n")
    assert [(chunk.section, chunk.lines) for chunk, _ in found] == [
        (("Manual",), (1, 3)),
        (("Manual", "Install", "Linux"), (5, 9)),
        (("Manual", "Use"), (11, 13)),
    ]
    assert found[1][1] == "Manual > Install > Linux\nRun it."


def test_search_text_is_what_a_reader_sees_and_the_chunk_is_the_source():
    [(chunk, text)] = chunks('# Sizes<a name="s"></a>\n\nUse **d2\\.xlarge**, see [the list](http://x.test/a)\\.\n')
    assert text == "Sizes\nUse d2.xlarge, see the list (http://x.test/a)."
    assert "d2\\.xlarge" in chunk.text
    assert visible("   2. Run `a_b`", "markdown") == "2. Run a_b"


def test_a_hash_inside_code_is_no_heading_and_short_code_stays_whole():
    block = "```sh\n# not a heading\n\nmake\n```"
    found = chunks("# T\n\n" + "word " * 50 + f"\n\nThen run:\n\n{block}\n")
    assert [chunk.section for chunk, _ in found] == [("T",), ("T",)]
    assert found[1][0].text == f"Then run:\n\n{block}"


def test_every_chunk_of_a_long_table_has_whole_rows_the_header_and_the_caption():
    found = [chunk for chunk, _ in chunks(TABLE)]
    assert len(found) > 10
    assert all("Part | Price | Stock" in chunk.text and "(in units)" in chunk.text for chunk in found)
    assert sum("| P180 | 180.50 | 1260 |" in chunk.text for chunk in found) == 1
    assert all(load_chunk(dump_chunk(chunk)) == chunk for chunk in found)


def test_a_chunk_never_crosses_a_page():
    found = chunk_blocks([Block("One.", page=1), Block("Two.", page=2)], "", SIZER)
    assert [(chunk.page, chunk.text) for chunk, _ in found] == [(1, "One."), (2, "Two.")]


def test_a_long_paragraph_is_split_evenly_at_sentences():
    found = chunks(" ".join(f"Sentence number {n} is here." for n in range(14)))
    assert [len(chunk.text.split()) for chunk, _ in found] == [35, 35]


def test_code_is_sectioned_by_its_definitions():
    found = chunks("import os\n\n\ndef load_user_prefs():\n    a = 1\n\n    return a\n\n\nclass Box:\n    pass\n", code)
    assert [(chunk.section, chunk.lines) for chunk, _ in found] == [
        ((), (1, 1)),
        (("def load_user_prefs",), (4, 7)),
        (("class Box",), (10, 11)),
    ]


def test_a_lone_surrogate_is_cleaned():
    [(chunk, text)] = chunk_blocks([Block("speed \udc63 of light", page=1)], "", SIZER)
    assert chunk.text.encode() == text.strip().encode() == "speed \ufffd of light".encode()


def test_sentences_are_not_broken_at_abbreviations():
    text = "Dr. Who left the U.S. Navy in 1998.[3] It cost 3.5 bn\\. 他走了。好。"
    assert sentences(text) == [
        "Dr. Who left the U.S. Navy in 1998.[3]",
        "It cost 3.5 bn\\.",
        "他走了。",
        "好。",
    ]


PARTS = [
    "# Head\n",
    "Title\n===\n",
    "\n",
    "\n\n",
    "- item ",
    "1. step ",
    "```\n",
    "| a | b |\n|---|---|\n",
    "| 1 | 2 |\n",
]
PARTS += [
    "Some words here. ",
    "word " * 70,
    "    indented\n",
    "> quote ",
    "é漢 ",
    "---\n",
    "\x0c",
    "x" * 3000,
]


@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=25), st.sampled_from([markdown, plain, code]))
def test_chunks_are_verbatim_lose_nothing_and_fit(parts, reader):
    text = "".join(parts)
    found, lines = chunks(text, reader), text.split("\n")
    for chunk, embedded in found:
        first, last = chunk.lines
        assert " ".join(chunk.body.split()) in " ".join("\n".join(lines[first - 1 : last]).split())
        assert len(embedded.split()) <= SIZER.tokens or any(b.cells or b.kind == "heading" for b in chunk.blocks)
    kept = "".join(chunk.body for chunk, _ in found)
    assert list(filter(str.isalpha, kept)) == list(filter(str.isalpha, text))
