"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

if TYPE_CHECKING:
    from rag_cli.api import Index

IndexDir = Annotated[
    Path | None, Option("--index", metavar="DIR", help="The index folder, in place of the nearest .rag.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only errors on stderr.")]
Verbose = Annotated[bool, Option("--verbose", help="Show the libraries' logs.")]
Wait = Annotated[bool, Option("--wait", help="Wait for another writer to finish.")]
Batch = Annotated[bool, Option("--batch", help="Read a question, or a JSON object, from each line of stdin.")]
Within = Annotated[
    list[str] | None, Option("--in", metavar="PATH_OR_GLOB", help="Use only these files. May be repeated.")
]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="CPU threads. Default: one a core.")]
Model = Annotated[
    str | None,
    Option(metavar="NAME", help="The generator: a GGUF file, owner/repo:file.gguf, or Llama safetensors."),
]
Embedder = Annotated[str | None, Option(metavar="NAME", help="A sentence-transformers model or folder.")]
Reranker = Annotated[str | None, Option(metavar="NAME", help="A cross-encoder model or folder.")]
GpuLayers = Annotated[
    int | None, Option(min=-1, metavar="N", help="Layers on the GPU. Default: all, where the build has one.")
]


def group(summary: str, *, completion: bool = False) -> typer.Typer:
    # Plain help, since rendering it with Rich would take longer than all the rest of start-up.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def open_index(path: Path | None, *, create: bool = False, **flags: Any) -> "Index":
    from rag_cli.api import Index, Settings

    return Index.open(path, create=create, settings=Settings.resolve(**flags))
