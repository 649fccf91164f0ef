"""Figures in text: their value, scale, sign and precision."""

import re
from dataclasses import dataclass

SCALES = {
    "thousand": 1e3,
    "k": 1e3,
    "million": 1e6,
    "m": 1e6,
    "mn": 1e6,
    "billion": 1e9,
    "bn": 1e9,
    "b": 1e9,
    "trillion": 1e12,
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = dict(zip([*_SMALL.split(), "seventeen", "eighteen", "nineteen"], range(20), strict=True))
_WORDS |= {
    word: 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
_WORDS |= {"dozen": 12, "hundred": 100}
_ORDINALS = {
    word: n
    for n, word in enumerate(
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"], 1
    )
}
_SPELLED = "|".join(sorted(_WORDS, key=len, reverse=True))
_FIGURE = re.compile(
    r"(?P<open>\()?(?P<minus>(?<![\w)%])[-−](?=[$€£¥]?\d))?(?P<currency>[$€£¥] ?)?(?P<open2>\()?"
    r"(?:(?<![A-Za-z\d_^])(?<!\w\.)(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)(?!\.?\d)"
    rf"|\b(?P<word>(?:{_SPELLED})(?:-(?:{_SPELLED}))?|{'|'.join(_ORDINALS)})\b)"
    r"(?P<close>\))?(?:\s?(?P<percent>%|per ?cent\b)|\s?(?P<scale>thousand|million|billion|trillion|bn|mn)s?\b"
    r"|(?(currency)(?P<letter>[kmb])\b))?(?P<close2>\))?",
    re.IGNORECASE,
)
_UNIT_LINE = re.compile(r"(?:\bin |\(|[$€£¥] ?)(thousand|million|billion)s\b|[$€£¥(]['’]?(000)s?\b(?!,)", re.IGNORECASE)
_ROUGHLY = re.compile(r"(?:about|around|roughly|approximately|nearly|almost|some|~) ?$", re.IGNORECASE)


@dataclass(frozen=True)
class Figure:
    text: str
    span: tuple[int, int]
    digits: float
    """As written, without sign or scale."""
    step: float
    """The worth of its last digit."""
    scale: float | None = None
    percent: bool = False
    minus: bool = False
    bracketed: bool = False
    """In round brackets, which in a table means negative."""
    spelled: bool = False

    @property
    def is_year(self) -> bool:
        return bool(re.fullmatch(r"\(?(?:1[6-9]|20)\d\d\)?", self.text))

    def rounds(self, value: float) -> bool:
        """Whether this figure is the value, at the figure's own precision."""
        scale = self.scale or 1
        return abs(abs(value) / scale - self.digits) <= self.step / 2 + 1e-9


def figures_in(text: str) -> list[Figure]:
    found = []
    for match in _FIGURE.finditer(text):
        written, word = (match["digits"] or "").replace(",", ""), (match["word"] or "").lower()
        digits = float(written[:300]) if written else sum((_WORDS | _ORDINALS)[part] for part in word.split("-"))
        step = 10.0 ** -len(written.partition(".")[2][:300])
        if written.isdigit() and digits and _ROUGHLY.search(text, max(0, match.start() - 16), match.start()):
            step = 10.0 ** min(15, len(written) - len(written.rstrip("0")))
        bracketed = bool((match["open"] or match["open2"]) and (match["close"] or match["close2"]))
        found.append(
            Figure(
                match[0] if bracketed else match[0].strip("()"),
                match.span(),
                digits,
                step,
                SCALES.get((match["scale"] or match["letter"] or "").lower()),
                bool(match["percent"]),
                bool(match["minus"]),
                bracketed,
                bool(word),
            )
        )
    return found


def unit_of(caption: str) -> str | None:
    """ "thousand" for a table that is "In thousands"."""
    match = _UNIT_LINE.search(caption)
    return match and (match[1] or "thousand").lower()


def without_figures(text: str) -> str:
    return _FIGURE.sub(" ", text)
