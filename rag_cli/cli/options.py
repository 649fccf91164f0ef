"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer
from typer import Option
from typer.core import TyperGroup

from rag_cli.cli import completion
from rag_cli.errors import RagError
from rag_cli.settings import AskOptions, Filters, Settings

if TYPE_CHECKING:
    from rag_cli.api import Index

Result = TypeVar("Result")
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[
    Literal["text", "markdown"], Option("--format", help="With markdown, the sources become links, to paste or keep.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only errors on stderr.")]
Verbose = Annotated[bool, Option("--verbose", help="Show the libraries' logs.")]
Wait = Annotated[bool, Option("--wait", help="Wait for another writer to finish.")]
Batch = Annotated[bool, Option("--batch", help="Read a question, or a JSON object, from each line of stdin.")]
Within = Annotated[
    list[str] | None, Option("--in", metavar="PATH_OR_GLOB", help="Use only these files. May be repeated.")
]
NoSources = Annotated[bool, Option("--no-sources", help="Print the answer alone.")]
Update = Annotated[bool | None, Option(help="First read the files that have changed. Default: on.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="CPU threads. Default: one a performance core.")]
Model = Annotated[
    str | None,
    Option(metavar="NAME", help="The generator: a GGUF file, owner/repo:file.gguf, or safetensors."),
]
Embedder = Annotated[str | None, Option(metavar="NAME", help="A sentence-transformers model or folder.")]
Reranker = Annotated[str | None, Option(metavar="NAME", help="A cross-encoder model or folder.")]
Reader = Annotated[str | None, Option(metavar="NAME", help="The reader: a FLAN-T5 model or folder.")]
Checker = Annotated[str | None, Option(metavar="NAME", help="The checker: an entailment (NLI) model or folder.")]
Adapter = Annotated[Path | None, Option(metavar="DIR", help="An adapter that `rag train` made.")]
GpuLayers = Annotated[
    int | None, Option(min=-1, metavar="N", help="Layers on the GPU. Default: all, where the build has one.")
]


def index_flags(
    index: Annotated[
        list[Path] | None,
        Option("--index", metavar="DIR", help="An index folder, in place of the nearest .rag."),
    ] = None,
    collections: Annotated[
        list[str] | None,
        Option(
            "--collection", "-c", metavar="NAME", autocompletion=completion.collections,
            help="A named collection. To ask or search several as one, repeat it or --index.",
        ),
    ] = None,
) -> list[Path]:  # fmt: skip
    """The folders of the indexes that the flags name."""
    from rag_cli.store.collections import existing

    return [*(index or ()), *existing(collections or ())]


def model_flags(
    model: Model = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Answer through this OpenAI-compatible server, with its --model.")
    ] = None,
    adapter: Adapter = None,
    reranker: Reranker = None,
    reader: Reader = None,
    checker: Checker = None,
    profile: Annotated[
        Literal["auto", "small", "full"] | None,
        Option(help="How far the generator is trusted. Default: auto, which goes by its size."),
    ] = None,
    cutoff: Annotated[
        float | None, Option(metavar="0-1", help="Be unsure where the confidence is lower. Default: 0.5.")
    ] = None,
    threshold: Annotated[str | None, Option(hidden=True)] = None,  # So that its error can name --cutoff.
    gpu_layers: GpuLayers = None,
    threads: Threads = None,
    update: Update = None,
) -> dict[str, Any]:
    """For `Settings.resolve`."""
    return locals()


def filter_flags(
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="Use only documents from then on: 2024-03, 7d, yesterday, 'last month'."),
    ] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Use only documents up to the end of it.")] = None,
    author: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use only this author's documents. May be repeated.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        Option(
            "--tag",
            metavar="TAG",
            autocompletion=completion.tags,
            help="Use only documents with this tag. May be repeated.",
        ),
    ] = None,
    types: Annotated[
        list[str] | None, Option("--type", metavar="EXT", help="Use only files of this type, as pdf. May be repeated.")
    ] = None,
) -> dict[str, Any]:
    """The filters that go with `--in`, as keywords for `Index`. A bad date is refused now, and not at each question."""
    given: dict[str, Any] = {"since": since, "until": until, "author": author, "tag": tag, "type": types}
    if since is not None or until is not None:
        from rag_cli.search.scope import days_of

        days_of(Filters(**given))
    return {name: value for name, value in given.items() if value is not None}


def _flag(name: str) -> Any:
    """The command-line option for a field of `AskOptions`. A switch that is off by default has no --no- form."""
    kind, about = AskOptions.declared()[name]
    spellings = [f"-{name}"] if len(name) == 1 else [f"--{name}"] if getattr(AskOptions, name) is False else []
    return Annotated[kind, Option(*spellings, help=about.help, metavar=about.metavar, min=about.least)]


def question_flags(*names: str) -> Callable[..., dict[str, Any]]:
    """For `including`: these fields of `AskOptions` as options, with their defaults."""

    def given(**options: Any) -> dict[str, Any]:
        return options

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [
        inspect.Parameter(name, kind, default=getattr(AskOptions, name), annotation=_flag(name)) for name in names
    ]
    given.__dict__["__signature__"] = inspect.Signature(parameters)
    return given


def including(**sets: Callable[..., Any]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Gives a command each function's parameters as options, and passes it that function's result in their place."""

    def decorate(command: Callable[..., Result]) -> Callable[..., Result]:
        shared = {name: inspect.signature(function).parameters for name, function in sets.items()}

        @functools.wraps(command)
        def run(**given: Any) -> Result:
            results = {name: sets[name](**{key: given.pop(key) for key in keys}) for name, keys in shared.items()}
            return command(**results, **given)

        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name not in sets]
        common = [parameter for each in shared.values() for parameter in each.values()]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own[:1], *common, *own[1:])]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def group(summary: str, *, completes: bool = False, cls: type[TyperGroup] | None = None) -> typer.Typer:
    # Plain help, since rendering it with Rich would take longer than all the rest of start-up.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=completes,
        cls=cls,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def open_index(index: list[Path], *, create: bool = False, **flags: Any) -> "Index":
    from rag_cli.api import Index

    return Index.open(index, create=create, settings=Settings.resolve(**flags))


def folders(index: list[Path]) -> list[Path]:
    """The indexes that a command will use, whether the flags name them or not."""
    from rag_cli.store.collections import locate_all

    return locate_all(index, Settings.resolve().collection)


def only(index: list[Path]) -> Path | None:
    if len(set(index)) > 1:
        raise RagError("This works on one index at a time. Name just one, with -c or --index.")
    return index[0] if index else None
