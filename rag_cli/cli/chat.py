"""`rag chat`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from rag_cli.cli import options as o
from rag_cli.cli.asking import Asking, asking
from rag_cli.cli.output import count, fail, is_interactive, label, log, say, say_json, set_volume, wants_markdown
from rag_cli.cli.questions import input_lines
from rag_cli.cli.sources import Sources, namer, open_sources, remember_sources
from rag_cli.errors import RagError
from rag_cli.serve.outlets import is_read

if TYPE_CHECKING:
    from rag_cli.api import Index
    from rag_cli.records import Answer

COMMANDS = (
    "/sources shows whole passages, /open N opens one, /save FILE keeps the chat, "
    "/reading N takes a listed reading, /new forgets the subject, /quit or Ctrl-D ends."
)


@o.including(how=asking, models=o.model_flags, index=o.index_flags)
def chat(
    index: list[Path],
    how: Asking,
    models: dict[str, Any],
    sources: Sources = None,
    form: o.Format = "text",
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
) -> None:
    """Ask one question after another. Each may follow on from the last. Also reads a turn a line from a pipe."""
    set_volume(quiet=quiet, verbose=verbose)
    if Path("-") in (sources or ()):
        raise RagError("A chat reads its questions from stdin, so --from must name a file.")
    failed, typed, markdown = False, is_interactive(), wants_markdown(form, as_json=as_json)
    with open_sources(index, sources, models) as opened:
        talk = _Chat(opened, how, sources, index, as_json, markdown)
        for line in filter(None, map(str.strip, _typed(opened.path / "history") if typed else input_lines())):
            if line in ("/quit", "/exit"):
                break
            if not (typed or as_json or markdown):
                say(f"> {line}")
            try:
                talk.take(line)
            except KeyboardInterrupt:
                log.info("\nStopped.")
            except RagError as error:
                failed = True
                fail(str(error))
                if as_json:
                    say_json({"error": str(error)})
            if not (as_json or markdown):
                say()
    raise typer.Exit(2 if failed and not typed else 0)


@dataclass
class _Chat:
    index: "Index"
    how: Asking
    sources: list[Path] | None
    named_index: list[Path]
    as_json: bool
    markdown: bool
    answers: list["Answer"] = field(default_factory=list)
    forgotten: int = 0
    """How many of them came before the last /new."""
    saved: dict[Path, bytes] = field(default_factory=dict)

    def take(self, line: str) -> None:
        from rag_cli.cli.open import show_source

        command, _, argument = map(str.strip, line.partition(" "))
        if command == "/sources":
            self._print_sources()
        elif command == "/new":
            self.forgotten = len(self.answers)
        elif command == "/save":
            self._save(argument)
        elif command == "/open":
            if not (argument := argument or "1").isdecimal() or len(argument) > 6 or not int(argument):
                raise RagError("/open takes the number of a source, as in /open 1.")
            show_source(self.index, int(argument))
        elif command == "/reading":
            self._take_reading(argument)
        elif line.startswith("/") and line[1:].isalpha():
            log.info("%s", COMMANDS)
        else:
            self._ask(line)

    def _take_reading(self, number: str) -> None:
        """The last question is asked again, after the same turns as then."""
        if not (self.answers[self.forgotten :] and self.answers[-1].readings):
            raise RagError("The last answer has no readings to choose from.")
        if number not in map(str, range(1, len(self.answers[-1].readings) + 1)):
            raise RagError(f"/reading takes a number from 1 to {len(self.answers[-1].readings)}.")
        self._ask(self.answers[-1].question, reading=int(number))

    def _ask(self, question: str, **chosen: int) -> None:
        from rag_cli.cli.answers import AnswerPrinter
        from rag_cli.serialize import answer_json

        how, name = self.how, namer(self.index, self.sources)
        with AnswerPrinter(
            name, sources=how.sources, silent=self.as_json, brief=True, short=how.options["short"],
            markdown=self.markdown, taking="type /reading N",
        ) as printer:  # fmt: skip
            answer = self.index.ask(
                question, history=self.answers[self.forgotten : -1 if chosen else None], within=how.within,
                on_claim=printer.claim, on_source=printer.source, progress=printer.progress, **how.options | chosen,
            )  # fmt: skip
            self.answers[len(self.answers) - bool(chosen) :] = [answer]
            remember_sources(answer, self.index, self.named_index)
            printer.finish(answer)
        if answer.follows and not self.as_json:
            log.info("(Taken to follow on from: %s)", answer.follows)
        if self.as_json:
            say_json(answer_json(answer, None if self.sources else self.index.path, name))

    def _print_sources(self) -> None:
        """The cited passages, or the nearest ones where the question was declined."""
        from rag_cli.cli.render import print_citation, print_passages
        from rag_cli.locations import remember
        from rag_cli.serialize import passage_json

        name, last = namer(self.index, self.sources), self.answers[self.forgotten :][-1:]
        citations, nearest = (last[0].citations, last[0].nearest) if last else ((), ())
        if last and last[0].closest:  # In the order that they were numbered in.
            nearest = (last[0].closest.passage, *last[0].next_closest)
        if self.as_json:
            say_json({"passages": [passage_json(p, name) for p in [c.passage for c in citations] or nearest]})
        elif citations:
            for citation in citations:
                print_citation(citation, name, context=None)
        elif nearest:
            print_passages(nearest[:3], name=name)
            remember(self.index.paths, nearest[:3], last[0].question)
        else:
            log.info("There are no sources yet.")

    def _save(self, typed: str) -> None:
        """Only a file that is as this chat saved it is written over."""
        from rag_cli.cli.markdown import markdown_of
        from rag_cli.cli.output import safe
        from rag_cli.models.files import write_whole
        from rag_cli.settings import as_path

        if not (typed := typed.strip("\"'")):
            raise RagError("/save takes the name of a file, as in /save chat.md.")
        if not self.answers:
            raise RagError("There is nothing to save yet.")
        if "\0" in typed:
            raise RagError("That is no name of a file, as it has a null character.")
        file = Path(os.path.realpath(as_path(typed)))
        name = namer(self.index, self.sources)
        data = safe("\n".join(markdown_of(answer, name, sources=self.how.sources) for answer in self.answers)).encode()
        try:
            if os.path.lexists(file) and not (file in self.saved and file.read_bytes() == self.saved[file]):
                raise RagError(f"{label(file)} is there already, and was left as it is. Choose another name.")
            write_whole(file, data)
        except OSError as error:
            raise RagError(f"{label(file)} cannot be written: {error.strerror}.") from None
        self.saved[file] = data
        log.info("Saved %s to %s.", count(len(self.answers), "answer"), label(file))


def _typed(history: Path) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import FileHistory

    session = PromptSession[str](history=FileHistory(history) if os.access(history.parent, os.W_OK) else None)
    log.info("%s", COMMANDS)
    with suppress(EOFError):
        while is_read():
            with suppress(KeyboardInterrupt):  # At the prompt, Ctrl-C only clears the line.
                yield session.prompt("> ")
