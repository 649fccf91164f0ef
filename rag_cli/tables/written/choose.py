"""The generator judges each reading of a question, which it is given in plain words.

Asked for the number of the best in a list, a model of this size mostly takes the last.
"""

from collections.abc import Sequence

from rag_cli.models.interfaces import Generator
from rag_cli.tables.results import Result
from rag_cli.tables.written.write import prompt_for

SPREAD = 2.0
"""By how much the generator overstates its log-odds."""


def chosen(question: str, results: Sequence[Result], priors: Sequence[float], generator: Generator) -> Result | None:
    """None if none is likelier right than wrong. Where its reply is of no use, the first stands.

    `priors` are the log-odds of each before the generator has judged it.
    """
    scores = []
    for result, prior in zip(results, priors, strict=True):
        request = f"Question: {question}\nCalculation: {result.description[:600]}"
        if (odds := generator.odds(prompt_for("choose", request))) is None:
            return results[0]
        scores.append(prior + odds / SPREAD)
    return results[scores.index(max(scores))] if max(scores) > 0 else None
