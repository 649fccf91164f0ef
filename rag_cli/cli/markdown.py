"""An answer as Markdown, to paste or keep. A document's words stay text: they make no link, image or HTML."""

import re

from rag_cli.cli.output import shown
from rag_cli.cli.render import DECLINES, Namer, closest_heading, marks_of, place, readings_of, remarks_on
from rag_cli.records import Answer, Citation, Passage
from rag_cli.store.archives import archive_of

CODE = re.compile(r"^```\w*\n(?:(?![ \t]*```)[^\n]*\n)*```$|(?<![`\\])`[^`\n]+`(?!`)", re.MULTILINE)
_MARKUP = re.compile(r"[\\`<\[\]*~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^ *(?:[#>]|[-=](?=[-= ]*$))", re.MULTILINE)


def markdown_of(answer: Answer, name: Namer, *, sources: bool = True, heading: str | None = None) -> str:
    """Under its question, and with a line end of its own, so that a blank line parts it from what is added next."""
    parts = [f"## {_escaped(' '.join((heading or answer.question).split()))}"]
    if answer.declined:
        parts.append(f"**{DECLINES[answer.outcome]}.** {_escaped(answer.reason or '')}")
        if lines := readings_of(answer):
            parts.append(_escaped("\n".join(lines)))
        elif answer.closest and sources:
            passages = enumerate([answer.closest.passage, *answer.next_closest], 1)
            whole = [Citation(n, passage, passage.text, None) for n, passage in passages]
            parts += [closest_heading(answer), *(_source(citation, name) for citation in whole)]
        return "\n\n".join(parts) + "\n"
    text = ""
    for claim in answer.claims:
        marks = marks_of(claim, sources=sources)
        gap = "\n" if text.endswith("```") and "\n" not in claim.gap else _escaped(claim.gap)
        gap += "\n" if claim.text.startswith("```") and not gap.endswith("\n") else ""
        text += gap + _prose(claim.text) + (marks and ("\n" if claim.text.endswith("```") else " ") + marks)
    parts += [text.strip(), *map(_prose, remarks_on(answer))]
    if sources and answer.citations:
        parts += ["**Sources**", *(_source(citation, name) for citation in answer.citations)]
    return "\n\n".join(parts) + "\n"


def _source(citation: Citation, name: Namer) -> str:
    passage, chunk = citation.passage, citation.passage.chunk
    section = _escaped(f", {' > '.join(chunk.section)}") if chunk.section else ""
    where, address = _escaped(place(passage, citation.lines, name)), _address(passage, name)
    head = f"{citation.n}. {f'[{where}]({address})' if address else where}{section}"
    indent, header = " " * len(f"{citation.n}. "), chunk.table_header
    quoted = f"{header}\n{citation.quote}" if header and not citation.quote.startswith(header) else citation.quote
    lines = (f"{indent}> {line}".rstrip() for line in _escaped(quoted).splitlines())
    return "\n".join([head + (" (stale)" if passage.stale else ""), *lines])


def _address(passage: Passage, name: Namer) -> str | None:
    """Whole, so that it works wherever the text is saved. What came through a pipe has a name that leads nowhere."""
    if name(passage.path) != shown(passage.path):
        return None
    if archive := archive_of(passage.path.parent):
        return archive.as_uri()
    return passage.path.as_uri() + (f"#page={passage.chunk.page}" if passage.chunk.page else "")


def _prose(text: str) -> str:
    """Whole code spans and fences are kept, since nothing in them is markup."""
    parts, end = [], 0
    for match in CODE.finditer(text):
        parts += [_escaped(text[end : match.start()]), match[0]]
        end = match.end()
    return "".join(parts) + _escaped(text[end:])


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", text)
