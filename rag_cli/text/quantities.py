"""Finds the numbers, amounts, dates and clock times in a text.

Finding them is quick. What a unit means is left to `units.py`, which is asked only when spellings differ.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import isclose
from typing import Literal

from text_to_num import Token, find_numbers  # type: ignore[import-untyped]

from rag_cli.text.dates import ANY_YEAR, dates_in, readings_of, times_of
from rag_cli.text.language import language_of
from rag_cli.text.numbers import CURRENCY, SCALES, SIGNS, read_digits
from rag_cli.text.terms import UNSPACED, is_function_word, is_unspaced, terms
from rag_cli.text.units import LANGUAGES, QUALIFIER, WORKING_DAYS, Measure, measures_of

Moment = tuple[int | None, ...]
"""Year, month and day, with None for what is not said; or hour and minute."""

_OTHER_NUMBERS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "twice": 2, "dozen": 12}
_PERIODS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_PERIODS |= {"annually": "year", "annum": "year", "monatlich": "month", "jährlich": "year"}
_SHORT_PERIODS = {"pcm": "month", "pw": "week", "pa": "year", "p.a.": "year", "p.a": "year", "mo": "month"}
_SHORT_PERIODS |= {"mth": "month", "yr": "year", "wk": "week", "hr": "hour", "h": "hour", "min": "minute"}
_SHORT_PERIODS |= {"s": "second", "sec": "second"}
_SHORT_PERIODS |= {"stunde": "hour", "tag": "day", "nacht": "night", "woche": "week", "monat": "month", "jahr": "year"}
_COUNTED = r"(?:pint|gallon|lit(?:re|er)|mile|(?:kilo)?met(?:re|er)|inch|kilo(?:gram)?|ounce|tonne)\b"
_PERIOD = r"(?:minute|hour|day|night|week|fortnight|month|year|decade|century)\b"
_MERIDIEM = r" ?(?:[ap]\.m\b\.?|[ap]m\b|o['’]clock|Uhr\b)"
_HOUR, _TO = r"(?:2[0-4]|[01]?\d)", r" ?(?:[-–—]|to|and|or|bis|至|到) ?"
_SPELLED = "\ue000"  # Stands in for each letter of a number in words.
_QUANTITY = re.compile(
    rf"""(?<![A-Za-z\d_^])(?<!\d\.)
    (?P<time>{_HOUR}(?:[:.][0-5]\d)?(?:{_MERIDIEM.replace(" ", "[ ]")})|{_HOUR}:[0-5]\d(?!\d)|(?:noon|midnight)\b
      |{_HOUR}(?:\.[0-5]\d)?(?={_TO.replace(" ", "[ ]")}{_HOUR}(?:[:.]\d\d)?{_MERIDIEM.replace(" ", "[ ]")}))
    |(?P<figure>(?P<open>\()?(?P<minus>(?<![\w)%])[-−](?=[{CURRENCY}]?\d))?
      (?:(?P<currency>[{CURRENCY}]|\b(?:USD|EUR|GBP|JPY|CNY|INR))[ ]?)?(?P<open2>\()?
      (?:(?:(?(currency)|(?<![A-Za-z\d_^]))(?<!\d\.))
         (?:(?P<fraction>(?:\d{{1,3}}[ ])?\d\d?/\d\d?(?![\d/])|(?:\d{{1,3}}[ ]?)?[¼-¾⅐-⅞])
           |(?P<digits>\d{{1,3}}(?:,\d\d){{0,3}}(?:[.,'’\u00a0\u202f]\d{{3}}(?!\d)){{1,6}}(?:[.,]\d{{1,20}})?
             |\d{{1,30}}(?:\.\d{{1,20}}|(?<!,\d)(?<!,\d\d),\d\d?(?!,?\d))?|\.\d{{1,20}})(?!\.?\d))
         (?P<nth>(?:st|nd|rd|th)\b)?
        |(?P<word>(?:{_SPELLED}+|\ba)[ -](?P<part>{_SPELLED}+|quarters?)(?=[ ]of\b)|{_SPELLED}+
          |\b(?:(?:half[ ])?an?(?=[ ](?:{_PERIOD}|[mb]illion|thousand|{_COUNTED}))|half|twice|dozen)\b)
         (?P<half>[ -]and[ -]a[ -]half)?
        |(?P<han>[一二两三四五六七八九十][零一二两三四五六七八九十百千]{{0,8}}))(?P<close>\))?
      (?:[ ]?(?P<scale>{"|".join(sorted((w for w in SCALES if w not in "kmb"), key=len, reverse=True))})s?(?![a-z])
          (?:\.(?=[ ](?:€|EUR)))?
        |(?P<letter>(?(currency)[kmb]|k))\b)?
      (?:[ ]?(?P<sign>per[ ]?cent\b(?!age)|{"|".join(map(re.escape, sorted(SIGNS, key=len, reverse=True)))})
        (?![a-z]|(?<=[{CURRENCY}])[ ]?\d))?(?P<close2>\))?)
    (?:(?=[ -]?(?P<unit>(?:°[ ]?|degrees?[ ])(?:[CF]|Celsius|Fahrenheit)\b|[{UNSPACED}]{{1,3}}
        |(?:{QUALIFIER}[ ])?[^\W\d_]{{1,30}}[²³]?))|)""",
    re.IGNORECASE | re.VERBOSE,
)
_RATE = re.compile(
    rf"(?: (?!twice|and|or)[a-z]+){{0,4}}? "
    rf"(?:(?:an?|(?:each|every|per)(?: calendar)?) ({_PERIOD})(?! ago| later)|({'|'.join(_PERIODS)})\b)"
    r"|(?: (?:per|pro) | ?/ ?)([^\W\d_]{1,30})"
)
_SHORT_RATE = re.compile(r" ?(pcm\b|PCM\b|pw\b|pa\b|p\.a\b\.?)")
_DATA_RATE = re.compile(r"([kmgt])(b)ps", re.IGNORECASE)
_NUMBERING = re.compile(r"(?<![^\s:;])(\()?(\d\d?)\)(?= *[*\"“`]*[^\W\d])")
_OR_MORE = re.compile(r" (?:or|and) (?:(?P<least>more|older|over|above)|(?P<most>less|fewer|younger|under|below))\b")
_BOUND = re.compile(
    r"(?P<denied>(?:\b(?:no|not|cannot|never|nicht)|n['’]t) (?:\w+ ){0,3})?(?:\b(?:"
    r"(?P<above>more than|greater than|longer than|over|above|exceeds?|mehr als|über)"
    r"|(?P<below>less than|fewer than|under|below|weniger als|unter)"
    r"|(?P<least>at least|minimum(?: of)?|mindestens)|(?P<most>at most|up to|maximum(?: of)?|höchstens|bis zu)"
    r"|(?P<about>about|around|roughly|approximately|nearly|almost|close to|some|etwa|rund|ca\.)"
    r"|(?P<from>from)|(?P<to>to)|(?P<by>by)) "
    r"|(?:(?P<least2>至少|不少于)|(?P<most2>最多|至多|不超过)|(?P<about2>[~约])) ?)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quantity:
    text: str
    """The figure with its sign and scale, such as "£1.5 million"."""
    phrase: str
    """The same with its unit and rate, such as "25 days a year". This is what `span` covers."""
    span: tuple[int, int]
    kind: Literal["number", "ordinal", "date", "time"] = "number"
    digits: float = 0.0
    """As written, without sign or scale."""
    step: float = 1.0
    """The worth of its last digit."""
    scale: float | None = None
    unit: str = ""
    """A currency sign, "%", or else the next word, which may be no unit at all."""
    per: str = ""
    bound: str = ""
    """One of "above", "below", "least", "most", "about", "from", "to" and "by", or nothing."""
    minus: bool = False
    bracketed: bool = False
    """In round brackets, which in a table means negative."""
    spelled: bool = False
    days: tuple[Moment, ...] = ()
    """A date's readings. The 3 of "3–5 March" has its month here."""

    @property
    def value(self) -> float:
        """With its sign and scale, in its own unit."""
        return self.digits * (self.scale or 1) * (-1 if self.minus else 1)

    @property
    def is_year(self) -> bool:
        is_measured = re.fullmatch(r"[a-rt-z][a-z]?", self.unit)  # "2000 mg", but not the "1990s".
        return bool(re.fullmatch(rf"\(?{ANY_YEAR}\)?", self.text)) and not is_measured

    @property
    def has_sign(self) -> bool:
        """Whether it is money or a percentage."""
        return self.unit in SIGNS

    @property
    def is_duration(self) -> bool:
        return bool(re.match(_PERIOD, self.unit.removesuffix("s")))

    @property
    def noun(self) -> str:
        """The unit without its inflection. Short units keep their case: "mW" is not "MW"."""
        is_word = len(self.unit) > 2 and self.unit.isascii()
        return " ".join(terms(self.unit)) if is_word else re.sub(rf"(?<=[{UNSPACED}])(?<!个).+", "", self.unit)

    @property
    def measures(self) -> tuple[Measure, ...]:
        """What its unit measures, and each size that the unit may have. Slow the first time."""
        return () if self.has_sign or not self.unit else measures_of(self.unit)

    @property
    def measure(self) -> Measure | None:
        return next(iter(self.measures), None)

    @property
    def moments(self) -> frozenset[Moment]:
        """Each day or time that it may mean."""
        if self.kind == "time":
            return times_of(self.text)
        return frozenset(readings_of(self.text) if re.fullmatch(r"\d\d?/\d\d?", self.text) else self.days)

    def agrees(self, other: "Quantity") -> bool | None:
        """Whether the two say the same, as "14 days" and "two weeks" do. None if they are not of one sort."""
        if self.kind != other.kind or self.is_year != other.is_year or self.per != other.per:
            return None
        if self.kind in ("date", "time"):
            readings = (zip(*pair, strict=True) for pair in product(self.moments, other.moments))
            return any(all(None in parts or parts[0] == parts[1] for parts in pair) for pair in readings)
        if self.is_year:
            return self.digits == other.digits
        if self.noun == other.noun:
            return self.minus == other.minus and (self.rounds(other.value) or other.rounds(self.value))
        return self._converts_to(other)

    def _converts_to(self, other: "Quantity") -> bool | None:
        ours, theirs = self.measures, other.measures
        dimensions = {measure.dimension for measure in ours + theirs}
        if dimensions == {WORKING_DAYS, "second"}:  # Plain "five days" may be loose talk for five working days.
            return None if "day" in (self.noun, other.noun) and self.value == other.value else False
        if not (ours and theirs) or len(dimensions) > 1:
            return None
        # Pints and gallons in one comparison are of one country.
        pairs = zip(ours, theirs, strict=True) if len(ours) == len(theirs) else product(ours, theirs)
        return any(
            isclose(self.value * to.size + to.zero, other.value * of.size + of.zero, rel_tol=0.02) for to, of in pairs
        )

    def rounds(self, value: float) -> bool:
        """Whether this figure is the value at its own precision, and not far off: 1 is not a fair 0.5."""
        step, slack = self.step, 0.1
        if self.bound == "about" and self.digits.is_integer():
            written = f"{self.digits:.0f}"
            step, slack = 10.0 ** (len(written) - len(written.rstrip("0"))), 0.2
        return abs(abs(value) / (self.scale or 1) - self.digits) <= min(step / 2, slack * self.digits) + 1e-9


def quantities_in(text: str, language: str | None = None) -> list[Quantity]:
    """In order. The language, guessed if not given, settles number words and whether "1.500" is 1500."""
    language = language or language_of(text)
    dates = _dates(text)
    letters = list(text)
    for start, end in [*(date.span for date in dates), *_numbering(text)]:
        letters[start:end] = "\0" * (end - start)
    masked, spelled = _mask_number_words("".join(letters), language)
    found: list[Quantity] = []
    position = 0
    while match := _QUANTITY.search(masked, position):
        is_figure = bool(match["figure"])
        quantity = (
            _read(match, text, spelled, language) if is_figure else Quantity(match[0], match[0], match.span(), "time")
        )
        position = match.end() if is_unspaced(quantity.unit) else max(match.end(), quantity.span[1])
        last = found[-1] if found else None
        if last and (last.noun, quantity.noun) == ("hour", "minut") and quantity.span[0] - last.span[1] in (1, 5):
            start, end = found.pop().span[0], quantity.span[1]  # "1 hour 30 minutes" is one quantity.
            whole = text[start:end]
            quantity = replace(
                quantity, text=whole, phrase=whole, span=(start, end), digits=60 * last.digits + quantity.digits
            )
            last = None
        # In "10 to 15 minutes" the first figure has the unit of the second.
        is_range = last and re.fullmatch(_TO, text[last.span[1] : quantity.span[0]]) and last.digits < quantity.digits
        if last and is_range and not last.is_year and (not last.unit or last.has_sign):
            unit = last.unit or quantity.unit
            found[-1] = replace(last, unit=unit, scale=last.scale or quantity.scale, per=last.per or quantity.per)
        found.append(quantity)
    return sorted(found + dates, key=lambda quantity: quantity.span)


def _dates(text: str) -> list[Quantity]:
    found = []
    for span, days in dates_in(text):
        written = text[slice(*span)]
        found.append(Quantity(written, written, span, "date", days=days[:1] if "." in written else days))
    return found


def _numbering(text: str) -> list[tuple[int, int]]:
    """Each "1)" or "(1)" that opens a line, or that has its neighbour in the text. Not the end of "(see page 3)"."""
    marks = [
        mark
        for mark in _NUMBERING.finditer(text)
        if mark[1] or not re.search(r"\([^()\n]*$", text[max(0, mark.start() - 80) : mark.start()])
    ]
    rising = {mark for pair in pairwise(marks) if int(pair[0][2]) + 1 == int(pair[1][2]) for mark in pair}
    opening = {line.end() for line in re.finditer(r"(?m)^[ \t>*-]*", text)} if marks else set()
    return [mark.span() for mark in marks if mark in rising or mark.start() in opening]


class _Word(Token):  # type: ignore[misc]
    def __init__(self, written: str) -> None:
        self.written = written

    def text(self) -> str:
        return self.written


def _mask_number_words(text: str, language: str) -> tuple[str, dict[int, tuple[float, bool]]]:
    """The text with numbers in words blotted out, and by offset each one's value and whether it is an ordinal."""
    tokens = list(re.finditer(r"\w+|[^\w -]", text))
    # Outside English a space may part the thousands.
    letters = list(re.sub(r"(?<=\d) (?=\d{3}\b)", "\u00a0", text) if language in LANGUAGES else text)
    values = {}
    for number in find_numbers([_Word(token[0]) for token in tokens], LANGUAGES.get(language, "en"), 0):
        start, end = tokens[number.start].start(), tokens[number.end - 1].end()
        word = text[start:end].lower()
        is_unit = word == "seconds" or (word == "second" and text.endswith(("per ", "/"), 0, start))
        if word.removesuffix("s") not in SCALES and word not in ("o", "hundreds", "tens", "ones") and not is_unit:
            letters[start:end] = _SPELLED * (end - start)
            values[start] = (number.value, number.is_ordinal)
    return "".join(letters), values


def _read(match: re.Match[str], text: str, spelled: dict[int, tuple[float, bool]], language: str) -> Quantity:
    word, is_ordinal = (match["word"] or "").lower(), bool(match["nth"])
    is_share = word == "half" or bool(match["part"])
    if is_share:  # "Two-thirds of" is read as a rough percentage.
        above, below = spelled.get(match.start("word"), [1])[0], spelled.get(match.start("part"), [4])[0]
        digits, step = 50 if word == "half" else 100 * above / max(1, below), 5.0
    elif word:
        digits, is_ordinal = spelled.get(match.start("word")) or (_OTHER_NUMBERS.get(word, 0), False)
        digits, step = digits + (0.5 if match["half"] else 0), 1e6 if digits and not digits % 1e6 else 0.01
    else:
        digits, step = _number(match["digits"] or match["fraction"] or match["han"], language)
    bracketed = bool((match["open"] or match["open2"]) and (match["close"] or match["close2"]))
    is_closed = bool(match["close"] or match["close2"])
    start = match.start() + (bool(match["open"]) and not bracketed)
    figure = text[start : match.end()] if bracketed else text[start : match.end()].rstrip(")")
    end = start + len(figure)
    unit = "%" if is_share else SIGNS.get((match["currency"] or match["sign"] or "").lower().replace(" ", ""), "")
    named = match["unit"] or ""
    short_rate = _SHORT_RATE.match(text, end)
    is_link = short_rate or named in ("a", "per", "pro") or (len(named) > 1 and is_function_word(named, language))
    if named and not (unit or is_closed or is_link):
        unit, end = named, match.end("unit")
    if unit and text.startswith(" and a half", end):
        digits, end = digits + 0.5, end + len(" and a half")
    per = ""
    if speed := _DATA_RATE.fullmatch(unit):  # "Mbps" is "Mb/s".
        unit, per = speed[1].upper() + speed[2], "second"
    elif rate := short_rate or _RATE.match(match.string, end):
        per, end = "".join(rate.groups("")), rate.end()
    or_more = _OR_MORE.match(text, end)
    return Quantity(
        text=figure,
        phrase=text[start:end],
        span=(start, end),
        kind="ordinal" if is_ordinal else "number",
        digits=float(digits),
        step=step,
        scale=SCALES.get((match["scale"] or match["letter"] or "").lower()),
        unit="times" if word == "twice" else unit,
        per=(_PERIODS | _SHORT_PERIODS).get(per.lower(), per.lower() if re.match(_PERIOD, per.lower()) else per),
        bound=(or_more and or_more.lastgroup) or _bound(text[max(0, start - 50) : start]),
        minus=bool(match["minus"]),
        bracketed=bracketed,
        spelled=bool(word or match["han"]),
    )


def _number(written: str, language: str) -> tuple[float, float]:
    """The value of digits, a fraction or a Chinese numeral, and the worth of its last digit."""
    if fraction := re.fullmatch(r"(\d+ |\d*(?=\D$))?(?:(\d+)/(\d+)|([¼-¾⅐-⅞]))", written):
        whole, above, below, glyph = fraction.groups()
        return int(whole or 0) + (unicodedata.numeric(glyph) if glyph else int(above) / max(1, int(below))), 0.01
    if written.isalpha():
        total = last = 0.0
        for value in map(unicodedata.numeric, written.replace("两", "二")):
            total, last = (total + (last or 1) * value, 0.0) if value >= 10 else (total, value)
        return total + last, 1.0
    # A mark before three digits groups them, but for the English point.
    marks = ".," if language in ("english", "other") or "." not in written else ",."
    read = read_digits(written, marks[0]) or read_digits(written, marks[1])
    value, decimals = read or (float(re.sub(r"\D", "", written)), 0)
    return value, 0.1**decimals


def _bound(before: str) -> str:
    if not (match := _BOUND.search(before)):
        return ""
    bound = (match.lastgroup or "").rstrip("2")
    return {"above": "most", "below": "least"}.get(bound, "") if match["denied"] else bound
