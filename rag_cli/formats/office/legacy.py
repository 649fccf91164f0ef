"""Word and PowerPoint 97-2003 files (DOC, PPT). LibreOffice saves each in the current format, which is then read."""

import io
import subprocess
from contextlib import suppress
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from olefile import OleFileIO

from rag_cli.errors import UnreadableError
from rag_cli.formats import programs, unknown
from rag_cli.formats.archive import damaged, is_locked_office
from rag_cli.formats.office import slides, word
from rag_cli.formats.source import LOCKED, Reading, SecretError, Source

SECONDS = 100
"""How long LibreOffice may take over one file."""

# A file may name a picture on the web, or hold macros. Neither is to be touched.
_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks" oor:op="fuse"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution" oor:op="fuse"><value>true</value></prop>
</item></oor:items>"""


def read(source: Source) -> Reading:
    if not source.data.startswith(unknown.OLE_SIGNATURE):
        return unknown.read(source)  # Programs give these names to Rich Text, HTML and DOCX too.
    if is_locked_office(source.data) or _is_locked(source.data):
        raise SecretError(LOCKED)
    is_slides = PurePath(source.name).suffix.lower() in (".ppt", ".pps") or not unknown.holds_stream(
        source.data, "WordDocument"
    )
    kind, reader, input_filter = ("pptx", slides, "MS PowerPoint 97") if is_slides else ("docx", word, "MS Word 97")
    program = programs.libreoffice()
    if program is None:
        reason = f"is in a format that rag does not read. Save it as {kind.upper()}, or put LibreOffice on PATH."
        raise UnreadableError(reason, needs_program=True)
    if source.scratch:
        source.scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=source.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        (folder / "document").write_bytes(source.data)
        # A profile of its own keeps the job from a LibreOffice that the user has open.
        (folder / "profile/user").mkdir(parents=True)
        (folder / "profile/user/registrymodifications.xcu").write_text(_SETTINGS, encoding="utf-8")
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        _run([program, profile, "--headless", f"--infilter={input_filter}", "--convert-to", kind, "document"], folder)
        converted = folder / f"document.{kind}"
        if not converted.exists():
            raise damaged("LibreOffice cannot open it")
        reading: Reading = reader.read(source.holding(converted.read_bytes(), converted.name))
    return reading


def _is_locked(data: bytes) -> bool:
    """Word sets the flag fEncrypted in its file's header, and PowerPoint writes another token in its own."""
    with suppress(Exception), OleFileIO(io.BytesIO(data)) as file:  # A damaged file is left for LibreOffice to try.
        if file.exists("WordDocument"):
            return bool(file.openstream("WordDocument").read(12)[11] & 1)
        return bool(file.openstream("Current User").read(16)[12:] == b"\xdf\xc4\xd1\xf3")
    return False


def _run(command: list[str], folder: Path) -> None:
    try:
        programs.run(command, folder, SECONDS)
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"kept LibreOffice busy for {SECONDS} seconds. Save it as DOCX or PPTX.") from None
