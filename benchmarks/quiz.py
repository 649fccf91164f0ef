"""A clue for each document title of a set: quiz.py INDEX BEIR_FOLDER

A clue counts if it has two supported clauses, cites two passages, and has none of the title's words.
"""

import re
import sys
from pathlib import Path

import rag_cli
from rag_cli.evaluate.sets import json_lines
from rag_cli.text.terms import content_terms, terms

TOPICS = 20


def main(folder, corpus):
    titles = [record["title"] for _, record in json_lines(Path(corpus) / "corpus.jsonl")][:TOPICS]
    good = 0
    with rag_cli.Index.open(folder) as index:
        for topic in (re.split(r",| \(", title)[0] for title in titles):
            clue = index.quiz(topic)
            joins = sum(claim.supported for claim in clue.claims) >= 2 and len({c.passage for c in clue.citations}) >= 2
            good += (counts := joins and not set(content_terms(topic)) & set(terms(clue.text)))
            print(f"{'+' if counts else '-'} {topic}: {clue.text or clue.reason}", flush=True)
    print(f"{good} of {len(titles)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
