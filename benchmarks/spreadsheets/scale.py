"""Times a sum over a large spreadsheet beside an ordinary question: scale.py WORK [ROWS] [ROUNDS]

The spreadsheet is indexed by keyword only, since embedding it takes far longer and does not change the sum.
The question then names it with --in: a word that stands in every chunk does not lead the keyword search there.
"""

import random
import resource
import subprocess
import sys
from pathlib import Path

import everyday

sys.path.append(str(Path(__file__).parents[1]))
from measure import RAG, measure, spread

PROSE = "How much notice must I give to end the tenancy?"
SUM = "how much went on groceries in March?"


def export(path, size):
    """Write the file, and give the sum that is asked for."""
    rng, wanted = random.Random(0), 0
    rows = []
    for kind in rng.choices(list(everyday.SHOPS), k=size):
        day, pence = everyday.day(rng), rng.randrange(100, 20_000)
        rows.append((day, rng.choice(everyday.SHOPS[kind][0]), kind, f"£{pence / 100:.2f}"))
        wanted += pence if kind == "Groceries" and day.month == 3 else 0
    everyday.save(path, ("Date", "Description", "Category", "Amount"), rows)
    return f"£{wanted / 100:,.2f}".removesuffix(".00")


def with_processor_time(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = measure(*command)
    return cost.seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, cost.megabytes


def report(name, costs):
    seconds, processor, megabytes = zip(*costs, strict=True)
    print(f"{name:32} {spread(seconds)} s, {spread(processor)} s of CPU, {max(megabytes):.0f} MB", flush=True)


def main(work, size="500000", rounds="5"):
    work = Path(work)
    work.mkdir(parents=True, exist_ok=True)
    small, large = (("--index", work / name) for name in ("prose", "both"))
    for index in (small, large):
        measure(RAG, "index", Path(__file__).parents[2] / "examples/docs", *index)
    wanted = export(work / "export.csv", int(size))
    report("indexing", [with_processor_time(RAG, "index", work / "export.csv", "--no-embed", *large)])
    named = (SUM, "--in", work / "export.csv", *large)
    said = subprocess.run([RAG, "ask", *named, "--short"], capture_output=True, text=True, check=False).stdout
    print(f"The sum is {wanted}, and rag says {said.strip()}")
    asks = {"prose": (PROSE, *small), "prose, beside the spreadsheet": (PROSE, *large), "the sum": named}
    costs = [[with_processor_time(RAG, "ask", *ask) for ask in asks.values()] for _ in range(int(rounds))]
    for name, own in zip(asks, zip(*costs, strict=True), strict=True):
        report(name, own)


if __name__ == "__main__":
    main(*sys.argv[1:])
