"""The generator chooses between readings of a question, which it is given in plain words."""

import re
from collections.abc import Sequence

from rag_cli.models.interfaces import Generator, Sampling
from rag_cli.tables.results import Result
from rag_cli.tables.written.write import DECLINE, prompt_for


def chosen(question: str, results: Sequence[Result], generator: Generator) -> Result | None:
    """None if it finds that none answers. Where its reply is of no use, the first stands."""
    lines = [f"{n}. {result.description[:600]}" for n, result in enumerate(results, 1)]
    prompt = prompt_for("choose", "\n".join([f"Question: {question}", *lines]))
    reply = "".join(token.text for token in generator.stream(prompt, Sampling(8)))
    if DECLINE[:6] in reply or not (number := int(found[1]) if (found := re.match(r"\W*(\d)\b", reply)) else 1):
        return None
    return results[number - 1 if number <= len(results) else 0]
