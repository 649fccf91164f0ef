"""Whether the values of an answer are those expected."""

import re
from datetime import date

from rag_cli.text.dates import read_date

NUMBER = r"\d+(?:[.,]\d+)*"


def plain(text):
    return " ".join(re.findall(r"\w+", text.casefold()))


def figure(text):
    """The first number in a text, whichever its decimal mark."""
    if not (found := re.search(NUMBER, text)):
        return None
    digits = (
        found[0].replace(".", "").replace(",", ".") if re.search(r",\d\d?$", found[0]) else found[0].replace(",", "")
    )
    return float(digits) * (-1 if re.search(r"[-(]", text[: found.start()]) else 1) if digits.count(".") < 2 else None


def is_value(text, wanted, *, signed):
    if isinstance(wanted, tuple):
        name, _, value = text.rpartition(": ")
        return is_value(name, wanted[0], signed=signed) and is_value(value, wanted[1], signed=signed)
    both = re.fullmatch(r"(.+) \((.*\d.*)\)", text)  # A name with its figure.
    if both and any(is_value(part, wanted, signed=signed) for part in both.groups()):
        return True
    if isinstance(wanted, date):
        return wanted.isoformat() in (read_date(text, day_first=True), read_date(text, day_first=False))
    if isinstance(wanted, str):
        return f" {plain(wanted)} " in f" {plain(text)} " and len(text.split()) < len(wanted.split()) + 8
    if isinstance(wanted, int | float) and 1900 < wanted < 2100 and re.search(rf"\b{wanted:g}\b", text):
        return True
    got = figure(text) if len(text.split()) < 5 else None
    return got is not None and abs(got - wanted if signed else abs(got) - abs(wanted)) < 0.0151


def is_right(values, expected, *, signed=False):
    return len(values) == len(expected) > 0 and all(
        any(is_value(text, wanted, signed=signed) for text in values) for wanted in expected
    )
