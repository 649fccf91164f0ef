"""The commands that change an index."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from rag_cli.cli import completion
from rag_cli.cli import options as o
from rag_cli.cli.output import (
    count,
    is_interactive,
    label,
    log,
    progress_bar,
    safe,
    say,
    say_json,
    set_volume,
    shown,
)
from rag_cli.errors import RagError
from rag_cli.serve.outlets import is_read
from rag_cli.settings import Settings

if TYPE_CHECKING:
    from rag_cli.api import Report
    from rag_cli.ingest.survey import Survey

Globs = list[str] | None
NoEmbed = Annotated[bool, Option("--no-embed", help="Index keywords only; a later run adds the vectors.")]
Strict = Annotated[bool, Option("--strict", help="Exit with 2 if a file was skipped.")]
ChunkWords = Annotated[int | None, Option(metavar="N", help="The most words in a chunk. Default: 300.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Embed on this Ray cluster. The text travels to it.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask before a job of hours, or forgetting most of a folder.")]
LONG_JOB_HOURS = 1.0
FOLDED_PAST = 10


@o.including(index=o.index_flags)
def init(index: list[Path], as_json: o.Json = False, quiet: o.Quiet = False) -> None:
    """Make an empty index here, even if a folder above has one."""
    with o.open_index([o.only(index) or Path(os.environ.get("RAG_INDEX") or ".rag")], create=True) as opened:
        if as_json:
            say_json({"index": shown(opened.path)})
        elif not quiet:
            say(f"The index is in {label(opened.path)}. Add documents with `rag index PATH`.")


@o.including(index=o.index_flags)
def add(
    index: list[Path],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files and folders.", readable=False)],
    names: Annotated[
        list[str] | None,
        Option(
            "--name",
            metavar="NAME",
            autocompletion=completion.collections,
            help="Make or add to this collection, which -c NAME asks from any folder.",
        ),
    ] = None,
    include: Annotated[Globs, Option(metavar="GLOB", help="Read only files that match.")] = None,
    exclude: Annotated[Globs, Option(metavar="GLOB", help="Leave out what matches, from now on.")] = None,
    clear_excludes: Annotated[bool, Option("--clear-excludes", help="Drop the patterns of earlier runs.")] = False,
    hidden: Annotated[bool | None, Option(help="Read hidden files too.")] = None,
    ignore: Annotated[bool | None, Option(help="Honour ignore files, and leave out dependencies.")] = None,
    follow_links: Annotated[bool | None, Option(help="Follow symbolic links.")] = None,
    ocr: Annotated[bool | None, Option(help="Read scans and images with Tesseract.")] = None,
    ocr_lang: Annotated[str | None, Option(metavar="LANG", help="Tesseract's languages, as eng+deu.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The encoding of the text files.")] = None,
    no_embed: NoEmbed = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be read, and change nothing.")] = False,
    yes: Yes = False,
    embedder: o.Embedder = None,
    chunk_words: ChunkWords = None,
    strict: Strict = False,
    wait: o.Wait = False,
    ray: Ray = None,
    threads: o.Threads = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Add files and folders, and bring them up to date. How to walk and read them is remembered."""
    from rag_cli.ingest.preview import preview
    from rag_cli.store.collections import folders_of, holds_index, locate

    set_volume(quiet=quiet, verbose=verbose)
    flags = {"include": include and tuple(include), "exclude": exclude and tuple(exclude), "hidden": hidden}
    flags |= {"clear_excludes": clear_excludes or None, "ignore": ignore, "follow_links": follow_links, "ocr": ocr}
    given: dict[str, Any] = flags | {"ocr_lang": ocr_lang, "encoding": encoding}
    given = {name: value for name, value in given.items() if value is not None}
    named = o.only([*index, *folders_of(names or ())])
    folder, asks = locate(named), is_interactive() and not yes
    if dry_run or asks or not folder.exists():  # Bad paths are refused here, before a folder is made.
        plan = preview(folder, paths, given)
        if dry_run:
            _print_plan(plan, as_json)
            return
        if asks:
            _confirm(plan, embed=not no_embed)
    if named is None and folder.parent in Path.cwd().parents:
        log.info("Adding to the index in %s. `rag init` makes one here.", folder)
    elif named is None and not holds_index(folder) and (default := Settings.resolve().collection):
        log.info("Making an index in %s, which is asked in place of %s. --name adds to a collection.", folder, default)
    with o.open_index([folder], create=True, threads=threads, ray=ray) as opened, progress_bar() as progress:
        given |= {"embedder": embedder, "chunk_words": chunk_words}
        report = opened.add(paths, embed=not no_embed, wait=wait, progress=progress, confirm=_consent(yes), **given)
    _print_report(report, as_json=as_json, quiet=quiet, strict=strict, asked_for=paths)


@o.including(index=o.index_flags)
def update(
    index: list[Path],
    no_embed: NoEmbed = False,
    yes: Yes = False,
    strict: Strict = False,
    wait: o.Wait = False,
    ray: Ray = None,
    threads: o.Threads = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Bring every added path up to date."""
    from rag_cli.store.collections import name_of

    set_volume(quiet=quiet, verbose=verbose)
    for folder in (folders := o.folders(index)):
        if folders[1:] and not (as_json or quiet):
            say(f"{name_of(folder) or label(folder)}:")
        with o.open_index([folder], threads=threads, ray=ray) as opened, progress_bar() as progress:
            report = opened.update(embed=not no_embed, wait=wait, progress=progress, confirm=_consent(yes))
        _print_report(report, as_json=as_json, quiet=quiet, strict=strict)


@o.including(index=o.index_flags)
def watch(
    index: list[Path],
    no_embed: NoEmbed = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Keep the index up to date as files change, until Ctrl-C."""
    set_volume(quiet=quiet, verbose=verbose)
    with o.open_index(index) as opened:
        for report in opened.watch(embed=not no_embed):
            _print_report(report, as_json=as_json, quiet=quiet)
            if not is_read():
                break


@o.including(index=o.index_flags)
def remove(
    index: list[Path],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files and folders.", readable=False)],
    wait: o.Wait = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Erase files and folders from the index, until they are added again by name. They stay on disk."""
    set_volume(quiet=quiet, verbose=False)
    with o.open_index(index) as opened:
        _print_report(opened.remove(paths, wait=wait), as_json=as_json, quiet=quiet)


@o.including(index=o.index_flags)
def rebuild(
    index: list[Path],
    embedder: o.Embedder = None,
    chunk_words: ChunkWords = None,
    ann: Annotated[
        Literal["auto", "on", "off"] | None,
        Option(help="Whether the vector index is approximate. Given alone, it embeds nothing again."),
    ] = None,
    no_embed: NoEmbed = False,
    yes: Yes = False,
    strict: Strict = False,
    wait: o.Wait = False,
    ray: Ray = None,
    threads: o.Threads = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Read and embed everything again, with another embedder or chunk size if one is given."""
    set_volume(quiet=quiet, verbose=verbose)
    with o.open_index(index, threads=threads, ray=ray) as opened, progress_bar() as progress:
        report = opened.rebuild(
            embedder=embedder, chunk_words=chunk_words, ann=ann, embed=not no_embed, wait=wait,
            progress=progress, confirm=_consent(yes),
        )  # fmt: skip
    _print_report(report, as_json=as_json, quiet=quiet, strict=strict)


def _consent(yes: bool) -> Callable[[str], bool] | None:
    def confirm(loss: str) -> bool:
        if yes:
            log.warning("%s Forgetting them.", loss)
        return yes or typer.confirm(f"{safe(loss)} Forget them?", err=True)

    return confirm if yes or is_interactive() else None


def _print_report(
    report: "Report", *, as_json: bool, quiet: bool, strict: bool = False, asked_for: Sequence[Path] = ()
) -> None:
    """A file that was skipped before is named again only if it was asked for by name, or fails --strict."""
    reasons: dict[str, list[Path]] = {}
    given = {Path(os.path.realpath(path)) for path in asked_for}
    news = [skip for skip in report.skipped if skip.is_new or strict or skip.path in given]
    for skip in news:
        reasons.setdefault(skip.reason, []).append(skip.path)
    for reason, paths in reasons.items():
        listed = paths[:3] if len(paths) > FOLDED_PAST and sys.stderr.isatty() else paths
        for path in listed:
            log.warning("Skipped: %s %s", label(path), reason)
        if rest := len(paths) - len(listed):
            log.warning("  …and %s like these. `rag index status` lists them.", count(rest, "more file"))
    if old := len(report.skipped) - len(news):
        log.info("Still skipped: %s. `rag index status` says which, and why.", count(old, "file"))
    if as_json:
        say_json(asdict(report) | {"skipped": [{"path": shown(s.path), "reason": s.reason} for s in report.skipped]})
    elif not quiet:
        counts = {name: getattr(report, name) for name in ("added", "updated", "removed", "unchanged")}
        done = [f"{number:,} {name}" for name, number in (counts | {"skipped": len(report.skipped)}).items() if number]
        pending = f", {report.pending:,} without a vector yet" if report.pending else ""
        say(f"Files: {', '.join(done) or 'none'}. The index holds {count(report.chunks, 'chunk')}{pending}.")
    if strict and report.skipped:
        raise RagError(f"Skipped {count(len(report.skipped), 'file')}, and --strict was given.")


def _print_plan(plan: "Survey", as_json: bool) -> None:
    if as_json:
        read, gone = [shown(entry.path) for entry in plan.to_read], list(map(shown, plan.gone))
        skipped = [{"path": shown(skip.path), "reason": skip.reason} for skip in plan.skipped]
        say_json({"read": read, "remove": gone, "unchanged": plan.unchanged, "skipped": skipped})
        return
    for entry in plan.to_read:
        say(label(entry.path))
    for path in plan.gone:
        log.info("Would forget %s, which is gone or left out.", label(path))
    for each in plan.outdated:
        log.info("Would read %s again, as %s.", count(each.files, "file"), each.reason)
    for skip in plan.skipped:
        log.info("Would skip: %s %s", label(skip.path), skip.reason)
    log.info("Would read %s; %s unchanged.", _size(plan), f"{plan.unchanged:,}")


def _size(plan: "Survey") -> str:
    return f"{count(len(plan.to_read), 'file')} ({sum(entry.size for entry in plan.to_read) / 1e6:,.1f} MB)"


def _confirm(plan: "Survey", *, embed: bool) -> None:
    from rag_cli.ingest.preview import hours

    if (needed := hours(plan, embed=embed)) >= LONG_JOB_HOURS:
        question = f"This reads {_size(plan)}, which may take about {count(round(needed), 'hour')}. Go on?"
        if not typer.confirm(question, err=True):
            raise RagError("Nothing was indexed. Narrow it with --include or --exclude; --dry-run lists the files.")
