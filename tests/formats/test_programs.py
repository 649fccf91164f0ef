"""A file that needs a program says so, and waits until the programs change."""

from pathlib import Path

import pytest

from rag_cli.errors import UnreadableError
from rag_cli.formats import programs
from tests.formats.building import reading_of
from tests.formats.samples import compound_file, letter, mailbox


def test_the_list_changes_as_programs_and_languages_come_and_go(monkeypatch: pytest.MonkeyPatch, tmp_path: Path):
    def install(name: str, script: str) -> str:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return programs.installed()

    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.installed() == ""
    assert install("tesseract", "exit 1") == "tesseract (failing)"
    assert install("tesseract", "echo Languages:; echo eng") == "tesseract eng"
    assert install("tesseract", "echo Languages:; echo eng; echo deu") == "tesseract deu eng"
    assert install("soffice", "") == "tesseract deu eng libreoffice"
    (tmp_path / "tesseract").unlink()
    assert programs.installed() == "libreoffice"


@pytest.mark.parametrize("name", ["terms.doc", "terms"])
def test_a_mailbox_needs_a_program_if_any_attachment_does(monkeypatch: pytest.MonkeyPatch, name: str):
    monkeypatch.setenv("PATH", "")
    mail = letter("Terms", "a@example.com", "5 Mar 2024", "See both.")
    for file, data in {"cut.docx": b"PK", name: compound_file({"WordDocument": b"x"})}.items():
        mail.add_attachment(data, maintype="application", subtype="octet-stream", filename=file)
    gap = reading_of("a.mbox", mailbox(mail)).gap
    assert (gap.needs_program, gap.passing, "LibreOffice" in str(gap)) == (True, False, True)


def test_a_merged_error_has_the_causes_of_all_its_parts():
    parts = [UnreadableError("a"), UnreadableError("b", passing=True), UnreadableError("c", needs_program=True)]
    whole, plain = UnreadableError.merged("all", parts), UnreadableError.merged("one", parts[:1])
    assert (whole.passing, whole.needs_program, plain.passing, plain.needs_program) == (True, True, False, False)
