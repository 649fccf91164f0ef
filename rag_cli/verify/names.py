"""Whether the sources have a claim's commands and identifiers. The model takes one for another that looks alike."""

import re
from collections.abc import Sequence

from rag_cli.records import Evidence
from rag_cli.text.dates import PERIOD
from rag_cli.verify.ruling import Finding, lacking

IDENTIFIER = re.compile(
    r"`(?P<code>[^`\n]{1,500})`|(?<![\w@./-])(?:(?P<exact>--[a-z][\w-]*|~?/[\w.-]+/[\w./-]*\w)"
    r"|(?:https?://|www\.)[^\s<>()\[\]]*[\w/]|[\w.+-]{1,64}@[\w.-]*\w"
    r"|(?P<groups>(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}\b|\d\d-\d\d-\d\d\b|\d{4}(?: \d{4})+\b)"
    r"|\d+\.\d+\.\d{1,3}(?:\.\d+)*(?!\d)"
    r"|(?:[A-Za-z][\w-]+\.[a-z]{2,4}\b(?:/[\w/-]*\w)?|[A-Za-z]+(?:_\w|\d)|[A-Z]+-\d)(?:[\w.-]*\w)?)",
    re.ASCII,
)
_PROMPT = re.compile(r"^(?:[$%>]|PS[^>]*>) ")
_GOES_ON = re.compile(r"\\\n|\n(?=[ \t]+\S)|\n(?=(?:WHERE|AND|OR|SET|FROM|LIMIT|USING)\b)")


def commands_in(text: str) -> list[str]:
    """Of code: each command on one line, without its prompt, its comment or its last semicolon."""
    lines = _GOES_ON.sub(" ", re.sub(r"(?m)^[ \t]*```.*$|[ \t]+# .*", "", text).strip("\n")).split("\n")
    return [_PROMPT.sub("", " ".join(line.split())).rstrip(";") for line in lines if line.strip()]


def whole_commands(source: Evidence) -> set[str]:
    """Its lines of code, or what it has between backticks."""
    if source.block.kind == "code":
        return set(commands_in(source.text))
    written = source.passage.chunk.body[slice(*source.span)]
    return {command for span in re.findall(r"`+([^`]+)`+", written) for command in commands_in(span)}


def holder_of(command: str, sources: Sequence[Evidence]) -> Evidence | None:
    """In prose with no backticks, a command has ended where a word follows it that could be no argument."""
    pattern = re.compile(rf"(?:^| ){re.escape(command)}(?:[;.,]?$|[.,] | (?=[a-z]+\b[ ,.])(?!where\b))")
    holders = (s for s in sources if command in (own := whole_commands(s)) or (not own and pattern.search(s.text)))
    return next(holders, None)


def check_identifiers(claim: str, sources: Sequence[Evidence], context: str) -> Finding | None:
    """`context` is all that may lend one: the passages, their titles and the question."""
    context = " ".join(context.split())
    for match in IDENTIFIER.finditer(claim):
        written = " ".join((match["code"] or match[0]).split())
        is_command = match["code"] and " " in written and any(written in " ".join(s.text.split()) for s in sources)
        if is_command and not holder_of(commands_in(written)[0], sources):
            return lacking(f"{match[0]} is only part of the source's command.")
        if match["code"] or match["exact"]:
            pattern = re.escape(written)
        elif match["groups"]:
            pattern = r"\W{0,2}".join(re.findall(r"\d+", written))
        elif version := re.fullmatch(r"v?(\d[\d.]*)", written):
            pattern = f"v?{re.escape(version[1])}"
        else:  # "CS568" is also written "CS 568".
            pattern = "(?i:" + "[ -]?".join(map(re.escape, re.split(r"(?<=[A-Za-z])-?(?=\d)|-", written))) + ")"
        is_path = "/" in written and not written.endswith("/")
        is_found = re.search(rf"(?<![^\W_]|@)(?<!--){pattern}(?![^\W_]|@|[.-]\d{'|/[^ ]' if is_path else ''})", context)
        if not is_found and not PERIOD.fullmatch(written):
            return lacking(f"the source does not have {match[0]}.")
    return None
