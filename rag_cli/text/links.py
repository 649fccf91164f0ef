"""A link as plain text that keeps its address: "the claim form (https://example.org/claim)"."""

import re
from urllib.parse import unquote

MAX_ADDRESS = 250
"""A longer address is nearly always a mailing list's tracker, and would crowd the words out of a passage."""

_OUTWARD = re.compile(
    r"[a-z][a-z\d+.-]*+://|(?:mailto|tel|sms|doi|urn|geo|file):|//|www\.|\\\\|[a-z]:[\\/]"
    r"|[^#?:]*\.(?!(?:[sx]?html?|mdx?|markdown|rst|xml|php|aspx?|jsp)\b)[a-z]\w{1,4}(?:[#?]|$)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"(?<=\S) \((?:https?://|www\.)\S+\)")
_PREFIX = re.compile(r"^(?:https?:)?/*(?:www\.)?")
_FIGURE = re.compile(r"[\W\d]*")


def leads_out(address: str) -> bool:
    """Whether it is a whole address or a file's, and not a place in this document or another page of its site."""
    return len(address) <= MAX_ADDRESS and _OUTWARD.match(address) is not None


def with_address(words: str, address: str) -> str:
    """The words, followed by the address if it leads out and they do not already give it.

    A link without letters stays as it is: a logo, a note's number, or a figure in a table, which may be summed.
    """
    address, said = "".join(address.strip().splitlines()), words.rstrip()
    if not leads_out(address) or _FIGURE.fullmatch(said):
        return words
    if address.lower().startswith(("mailto:", "tel:")):
        address = unquote(address.partition(":")[2].partition("?")[0])
    if _bare(address) in _bare(said):
        return words
    return f"{said} ({address}){words[len(said) :]}"


def without_addresses(text: str) -> str:
    """For a model, to which an address is dozens of tokens that say nothing."""
    return _ADDRESS.sub("", text)


def _bare(text: str) -> str:
    return re.sub(r"[\s()-]", "", _PREFIX.sub("", unquote(text).strip().lower())).rstrip("/")
