"""Which format a file's name stands for, and the version of its reader. No reader is imported here.

Another package adds a format with an entry point in the group `rag_cli.formats` that names a `Format`.
"""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rag_cli.errors import RagError

ENTRY_POINTS = "rag_cli.formats"


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    """In lower case, with the dot."""
    module: str
    """The module whose `read(source)` gives a `Reading`. It is imported when a file needs it."""
    version: int = 1
    """Raise it when the reader gives other blocks or properties, and `update` reads its files again."""
    change: str = ""
    """What this version mends, in a few words, which `update` gives as its reason."""
    is_text: bool = False
    """Whether the whole file is text, so that a binary or overlong one is refused before it is loaded."""

    @property
    def stamp(self) -> str:
        """What an index keeps to tell that a file's reader has changed."""
        return f"{self.name} {self.version}"


def _format(module: str, suffixes: str, version: int = 1, change: str = "", *, is_text: bool = False) -> Format:
    dotted = tuple(f".{suffix}" for suffix in suffixes.split())
    name = "mail" if module == "mail.message" else module.removesuffix(".reader").rpartition(".")[2]
    return Format(name, dotted, f"rag_cli.formats.{module}", version, change, is_text)


_CODE = (
    "py pyi js jsx mjs ts tsx java kt scala go rs c h cc cpp hpp cs swift m rb php pl lua r jl ex exs hs ml "
    "dart sh bash zsh ps1 bat sql css scss vue svelte toml yaml yml ini cfg conf xml tf proto gradle cmake mk"
)
_SECRETS = "leaves out saved passwords and more private keys"
_TEXT = f"knows more encodings, and {_SECRETS}"
_LINKS = "keeps links' addresses"
_REFERENCES = "tells a list of references from the text"
_DOCUMENTS = (
    _format(
        "markdown", "md markdown mdx mdown rmd qmd", 6, f"reads properties and links, and {_REFERENCES}", is_text=True
    ),
    _format("plain", "txt text log adoc org", 5, _REFERENCES, is_text=True),
    _format("code", _CODE, 3, _TEXT, is_text=True),
    _format("rst", "rst", 5, _REFERENCES, is_text=True),
    _format("latex.reader", "tex ltx", 2, _REFERENCES, is_text=True),
    _format("papers.bibtex", "bib bibtex", 1, "matches its entries to the papers", is_text=True),
    _format("html", "html htm xhtml", 5, _REFERENCES, is_text=True),
    _format("json", "json jsonl ndjson", 3, _TEXT, is_text=True),
    _format("notebook", "ipynb", 6, f"reads links, and {_REFERENCES}", is_text=True),
    _format("subtitles", "srt vtt sbv", 4, "gives words to the right speaker, and loses no cue", is_text=True),
    _format("cards.calendar", "ics ical", 1, "reads a calendar event by event", is_text=True),
    _format("cards.contacts", "vcf vcard", 1, "reads contacts one by one", is_text=True),
    _format("tables.delimited", "csv tsv", 4, "tells ticked boxes from empty ones", is_text=True),
    _format("pdf.reader", "pdf", 4, f"reads a paper's first page, and {_REFERENCES}"),
    _format("image", "png jpg jpeg tif tiff bmp webp", 4, _REFERENCES),
    _format("office.word", "docx docm dotx", 5, _REFERENCES),
    _format("office.slides", "pptx pptm ppsx", 5, _REFERENCES),
    _format(
        "office.sheets",
        "xlsx xlsm xlsb xls ods",
        4,
        f"{_LINKS} and stored values, reads past a stray cell, and cites hidden sheets as hidden",
    ),
    _format("office.opendocument", "odt odp", 5, _REFERENCES),
    _format("office.legacy", "doc dot ppt pps", 5, _REFERENCES),
    _format("epub", "epub", 5, _REFERENCES),
    _format("rtf", "rtf", 5, _REFERENCES),
)
# Any reader may get an attachment or a file of unknown format, so these versions move with each of theirs.
_ANY = 1 + sum(one.version - 1 for one in _DOCUMENTS)
_MAIL = f"{_LINKS}, reads signed and malformed mail, and leaves out deleted mail"
BUILT_IN = (
    *_DOCUMENTS,
    _format("mail.message", "eml", _ANY, _MAIL),
    _format("mail.mailbox", "mbox mbx", _ANY, _MAIL),
    _format("mail.outlook", "msg", _ANY, _MAIL),
)
UNKNOWN = _format("unknown", "", _ANY, f"knows more formats, and {_LINKS}", is_text=True)


def format_of(name: str) -> Format:
    """The format that a file's suffix stands for. `UNKNOWN` goes by the file's first bytes."""
    return _by_suffix().get(os.path.splitext(name)[1].lower(), UNKNOWN)  # noqa: PTH122 - a Path is slow to make


def is_spreadsheet(path: Path) -> bool:
    return any(path.suffix.lower() in one.suffixes for one in _DOCUMENTS if one.name in ("delimited", "sheets"))


@cache
def _by_suffix() -> dict[str, Format]:
    """An added format comes last, so it can take a suffix over."""
    return {suffix.lower(): one for one in (*BUILT_IN, *_added()) for suffix in one.suffixes}


def _added() -> list[Format]:
    from importlib.metadata import entry_points

    found = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        remedy = f"Mend or uninstall {point.dist.name if point.dist else point.module}."
        try:
            added = point.load()
        except Exception as error:
            # To go on would read its files again as plain text, in place of what the index holds.
            raise RagError(f"The format {point.name} cannot be loaded ({error}). {remedy}") from error
        if not isinstance(added, Format):
            raise RagError(f"The entry point {point.value} is not a rag_cli.formats.Format. {remedy}")
        found.append(added)
    return found
