"""What a killed process leaves behind: no child, and no folder."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from rag_cli.models.children import scratch_folder, tied_child
from tests.conftest import write

PARENT = """
import pathlib, time
from rag_cli.models.children import scratch_folder, tied_child
with scratch_folder("work-", pathlib.Path.cwd()) as folder:
    {}
"""


def test_a_child_takes_arguments_and_gives_its_output():
    with tied_child("json.tool", write("a.json", "[ 1 ]"), "--compact", stdout=subprocess.PIPE) as child:
        assert (child.communicate()[0], child.returncode) == ("[1]\n", 0)


def test_the_child_of_a_killed_parent_ends():
    work = """with tied_child("timeit", "-s", "print(flush=True)", "time.sleep(60)"): time.sleep(60)"""
    with subprocess.Popen([sys.executable, "-c", PARENT.format(work)], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.kill()
        assert parent.communicate(timeout=30)[0] == b""  # The child holds the pipe for as long as it lives.


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGKILL"])
def test_a_folder_goes_when_a_signal_ends_its_owners_whole_group(name):
    work = "import signal as s; s.signal(s.SIGHUP, s.SIG_DFL); s.signal(s.SIGQUIT, s.SIG_DFL); "  # nohup ignores them.
    work += "(folder / 'stdin').write_text('Secret'); print(flush=True); time.sleep(60)"
    command = [sys.executable, "-c", PARENT.format(work)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as owner:
        owner.stdout.readline()
        [folder] = Path().glob("work-*")
        os.killpg(owner.pid, getattr(signal, name))
    deadline = time.monotonic() + 20
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not folder.exists()


def test_a_dead_owners_folder_is_swept_and_no_other():
    write("work-of-the-user/notes.md", "Keep")
    script = PARENT.format("print(folder, flush=True); time.sleep(60)")
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as owner:
        folder = Path(owner.stdout.readline().strip())
        with scratch_folder("work-", Path.cwd()):
            assert folder.exists()
        [sweeper] = psutil.Process(owner.pid).children()
        sweeper.kill()  # As a power cut would.
        owner.kill()
    assert folder.exists()
    with scratch_folder("work-", Path.cwd()):
        pass
    assert list(Path().glob("work-*")) == [Path("work-of-the-user")]
