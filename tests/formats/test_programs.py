"""A file that needs a program says so, and waits until the programs change."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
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


def test_on_windows_a_program_among_the_documents_is_not_found(monkeypatch: pytest.MonkeyPatch, tmp_path: Path):
    monkeypatch.setattr(programs, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(tmp_path)]))
    monkeypatch.setenv("PATHEXT", ".EXE;.CMD")
    for name in ("tesseract", "tesseract.cmd"):
        Path(name).touch(0o755)
    assert (programs.tesseract(), programs.which("tesseract.cmd")) == (None, None)
    (installed := tmp_path / "tesseract.exe").touch()
    assert programs.tesseract() == programs.which("tesseract.exe") == str(installed)


def test_a_merged_error_has_the_causes_of_all_its_parts():
    parts = [UnreadableError("a"), UnreadableError("b", passing=True), UnreadableError("c", needs_program=True)]
    whole, plain = UnreadableError.merged("all", parts), UnreadableError.merged("one", parts[:1])
    assert (whole.passing, whole.needs_program, plain.passing, plain.needs_program) == (True, True, False, False)


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
def test_a_program_that_takes_too_long_is_ended_with_what_it_started(monkeypatch, tmp_path: Path, platform: str):
    monkeypatch.setattr(programs, "sys", SimpleNamespace(platform=platform))
    if platform == "win32":
        monkeypatch.delattr("os.killpg", raising=False)
    programs.run([sys.executable, "-c", "open('done', 'w')"], tmp_path, 60)
    assert (tmp_path / "done").exists()

    worker = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    launcher = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {worker!r}])"
    with pytest.raises(subprocess.TimeoutExpired):
        programs.run([sys.executable, "-c", launcher], tmp_path, 3)
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(int((tmp_path / "pid").read_text())).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
