"""`rag config`: the settings, where each comes from, and changes to config.toml that keep its comments."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from rag_cli.cli import options as o
from rag_cli.cli.output import log, say, say_json, set_volume
from rag_cli.errors import RagError

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

app = o.group("Show and change the settings. A flag comes first, then a RAG_ variable, then config.toml.")

Key = Annotated[str, Argument(metavar="KEY", help="A setting, as `rag config list` names it.")]
MODELS = ("model", "embedder", "reranker", "reader", "checker")
_SECRETS = re.compile(
    r"(?<=://)([^/:@]*:).*(?=@)|(?<=://)[^/:@]+(?=@)|((?:key|token|secret|password|sig)=).*?(?=&\w+=|$)", re.IGNORECASE
)


@app.command("list")
def list_settings(as_json: o.Json = False) -> None:
    """List the settings, each with where its value came from. Passwords are masked."""
    settings = _current()
    if as_json:
        say_json({"settings": settings})
        return
    values = {key: "(not set)" if each["value"] is None else str(each["value"]) for key, each in settings.items()}
    for key, value in values.items():
        say(f"{key:{max(map(len, values))}}  {value:{max(map(len, values.values()))}}  {settings[key]['source']}")


@app.command()
def get(key: Key, as_json: o.Json = False) -> None:
    """Print one setting's value. Exits with 1 if it has none."""
    setting = _current()[key := _known(key)]
    if as_json:
        say_json({"key": key, **setting})
    elif setting["value"] is not None:
        say(str(setting["value"]))
    raise typer.Exit(1 if setting["value"] is None else 0)


@app.command("set", context_settings={"ignore_unknown_options": True})  # A value may be a negative number.
def set_value(key: Key, value: Annotated[str, Argument(metavar="VALUE")], quiet: o.Quiet = False) -> None:
    """Keep a value in config.toml."""
    from rag_cli.settings import Settings, as_path, convert

    set_volume(quiet=quiet, verbose=False)
    key = _known(key)
    if not value.strip():
        raise RagError(f"The value is empty. `rag config unset {key}` goes back to the default.")
    converted = convert(key, value, key)
    Settings(**{key: converted})
    if isinstance(converted, Path) or (key in MODELS and os.path.lexists(as_path(value))):
        converted = str(as_path(value).absolute())  # The setting holds in every folder.
    with _editing(key) as document:
        document[key] = converted


@app.command()
def unset(key: Key, quiet: o.Quiet = False) -> None:
    """Take a value out of config.toml."""
    set_volume(quiet=quiet, verbose=False)
    with _editing(key.replace("-", "_")) as document:
        document.pop(key if key in document else _known(key), None)  # A mistyped key can be taken out too.


@app.command()
def path(as_json: o.Json = False) -> None:
    """Print where config.toml is, or would be."""
    from rag_cli.settings import config_path

    if as_json:
        say_json({"path": str(config_path())})
    else:
        say(str(config_path()))


def _known(key: str) -> str:
    from rag_cli.settings import require_setting

    require_setting(name := key.replace("-", "_"), f"{key} is no setting.")
    return name


def _current() -> dict[str, dict[str, Any]]:
    from rag_cli.settings import Settings, configured, from_environment, variable_of

    sources = dict.fromkeys(configured(), "config.toml") | {key: variable_of(key) for key in from_environment()}
    return {
        key: {"value": _masked(value), "source": sources.get(key, "default")}
        for key, value in asdict(Settings.resolve()).items()
    }


def _masked(value: object) -> object:
    return _SECRETS.sub(r"\1\2***", str(value)) if isinstance(value, str | Path) else value


@contextmanager
def _editing(key: str) -> Iterator["TOMLDocument"]:
    """The file is replaced whole, and is private, as an address may hold a password."""
    import tomlkit

    from rag_cli.models.files import write_whole
    from rag_cli.settings import config_path, variable_of

    file = config_path().resolve()  # It may be a link into the user's own collection of such files.
    try:
        document = tomlkit.parse(before := file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise RagError(f"{file} is not valid TOML in UTF-8: {error}. Mend it in an editor.") from None
    yield document
    if (after := tomlkit.dumps(document)) != before:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, after.encode())
    if os.environ.get(variable_of(key)):
        log.warning("%s is set, and comes before config.toml.", variable_of(key))
