"""`rag doctor`."""

import shutil
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path

import typer

from rag_cli.cli import options as o
from rag_cli.cli.output import say, say_json, set_volume

INDENT = 20


@o.including(index=o.index_flags)
def doctor(index: list[Path], as_json: o.Json = False, verbose: o.Verbose = False) -> None:
    """Show what is installed, what will run where, and what to fix. Exits with 2 if something is broken."""
    from rag_cli.doctor import examine

    set_volume(quiet=True, verbose=verbose)
    findings = examine(index)
    broken = any(finding.state == "error" for finding in findings)
    if as_json:
        say_json({"ok": not broken, "checks": list(map(asdict, findings))})
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    lines = textwrap.TextWrapper(width, subsequent_indent=" " * INDENT, break_long_words=False, break_on_hyphens=False)
    for finding in () if as_json else findings:
        say(lines.fill(f"{finding.state:9}{finding.subject:{INDENT - 9}}{finding.detail}"))
        if finding.fix:
            say(lines.fill(" " * INDENT + finding.fix))
    raise typer.Exit(2 if broken else 0)
