"""What is never read or indexed."""

import base64
import json
import random

import docx
import pytest

from rag_cli import formats
from rag_cli.errors import UnreadableError
from rag_cli.formats.source import SecretError
from tests.formats.building import reading_of, saved, seen
from tests.formats.samples import compound_file, letter


def armoured(kind: str, seed: int = 1) -> str:
    """Random bytes in a key's clothing."""
    code = base64.encodebytes(random.Random(seed).randbytes(1000)).decode()
    return f"-----BEGIN {kind}-----\n{code}-----END {kind}-----\n"


KEY, CERTIFICATE = armoured("RSA PRIVATE KEY"), armoured("CERTIFICATE", 2)


def word_file() -> bytes:
    document = docx.Document()
    for line in f"{KEY}The end.".split("\n"):
        document.add_paragraph(line)
    return saved(document)


FILES = {
    "site.pem": lambda: f"{CERTIFICATE}{KEY}The end.",
    "cut.txt": lambda: f"{CERTIFICATE}{KEY.partition('-----END')[0]}\nThe end.",
    "a.json": lambda: json.dumps({"certificate": CERTIFICATE, "key": KEY, "note": "The end."}),
    "a.docx": word_file,
    "a.eml": lambda: letter("Login", "a@example.com", "5 Mar 2024", f"{CERTIFICATE}{KEY}The end.").as_bytes(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_key_is_cut_out_wherever_it_lies(name: str) -> None:
    reading = reading_of(name, FILES[name]())
    assert not any(line in repr(reading) for line in KEY.splitlines())
    assert "The end." in reading.blocks[-1].text
    assert "private key" in str(reading.gap)


def test_what_follows_a_key_keeps_its_line() -> None:
    text = FILES["site.pem"]()
    assert reading_of("site.pem", text).blocks[-1].last_line == text.count("\n") + 1


def test_a_page_that_only_speaks_of_keys_is_whole() -> None:
    text = "Paste -----BEGIN PRIVATE KEY----- and the rest, up to -----END PRIVATE KEY-----."
    assert seen("a.txt", text) == [text]


def test_a_file_that_opens_with_a_key_is_refused() -> None:
    with pytest.raises(SecretError):
        formats.screen("id", KEY.encode())


@pytest.mark.parametrize("name", ["a.log", "a.csv", "a.ipynb", "a.other", "notes"])
def test_too_much_text_is_refused_from_its_size(name: str) -> None:
    with pytest.raises(UnreadableError, match="holds over 128 MB"):
        formats.screen(name, b"words", 400 << 20)
    formats.screen("a.pdf", b"%PDF-", 400 << 20)


def test_without_libreoffice_an_old_file_is_skipped_until_it_is_there(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UnreadableError, match="Save it as DOCX, or put LibreOffice on PATH") as refusal:
        reading_of("a.doc", compound_file({"WordDocument": b"x"}))
    assert (refusal.value.needs_program, refusal.value.passing) == (True, False)
    assert seen("a.doc", r"{\rtf1 Rich Text needs no help.}") == ["Rich Text needs no help."]
