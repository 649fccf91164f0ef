"""LaTeX as a stream of tokens, without comments, and with the document's own macros and switches applied.

This is what TeX does before it sets type, and the parsers for Python leave it out. Source is never run.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rag_cli.errors import UnreadableError

_SIGNS = "\\{}[]%$&^_~#-'`\n"
_STAND_INS = "".join(chr(0xFDE0 + n) for n in range(len(_SIGNS)))
_PROTECT, RESTORE = str.maketrans(_SIGNS, _STAND_INS), str.maketrans(_STAND_INS, _SIGNS)
"""In code and addresses these signs mean nothing, so stand-ins carry them past the rest of the reader."""
_LITERAL = re.compile(
    r"\\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted|comment)\}(?:\[[^\]\n]*+\])?(?:\{\w++\})?"
    r"(?P<lines>(?s:.*?))(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<edge>[^\w\s{\[])(?P<words>.{0,1000}?)(?P=edge)"
    r"|(?P<link>\\(?:url|href))\{(?P<address>[^{}\n]*+)\}"
    r"|(?P<comment>%.*+(?:\n[ \t]*+(?!\n))?)|\\."
)
_TOKEN = re.compile(r"\\(?:begin|end) ?\{[^{}\n]{1,50}\}|\\[A-Za-z@]+|\\.|#+\d|[^\\{}\[\]$&^_~#]+|.", re.DOTALL)
_DEFINERS = re.compile(r"\\(?:(?:new|renew|provide)(?:command|environment)|DeclareRobustCommand|DeclareMathOperator)")
_RECURSION = 3
_GROWTH = 20
"""How many times its own length a document's macros may add to it."""


class Macro(NamedTuple):
    signature: str
    """A letter an argument: `m` must be there, and these may: `s` a star, `o` in [], `p` in (), `g` in braces."""
    body: list[str]
    default: tuple[str, ...] = ()


def tokens_of(text: str) -> list[str]:
    return [
        token.replace(" {", "{") if token[0] == "\\" else token
        for token in _TOKEN.findall(_LITERAL.sub(_literal, text))
    ]


def _literal(found: re.Match[str]) -> str:
    if found["comment"] or found["name"] == "comment":
        return ""
    if found["name"]:
        return f"\\verbatim{{{found['lines'].translate(_PROTECT)}}}"
    if found["link"]:
        address = re.sub(r"\\(?=\W|_)", "", found["address"])
        pieces = re.split(r"(#\d(?!\w)|\\[A-Za-z]+)", address)  # A macro or its argument may be part of an address.
        return f"{found['link']}{{{''.join(p if n % 2 else p.translate(_PROTECT) for n, p in enumerate(pieces))}}}"
    return found["words"].translate(_PROTECT) if found["edge"] else found[0]


class Stream:
    def __init__(self, text: str) -> None:
        self._ahead = tokens_of(text)[::-1]
        self._budget = _GROWTH * len(text) + 100_000
        self._macros: dict[str, Macro] = {}
        self._expanding: list[tuple[int, str]] = []
        self._switches = {r"\iftrue": True, r"\iffalse": False}
        self._conditions: list[bool] = []

    def __iter__(self) -> Iterator[str]:
        while self._ahead:
            token = self._ahead.pop()
            while self._expanding and self._expanding[-1][0] > len(self._ahead):
                self._expanding.pop()
            if macro := self._macros.get(token):
                # A macro that calls itself stops on a test that only TeX can make.
                if sum(name == token for _, name in self._expanding) < _RECURSION:
                    body = self.filled(macro)
                    self._expanding.append((len(self._ahead), token))
                    self.push(body)
            elif token[0] != "\\" or not (self._define(token) or self._branch(token)):
                yield token

    def push(self, tokens: list[str]) -> None:
        self._spend(sum(map(len, tokens)) + len(self._expanding))
        self._ahead += reversed(tokens)

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise UnreadableError("has macros that grow without end. Index the PDF that it makes.")

    def holds(self, token: str) -> bool:
        return token in self._ahead

    def peek(self, distance: int = 1) -> str:
        return self._ahead[-distance] if len(self._ahead) >= distance else ""

    def skip_spaces(self) -> None:
        if self.peek().startswith(" ") and (rest := self._ahead.pop().lstrip(" ")):
            self._ahead.append(rest)

    def filled(self, macro: Macro) -> list[str]:
        """Its body, with the arguments that follow in their places."""
        taken = [(kind, self.argument(kind)) for kind in macro.signature]
        given = [list(macro.default) if own is None else own for kind, own in taken if kind != "s"]
        places = {f"#{n}": own for n, own in enumerate(given, 1)}
        self._spend(sum(len(places.get(token, "")) for token in macro.body))
        return [one for token in macro.body for one in places.get(token, [token.replace("##", "#")])]

    def argument(self, kind: str = "m") -> list[str] | None:
        """Without its brackets, or None if it is not there."""
        opens = {"s": "*", "o": "[", "p": "(", "g": "{", "m": ""}[kind]
        is_spaced = self.peek().isspace() and self.peek().count("\n") < 2 and len(self._ahead) > 1
        if not self._ahead or not self._ahead[-1 - is_spaced].startswith(opens):
            return None
        del self._ahead[len(self._ahead) - is_spaced :]
        first = self._ahead.pop()
        if first == "{" or kind == "o":
            return self._group(first, "]" if kind == "o" else "}")
        if kind != "p" and first[0] not in "\\#" and len(first := first.lstrip()) > 1:
            self._ahead.append(first[1:])
            return [first[0]]
        return [first] if first else []

    def _group(self, opens: str, closes: str) -> list[str] | None:
        depth = 0
        for n in reversed(range(len(self._ahead))):
            if not depth and self._ahead[n] == closes:
                inside = self._ahead[:n:-1]
                del self._ahead[n:]
                return inside
            depth += (self._ahead[n] == "{") - (self._ahead[n] == "}")
        self._spend(len(self._ahead))
        self._ahead.append(opens)  # Nothing closes it, and it must not take the rest of the file.
        return None

    def text(self, kind: str = "m") -> str:
        return "".join(self.argument(kind) or []).strip()

    def _define(self, token: str) -> bool:
        if _DEFINERS.fullmatch(token):
            _, name, count, default = self.text("s"), self.text(), self.text("o"), self.argument("o")
            signature = ("" if default is None else "o").ljust(int(count) if re.fullmatch(r"[0-9]", count) else 0, "m")
            macro = Macro(signature, self.argument() or [], tuple(default or ()))
            if token.endswith("environment"):
                self._keep(f"\\begin{{{name}}}", macro._replace(body=[r"\par", *macro.body]))
                self._keep(f"\\end{{{name}}}", Macro("", [*(self.argument() or []), r"\par"]))
            elif not (token.startswith(r"\provide") and name in self._macros):
                self._keep(name, macro)
        elif token in (r"\def", r"\gdef", r"\edef", r"\xdef"):
            name, signature = self.text(), ""
            while self.peek() not in ("{", ""):
                signature += "m" if self._ahead.pop().startswith("#") else ""
            self._keep(name, Macro(signature, self.argument() or []))
        elif token == r"\let":
            name, other = self.text(), self.text()
            other = self.text() if other == "=" else other
            self._keep(name, self._macros.get(other, Macro("", [other] if other else [])))
        elif token == r"\newif":
            self._switches[self.text()] = False
        else:
            return False
        return True

    def _keep(self, name: str, macro: Macro) -> None:
        """One that uses LaTeX's insides, which have "@" in their names, only changes how things look."""
        if name.startswith("\\") and not any("@" in token[2:] for token in macro.body if token[0] == "\\"):
            self._macros[name] = macro

    def _branch(self, token: str) -> bool:
        """Leaves out what a switch turns off. Of any other test, both branches are read."""
        if (setting := re.fullmatch(r"\\(\w+)(true|false)", token)) and f"\\if{setting[1]}" in self._switches:
            self._switches[f"\\if{setting[1]}"] = setting[2] == "true"
        elif self._is_test(token):
            if self._switches.get(token, True) or self._skip(r"\else"):
                self._conditions.append(self._switches.get(token, False))
        elif token == r"\fi" or (token == r"\else" and self._conditions[-1:] == [True] and not self._skip(r"\fi")):
            del self._conditions[-1:]
        else:
            return token == r"\else"
        return True

    def _is_test(self, token: str) -> bool:
        """A package's tests, such as \\ifthenelse, take arguments and have no \\fi."""
        return token in self._switches or (token.startswith(r"\if") and token != r"\iff" and self.peek() != "{")

    def _skip(self, until: str) -> bool:
        """Whether the test is still open afterwards."""
        depth = 0
        while self._ahead:
            token = self._ahead.pop()
            if not depth and token in (until, r"\fi"):
                return token != r"\fi"
            depth += self._is_test(token) - (token == r"\fi")
        return False
