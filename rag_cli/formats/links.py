"""A link as plain text that keeps its address: "the claim form (https://example.org/claim)"."""

import re
from urllib.parse import unquote

MAX_ADDRESS = 250
"""A longer address is nearly always a mailing list's tracker, and would crowd the words out of a passage."""

_OUTWARD = re.compile(
    r"[a-z][a-z\d+.-]*+://|(?:mailto|tel|sms|doi|urn|geo|file):|//|www\.|\\\\|[a-z]:[\\/]", re.IGNORECASE
)
_FILE = re.compile(r"[^#?:]*\.(?!(?:[sx]?html?|mdx?|markdown|rst|xml|php|aspx?|jsp)\b)[a-z]\w{1,4}(?:[#?].*)?", re.I)
_PREFIX = re.compile(r"^(?:https?:|mailto:|tel:)?/*(?:www\.)?")


def with_address(words: str, address: str) -> str:
    """The words, followed by the address where it tells a reader something.

    It tells nothing if the words already give it, or if it only leads to another place in the same document or to
    another page of the same site. A link without words, such as a logo's, stays empty.
    """
    address, said = "".join(address.strip().splitlines()), words.rstrip()
    if not said or len(address) > MAX_ADDRESS or not (_OUTWARD.match(address) or _FILE.fullmatch(address)):
        return words
    if address.lower().startswith(("mailto:", "tel:")):
        address = unquote(address.partition(":")[2].partition("?")[0])
    if _bare(address) in _bare(said):
        return words
    return f"{said} ({address}){words[len(said) :]}"


def _bare(text: str) -> str:
    return re.sub(r"[\s()-]", "", _PREFIX.sub("", unquote(text).strip().lower())).rstrip("/")
