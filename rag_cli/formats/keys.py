"""Private keys are never indexed. A file that opens with one is refused, and one that lies deeper is cut out."""

import re
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from rag_cli.formats.passwords import is_placeholder
from rag_cli.formats.source import Reading, SecretError

LEFT_OUT = "[private key left out]"

_OPENING = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+[\w+/:, \r\n\\-]{40}|^PuTTY-User-Key")
# A key is known by the code that follows its first line, so a page that only speaks of keys is left alone.
_KEY = re.compile(
    r"(?:-{4,5} ?BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,9}-{4,5}|Private-Lines: \d+)(?s:.{0,300}?)[A-Za-z\d+/]{40}"
    r"(?:(?s:.{0,20000}?)(?:-{4,5} ?END [A-Z\d ]{0,50}-{4,5}|Private-MAC: \w+)"
    r"|(?:[\w+/=]|(?:\s|\\n){1,20}(?=[\w+/]{16}))*+)"
)
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,}+(?:(?:\s|\\n){1,40}[A-Za-z0-9+/]{16,}+)*+=*")


def _fields(names: str) -> re.Pattern[str]:
    """The values of some keys in JSON or YAML. One without quotes is long or ends its line, as names in code do not."""
    quoted = r"""\\?["']([^"'\\]{8,}+)(?=\\?["'])"""
    bare = r"(?:[|>]-?\s+)?([\w+/=.~-]{22,}+(?!\()|[^\s\"',;(){}]{8,}+(?= *(?:$|#)))"
    return re.compile(rf"""(?<![\w-])(?:{names})\\?["']?\s*:\s*(?:{quoted}|{bare})""", re.MULTILINE)


# Where a text has all that is on the left, the fields on the right hold its keys.
_FIELDS = {
    (r"kty\\?[\"']?\s*:",): _fields("d|p|q|dp|dq|qi|k|priv"),  # A JSON Web Key.
    ("client-key-data",): _fields("client-key-data"),
    ("clusters", "users", "contexts"): _fields("(?:id-|refresh-|access-)?token|client-secret|password"),  # kubeconfig
    ("otp|OTP|issuer",): re.compile(r"""(?i:secret)\\?["']?\s*[:=]\s*\\?["']?([A-Z2-7]{16,}+=*)(?![\w.(-])"""),
    ("otpauth",): re.compile(r"otpauth(?:-migration)?:[^\s\"]{,500}?\b(?:secret|data)=([\w%+/=]{8,})"),
    ("AGE-SECRET-KEY-",): re.compile(r"AGE-SECRET-KEY-(?:PQ-)?1[A-Z\d]{20,}"),
    # A setting that is named as a key, where its value is no path, no name in code and no vendor's example.
    ("rivate|RIVATE|ecret|ECRET|efresh|EFRESH|reshared",): re.compile(
        r"""(?i:(?:private|preshared|secret(?:[-_]?access)?)[-_]?key|refresh[-_]?token|client[-_]?secret)"""
        r"""\\?["']?\s*[:=]\s*\\?["']?"""
        r"(?!(?:[\w+/-]{,99}(?i:example(?:key)?)|\d+|(?:[A-Za-z]+\d{,3}[_/-])+[A-Za-z]+\d{,3})(?![\w+/=-]))"
        r"((?=[\w+/-]*[\d=])(?:eyJ[\w.-]{20,}+|[\w+-][\w+/-]{19,}+|/[A-Za-z\d+/]{39,}+)=*+)(?![.(])"
    ),
}


def refuse_key(head: bytes) -> None:
    if _OPENING.search(head[:1024]):
        raise SecretError("holds a private key, and keys are never indexed.")


def without_keys(reading: Reading) -> Reading:
    """A key may run over several blocks. Their line breaks stay, so that what follows keeps its line numbers."""
    blocks = list(reading.blocks)
    keys: list[tuple[int, int]] = []
    for start, end in sorted(_spans("\n".join(block.text for block in blocks))):
        if keys and start < keys[-1][1]:
            keys[-1] = keys[-1][0], max(end, keys[-1][1])
        else:
            keys.append((start, end))
    if not keys:
        return reading
    starts = [0, *accumulate(len(block.text) + 1 for block in blocks)]
    for start, end in reversed(keys):
        for n in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            block, left, right = blocks[n], max(start - starts[n], 0), end - starts[n]
            text = block.text[:left] + LEFT_OUT + "\n" * block.text.count("\n", left, right) + block.text[right:]
            kind = "text" if block.table else block.kind
            blocks[n] = block.as_text(text.rstrip("\n"), kind)
    return reading.cut(blocks, "holds a private key, which was left out.")


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the keys lie: in PEM's armour, in a field, or in either and wrapped in base64, as Kubernetes keeps them."""
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from (key.span() for key in _KEY.finditer(text))
    for words, fields in _FIELDS.items():
        for field in fields.finditer(text) if all(re.search(word, text) for word in words) else ():
            if not is_placeholder(field[field.lastindex or 0]):
                yield field.span(field.lastindex or 0)
    for run in _BASE64.finditer(text):
        code = re.sub(r"\\n|[\s=]", "", run[0])
        inner = b64decode(code + "A" * (-len(code) % 4)).decode("latin-1")
        if inner[:40].isascii() and any(_spans(inner)):
            yield run.span()
