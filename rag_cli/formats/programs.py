"""Finds the programs that some readers need: Tesseract and LibreOffice. Nothing is cached, as they come and go."""

import shutil
import subprocess


def tesseract() -> str | None:
    return shutil.which("tesseract")


def libreoffice() -> str | None:
    return shutil.which("soffice") or shutil.which("libreoffice")


def languages(program: str) -> list[str]:
    """Tesseract's languages. It is asked for them, since where it keeps them depends on how it was built."""
    done = subprocess.run(
        [program, "--list-langs"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
    )
    return sorted(done.stdout.decode(errors="replace").splitlines()[1:])


def installed() -> str:
    """What there is now, such as "tesseract deu eng libreoffice". A file that needs a program waits for a change."""
    found = []
    if program := tesseract():
        try:
            found += ["tesseract", *languages(program)]
        except (OSError, subprocess.SubprocessError):
            found += ["tesseract (failing)"]
    return " ".join([*found, "libreoffice"] if libreoffice() else found)
