"""Where a command's questions come from: its argument, stdin, or a batch of lines."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import typer

from rag_cli.cli.output import fail, say, say_json
from rag_cli.errors import RagError

Handler = Callable[[str, tuple[str, ...]], tuple[dict[str, Any], bool]]
"""Takes a question and its `--in`, prints unless JSON is wanted, and gives the JSON and whether it found anything."""
MAX_READ = 1 << 20


def read_question(words: list[str] | None, *, batch: bool) -> str | None:
    """The one question, or None for a batch."""
    if batch:
        if words and words != ["-"]:
            raise RagError("--batch reads its questions from stdin. Leave out the argument.")
        return None
    if words and words != ["-"]:
        return " ".join(words)
    if sys.stdin is None or (sys.stdin.isatty() and not words):
        raise RagError("No question was given. Put it in quotes after the command, or pipe it in.")
    return sys.stdin.read(MAX_READ).strip()


def handle(question: str | None, within: Sequence[str] | None, handler: Handler, *, as_json: bool) -> None:
    """Run the handler on the question or the batch, and exit as the result calls for."""
    usual = tuple(within or ())
    if question is not None:
        result, found = handler(question, usual)
        if as_json:
            say_json(result)
        raise typer.Exit(0 if found else 1)
    failed = False
    for number, line in enumerate(sys.stdin, 1):
        if not line.strip():
            continue
        echo: dict[str, Any] = {}
        try:
            request = _request(line.strip())
            echo = {"id": request["id"]} if "id" in request else {}
            text, places = _checked(request)
            if not as_json:
                say(f"> {text}")
            result, _ = handler(text, places or usual)
        except RagError as error:
            failed, result = True, {"error": str(error)}
            fail(f"line {number}: {error}")
        if as_json:
            say_json(echo | result)
        else:
            say()
    raise typer.Exit(2 if failed else 0)


def _request(line: str) -> dict[str, Any]:
    if not line.startswith("{"):
        return {"question": line}
    try:
        return dict(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise RagError(f"This is not valid JSON: {error}.") from None


def _checked(request: dict[str, Any]) -> tuple[str, tuple[str, ...]]:
    text, places = request.get("question", request.get("query")), request.get("in") or []
    places = [places] if isinstance(places, str) else places
    if not isinstance(text, str):
        raise RagError('The object needs a "question" that is a string.')
    if not isinstance(places, list) or not all(isinstance(place, str) for place in places):
        raise RagError('"in" must be a path or glob, or a list of them.')
    return text, tuple(places)
