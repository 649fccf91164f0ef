"""`rag serve` and `rag mcp`."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rag_cli.cli import options as o
from rag_cli.cli.output import log, set_volume
from rag_cli.errors import RagError

if TYPE_CHECKING:
    from rag_cli.models.loader import Models


@o.including(models=o.model_flags, index=o.index_flags)
def serve(
    context: typer.Context,
    index: list[Path],
    models: dict[str, Any],
    idle: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Stop after this long without a command.")
    ] = None,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Keep the models loaded until stopped. While it runs, commands with the same settings use them."""
    import signal

    from rag_cli.serve.resident import Resident
    from rag_cli.settings import Settings, require_number

    set_volume(quiet=quiet, verbose=verbose)
    require_number("--idle", idle, 0.001)
    if sys.platform == "win32":
        raise RagError(
            "`rag serve` needs a Unix socket, which Python does not have on Windows. Every other command works "
            "without it, and `rag chat` and `rag ask --batch` load the models once for many questions."
        )
    resident = Resident(Settings.resolve(**models), partial(_settings_given, context.find_root().command), context.obj)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        log.info("Stopped. %s", resident.serve(idle and idle * 60, partial(_load, index)))


def _load(index: list[Path], models: "Models") -> None:
    """The embedder is an index's own. That of any other index is loaded when a command first needs it."""
    from rag_cli.api import Index, NoIndexError

    models.warm_generator()
    models.warm_reader()
    models.warm_checker()
    models.reranker()
    with suppress(NoIndexError), Index.open(index, settings=models.settings) as opened, opened.stages() as (view, _):
        for embedder in view.spaces:
            models.index_embedder(*embedder)
    models.reader()
    models.checker()
    models.generator()


def _settings_given(root: Any, arguments: list[str]) -> dict[str, Any] | None:
    """By parsing a command without running it. None where it would print its help or a usage error."""
    from dataclasses import fields

    from rag_cli.settings import Settings

    try:
        given: dict[str, Any] = root.commands[arguments[0]].make_context("", arguments[1:], help_option_names=[]).params
    except Exception:  # noqa: BLE001  # Typer does not export the base of its usage errors.
        return None
    return given and {field.name: given.get(field.name) for field in fields(Settings)}


@o.including(models=o.model_flags, index=o.index_flags)
def mcp(index: list[Path], models: dict[str, Any], verbose: o.Verbose = False) -> None:
    """Serve search, ask, verify and read to an MCP client over stdio."""
    from rag_cli.serve.mcp import server_for

    set_volume(quiet=False, verbose=verbose)
    with o.open_index(index, **models) as opened:
        server_for(opened).run()
