"""`--explain`: a row for each token and a column for each passage. It needs no colour."""

import sys

from rag_cli.cli.output import console, safe, say
from rag_cli.cli.render import MARK, Namer, place
from rag_cli.records import Answer, Token

SHADES = " ·░▒▓█"
STEPS = (0.05, 0.2, 0.4, 0.6, 0.85)
TOKEN_WIDTH = 18


def print_explanation(answer: Answer, name: Namer) -> None:
    from rich.cells import set_cell_size
    from rich.text import Text

    screen = console(sys.stdout)
    letters = [_letter(number) for number in range(len(answer.passages))]
    is_heat = any(token.posterior for token in answer.tokens)
    say()
    for letter, passage in zip(letters, answer.passages, strict=True):
        say(f"{letter:3}{place(passage, name=name)}")
    if is_heat:
        say(f"\n{' ' * TOKEN_WIDTH} {''.join(f'{letter:3}' for letter in letters)}".rstrip())
    for token in answer.tokens if answer.passages else ():
        word = set_cell_size(safe(token.text).replace("\n", "\\n").replace("\t", "\\t"), TOKEN_WIDTH)
        shades = "".join(SHADES[sum(p >= step for step in STEPS)] * 2 + " " for p in token.posterior)
        screen.print(Text.assemble(word, " ", (shades, MARK), _verdict(token, letters)), soft_wrap=True)
    if is_heat:
        say("\n" + "  ".join(f"{shade * 2} {step:.0%}+" for shade, step in zip(SHADES[1:], STEPS, strict=True)))
        say("This shows where each token came from. Only the citations have been checked.")
    elif answer.passages:
        say("\nrag: from the stream that read the passages. llm: from the model alone.")


def _verdict(token: Token, letters: list[str]) -> str:
    if not token.posterior:
        return token.source or ""
    top = max(token.posterior)
    return f" {letters[token.posterior.index(top)]} {top:4.0%}"


def _letter(number: int) -> str:
    """A, B, … AA. Numbers would be taken for citations."""
    return (_letter(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
