"""`rag collections`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from rag_cli.cli import completion
from rag_cli.cli import options as o
from rag_cli.cli.output import count, log, on_one_line, say, say_json, set_volume
from rag_cli.errors import RagError
from rag_cli.settings import Settings

app = o.group("List and remove the named collections, which `rag index PATH --name NAME` makes.")


@app.command("list")
def list_collections(as_json: o.Json = False, quiet: o.Quiet = False) -> None:
    """List each collection with its size and its folders."""
    from rag_cli.store.collections import home, names

    set_volume(quiet=quiet, verbose=False)
    found = [_described(home() / name) for name in names()]
    if as_json:
        say_json({"collections": found})
        return
    for own in found:
        folders = map(on_one_line, own["folders"])
        held = "unreadable" if own["error"] else count(own["documents"], "document")
        say("\t".join([own["name"], held, f"{own['bytes'] / 1e6:,.1f} MB", *folders]))
        if own["error"]:
            log.warning("%s", own["error"])
    if not found:
        log.info("There are no collections. `rag index PATH --name NAME` makes one.")


@app.command()
def remove(
    names: Annotated[list[str], Argument(metavar="NAME...", autocompletion=completion.collections)],
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Delete a collection's index. Its documents stay where they are."""
    from rag_cli import locations
    from rag_cli.store.collections import delete, existing

    set_volume(quiet=quiet, verbose=False)
    folders, default = existing(names), (Settings.resolve().collection or "").split(",")
    for folder in folders:
        delete(folder)
        locations.forget([folder])
        if not (as_json or quiet):
            say(f"Removed the collection {folder.name}. Its documents are untouched.")
        if folder.name in default:
            log.warning("The setting collection still names %s. `rag config list` shows where it is set.", folder.name)
    if as_json:
        say_json({"removed": [folder.name for folder in folders]})


def _described(folder: Path) -> dict[str, Any]:
    """One that is damaged is listed too, with the error."""
    from rag_cli.store.store import Store

    about: dict[str, Any] = {"name": folder.name, "index": str(folder), "folders": [], "bytes": 0}
    about |= dict.fromkeys(("documents", "chunks", "embedder", "error"))
    for file in folder.rglob("*"):
        with suppress(OSError):  # A writer may have replaced it.
            about["bytes"] += file.stat().st_size if file.is_file() else 0
    try:
        with closing(Store(folder)) as store, store.snapshot() as catalog:
            about["folders"] = [str(root.path) for root in catalog.roots() if root.options]
            about |= {"documents": catalog.document_mark()[1], "chunks": catalog.count_chunks()}
            return about | {"embedder": catalog.get("embedder")}
    except RagError as error:
        return about | {"error": str(error)}
