import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rag_cli.formats import format_of
from rag_cli.formats.registry import BUILT_IN, UNKNOWN

EXAMPLE = Path(__file__).parents[2] / "examples" / "format_plugin"
READ = """
from pathlib import Path
from rag_cli import formats
data = Path("Tides.webloc").read_bytes()
formats.screen("Tides.webloc", data, len(data))
print(formats.format_of("Tides.webloc").stamp, formats.read(formats.Source(data, "Tides.webloc")).blocks[-1].text)
"""


def test_a_stamp_tells_readers_and_versions_apart() -> None:
    assert format_of("A.DOCX").stamp == f"word {format_of('a.docx').version}"
    assert format_of("notes").version > format_of("a.docx").version


@pytest.mark.parametrize("module", [one.module for one in (*BUILT_IN, UNKNOWN)])
def test_a_reader_can_be_the_first_that_a_process_imports(module: str) -> None:
    command = [sys.executable, "-c", f"from {module} import read"]
    done = subprocess.run(command, cwd=EXAMPLE.parents[1], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_installed_package_adds_a_format(tmp_path: Path) -> None:
    def python(*arguments: str) -> subprocess.CompletedProcess[str]:
        path = os.pathsep.join([str(tmp_path / "site"), str(EXAMPLE.parents[1])])
        command, env = [sys.executable, *arguments], os.environ | {"PYTHONPATH": path}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    shutil.copytree(EXAMPLE, tmp_path / "package")
    installed = python("-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", "site", "./package")
    assert installed.returncode == 0, installed.stderr
    link = plistlib.dumps({"URL": "https://example.com/tides"}, fmt=plistlib.FMT_BINARY)
    (tmp_path / "Tides.webloc").write_bytes(link)
    assert python("-c", READ).stdout == "bookmarks 1 Tides is at https://example.com/tides\n"

    (tmp_path / "site" / "rag_bookmarks.py").write_text("import something_missing")
    assert "RagError: The format bookmarks cannot be loaded" in python("-c", READ).stderr
