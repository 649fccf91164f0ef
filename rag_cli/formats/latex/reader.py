"""LaTeX as it would be printed. It is turned into HTML, whose reader then finds the lists, tables and links."""

import re
from contextlib import suppress
from functools import lru_cache
from html import escape
from itertools import takewhile

from pylatexenc.latex2text import LatexNodes2Text
from pylatexenc.latexwalker import get_default_latex_context_db

from rag_cli.formats import html
from rag_cli.formats.latex.commands import COMMANDS, HTML
from rag_cli.formats.latex.macros import RESTORE, Macro, Stream
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source
from rag_cli.text.marks import grouped

_BEGIN, _END = r"\begin{document}", r"\end{document}"
_FRONT = re.compile(
    r"\\(?:(?:sub)?title|author|date|abstract|keywords|institute|affil\w*|name|address|email|phone|homepage|signature)"
)
"""What is set before the document begins, and printed in it."""
_ACCENT = re.compile(r"""\\(?:['`"^~=.]|[cHkbdruv]|hat|bar|tilde|vec|dot|ddot|not)""")
_FRACTIONS = (r"\frac", r"\dfrac", r"\tfrac", r"\nicefrac", r"\sfrac")
_LIGATURES = {"---": "—", "--": "–", "``": "“", "''": "”"}
_SIGNS = {"~": " ", "$": "", "{": "", "}": "", "\\ ": " ", "\\\n": " "}
_SYMBOLS, _SIGNATURES = LatexNodes2Text(), get_default_latex_context_db()


def read(source: Source) -> Reading:
    page = _Page(source).html()
    tree = html.parse(page)
    blocks = html.blocks(tree)
    title = next((block.text for block in blocks if block.level == 1), "")
    authors = [name for names in re.findall(r"<address>([^<(]*)", page) for name in names.split(",")]
    return Reading(blocks, title, properties=stated({"title": title, "author": authors}))


class _Page:
    def __init__(self, source: Source) -> None:
        self._beat = source.beat
        self._stream = Stream(source.text().replace(HTML, ""))
        self._out: list[str] = []
        self._depth = 0
        self._tables: list[int] = []
        """For each open table, the depth of braces at which "&" and a line break are its own."""
        self._cell = 0

    def html(self) -> str:
        if self._stream.holds(_BEGIN):
            self._preamble()
        for token in takewhile(lambda token: token != _END, self._stream):
            self._beat()
            self._depth += (token == "{") - (token == "}")
            if not self._table_part(token):
                self._out.append(self._printed(token))
        return "".join(self._out).translate(RESTORE)

    def _preamble(self) -> None:
        stream, front = self._stream, []
        for token in takewhile(lambda token: token != _BEGIN, stream):
            if _FRONT.fullmatch(token):
                stream.argument("o")
                front += [token] if token in COMMANDS else [r"\par"]
                while (own := stream.argument("g")) is not None:
                    front += ["{", *own, "}", " "]
        stream.push([*front, r"\par"])

    def _table_part(self, token: str) -> bool:
        """Whether the token only parts cells or rows."""
        stream, opens = self._stream, token == f"{HTML}<table><tr>"
        if opens:
            self._tables.append(self._depth)
        elif token == f"{HTML}</table>":
            del self._tables[-1:]
        elif token == r"\multicolumn":
            count, _ = stream.text(), stream.text()
            if self._out[self._cell : self._cell + 1] == ["<td>"]:
                self._out[self._cell] = f'<td colspan="{escape(count)}">'
            return True
        ends_row = token in (r"\\", r"\tabularnewline")
        if not (opens or ends_row or token == "&"):
            return False
        if ends_row:
            stream.filled(Macro("so" if stream.peek() in ("*", "[") else "", []))
        if self._tables[-1:] == [self._depth]:
            self._out += [token[1:] if opens else "<tr>" if ends_row else "", "<td>"]
            self._cell = len(self._out) - 1
        else:
            self._out.append("<br>" if ends_row else " ")
        return True

    def _printed(self, token: str) -> str:
        stream = self._stream
        if token[0] == HTML:
            return token[1:]
        if token in COMMANDS:
            stream.push(stream.filled(COMMANDS[token]))
        elif token in _FRACTIONS:
            above, below = (_bracketed(stream.argument() or []) for _ in range(2))
            stream.push([" " if "".join(self._out[-1:])[-1:].isalnum() else HTML, *above, "/", *below])
        elif token in _SIGNS:
            return " " if token == "}" and stream.peek() == "{" else _SIGNS[token]
        elif token.startswith((r"\begin{", r"\end{")):
            return "<p>"
        elif token[0] == "\\":
            return escape(self._command(token))
        else:
            text = escape(re.sub("---?|``|''", lambda sign: _LIGATURES[sign[0]], token))
            return re.sub(r"\n[ \t]*+\n", "<p>", text)
        return ""

    def _command(self, token: str) -> str:
        """One that is not known prints its arguments. Without any, it may be a word from another file, and stays."""
        if _ACCENT.fullmatch(token):
            return _symbol(f"{token}{{{self._stream.text()}}}")
        is_applied = self._stream.peek() == "{" and self._stream.peek(2) != "}"
        if (spec := _SIGNATURES.get_macro_spec(token[1:])) and spec.args_parser.argspec:
            self._stream.argument("o")
            return ""
        symbol = _symbol(token)
        if len(symbol) == 1 and symbol.isalpha():
            self._stream.skip_spaces()
        return symbol or ("" if is_applied else token)


def _bracketed(tokens: list[str]) -> list[str]:
    text = "".join(tokens).strip()
    return tokens if grouped(text.replace("\\", "")) == text.replace("\\", "") else ["(", *tokens, ")"]


@lru_cache(maxsize=4096)
def _symbol(latex: str) -> str:
    with suppress(LookupError, AttributeError, TypeError, ValueError, RecursionError):  # It lacks its arguments.
        return str(_SYMBOLS.latex_to_text(latex))
    return ""
