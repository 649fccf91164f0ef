"""The programs that some readers need: Tesseract and LibreOffice. Nothing is cached, as they come and go."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def which(name: str) -> str | None:
    """The program on PATH. On Windows `shutil.which` looks first in the current folder, among the user's documents."""
    if sys.platform != "win32" or Path(name).name != name:
        return shutil.which(name)
    endings = tuple(filter(None, (os.environ.get("PATHEXT") or ".com;.exe;.bat;.cmd").lower().split(";")))
    names = [name] if name.lower().endswith(endings) else [name + ending for ending in endings]
    files = (str(Path(folder, own)) for folder in os.get_exec_path() if Path(folder).is_absolute() for own in names)
    return next(filter(os.path.isfile, files), None)


def tesseract() -> str | None:
    return which("tesseract")


def libreoffice() -> str | None:
    return which("soffice") or which("libreoffice")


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


def run(command: list[str], folder: Path, seconds: float) -> None:
    """Raises `TimeoutExpired` after so long. The program may be only a launcher, so what it has started ends too."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet, process_group=0) as process:
        try:
            process.wait(seconds)
        finally:
            _kill_with_descendants(process.pid)


def _kill_with_descendants(pid: int) -> None:
    if sys.platform == "win32":  # It has no process groups to kill.
        import psutil

        with suppress(psutil.Error):
            launcher = psutil.Process(pid)
            for process in (launcher, *launcher.children(recursive=True)):
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
