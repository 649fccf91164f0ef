"""Saved passwords are never indexed. An export of them is refused, and a table of them in a document is cut out.

They are known by their shape, whatever program wrote them: a column of passwords, or records in which one stands
beside a login. A test account in such a table is left out too. A lone password in a note or a setting is not.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile

from rag_cli.blocks import Block
from rag_cli.formats.source import Reading, SecretError

LEFT_OUT = "[passwords left out]"

_WORD = r"(?:pass(?:word|wd|phrase|wort)|pwd|kennwort|mot.de.passe|contraseña|senha|wachtwoord|пароль)"
_OWNER = (
    r"(?:user(?:.?(?:name|id))?|login(?:.?name)?|e.?mail(?:.?address)?|account|ur[il]s?|(?:web.?)?site(?:.?address)?"
    r"|domain|host(?:name)?|name|title|benutzer(?:name)?|identifiant|usu[aá]rio|gebruikersnaam|логин)"
)
_MENTION = re.compile(rf"{_WORD}|secret.?(?:access.?)?key|secure.?note|c(?:ard|c).?(?:number|holder)")
_PASSWORD_COLUMN = re.compile(rf"(?i)(?:(?:login|user|account).?)?{_WORD}(?:.value)?|secret.?(?:access.?)?key")
_CARD, _CARD_CODE = r"[2-6](?:[ -]?\d){13,15}", r"(?:(?:security.?)?code|cv[vc]2?)"
_OWNER_COLUMN = re.compile(rf"(?:login.)?{_OWNER}(?:.value)?", re.IGNORECASE)
_OWNER_FIELD = re.compile(rf'{_OWNER}(?:"|[<>:=])', re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"[\W_x]*|<.*>|\[.*\]|\$?\{.*\}|\$\(.*\)|\$(?-i:[A-Z_]+)|%\w+%|.*(?:\.\.\.|…)|your[\W_].*|.*[\W_]here|change.?me"
    rf"|(?:your|my|the|new|example).?(?:{_WORD}|secret|token|key)|{_WORD}|secret|token|string|example|redacted"
    r"|yes|no|[yn01]|true|false|none|null|n/a|required|optional",
    re.IGNORECASE,
)
_STRING = r'(?:[^"\\\n]|\\.)*+'
# A secret is the value of its key, or of a field that is labelled as one. Other strings are matched to pass them.
_JSON = re.compile(
    rf'(?i)"(?:(?:login.?)?{_WORD}"\s*:\s*"|\w+_{_WORD}"\s*:\s*"(?=[^\s"]+"))({_STRING})"'
    rf'|"value"\s*:\s*"({_STRING})"(?=[^{{}}]{{0,300}}:\s*"{_WORD}")'
    rf'|"{_WORD}"(?=\s*,[^{{}}]{{0,300}}"value"\s*:\s*"({_STRING})")'
    rf'|"\w*number"\s*:\s*"({_CARD})"(?=[^{{}}]{{0,300}}{_CARD_CODE}"\s*:\s*"\d{{3,4}}")'
    rf'|"(secure.?note)"|"{_STRING}"?|[\[\]]'
)
_XML = re.compile(
    rf'(?i)\s{_WORD}="([^"<]*)|\s(?:name|type|key)="{_WORD}"[^<>]{{0,300}}?\svalue="([^"<]*)'
    rf'|(?:<{_WORD}\b|>{_WORD}</\w+>\s*<value\b|\s(?:name|type|key)="{_WORD}")[^<>]{{0,300}}>(?:<!\[CDATA\[)?([^<]*)'
)
_YAML = re.compile(rf"(?im)^( *)- (?:.*\n(?:\1  .*\n){{0,20}}?\1  )??{_WORD}: +[\"']?([^\s\"']*)")
_LINE = re.compile(rf'(?im)(?:^|[",;]){_WORD}: *([^"\n]*)')


def is_placeholder(value: str) -> bool:
    """Whether a value only shows where a secret goes: nothing, `<password>`, `${TOKEN}`, `****` or the like."""
    return _PLACEHOLDER.fullmatch(value.strip()) is not None


def without_passwords(reading: Reading) -> Reading:
    blocks, kept, n = reading.blocks, [], 0
    mentioned = any(_mentions(block.text) for block in blocks)
    refusal = SecretError("holds saved passwords, and those are never indexed.")
    if _is_headless_export(blocks) or (mentioned and _holds_records(blocks)):
        raise refusal
    while mentioned and n < len(blocks):
        if not (count := _table_length(blocks, n)):
            kept.append(blocks[n])
        elif n == 0:
            raise refusal  # Whatever follows may be the notes of an entry.
        else:
            kept.append(blocks[n].as_text(LEFT_OUT))
        n += count or 1
    if not mentioned or kept == blocks:
        return reading
    if all(block.kind == "heading" or block.text == LEFT_OUT for block in kept):
        raise refusal
    return reading.cut(kept, "holds saved passwords, which were left out.")


def _mentions(text: str) -> bool:
    return _MENTION.search(text.lower()) is not None  # Several times faster than a search that ignores case.


def _table_length(blocks: list[Block], n: int) -> int:
    """How many blocks, from this one on, make a table of passwords."""
    first = blocks[n]
    if first.kind == "code" or not _mentions(first.text):
        return 0
    if not first.cells:
        return max(_text_length(blocks, n, mark) for mark in "\t;|,")
    if first.kind != "header" and n and blocks[n - 1].table == first.table:
        return 0
    end = next((at for at in range(n, len(blocks)) if not (blocks[at].cells or blocks[at].row)), len(blocks))
    return end - n if _is_filled(_password_columns(first.cells), (row.cells for row in blocks[n + 1 : end])) else 0


def _text_length(blocks: list[Block], n: int, mark: str) -> int:
    """The same for separated values that were read as text: a renamed CSV file, or one that was pasted."""
    lines = list(dropwhile(lambda line: not _mentions(line), blocks[n].text.split("\n")))
    if not lines or mark not in lines[0] or ", " in lines[0]:  # Only prose has spaces after its commas.
        return 0
    columns, rows, reached, end = {}, [], n, n

    def onward() -> Iterator[str]:
        nonlocal reached
        yield from lines
        for reached in range(n + 1, len(blocks)):
            yield from blocks[reached].text.split("\n")

    with suppress(csv.Error):
        reader = csv.reader(onward(), delimiter=mark)
        columns = _password_columns(next(reader))
        for row in takewhile(lambda row: columns and len(row) > max(1, *columns), reader):
            rows.append(row)
            end = reached
    return end + 1 - n if _is_filled(columns, rows) else 0


def _password_columns(header: Sequence[str]) -> dict[int, str]:
    """What a secret looks like in each column of them. Beside columns of unknown names, it must be one odd word."""
    names = [name.strip(" \"'").lower() for name in header]
    if any(name[:1].isdigit() for name in names):  # Such as a log's "2024-03-01,login,password".
        return {}
    if any(re.fullmatch(_CARD_CODE, name) for name in names) and not any(map(_PASSWORD_COLUMN.fullmatch, names)):
        return {n: _CARD for n, name in enumerate(names) if name.endswith("number")}
    shape = "(?s).*" if any(map(_OWNER_COLUMN.fullmatch, names)) else r"(?![A-Z]?[a-z]{,11}$|[\d\W]+$)\S{6,}"
    return {n: shape for n, name in enumerate(names) if _PASSWORD_COLUMN.fullmatch(name)}


def _is_filled(columns: dict[int, str], rows: Iterable[Sequence[str]]) -> bool:
    cells = ((row[n], shape) for row in rows for n, shape in columns.items() if n < len(row))
    return any(re.fullmatch(shape, cell) and not is_placeholder(cell) for cell, shape in cells)


def _is_headless_export(blocks: list[Block]) -> bool:
    """Keeper writes no header. Its columns are folder, title, login, password, address, notes and more."""
    first = next((block for block in blocks if block.kind != "heading"), Block(""))
    cells = first.cells or re.split(r'"?[,;\t]"?', first.text[:10_000].partition("\n")[0])
    shape = r"\S+\n(?!\S+@\S+\.\w+\n|https?:|[\d\W]+\n|[A-Z]?[a-z]{,9}\n|[A-Z]+\n)\S{6,}\nhttps?://\S+"
    return len(cells) >= 5 and re.fullmatch(shape, "\n".join(cells[2:5])) is not None


def _holds_records(blocks: list[Block]) -> bool:
    """Whether the file lists logins in JSON, XML, YAML or "Name: value" lines. One alone must be marked as an entry."""
    text = "\n".join(block.text for block in blocks).lstrip()
    if re.match(r'[\[\s]*\{\s*"', text):
        return _logins(_listed(text)) > 0
    if re.match(r"<\?xml|<!DOCTYPE|<\w[^<>]*>\s*<", text):
        return _logins(_XML.finditer(text)) > (not re.search(r"(?i)<\w*(?:entry|card|record)\b|<login\s", text))
    if re.match(r"(?:#.*\n|---\n)*+(?:- )?[\w-]+:", text) and (count := _logins(_YAML.finditer(text))):
        return count > (not re.match(r"- .*\n  \w", text))
    # A cell that holds such lines is an entry. What follows the records at a file's start may be its secure notes.
    counts = [_logins(_LINE.finditer(one.text)) * (2 if one.cells else one.kind == "text") for one in blocks]
    opens = counts[0] or (any(counts[1:2]) and (blocks[0].cells or " " not in blocks[0].text))
    size = sum(len(one.text) for one, count in zip(blocks, counts, strict=True) if count)
    return sum(counts) > 1 and bool(opens or 2 * size > len(text))


def _listed(text: str) -> Iterator[re.Match[str]]:
    """The passwords that lie in a JSON list, or in JSON Lines."""
    depth = int(re.match(r"\{.*\}\n(?:\*.*\n)?\{", text) is not None)
    for token in _JSON.finditer(text):
        depth += (token[0] == "[") - (token[0] == "]")
        if depth > 0 and token.lastindex:
            yield token


def _logins(passwords: Iterable[re.Match[str]]) -> int:
    real = (one for one in passwords if not is_placeholder(one[one.lastindex or 0]))
    return sum(bool(_OWNER_FIELD.search(one.string, max(one.start() - 500, 0), one.end() + 500)) for one in real)
