"""Passages, laid out for a person. On a pipe the same text comes without styles or wrapping."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rag_cli.cli.output import console, count, label, log, on_one_line, safe, say, shown
from rag_cli.records import Answer, Citation, Claim, Passage

Namer = Callable[[Path], str]
DECLINES = {"unsure": "Not sure", "absent": "Not in your documents"}
INDENT = 4
CONTEXT = 200
"""Characters of a cited chunk shown on each side of the quote."""
MARKS = 3
"""More citations than this in a row are given as a range."""
# The terminal's own colours, which its theme keeps readable on light and on dark.
PLACE, MARK, QUOTE, WARNING = "bold cyan", "cyan", "bold", "bold red"


def place(passage: Passage, lines: tuple[int, int] | None = None, name: Namer = shown) -> str:
    """`notes.md:12-14`, `report.pdf, page 3` or `budget.xlsx, rows 2-9`, and then its collection in brackets."""
    return _in_file(passage, lines, name) + (f" ({passage.collection})" if passage.collection else "")


def vimgrep(hit: Passage, query: str, name: Namer) -> str:
    """Columns count bytes, as in Vim. A file without lines gets the first, and its page or rows before the text."""
    from rag_cli.locations import best_line

    line, column, text = best_line(hit, query)
    if line is None and (where := _in_file(hit, None, lambda _: "").removeprefix(", ")):
        text = f"({where}) {text}"
    return f"{on_one_line(name(hit.path))}:{line or 1}:{column if line else 1}:{text}"


def _in_file(passage: Passage, lines: tuple[int, int] | None, name: Namer) -> str:
    def span(first: int, last: int) -> str:
        return str(first) if first == last else f"{first}-{last}"

    text, chunk = safe(name(passage.path)).replace("\n", "\\n"), passage.chunk
    if lines := lines or chunk.lines:
        return f"{text}:{span(*lines)}"
    if chunk.page:
        return f"{text}, {'slide' if passage.path.suffix.lower().startswith('.pp') else 'page'} {chunk.page}"
    return f"{text}, row{'s' if chunk.rows[0] != chunk.rows[1] else ''} {span(*chunk.rows)}" if chunk.rows else text


def marks_of(claim: Claim, *, sources: bool = True) -> str:
    """`[1][2]`, `[1–9]` or `[unsupported]`."""
    if not claim.supported:
        return "[unsupported]"
    numbers = claim.citations if sources else ()
    is_run = len(numbers) > MARKS and numbers[-1] - numbers[0] == len(numbers) - 1
    return f"[{numbers[0]}–{numbers[-1]}]" if is_run else "".join(f"[{n}]" for n in numbers)


def remark(claim: Claim) -> str:
    note = claim.note or ""
    return capitalized(note) if claim.supported else f"Unsupported: {note}"


def capitalized(note: str) -> str:
    """Unless it opens with a file's name or the like."""
    return note[:1].upper() + note[1:] if note.partition(" ")[0].isalpha() else note


def remarks_on(answer: Answer) -> list[str]:
    return list(dict.fromkeys([*(remark(claim) for claim in answer.claims if claim.note), *answer.notes]))


def closest_heading(answer: Answer) -> str:
    return f"The closest {'passages' if answer.next_closest else 'passage'}, which may not answer it:"


def warn(passages: Iterable[Passage], pending: int) -> None:
    for path in dict.fromkeys(passage.path for passage in passages if passage.stale):
        log.warning("%s has changed or gone since it was indexed.", label(path))
    if pending:
        log.warning("%s without a vector yet can be found by keyword only.", count(pending, "chunk"))


def print_passages(passages: Sequence[Passage], *, query: str = "", first: int = 1, name: Namer = shown) -> None:
    from rag_cli.text.terms import WORD, content_terms, terms

    wanted = set(content_terms(query))
    for number, passage in enumerate(passages, first):
        body = safe(passage.text)
        matches = [match.span() for match in WORD.finditer(body) if wanted and wanted.intersection(terms(match[0]))]
        if number > 1:
            say()
        _print_passage(f"[{number}]", passage, place(passage, name=name), body, matches)


def _print_passage(mark: str, passage: Passage, where: str, body: str, strong: list[tuple[int, int]]) -> None:
    section = safe(" > ".join(passage.chunk.section))
    section, stale = f"  {section}" if section else "", "  (stale)" if passage.stale else ""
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


def print_citation(citation: Citation, name: Namer = shown, *, context: int | None = CONTEXT) -> None:
    """The quote between » and «, so that it stands out without colour too, and the text around it."""
    before, quote, after = citation.passage.text.partition(citation.quote)
    if context is not None:
        if len(before) > context:
            before = "…" + re.sub(r"^\S*", "", before[len(before) - context :]) if context else ""
        if len(after) > context:
            after = re.sub(r"\S*$", "", after[:context]) + "…" if context else ""
        if (lead := citation.passage.chunk.table_header) and not before.startswith(lead):
            before = f"{lead}\n{before}"
    before, quote = safe(before), f"»{safe(quote)}«"
    where = place(citation.passage, citation.lines, name)
    strong = [(len(before), len(before) + len(quote))]
    _print_passage(f"[{citation.n}]", citation.passage, where, before + quote + safe(after), strong)


def print_in_context(number: int, passages: Sequence[Passage], at: int, quote: tuple[int, int]) -> None:
    """One of a file's passages, with its quote marked, between the one before and the one after."""
    for n in range(max(0, at - 1), min(len(passages), at + 2)):
        passage = passages[n]
        if n == at and (quoted := passage.text[slice(*quote)]):
            print_citation(Citation(number, passage, quoted, None), context=None)
        else:
            _print_passage(f"[{number}]" if n == at else "…", passage, place(passage), safe(passage.text), [])
        if n < min(len(passages) - 1, at + 1):
            say()


def readings_of(answer: Answer) -> list[str]:
    """What an unsure question over a table may mean, a line each."""
    return [f"{n}. {own.value}: {own.working}" for n, own in enumerate(answer.readings if answer.declined else (), 1)]
