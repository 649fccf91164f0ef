"""`rag models`."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from rag_cli.cli import options as o
from rag_cli.cli.output import log, say, say_json, set_volume

if TYPE_CHECKING:
    from rag_cli.models.loader import Models
    from rag_cli.models.prepare.cache import Role

app = o.group("List, fetch and remove models.")


def _models(model: str | None = None, *, announced: "Collection[Role]" = ()) -> "Models":
    from rag_cli.models.loader import Models
    from rag_cli.settings import Settings

    return Models(Settings.resolve(model=model), announced)


@app.command("list")
def list_models(as_json: o.Json = False) -> None:
    """List the prepared models, and the usual choices that are not here."""
    from rag_cli.models.prepare.cache import CHOICES

    cache = _models().cache
    folders = {(role, name): folder for role, name, folder in cache.stored()}
    usual = [(role, name) for role, names in CHOICES.items() for name in names]
    rows = []
    for role, name in sorted(dict.fromkeys([*usual, *folders]), key=lambda pair: list(CHOICES).index(pair[0])):
        folder = folders.get((role, name))
        size = folder and sum(file.stat().st_size for file in folder.rglob("*"))
        rows.append({"role": role, "name": name, "path": folder and str(folder), "bytes": size})
        if not as_json:
            say(f"{role:10}{f'{size / 1e6:,.0f} MB' if size else 'not here':>9}  {name}")
    if as_json:
        say_json({"models": rows})


@app.command()
def pull(
    name: Annotated[str | None, Argument(help="One model. Default: the best that can be had for each role.")] = None,
    role: Annotated[
        Literal["generator", "embedder", "reranker", "reader", "checker"] | None,
        Option(help="What NAME is for. Default: guessed from its name."),
    ] = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Download and prepare models, so that later commands work offline. Mend those that are damaged."""
    from rag_cli.models.prepare.cache import ROLES, canonical, guess_role

    set_volume(quiet=quiet, verbose=verbose)
    roles = [role] if role else ROLES
    models = _models(announced=() if name else roles)
    cache, name = models.cache, name and canonical(name)
    if name:
        wanted = [(each, name) for each in roles if role or cache.has(each, name)] or [(guess_role(name), name)]
    else:
        wanted = [(each, canonical(named) if (named := models.named(each)) else cache.pull(each)) for each in roles]
    pulled = []
    for each, chosen in wanted:
        pulled.append({"role": each, "name": chosen, "path": str(cache.mend(each, chosen))})
        if not as_json:
            say(f"{each:10}{chosen}")
    for each, other, _ in () if name else cache.stored():  # An index may have another embedder, for one.
        if each in roles and (each, other) not in wanted and cache.has(each, other):
            cache.mend(each, other)
    if as_json:
        say_json({"models": pulled})


@app.command()
def path(
    name: Annotated[str | None, Argument(help="A generator. Default: the one that `rag ask` uses.")] = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Print a generator's GGUF file, fetching it if need be."""
    set_volume(quiet=quiet, verbose=verbose)
    models = _models(name)
    file = str(models.cache.get("generator", models.generator_name))
    if as_json:
        say_json({"name": models.generator_name, "path": file})
    else:
        say(file)


@app.command()
def remove(name: Annotated[str, Argument(help="A name from `rag models list`.")], quiet: o.Quiet = False) -> None:
    """Delete a prepared model from the cache. Your own files are never deleted."""
    set_volume(quiet=quiet, verbose=False)
    _models().cache.remove(name)
    log.info("Removed %s.", name)
