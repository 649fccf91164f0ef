"""Where a command's questions come from: its argument, stdin, or a batch of lines."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import typer

from rag_cli.cli.output import fail, log, say, say_json
from rag_cli.errors import RagError
from rag_cli.serve.outlets import is_read

Handler = Callable[[str, tuple[str, ...]], tuple[dict[str, Any], bool]]
"""Takes a question and its `--in`, prints unless JSON is wanted, and gives the JSON and whether it found anything."""
MAX_READ = 1 << 20


def read_question(words: list[str] | None, *, batch: bool) -> str | None:
    """The one question, or None for a batch. One that is empty or too long is refused now, before any work."""
    from rag_cli.search.question import parse

    if batch:
        if words and words != ["-"]:
            raise RagError("--batch reads its questions from stdin. Leave out the argument.")
        return None
    if not words and sys.stdin.isatty():
        raise RagError("No question was given. Put it in quotes after the command, or pipe it in.")
    question = " ".join(words) if words and words != ["-"] else sys.stdin.read(MAX_READ).strip()
    parse(question)
    return question


def input_lines() -> Iterator[str]:
    """The lines of stdin, for as long as someone reads the replies."""
    while is_read() and (line := sys.stdin.readline()):
        yield line


def handle(
    question: str | None, within: Sequence[str] | None, handler: Handler, *, as_json: bool, echo: bool = True
) -> None:
    """Run the handler on the question or the batch, and exit as the result calls for."""
    usual = tuple(within or ())
    if question is not None:
        result, found = handler(question, usual)
        if as_json:
            say_json(result)
        raise typer.Exit(0 if found else 1)

    def one(request: dict[str, Any]) -> dict[str, Any]:
        text, places = _checked(request)
        if echo and not as_json:
            say(f"> {text}")
        return handler(text, places or usual)[0]

    run_batch(one, as_json=as_json, spaced=echo)


def run_batch(
    one: Callable[[dict[str, Any]], dict[str, Any]], *, as_json: bool, plain_key: str = "question", spaced: bool = True
) -> NoReturn:
    """Give each line of stdin to `one` as an object. A line that fails, in whatever way, costs only itself."""
    failed = False
    for number, line in enumerate(map(str.strip, input_lines()), 1):
        if not line:
            continue
        echo: dict[str, Any] = {}
        try:
            request = _parsed(line) if line.startswith("{") else {plain_key: line}
            echo = {"id": request["id"]} if "id" in request else {}
            result = one(request)
        except Exception as error:  # noqa: BLE001
            message = str(error) if isinstance(error, RagError) else f"Unexpected {type(error).__name__}: {error}."
            failed, result = True, {"error": message}
            log.debug("%s", traceback.format_exc())
            fail(f"line {number}: {message}")
        if as_json:
            say_json(echo | result)
        elif spaced:
            say()
    raise typer.Exit(2 if failed else 0)


def _parsed(line: str) -> dict[str, Any]:
    try:
        request = dict(json.loads(line))
        json.dumps(request.get("id"), allow_nan=False)  # Python reads NaN and 1e999, which JSON cannot echo.
    except (ValueError, RecursionError) as error:
        raise RagError(f"This is not valid JSON: {error}.") from None
    return request


def _checked(request: dict[str, Any]) -> tuple[str, tuple[str, ...]]:
    if not isinstance(text := request.get("question", request.get("query")), str):
        raise RagError('The object needs a "question" that is a string.')
    return text, places_of(request)


def places_of(request: dict[str, Any]) -> tuple[str, ...]:
    places = request.get("in") or []
    places = [places] if isinstance(places, str) else places
    if not isinstance(places, list) or not all(isinstance(place, str) for place in places):
        raise RagError('"in" must be a path or glob, or a list of them.')
    return tuple(places)
