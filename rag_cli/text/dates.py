"""What a date or a clock time means."""

import re
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

_YEAR = re.compile(r"(?<![\d$€£])(?<!\d[.,])((?:1[6-9]|20)\d\d)(?![\d%]|[.,]\d)|\b[FC]Y ?'?(\d\d)(?!\d)")
PERIOD = re.compile(r"(?:[FC]Y)?\d{2,4}(?:[QH][1-4])?|[QH][1-4](?:[FC]Y)?\d*|[FC]Y", re.IGNORECASE)

Moment = tuple[int | None, ...]
"""Year, month and day, with None for what is not said; or hour and minute."""


def years_in(text: str) -> list[int]:
    return sorted({int(match[1] or "20" + match[2]) for match in _YEAR.finditer(text)})


def parts_of_year(text: str) -> set[str]:
    """Quarters and halves, as "q2" and "h1"."""
    spelled = re.findall(r"\b(first|second|third|fourth) (?:\w+ )?(q)uarter", text.lower())
    ordinals = ["first", "second", "third", "fourth"]
    return {
        *re.findall(r"(?<![a-z])[qh][1-4](?!\d)", text.lower()),
        *(f"q{ordinals.index(n) + 1}" for n, _ in spelled),
    }


@lru_cache(maxsize=4096)
def moments_of(text: str, *, clock: bool) -> frozenset[Moment]:
    """Every reading: "3/4/2024" is in March or April, and "2:30" is by day or by night."""
    if clock:
        text = {"noon": "12 pm", "midnight": "12 am"}.get(text.lower(), text.lower())
        hour, minute, *_ = map(int, [*re.findall(r"\d+", text), "0"])
        half = re.search(r"([ap])\.?m", text)
        is_exact = hour > 12 or text.startswith("0") or "uhr" in text
        hours = [hour % 12 + 12 * (half[1] == "p")] if half else [hour] if is_exact else [hour, hour + 12]
        return frozenset((hour % 24, minute) for hour in hours)
    orders = ["YMD"] if re.match(r"\d{4}|\d+ ?月", text) else ["DMY"] if re.match(r"\d+\.", text) else ["DMY", "MDY"]
    found = (_date_parser(order).get_date_data(text) for order in orders)
    return frozenset(
        tuple(getattr(date.date_obj, part) if part in date.parts else None for part in ("year", "month", "day"))
        for date in found
        if date.date_obj
    )


@cache
def _date_parser(order: str) -> Any:
    settings = {"DATE_ORDER": order, "PARSERS": ["absolute-time"]}
    return import_module("dateparser").DateDataParser(languages=["en", "de", "fr", "es", "zh"], settings=settings)
