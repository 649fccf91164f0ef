"""Equations on one line, as people type them: "(a+b)/2", "x^2", "√(n)". Office's markup and MathML are both read."""

from xml.etree.ElementTree import Element

from rag_cli.text.marks import grouped

# What each element makes of its children, in their order. "{}" is bracketed unless it is one term.
_PATTERNS = {
    "f": "{}/{}", "mfrac": "{}/{}",
    "sSup": "{}^{}", "msup": "{}^{}", "limUpp": "{}^{}",
    "sSub": "{}_{}", "msub": "{}_{}", "limLow": "{}_{}", "munder": "{}_{}",
    "sSubSup": "{}_{}^{}", "msubsup": "{}_{}^{}", "munderover": "{}_{}^{}",
    "sPre": "_{}^{} {}", "mroot": "{}^(1/{})",
}  # fmt: skip
_SEPARATORS = {"m": "; ", "mtable": "; ", "eqArr": "; ", "oMathPara": "; ", "mr": ", ", "mtr": ", ", "func": " "}
_TOKENS = frozenset(["t", "mi", "mn", "mo", "mtext", "ms"])
_UNSEEN = frozenset(["annotation", "annotation-xml", "mphantom", "del"])
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))


def linear(element: Element) -> str:
    tag = element.tag
    if tag in _TOKENS:
        return "".join(element.itertext()).translate(_INVISIBLE_OPERATORS)
    children = [child for child in element if child.tag not in _UNSEEN and not child.tag.endswith("Pr")]
    parts = [linear(child).strip() if tag in _PATTERNS else linear(child) for child in children]
    if tag in _PATTERNS and _PATTERNS[tag].count("{}") == len(parts):
        return _PATTERNS[tag].format(*map(_term, parts))
    if tag in ("rad", "msqrt"):
        degree = parts.pop(0) if tag == "rad" and len(parts) > 1 else ""
        return f"{_term(''.join(parts))}^(1/{degree})" if degree else f"√({''.join(parts)})"
    if tag in ("d", "mfenced"):
        opens, closes = element.get("open", _sign(element, "begChr", "(")), _sign(element, "endChr", ")")
        return opens + ", ".join(parts) + element.get("close", closes)
    if tag == "nary" and len(parts) == 3:
        limits = "".join(mark + _term(limit) for mark, limit in zip("_^", parts, strict=False) if limit)
        return f"{_sign(element, 'chr', '∫')}{limits} {parts[2]}"
    return _SEPARATORS[tag].join(parts) if tag in _SEPARATORS else _in_a_row(children, parts)


def _term(text: str) -> str:
    """A product such as "2a" is bracketed too, since "1/2a" could be read as half of a."""
    if text[:1] == "(" and text.find(")") == len(text) - 1:
        return text
    return f"({text})" if text[:1].isdigit() and text[-1].isalpha() else grouped(text)


def _sign(element: Element, name: str, default: str) -> str:
    found = element.find(f"{element.tag}Pr/{name}")
    return default if found is None else found.get("val", "")


def _in_a_row(children: list[Element], parts: list[str]) -> str:
    """A space keeps a fraction or a power from running into its neighbour: 1 and a half is not 11/2."""
    text, after_structure = "", False
    for child, part in zip(children, parts, strict=True):
        is_structure = child.tag in _PATTERNS
        touches = (text[-1:].isalnum() or text[-1:] == ")") and (part[:1].isalnum() or part[:1] == "(")
        is_apart = after_structure or child.tag in ("f", "mfrac") or (is_structure and part[:1].isdigit())
        text += (" " if touches and is_apart else "") + part
        after_structure = is_structure
    return text
