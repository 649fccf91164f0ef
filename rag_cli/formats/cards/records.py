"""The records between BEGIN and END, a line at a time, so that one bad line costs nothing else."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from vobject.base import ParseError, getLogicalLines, textLineToContentLine
from vobject.icalendar import stringToTextValues

from rag_cli.errors import UnreadableError
from rag_cli.formats.source import Source, check_nesting

_FOLD_IN_A_LETTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")


class Field(NamedTuple):
    value: str
    """As written, with its escapes."""
    parameters: dict[str, list[str]]
    group: str

    @property
    def parts(self) -> list[str]:
        """Those of a name or an address, which stand between semicolons."""
        return [part.strip() for part in stringToTextValues(self.value, listSeparator=";")]

    @property
    def text(self) -> str:
        return "".join(stringToTextValues(self.value, listSeparator=None)).strip()

    def parameter(self, name: str) -> str:
        return ",".join(self.parameters.get(name, []))


@dataclass
class Record:
    kind: str
    fields: dict[str, list[Field]] = field(default_factory=dict)

    def all(self, name: str) -> list[Field]:
        return self.fields.get(name, [])

    def text(self, name: str) -> str:
        return next((one.text for one in self.all(name)), "")


def records(source: Source) -> tuple[list[Record], UnreadableError | None]:
    """In the order in which they begin, and what was missed. An alarm's fields are not its event's."""
    found: list[Record] = []
    unfinished: list[Record] = []
    missed = []
    for line, number in _lines(source):
        try:
            parsed = textLineToContentLine(line)
        except (ParseError, ValueError, LookupError):
            missed.append(number)
            continue
        if parsed.name in ("BEGIN", "END"):
            kind = parsed.value.strip().upper()
            # A record never holds one of its own kind, so the one before has lost its END.
            del unfinished[next((n for n, one in enumerate(unfinished) if one.kind == kind), len(unfinished)) :]
            if parsed.name == "BEGIN":
                source.beat()
                found.append(Record(kind))
                unfinished.append(found[-1])
                check_nesting(len(unfinished))
        elif unfinished:
            types = {"TYPE": [*parsed.params.get("TYPE", []), *parsed.singletonparams]}
            own = Field(parsed.value, parsed.params | types, parsed.group or "")
            unfinished[-1].fields.setdefault(parsed.name, []).append(own)
    more = f" and {len(missed) - 1:,} more" if len(missed) > 1 else ""
    return found, UnreadableError(f"is damaged at line {missed[0]}{more}. The rest was read.") if missed else None


def _lines(source: Source) -> Iterator[tuple[str, int]]:
    text = replace(source, data=_FOLD_IN_A_LETTER.sub(b"", source.data)).text()
    return (line for line in getLogicalLines(io.StringIO(text), allowQP=True) if line[0].strip())
