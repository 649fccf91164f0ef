"""How often the check catches an altered sentence and passes a faithful one: check.py DATA [test|tune] [--show]

Each row of claims.jsonl (model-labelled) points at a stretch of a document in DATA, and gives a sentence about it:
in other words, or as an edit of one of the stretch's own. `--show` prints the rows that the check gets wrong.
"""

import sys
from collections import defaultdict
from contextlib import closing
from functools import cache
from pathlib import Path

from rag_cli.evaluate.sets import json_lines
from rag_cli.jobs.verify import in_text, verify
from rag_cli.models.loader import Models
from rag_cli.settings import Settings
from rag_cli.text.visible import visible

FAITHFUL = ("paraphrase", "conversion")


@cache
def documents(folder):
    if (folder / "files").is_dir():
        return {path.name: path.read_text(encoding="utf-8") for path in (folder / "files").iterdir()}
    return {record["_id"]: record["text"] for _, record in json_lines(folder / "corpus.jsonl")}


def pairs(data, half):
    for _, row in json_lines(Path(__file__).with_name("claims.jsonl")):
        if row["half"] == half:
            text, edit = documents(data / row["set"])[row["document"]], row.get("edit")
            edited = edit and visible(text[slice(*edit["span"])].replace(edit["old"], edit["new"]), "markdown")
            yield row["kind"], row.get("claim", edited), text[slice(*row["span"])]


def main(data, half="test", show=False):
    results = defaultdict(list)
    with closing(Models(Settings.resolve())) as models:
        for kind, claim, source in pairs(Path(data), half):
            checked = verify(claim, in_text(source), models, lambda *_: None)
            results[kind].append(is_right := checked.supported == (kind in FAITHFUL))
            if show and not is_right:
                notes = [claim.note for claim in checked.claims if claim.note]
                print(f"{kind}: {claim}", *notes, *(citation.quote for citation in checked.citations), sep="\n    ")
    for kind, rights in results.items():
        print(f"{kind:11} {'passed' if kind in FAITHFUL else 'caught'} {sum(rights)} of {len(rights)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
