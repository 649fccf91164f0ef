"""An answer as pandoc's Markdown, which cites as `[@key, p. 6]`. A document's words stay text, and cite nothing."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rag_cli.cli.markdown import CODE
from rag_cli.cli.render import DECLINES, readings_of, remarks_on
from rag_cli.records import Answer, Citation, Claim

_CODE = re.compile(f"({CODE.pattern})", CODE.flags)
_MARKUP = re.compile(r"[\\`<>\[\]{}*~^$@|#_]|&(?=#?\w+;)|^ *(?:[:%]|[-=](?=[-= ]*$))", re.MULTILINE)
_PLAIN_KEY = re.compile(r"\w+(?:[:./-]\w+)*")


def pandoc_of(answer: Answer, keys: Mapping[Path, str | None], *, sources: bool = True) -> str:
    """Paragraphs to put into a draft. `keys` gives each document's key."""
    if answer.declined:
        parts = [f"**{DECLINES[answer.outcome]}.** {_prose(answer.reason or '')}", *map(_prose, readings_of(answer))]
        return "\n\n".join(parts) + "\n"
    citations, text = {citation.n: citation for citation in answer.citations if sources}, ""
    for claim in answer.claims:
        cited = _cited((citations[n] for n in claim.citations if n in citations), keys)
        gap = "\n" if text.endswith("```") or claim.text.startswith("```") else ""
        # To pandoc a single line break is a space, and starts no list.
        text += re.sub(r"\s*\n\s*", "\n\n", gap + _prose(claim.gap) + gap) + _sentence(claim, cited)
    return "\n\n".join([text.strip(), *map(_prose, remarks_on(answer))]) + "\n"


def _sentence(claim: Claim, cited: str) -> str:
    text, mark = _prose(claim.text), cited if claim.supported else r"\[unsupported\]"
    if not mark or text.endswith("```"):
        return "\n\n".join(filter(None, [text, mark]))
    is_stopped = text.endswith(".") and not text.endswith("..")
    return f"{text[:-1]} {mark}." if is_stopped else f"{text} {mark}"


def _cited(citations: Iterable[Citation], keys: Mapping[Path, str | None]) -> str:
    pages: dict[str, set[int]] = {}
    for citation in citations:
        if key := keys.get(citation.passage.path):
            pages.setdefault(key, set()).update(filter(None, [citation.passage.chunk.page]))
    works = "; ".join(_work(key, sorted(own)) for key, own in pages.items())
    return works and f"[{works}]"


def _work(key: str, pages: list[int]) -> str:
    name = f"@{key}" if _PLAIN_KEY.fullmatch(key) else f"@{{{key}}}"
    return f"{name}, {'pp.' if pages[1:] else 'p.'} {', '.join(map(str, pages))}" if pages else name


def _prose(text: str) -> str:
    """Whole code spans and fences are kept, since nothing in them is markup."""
    parts = _CODE.split(text)
    parts[::2] = [_MARKUP.sub(lambda sign: f"{sign[0][:-1]}\\{sign[0][-1]}", part) for part in parts[::2]]
    return "".join(parts)
