"""An answer, printed a sentence at a time and followed by its sources."""

import logging
import re
import sys
from contextlib import nullcontext, redirect_stdout
from typing import TYPE_CHECKING, Self

from rag_cli.cli.heatmap import print_explanation
from rag_cli.cli.markdown import markdown_of
from rag_cli.cli.output import console, log, safe, say, shown
from rag_cli.cli.render import (
    CONTEXT,
    DECLINES,
    MARK,
    WARNING,
    Namer,
    closest_heading,
    marks_of,
    place,
    print_citation,
    print_passages,
    readings_of,
    remarks_on,
    warn,
)
from rag_cli.records import Answer, Citation, Claim

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

COMPUTED_ROWS = 3
PREVIEW = 300
"""Characters of the source that are shown while the model writes."""


class AnswerPrinter:
    """With `silent`, stdout is left to the caller and only warnings are given. `brief` prints quotes bare."""

    def __init__(
        self,
        name: Namer = shown,
        *,
        sources: bool = True,
        silent: bool = False,
        brief: bool = False,
        short: bool = False,
        markdown: bool = False,
        taking: str = "ask again with --reading N",
    ) -> None:
        self._name, self._sources, self._silent, self._short = name, sources, silent, short
        self._context = 0 if brief else CONTEXT
        self._started, self._column = False, 0
        self._markdown, self._taking = markdown, taking
        self._preview: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def source(self, found: Citation) -> None:
        quote = " ".join(found.quote.split())
        quote = quote[:PREVIEW] + ("…" if len(quote) > PREVIEW else "")
        self._show(f"Reading {place(found.passage, found.lines, self._name)}\n{quote}")

    def progress(self, stage: str, done: int, total: int) -> None:
        self._show(f"{stage.capitalize()} {done + 1} of {total}…")

    def _show(self, text: str) -> None:
        """On a terminal, shows what is being read, until the answer takes its place."""
        is_watched = sys.stdout.isatty() and sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        if self._silent or self._started or not is_watched:
            return
        from rich.live import Live
        from rich.text import Text

        self._clear()
        self._preview = Live(Text(safe(text), "dim"), console=console(sys.stderr), auto_refresh=False, transient=True)
        self._preview.start(refresh=True)

    def _clear(self) -> None:
        if self._preview:
            self._preview.stop()
            self._preview = None

    def claim(self, claim: Claim) -> None:
        if self._silent or self._markdown:
            return
        self._clear()
        gap = claim.gap if self._started else claim.gap.lstrip()
        self._started = True
        marks = marks_of(claim, sources=self._sources)
        is_code = claim.text.endswith("```")
        marks = marks and ("\n" if is_code else " ") + marks
        if not sys.stdout.isatty():
            say(gap + claim.text + marks, end="")
            return
        from rich.text import Text

        body = Text(safe(claim.text), "cyan") if is_code else _inline_markdown(safe(claim.text))
        text = Text.assemble(safe(gap), body, (marks, MARK if claim.supported else WARNING))
        self._flow(text, wrap=not is_code)

    def _flow(self, text: "Text", *, wrap: bool) -> None:
        """Wraps at spaces, carrying on from the column where the last sentence ended."""
        from rich.cells import cell_len

        screen = console(sys.stdout)
        for match in re.finditer(r"\n|( *)([^ \n]+)", text.plain):
            start, width = match.start(), cell_len(match[0])
            if wrap and match[1] and self._column + width > screen.width:
                screen.print()
                start, width, self._column = match.start(2), cell_len(match[2]), 0
            screen.print(text[start : match.end()], end="", soft_wrap=True)
            self._column = 0 if match[0] == "\n" else self._column + width

    def finish(self, answer: Answer, *, pending: bool = True, heading: str | None = None) -> None:
        self._clear()
        if self._markdown:
            say(markdown_of(answer, self._name, sources=self._sources, heading=heading))
        elif not self._silent:
            self._print_rest(answer)
        warn([c.passage for c in (*answer.citations, answer.closest) if c], answer.pending if pending else 0)

    def _print_rest(self, answer: Answer) -> None:
        if answer.declined:
            say(f"{DECLINES[answer.outcome]}. {answer.reason}")
        with nullcontext() if self._sources and not self._short else redirect_stdout(sys.stderr):
            if lines := readings_of(answer):
                say("\n" + "\n".join([*lines, "", f"To take one, {self._taking}."]))
            elif answer.closest:
                say(f"\n{closest_heading(answer)}\n")
                print_citation(answer.closest, self._name, context=None)
                print_passages(answer.next_closest, first=2, name=self._name)
        if answer.declined:
            return
        say()
        for line in remarks_on(answer):
            if self._sources:
                say(f"\n{line}")
            else:
                log.warning("%s", line)
        printed = answer.citations[: COMPUTED_ROWS if answer.computed else None] if self._sources else ()
        for citation in printed:
            say()
            print_citation(citation, self._name, context=0 if answer.computed else self._context)
        if printed and (more := len(answer.citations) - len(printed)):
            say(f"\n{more} more are cited under --json.")
        if answer.tokens:
            print_explanation(answer, self._name)


def _inline_markdown(source: str) -> "Text":
    """Bold and code spans. Links stay as typed, so that a document cannot hide an address behind a word."""
    from rich.text import Text

    text = Text()
    for n, part in enumerate(re.split(r"(\*\*[^*\n]+\*\*|`[^`\n]+`)", source)):
        if n % 2 == 0:
            text.append(part)
        else:
            text.append(*((part[1:-1], "cyan") if part[0] == "`" else (part[2:-2], "bold")))
    return text
