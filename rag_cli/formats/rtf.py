"""Rich Text Format. The library gives plain text, so the structure travels through it as marks."""

import re
from itertools import groupby

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from rag_cli.blocks import Block
from rag_cli.formats.archive import damaged
from rag_cli.formats.forms import Entry, box, pairs, with_boxes
from rag_cli.formats.office.fields import address_of, chosen
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source, check_size
from rag_cli.formats.tables.grid import Cell, Grids
from rag_cli.text.links import with_address
from rag_cli.text.marks import Shift, settled, shifted

# Unicode sets these code points aside for a program's own use, so no document holds them.
_CELL, _ROW, _IN_TABLE, _HEADING, _LINE = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_LEVEL_TEXT, _RAISED, _LOWERED, _GONE, _AS_ABOVE = "\ufde0\ufde1\ufde2\ufde3\ufde4"
_FIELD, _ADDRESS, _CHOICE, _FIELD_END = "\ufde5\ufde6\ufde7\ufde8"
_MARKS = {"cell": _CELL, "row": _ROW + "\\par ", "intbl": _IN_TABLE, "line": _LINE, "nestcell": " "}
_SHIFTS: dict[str, Shift] = {_RAISED: "raised", _LOWERED: "lowered"}
_LOOKS = {"strike": _GONE, "striked": _GONE, "deleted": _GONE, "v": _GONE, "super": _RAISED, "sub": _LOWERED}
_STRETCH = re.compile(f"([{_LEVEL_TEXT}-{_GONE}])([^{_LEVEL_TEXT}-{_GONE}]*)")
_WORDS = re.compile(f"{_HEADING}\\d|([^\\n{_CELL}-{_LINE}{_AS_ABOVE}]+)")
_LEVEL = re.compile(f"{_HEADING}([0-8])")
_ANY_MARK = re.compile(f"{_HEADING}\\d|[{_IN_TABLE}{_ROW}{_AS_ABOVE}]")
_IN_FIELD = f"[^{_FIELD}-{_FIELD_END}]*+"
_WHOLE_FIELD = re.compile(f"{_FIELD}({_IN_FIELD})([{_ADDRESS}{_CHOICE}])({_IN_FIELD}){_FIELD_END}")
_FIELD_MARKS = re.compile(f"[{_ADDRESS}{_CHOICE}]{_IN_FIELD}{_FIELD_END}|[{_FIELD}-{_FIELD_END}]")
_SETTING = re.compile(r"\\ff(type|res|defres)(\d{1,3})")
_ENTRY = re.compile(r"\\ffl(?![a-z]) ?((?:[^{}\\]|\\.)*+)")
_NO_RESULT = 25
_PROPERTY = re.compile(r"\{\\(title|author|keywords) ((?:[^{}\\]|\\'[0-9a-f]{2}){1,500})\}")
_SAVED = re.compile(r"\\(?:crea|rev)tim\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)")
_TOKEN = re.compile(
    r"\\[\\{}]|(?P<brace>[{}])|(?P<byte>[\x80-\xff])|(?P<picture>(?:[0-9a-fA-F]{64}[\r\n]*){8,}+)"
    r"|\\(?P<word>cellx?|row|intbl|line|nestcell|fldinst|outlinelevel|trowd|clvmrg|listtext|pntext"
    rf"|plain|nosupersub|{'|'.join(_LOOKS)})(?![a-z])(?P<number>-?\d+)? ?"
)


def read(source: Source) -> Reading:
    if not source.data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        raise damaged("it does not begin as Rich Text does")
    try:
        marked = _TOKEN.sub(_Marker(), remove_pict_groups(source.data[source.data.index(b"{") :].decode("latin-1")))
        check_size(len(marked))
        text = rtf_to_text(marked, errors="replace")
    except (ValueError, LookupError, TypeError, OverflowError):
        raise damaged("its Rich Text codes cannot be read") from None
    # A character beyond the basic plane is written as its two UTF-16 halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = settled(_STRETCH.sub(_as_shown, text))
    text = with_boxes(_FIELD_MARKS.sub("", _WHOLE_FIELD.sub(_field_text, text)))
    grids = Grids()
    blocks = []
    for is_table, lines in groupby(_carry_table(text.split("\n")), key=_in_table):
        if is_table:
            rows = _rows(" ".join(lines), grids)
            # Bold is not followed here, so a first row may be a header unless a colon says otherwise.
            entries = [[Entry(cell.text, n) for n, cell in enumerate(row)] for row in rows]
            blocks += pairs(entries, headed=True) or grids.blocks(rows)
        else:
            blocks += [_paragraph(line) for line in lines if _plain(line)]
    fields = {name: rtf_to_text(value, errors="replace") for name, value in _PROPERTY.findall(marked)}
    saved = max(("{}-{:0>2}-{:0>2}".format(*day) for day in _SAVED.findall(marked)), default="")
    return Reading(blocks, properties=stated(fields), saved=saved)


class _Marker:
    """Replaces each token in turn, keeping track of the look of the text and of the cells that are merged upwards."""

    def __init__(self) -> None:
        self._looks: list[frozenset[str]] = [frozenset()]
        self._merged: set[int] = set()
        self._defined = self._filled = 0
        self._instruction: tuple[int, int] | None = None
        """The depth of the group that holds a field's instruction, and where it starts."""
        self._endings: dict[int, str] = {}
        """The marks that end a field, by the depth of its group."""

    def __call__(self, token: re.Match[str]) -> str:
        before = self._look()
        text = self._replaced(token)
        # An empty group ends any escape before it, which would swallow the mark.
        return text if self._look() == before else f"{text}{{}}{self._look()}"

    def _look(self) -> str:
        return max((_LOOKS[word] for word in self._looks[-1]), default=_LEVEL_TEXT)

    def _replaced(self, token: re.Match[str]) -> str:
        word = token["word"]
        if token["brace"] == "{":
            self._looks.append(self._looks[-1])
        elif token["brace"] and len(self._looks) > 1:
            closing = self._close(token)
            self._looks.pop()
            return closing
        elif word in _LOOKS:
            self._looks[-1] = self._looks[-1] - {word} if token["number"] == "0" else self._looks[-1] | {word}
        elif word in ("plain", "nosupersub"):
            self._looks[-1] -= set(_LOOKS) if word == "plain" else {"super", "sub"}
        elif word == "fldinst":
            self._instruction = self._instruction or (len(self._looks), token.end())
            # The space keeps links from the library's pattern for them, which takes quadratic time.
            return "\\fldinst "
        elif word:
            return self._structure(word, token["number"] or "")
        elif token["byte"]:
            return f"\\'{ord(token['byte']):02x}"
        return "" if token["picture"] else token[0]

    def _close(self, brace: re.Match[str]) -> str:
        """A closing brace, with the marks of the field whose instruction or whole it ends."""
        depth = len(self._looks)
        if self._instruction and self._instruction[0] == depth:
            ending, self._instruction = _ending(brace.string[self._instruction[1] : brace.start()]), None
            self._endings[depth - 1] = ending
            return f"}}{_FIELD}" if ending else "}"
        return "}" + self._endings.pop(depth, "")

    def _structure(self, word: str, number: str) -> str:
        if word == "outlinelevel":
            return "{}" + (_HEADING + number if len(number) == 1 else "")
        if word == "trowd":
            self._merged, self._defined = set(), 0
        elif word == "clvmrg":
            self._merged.add(self._defined)
        as_above = word == "cell" and self._filled in self._merged
        self._defined += word == "cellx"
        self._filled = 0 if word == "row" else self._filled + (word == "cell")
        # A list's numbers are in groups that the library drops unless their names are taken away.
        return "{}" + (_AS_ABOVE if as_above else "") + _MARKS.get(word, "")


def _ending(instruction: str) -> str:
    """What a field's instruction adds to its words, between marks: a link's address, a tick or a choice."""
    settings = {name: int(number) for name, number in _SETTING.findall(instruction)}
    result = settings.get("res", _NO_RESULT)
    result = settings.get("defres", 0) if result == _NO_RESULT else result
    if settings.get("type") == 1:
        mark, text = _CHOICE, box(bool(result))
    elif settings.get("type") == 2:
        mark, text = _CHOICE, rtf_to_text(f"{{{chosen(_ENTRY.findall(instruction), result)}}}", errors="replace")
    else:
        mark, text = _ADDRESS, address_of(rtf_to_text(f"{{{instruction[:4000]}}}", errors="replace"))
    escaped = "".join(f"\\u{ord(sign)} " for sign in text)
    return text and f"{mark}{{\\uc0 {escaped}}}{_FIELD_END}"


def _field_text(field: re.Match[str]) -> str:
    words, mark, text = field.groups()
    return with_address(words, text) if mark == _ADDRESS else words if words.strip() else text + words


def _as_shown(stretch: re.Match[str]) -> str:
    look = stretch[1]

    def words(match: re.Match[str]) -> str:
        return match[0] if not match[1] else "" if look == _GONE else shifted(match[0], _SHIFTS.get(look, ""))

    return _WORDS.sub(words, stretch[2])


def _rows(table: str, grids: Grids) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for row in table.split(_ROW):
        above = rows[-1] if rows else []
        cells = enumerate(row.split(_CELL))
        rows.append([above[n] if _AS_ABOVE in cell and n < len(above) else Cell(_plain(cell)) for n, cell in cells])
        grids.spend(sum(len(cell.text) for cell in rows[-1]))
    return rows


def _in_table(line: str) -> bool:
    return _CELL in line or _ROW in line or _IN_TABLE in line


def _carry_table(lines: list[str]) -> list[str]:
    """A cell's later paragraphs need not say again that they are in a table."""
    inside = False
    for n, line in enumerate(lines):
        lines[n] = _IN_TABLE + line if inside else line
        inside = _in_table(lines[n]) and _ROW not in line
    return lines


def _plain(text: str) -> str:
    return _ANY_MARK.sub("", text).replace(_LINE, "\n").strip()


def _paragraph(line: str) -> Block:
    if level := _LEVEL.search(line):
        return Block(" ".join(_plain(line).split()), "heading", int(level[1]) + 1)
    return Block(_plain(line))
