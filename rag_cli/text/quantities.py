"""Finds the numbers, amounts, dates and clock times in a text.

Finding them is quick. What a unit or a date means is left to `meaning.py`, which is asked only when spellings differ.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import product
from math import isclose
from typing import Literal

from text_to_num import Token, find_numbers  # type: ignore[import-untyped]

from rag_cli.text.dates import Moment, moments_of
from rag_cli.text.language import language_of
from rag_cli.text.terms import UNSPACED, is_function_word, is_unspaced, terms
from rag_cli.text.units import LANGUAGES, Measure, measure_of

SCALES = {
    word: 10.0**power
    for power, spellings in {
        -2: "cent pence",
        3: "thousand k tausend tsd",
        4: "万",
        6: "million m mn millionen mio millones milioni 百万",
        7: "千万",
        8: "亿",
        9: "billion b bn milliarde milliarden mrd milliard",
        12: "trillion 万亿",
    }.items()
    for word in spellings.split()
}
_SIGNS = {
    word: sign
    for sign, spellings in {
        "%": "% ％ percent pct prozent",
        "$": "$ usd dollar dollars 美元",
        "€": "€ eur euro euros 欧元",
        "£": "£ gbp 英镑",
        "¥": "¥ jpy yen cny yuan 元",
        "₹": "₹ inr rupee rupees",
    }.items()
    for word in spellings.split()
}
_OTHER_NUMBERS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "twice": 2, "dozen": 12}
_PERIODS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_PERIODS |= {"annually": "year", "annum": "year", "monatlich": "month", "jährlich": "year"}
_PERIOD = r"(?:minute|hour|day|night|week|fortnight|month|year|decade|century)\b"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|(?-i:May|MAY)|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?|J[aä]n(?:uar|vier)|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|février"
    r"|mars|avril|juin|juillet|août|(?:sept|nov|déc)embre|octobre|enero|febrero|marzo|abril|mayo|ju[nl]io|agosto"
    r"|(?:sept|nov|dic)iembre|octubre)\b"
)
_DAY, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?(?![^\W_]|[.,:]\d|%)", r"[12]\d{3}(?!\d)"
_MERIDIEM = r" ?(?:[ap]\.m\b\.?|[ap]m\b|o['’]clock|Uhr\b)"
_HOUR, _TO = r"(?:2[0-4]|[01]?\d)", r" ?(?:[-–—]|to|and|or|bis|至|到) ?"
_SPELLED = "\ue000"  # Stands in for each letter of a number in words.
_QUANTITY = re.compile(
    rf"""(?<![A-Za-z\d_^])(?<!\d\.)(?:
    (?P<date>{_DAY}\.?[ -](?:of[ ]|de[ ])?{_MONTH}(?:\.?,?[ -](?:de[ ])?{_YEAR})?
      |{_MONTH}\.?[ ](?:the[ ])?{_DAY}(?:,?[ ]{_YEAR})?|{_MONTH}\.?,?[ ](?:of[ ]|de[ ])?{_YEAR}
      |(?<=[a-z,][ -])(?-i:(?=[A-Z][a-z]{{3}}|May)){_MONTH}
      |{_YEAR}[-/]\d\d?[-/]\d\d?(?!\d)|\d\d?/\d\d?/\d\d(?:\d\d)?(?!\d)|\d\d?[.-]\d\d?[.-]{_YEAR}
      |(?:{_YEAR}[ ]?年[ ]?)?\d\d?[ ]?月(?:[ ]?\d\d?[ ]?[日号])?)
    |(?P<time>{_HOUR}(?:[:.][0-5]\d)?(?:{_MERIDIEM.replace(" ", "[ ]")})|{_HOUR}:[0-5]\d(?!\d)|(?:noon|midnight)\b
      |{_HOUR}(?:\.[0-5]\d)?(?={_TO.replace(" ", "[ ]")}{_HOUR}(?:[:.]\d\d)?{_MERIDIEM.replace(" ", "[ ]")})))
    |(?P<figure>(?P<open>\()?(?P<minus>(?<![\w)%])[-−](?=[$€£¥₹]?\d))?
      (?:(?P<currency>[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|CNY|INR))[ ]?)?(?P<open2>\()?
      (?:(?:(?(currency)|(?<![A-Za-z\d_^]))(?<!\d\.))
         (?:(?P<fraction>(?:\d{{1,3}}[ ])?\d\d?/\d\d?(?![\d/])|(?:\d{{1,3}}[ ]?)?[¼-¾⅐-⅞])
           |(?P<digits>\d{{1,3}}(?:,\d\d){{0,3}}(?:[.,\u00a0\u202f]\d{{3}}(?!\d)){{1,6}}(?:[.,]\d{{1,20}})?
             |\d{{1,30}}(?:\.\d{{1,20}}|(?<!,\d)(?<!,\d\d),\d\d?(?!,?\d))?|\.\d{{1,20}})(?!\.?\d))
         (?P<nth>(?:st|nd|rd|th)\b)?
        |(?P<word>(?:{_SPELLED}+|\ba)[ -](?P<part>{_SPELLED}+|quarters?)(?=[ ]of\b)|{_SPELLED}+
          |\b(?:(?:half[ ])?an?(?=[ ](?:{_PERIOD}|[mb]illion|thousand))|half|twice|dozen)\b)
         (?P<half>[ -]and[ -]a[ -]half)?
        |(?P<han>[一二两三四五六七八九十][零一二两三四五六七八九十百千]{{0,8}}))(?P<close>\))?
      (?:[ ]?(?P<scale>{"|".join(sorted((w for w in SCALES if w not in "kmb"), key=len, reverse=True))})s?(?![a-z])
          (?:\.(?=[ ](?:€|EUR)))?
        |(?P<letter>(?(currency)[kmb]|k))\b)?
      (?:[ ]?(?P<sign>per[ ]?cent\b(?!age)|{"|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True)))})
        (?![a-z]|(?<=[$€£¥₹])[ ]?\d))?(?P<close2>\))?)
    (?:(?=[ -]?(?P<unit>(?:°[ ]?|degrees?[ ])(?:[CF]|Celsius|Fahrenheit)\b|[{UNSPACED}]{{1,3}}
        |(?:(?:square|sq|cubic|fluid|business|working|calendar|more|full)[ ])?[^\W\d_]{{1,30}}[²³]?))|)""",
    re.IGNORECASE | re.VERBOSE,
)
_RATE = re.compile(
    rf"(?: (?!twice|and|or)[a-z]+){{0,4}}? "
    rf"(?:(?:an?|each|every|per) ({_PERIOD})(?! ago| later)|({'|'.join(_PERIODS)})\b)"
    r"|(?: (?:per|pro) | ?/ ?)([^\W\d_]{1,30})"
)
_OR_MORE = re.compile(r" (?:or|and) (?:(?P<least>more|older|over|above)|(?P<most>less|fewer|younger|under|below))\b")
_BOUND = re.compile(
    r"(?P<denied>(?:\b(?:no|not|cannot|never|nicht)|n['’]t) (?:\w+ ){0,3})?(?:\b(?:"
    r"(?P<above>more than|greater than|longer than|over|above|exceeds?|mehr als|über)"
    r"|(?P<below>less than|fewer than|under|below|weniger als|unter)"
    r"|(?P<least>at least|minimum(?: of)?|mindestens)|(?P<most>at most|up to|maximum(?: of)?|höchstens|bis zu)"
    r"|(?P<about>about|around|roughly|approximately|nearly|almost|some|etwa|rund|ca\.)"
    r"|(?P<from>from)|(?P<to>to)) "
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
    """One of "above", "below", "least", "most", "about", "from" and "to", or nothing."""
    minus: bool = False
    bracketed: bool = False
    """In round brackets, which in a table means negative."""
    spelled: bool = False

    @property
    def value(self) -> float:
        """With its sign and scale, in its own unit."""
        return self.digits * (self.scale or 1) * (-1 if self.minus else 1)

    @property
    def is_year(self) -> bool:
        is_measured = re.fullmatch(r"[a-rt-z][a-z]?", self.unit)  # "2000 mg", but not the "1990s".
        return bool(re.fullmatch(r"\(?(?:1[6-9]|20)\d\d\)?", self.text)) and not is_measured

    @property
    def has_sign(self) -> bool:
        """Whether it is money or a percentage."""
        return self.unit in _SIGNS

    @property
    def is_duration(self) -> bool:
        return bool(re.match(_PERIOD, self.unit.removesuffix("s")))

    @property
    def noun(self) -> str:
        """The unit without its inflection. Short units keep their case: "mW" is not "MW"."""
        is_word = len(self.unit) > 2 and self.unit.isascii()
        return " ".join(terms(self.unit)) if is_word else re.sub(rf"(?<=[{UNSPACED}])(?<!个).+", "", self.unit)

    @property
    def measure(self) -> Measure | None:
        """What its unit measures, and how large that unit is. Slow the first time."""
        return None if self.has_sign or not self.unit else measure_of(self.unit)

    @property
    def moments(self) -> frozenset[Moment]:
        """Each day or time that it may mean. Slow the first time."""
        may_be = self.kind in ("date", "time") or re.fullmatch(r"\d+/\d+", self.text)
        return moments_of(self.text, clock=self.kind == "time") if may_be else frozenset()

    def agrees(self, other: "Quantity") -> bool | None:
        """Whether the two say the same, as "14 days" and "two weeks" do. None if they are not of one sort."""
        if self.kind != other.kind or self.is_year != other.is_year or self.per != other.per:
            return None
        if self.kind in ("date", "time"):
            readings = () if self.text == other.text else product(self.moments, other.moments)
            return self.text == other.text or any(
                all(None in parts or parts[0] == parts[1] for parts in zip(*pair, strict=True)) for pair in readings
            )
        if self.is_year:
            return self.digits == other.digits
        if self.noun == other.noun:
            return self.minus == other.minus and (self.rounds(other.value) or other.rounds(self.value))
        to, of = self.measure, other.measure
        if not (to and of and to.dimension == of.dimension):
            return None
        return isclose(self.value * to.size + to.zero, other.value * of.size + of.zero, rel_tol=0.02)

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
    masked, spelled = _mask_number_words(text, language)
    found: list[Quantity] = []
    position = 0
    while match := _QUANTITY.search(masked, position):
        if match["figure"]:
            quantity = _read(match, text, spelled, language)
        else:
            quantity = Quantity(match[0], match[0], match.span(), "date" if match["date"] else "time")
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
    return found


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
        if word.removesuffix("s") not in SCALES and word not in ("o", "hundreds", "tens", "ones", "seconds"):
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
        digits, step = digits + 0.5 * bool(match["half"]), 1e6 if digits and not digits % 1e6 else 0.01
    else:
        digits, step = _number(match["digits"] or match["fraction"] or match["han"], language)
    bracketed = bool((match["open"] or match["open2"]) and (match["close"] or match["close2"]))
    is_closed = bool(match["close"] or match["close2"])
    start = match.start() + (bool(match["open"]) and not bracketed)
    figure = text[start : match.end()] if bracketed else text[start : match.end()].rstrip(")")
    end = start + len(figure)
    unit = "%" if is_share else _SIGNS.get((match["currency"] or match["sign"] or "").lower().replace(" ", ""), "")
    named = match["unit"] or ""
    is_link = named in ("a", "per", "pro") or (len(named) > 1 and is_function_word(named, language))
    if named and not (unit or is_closed or is_link):
        unit, end = named, match.end("unit")
    if unit and text.startswith(" and a half", end):
        digits, end = digits + 0.5, end + len(" and a half")
    per = ""
    if rate := _RATE.match(match.string, end):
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
        per=_PERIODS.get(per, per),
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
    *groups, tail = re.split(r"\D", written)
    mark = written[-len(tail) - 1 : -len(tail)]
    may_group = mark != "." or language not in ("english", "other") or written.count(".") > 1
    is_whole = not groups or (len(tail) == 3 and may_group and groups[0] not in ("", "0") and len(groups[0]) < 4)
    step = 1.0 if is_whole else 0.1 ** len(tail)
    return float("".join(groups) + "." * (not is_whole) + tail), step


def _bound(before: str) -> str:
    if not (match := _BOUND.search(before)):
        return ""
    bound = (match.lastgroup or "").rstrip("2")
    return {"above": "most", "below": "least"}.get(bound, "") if match["denied"] else bound
