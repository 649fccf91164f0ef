"""The commands that describe an index."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import count, label, require_one_format, say, say_json, set_volume, shown

if TYPE_CHECKING:
    from rag_cli.api import Status

LISTED = 20


@o.including(filters=o.filter_flags, index=o.index_flags)
def list_documents(
    index: list[Path],
    filters: dict[str, Any],
    within: o.Within = None,
    long: Annotated[bool, Option("--long", "-l", help="Add each one's date, title, authors and tags.")] = False,
    form: Annotated[Literal["text", "bibtex"], Option("--format", help="With bibtex, an entry for each.")] = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """List the documents."""
    set_volume(quiet=quiet, verbose=False)
    require_one_format(form, as_json=as_json)
    with o.open_index(index) as opened:
        if form == "bibtex":
            say(opened.bibtex(within=within, **filters), end="")
            return
        documents = opened.documents(within=within, **filters)
    if as_json:
        say_json({"documents": [asdict(document) | {"path": shown(document.path)} for document in documents]})
        return
    for document in documents:
        cells = [count(document.chunks, "chunk")]
        if long:
            date = f"{document.date} (file time)" if document.date_source == "file" else document.date or ""
            cells += [date, document.title, "; ".join(document.authors), ", ".join(document.tags)]
        say("\t".join([label(document.path), *(" ".join(cell.split()) for cell in cells)]))


@o.including(index=o.index_flags)
def show(
    index: list[Path],
    path: Annotated[Path, Argument(help="An indexed file.", readable=False)],
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Print one file's chunks, as they were read, and how its tables were understood."""
    from rag_cli.cli.render import print_passages
    from rag_cli.serialize import passage_json

    set_volume(quiet=quiet, verbose=False)
    with o.open_index(index) as opened:
        passages, tables = opened.show(path), opened.tables(path)
    if as_json:
        say_json(
            {"chunks": [passage_json(passage, shown) for passage in passages], "tables": list(map(asdict, tables))}
        )
        return
    for table in tables:
        say(f"Table {table.name}: {count(table.rows, 'row')}")
        width = max((len(column.name) for column in table.columns), default=0)
        for column in table.columns:
            say(f"  {column.name:{width}}  {column.type:10}  {' '.join(column.notes)}".rstrip())
        for line in (*table.notes, *(f"  {row}" for row in table.left_out[:LISTED])):
            say(f"  {line}")
        say()
    print_passages(passages)


@o.including(index=o.index_flags)
def status(
    index: list[Path],
    check: Annotated[bool, Option("--check", help="Exit with 1 if the index is behind its files.")] = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Show the totals, the embedder, pending work, and new, changed, missing and skipped files."""
    set_volume(quiet=quiet, verbose=False)
    is_behind = False
    for number, folder in enumerate(o.folders(index)):
        if number and not as_json:
            say()
        with o.open_index([folder]) as opened:
            _print_status(state := opened.status(), folder, as_json=as_json)
        is_behind |= state.behind
    if check and is_behind:
        raise typer.Exit(1)


def _print_status(state: "Status", folder: Path, *, as_json: bool) -> None:
    lists = {"roots": state.roots, "new": state.new, "changed": state.changed, "missing": state.missing}
    lists["removed"] = state.removed
    if as_json:
        skipped = [{"path": shown(skip.path), "reason": skip.reason} for skip in state.skipped]
        paths = {name: list(map(shown, found)) for name, found in lists.items()}
        say_json(asdict(state) | paths | {"skipped": skipped, "index": shown(folder), "behind": state.behind})
    else:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(state.updated)) if state.updated else "never"
        say(f"Index     {label(folder)}, updated {updated}")
        say(f"Holds     {count(state.documents, 'document')}, {count(state.chunks, 'chunk')}")
        say(f"Embedder  {state.embedder or 'not chosen yet'} ({state.vector_index} vector index)")
        if state.pending:
            say(f"Pending   {count(state.pending, 'chunk')} without a vector")
        for name, found in lists.items():
            for path in found[:LISTED]:
                say(f"{'Added' if name == 'roots' else name.capitalize():10}{label(path)}")
            if len(found) > LISTED:
                say(f"{'':10}…and {len(found) - LISTED:,} more; --json lists them")
        for skip in state.skipped:
            say(f"Skipped   {label(skip.path)} {skip.reason}")
        for each in state.outdated:
            say(f"Outdated  {count(each.files, 'file')}, as {each.reason}")
        current = "Up to date. `rag index update` reads the outdated files again." if state.outdated else "Up to date."
        say("Behind its files. Run `rag index update`." if state.behind else current)


@o.including(index=o.index_flags)
def check(index: list[Path], wait: o.Wait = False, as_json: o.Json = False, quiet: o.Quiet = False) -> None:
    """Verify the store's checksums, and mend the search indexes from the catalog."""
    set_volume(quiet=quiet, verbose=False)
    for folder in o.folders(index):
        with o.open_index([folder]) as opened:
            mended = opened.check(wait=wait)
        if as_json:
            say_json({"ok": True, "repaired": mended})
        elif not quiet:
            for name in mended:
                say(f"The {name} index was missing, behind or damaged, and has been made from the catalog.")
            say("The index is sound.")
