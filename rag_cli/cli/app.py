"""The tree of commands."""

import io
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rag_cli.cli import (
    ask,
    chat,
    collections,
    config,
    doctor,
    evaluate,
    index,
    inspect,
    models,
    search,
    serve,
    train,
    verify,
)
from rag_cli.cli.extract import extract
from rag_cli.cli.open import open_source
from rag_cli.cli.options import group
from rag_cli.cli.summarize import summarize


class _AddsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_short = args and args[0] not in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, ["add", *args] if is_short else args)


app = group("Ask questions of local documents, and get answers that cite their page or line.", completes=True)
index_app = group(
    "Add, update and inspect documents. `rag index PATH` is short for `rag index add PATH`.", cls=_AddsByDefault
)

app.command()(ask.ask)
app.command()(search.search)
app.command()(chat.chat)
app.command("open")(open_source)
app.command()(verify.verify)
app.command()(summarize)
app.command()(extract)
app.command()(ask.quiz)
app.command()(index.init)
app.add_typer(index_app, name="index")
app.add_typer(collections.app, name="collections")
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(doctor.doctor)
app.add_typer(models.app, name="models")
app.add_typer(config.app, name="config")
INDEX_COMMANDS: dict[str, Callable[..., None]] = {
    "add": index.add,
    "update": index.update,
    "watch": index.watch,
    "remove": index.remove,
    "list": inspect.list_documents,
    "show": inspect.show,
    "status": inspect.status,
    "check": inspect.check,
    "rebuild": index.rebuild,
}
for name, command in INDEX_COMMANDS.items():
    index_app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rag {version('rag-cli')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


@cache
def _command() -> Any:
    return typer.main.get_command(app)


def invoke(arguments: list[str], run: Callable[[list[str]], int]) -> int:
    """`rag serve` is handed `run`, for its clients' commands."""
    if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.errors != "replace":
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    try:
        _command().main(arguments, prog_name="rag", obj=run)
    except SystemExit as stop:
        status = _status(stop)
        is_flag = arguments and arguments[0].startswith("-")
        return 2 if status == 1 and is_flag else status  # As when --install-completion fails.
    return 0


def _status(stop: SystemExit) -> int:
    """Typer and other libraries exit with 1 for failures of their own. Only a command's `Exit` may."""
    cause = stop.__context__
    if isinstance(cause, typer.Exit):
        return cause.exit_code
    if isinstance(cause, typer.Abort) and not cause.__cause__:  # At a prompt. Any other EOFError is the cause.
        return 130 if isinstance(cause.__context__, KeyboardInterrupt) else 2
    if stop.code in (0, 2) or (stop.code == 1 and "_RAG_COMPLETE" in os.environ):  # 1 has fish offer files.
        return int(stop.code)
    raise (cause.__cause__ or cause) if cause else stop
