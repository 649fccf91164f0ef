"""Programs from conda-forge, for development and tests: programs.py pandoc"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def home_of(name):
    """Root's is one that other users can read."""
    return Path("/var/cache", name) if IS_ROOT else platformdirs.user_cache_path(name, appauthor=False)


PANDOC = home_of("rag-pandoc") / "programs"


def is_installed(folder):
    return (folder / "installed").exists()


def install(folder, packages, command_again):
    if is_installed(folder):
        return
    names = " and ".join(packages)
    if not shutil.which("micromamba"):
        sys.exit(
            f"Installing {names} needs micromamba, which is not on PATH. "
            f"Install it (https://mamba.readthedocs.io), then run `{command_again}`."
        )
    os.umask(0o022)
    folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder, ignore_errors=True)  # What an interrupted installation left.
    command = ["micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", *packages]
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"micromamba could not install {names}. Its own message is above.")
    (folder / "installed").touch()


if __name__ == "__main__":
    if sys.argv[1:] != ["pandoc"]:
        sys.exit(__doc__)
    install(PANDOC, ["pandoc"], "make test")
