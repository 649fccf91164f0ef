"""Passages and answers, laid out for a person. On a pipe the same text comes without styles or wrapping."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rag_cli.cli.output import console, count, label, log, safe, say, shown
from rag_cli.records import Answer, Citation, Claim, Passage

if TYPE_CHECKING:
    from rich.text import Text

Namer = Callable[[Path], str]
INDENT = 4
CONTEXT = 200
"""Characters of a cited chunk shown on each side of the quote."""
# The terminal's own colours, which its theme keeps readable on light and on dark.
PLACE, MARK, QUOTE, WARNING = "bold cyan", "cyan", "bold", "bold red"


def place(passage: Passage, lines: tuple[int, int] | None = None, name: Namer = shown) -> str:
    """`notes.md:12-14`, `report.pdf, page 3` or `budget.xlsx, rows 2-9`."""

    def span(first: int, last: int) -> str:
        return str(first) if first == last else f"{first}-{last}"

    text, chunk = safe(name(passage.path)).replace("\n", "\\n"), passage.chunk
    if lines := lines or chunk.lines:
        return f"{text}:{span(*lines)}"
    if chunk.page:
        return f"{text}, {'slide' if passage.path.suffix.lower().startswith('.pp') else 'page'} {chunk.page}"
    return f"{text}, row{'s' * (chunk.rows[0] != chunk.rows[1])} {span(*chunk.rows)}" if chunk.rows else text


def warn(passages: Iterable[Passage], pending: int) -> None:
    for path in dict.fromkeys(passage.path for passage in passages if passage.stale):
        log.warning("%s has changed or gone since it was indexed. Run `rag index update`.", label(path))
    if pending:
        log.warning("%s without a vector yet can be found by keyword only.", count(pending, "chunk"))


def print_passages(passages: Sequence[Passage], *, query: str = "") -> None:
    from rag_cli.text.terms import WORD, content_terms, terms

    wanted = set(content_terms(query))
    for number, passage in enumerate(passages, 1):
        body = safe(passage.text)
        matches = [
            match.span() for match in WORD.finditer(body) if wanted and wanted.intersection(terms(match[0]))
        ]
        if number > 1:
            say()
        _print_passage(f"[{number}]", passage, place(passage), body, matches)


def _print_passage(mark: str, passage: Passage, where: str, body: str, strong: list[tuple[int, int]]) -> None:
    section = safe(" > ".join(passage.chunk.section))
    section, stale = f"  {section}" if section else "", "  (stale)" * passage.stale
    if not sys.stdout.isatty():
        say(f"{mark} {where}{section}{stale}")
        say("\n".join(" " * INDENT + line if line else "" for line in body.split("\n")))
        return
    from rich.padding import Padding
    from rich.style import Style
    from rich.text import Text

    address = passage.path.as_uri() + (f"#page={passage.chunk.page}" if passage.chunk.page else "")
    link = Style.parse(PLACE) + Style(link=address)
    text = Text(body)
    for start, end in strong:
        text.stylize(QUOTE, start, end)
    screen = console(sys.stdout)
    screen.print(Text.assemble((mark, MARK), " ", (where, link), (section, "dim"), (stale, WARNING)))
    screen.print(Padding(text, (0, 0, 0, INDENT), expand=False))


def print_citation(citation: Citation, name: Namer = shown, *, whole: bool = False) -> None:
    """The quote between » and «, so that it stands out without colour too, and the text around it."""
    before, quote, after = citation.passage.text.partition(citation.quote)
    if not whole:
        before = before if len(before) <= CONTEXT else "…" + re.sub(r"^\S*", "", before[-CONTEXT:])
        after = after if len(after) <= CONTEXT else re.sub(r"\S*$", "", after[:CONTEXT]) + "…"
        if (lead := citation.passage.chunk.lead) and not before.startswith(lead):
            before = f"{lead}\n{before}"
    before, quote = safe(before), f"»{safe(quote)}«"
    where = place(citation.passage, citation.lines, name)
    strong = [(len(before), len(before) + len(quote))]
    _print_passage(f"[{citation.n}]", citation.passage, where, before + quote + safe(after), strong)


class AnswerPrinter:
    """Prints each sentence as it is checked, and the sources at the end."""

    def __init__(self, name: Namer = shown, *, sources: bool = True, marks: bool = True) -> None:
        self._name, self._sources, self._marks = name, sources, marks
        self._started, self._column = False, 0

    def claim(self, claim: Claim) -> None:
        gap = claim.gap if self._started else ""
        self._started = True
        marks = (
            "".join(f"[{n}]" for n in claim.citations) * self._marks if claim.supported else "[unsupported]"
        )
        is_code = claim.text.startswith("```")
        marks = marks and ("\n" if is_code else " ") + marks
        if not sys.stdout.isatty():
            say(gap + claim.text + marks, end="")
            return
        from rich.text import Text

        body = Text(safe(claim.text), "cyan") if is_code else _inline_markdown(safe(claim.text))
        text = Text.assemble(gap, body, (marks, MARK if claim.supported else WARNING))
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

    def finish(self, answer: Answer) -> None:
        if answer.declined:
            say(f"Not in your documents. {answer.reason}")
            if self._sources and answer.nearest:
                nearest = "".join(f"\n  {place(passage, name=self._name)}" for passage in answer.nearest[:3])
                log.info(
                    "The nearest passages (`rag search` shows them; --always answers anyway):%s", nearest
                )
            return
        say()
        remarks = [c.note if c.supported else f"Unsupported: {c.note}" for c in answer.claims if c.note]
        for remark in dict.fromkeys([*remarks, *answer.notes]):
            if self._sources:
                say(f"\n{remark}")
            else:
                log.warning("%s", remark)
        for citation in answer.citations if self._sources else ():
            say()
            print_citation(citation, self._name)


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
