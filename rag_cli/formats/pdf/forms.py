"""What pypdf adds to pdfium: the values of form fields, and a second opinion on a page's text."""

import io
import logging
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rag_cli.formats.forms import TICKED, UNTICKED
from rag_cli.formats.pdf.geometry import Box, Phrase, Word, upright

if TYPE_CHECKING:
    from pypdf import PdfReader

_HIDDEN = 1 << 1
_PASSWORD = 1 << 13
_PUSH_BUTTON = 1 << 16
_MAX_PARENTS = 32
_LABEL_WORDS = 5
"""More words than this before a field are a sentence with a gap in it."""


class SecondReader:
    """Opens the file on first use, since pypdf is slow and most files never need it.

    pypdf meets damage with errors of every type. It is only a supplement, so each means "nothing more".
    """

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _reader(self) -> "PdfReader | None":
        from pypdf import PdfReader

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        try:
            reader = PdfReader(io.BytesIO(self._data))
            return reader if len(reader.pages) else None
        except Exception:  # noqa: BLE001
            return None

    @property
    def page_count(self) -> int:
        return len(self._reader.pages) if self._reader else 0

    def text(self, page: int) -> str | None:
        """The page's text without places, or None if it cannot be had."""
        try:
            return self._reader.pages[page - 1].extract_text() if self._reader else None
        except Exception:  # noqa: BLE001
            return None

    def fields(self, page: int) -> list[tuple[str, Box]] | None:
        """The value and the place of each filled field and tick box, or None if they cannot be had."""
        try:
            if self._reader is None:
                return None
            found = self._reader.pages[page - 1].get("/Annots")
            widgets = [item.get_object() for item in found.get_object()] if found else []
            return [
                (value, _box(widget))
                for widget in widgets
                if isinstance(widget, dict) and widget.get("/Subtype") == "/Widget" and (value := _value(widget))
            ]
        except Exception:  # noqa: BLE001
            return None


def _box(widget: Any) -> Box:
    x0, y0, x1, y1 = (float(side.get_object()) for side in widget["/Rect"])
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _inherited(field: Any, key: str) -> Any:
    for _ in range(_MAX_PARENTS):
        if key in field:
            return field[key]
        if "/Parent" not in field:
            break
        field = field["/Parent"]
    return None


def _value(widget: Any) -> str:
    kind, value = _inherited(widget, "/FT"), _inherited(widget, "/V")
    if (_inherited(widget, "/F") or 0) & _HIDDEN or (_inherited(widget, "/Ff") or 0) & (_PASSWORD | _PUSH_BUTTON):
        return ""
    if kind == "/Btn":
        return UNTICKED if (_inherited(widget, "/AS") or value or "/Off") == "/Off" else TICKED
    options = [option.get_object() for option in _inherited(widget, "/Opt") or ()]
    shown = {str(option[0]): str(option[-1]) for option in options if isinstance(option, list) and option}
    values = value if isinstance(value, list) else [value]
    return " ".join(", ".join(shown.get(item, item) for item in values if isinstance(item, str)).split())


def with_fields(fields: list[tuple[str, Box]], labels: list[Phrase], turns: int) -> list[Phrase]:
    """The page's phrases, and each value on the baseline of the nearest label beside its field."""
    phrases = []
    named = set()
    for value, box in fields:
        left, top, right, bottom = upright(box, turns)
        beside = [label for label in labels if top < label.y < bottom + 0.3 * label.size]
        label = min(beside, key=lambda p: min(abs(left - p.right), abs(p.left - right)), default=None)
        size = label.size if label else min((phrase.size for phrase in labels), default=10.0)
        y = label.y if label else min(top + size, bottom)
        right = min(right, left + 0.5 * size * len(value))
        order = label.order if label else 0
        phrases.append(Phrase([Word(value, left, right)], left, right, y, size, order=order, filled=True))
        is_label = label and label.left < left and label.text[-1].isalnum() and len(label.words) <= _LABEL_WORDS
        if is_label and value not in (TICKED, UNTICKED):
            named.add(id(label))
    return [_with_colon(label) if id(label) in named else label for label in labels] + phrases


def _with_colon(label: Phrase) -> Phrase:
    *words, last = label.words
    return label.part([*words, last._replace(text=f"{last.text}:")])
