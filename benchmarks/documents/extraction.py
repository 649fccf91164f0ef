"""Fills a table from 20 invented documents and 3 fields: extraction.py WORK [--kind leases|offers] [--seed N]

Each document words its facts in one of several ways, and leaves out about a quarter. Beside each fact stands a near
miss, such as the deposit beside the rent. A cell is right if it has the value, or is empty where there is none.
The people, firms and places are invented. The job offers are for tuning, and the leases are the measure.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import rag_cli

DOCUMENTS, ABSENT = 20, 0.25
NAMES = ["Odile Marsh", "Tomas Reyle", "Priya Hallam", "Jon Achebe", "Wren Castell", "Ilse Novak", "Marco Tull"]
PLACES = ["Alder Row", "Quay Street", "Mill Lane", "Heron Court", "Tanner's Yard", "Kiln Road"]
SPANS = ["one month", "two months", "three months", "six weeks", "28 days", "60 days", "four weeks"]
DAYS = [f"{day} {month} 2025" for day in (1, 3, 15) for month in ("February", "April", "June", "September")]


def money(low, high, step):
    return [f"£{amount:,}" for amount in range(low, high, step)]


# For each field: its question, its heading, its values, the ways to state it, and the near misses.
KINDS = {
    "leases": {
        "rent": ("What is the rent?", "Payments", money(650, 2400, 25), [
            "The rent is {} a month, due on the first day of each month.",
            "The tenant shall pay {} per calendar month by standing order.",
            "Monthly rent: {}",
            "In return for the use of the flat, a rent of {} is payable monthly in advance.",
        ], [
            "A deposit of {} is held in a protection scheme.",
            "The tenant pays a holding fee of {} on signing.",
            "Rent that is late bears interest. Repairs that cost over {} need the owner's consent.",
        ]),
        "notice": ("How much notice must be given?", "Ending the tenancy", SPANS, [
            "Either party may end the tenancy by giving {} of notice in writing.",
            "The notice period is {}.",
            "To leave, the tenant must tell the landlord at least {} beforehand.",
            "This agreement can be terminated on written notice of not less than {}.",
        ], [
            "The deposit is returned within {} of the last day.",
            "Belongings that are left behind are stored for {}.",
        ]),
        "start": ("When does the tenancy begin?", "Term", DAYS, [
            "The tenancy begins on {}.",
            "The term commences on {} and runs for twelve months.",
            "Start date: {}",
            "The flat is let from {} for one year.",
        ], [
            "The boiler was last serviced on {}.",
            "The inventory was drawn up on {}.",
        ]),
    },
    "offers": {
        "salary": ("What is the salary?", "Pay", money(24000, 70000, 500), [
            "Your salary will be {} a year.",
            "You will be paid {} per annum, in twelve equal parts.",
            "Annual salary: {}",
            "We offer a starting salary of {}, reviewed each spring.",
        ], [
            "We will meet moving costs of up to {}.",
            "Life cover of {} is provided.",
            "Your salary is paid on the last working day. The team has a training budget of {}.",
        ]),
        "probation": ("How long is the probation period?", "First months", SPANS, [
            "The probation period is {}.",
            "You will be on probation for {}.",
            "The first {} are a trial period.",
            "Your appointment is subject to a probationary period of {}.",
        ], [
            "Please reply within {}.",
            "The induction course lasts {}.",
        ]),
        "manager": ("Who is the line manager?", "Your team", NAMES, [
            "Your line manager will be {}.",
            "You will report to {}.",
            "Manager: {}",
            "{} leads the team and will manage your work.",
        ], [
            "{} in the front office will give you a pass.",
            "Questions about the pension go to {}.",
        ]),
    },
}  # fmt: skip
FILLER = [
    "This document is governed by the law of England and Wales.",
    "Any change to these terms must be made in writing and signed by both sides.",
    "Personal details are kept safely and are not passed to anyone else.",
    "Smoking is not allowed anywhere in the building.",
    "Keys and passes must not be copied or lent.",
]


def document(kind, rng):
    """Its text, and each field's value or None."""
    title = "Tenancy agreement" if kind == "leases" else "Offer of employment"
    parts, values, has_headings = [f"# {title}, {rng.randint(2, 90)} {rng.choice(PLACES)}"], {}, rng.random() < 0.7
    for name, (_, heading, choices, wordings, misses) in rng.sample(list(KINDS[kind].items()), 3):
        value, other = rng.sample(choices, 2)
        values[name] = None if rng.random() < ABSENT else value
        miss, hit = rng.choice(misses).format(other), rng.choice(wordings).format(value)
        said = [miss, hit] if values[name] else [miss]
        rng.shuffle(said)
        parts += [f"## {heading}", *said] if has_headings else said
    return "\n\n".join([*parts, *(["## General"] if has_headings else []), " ".join(rng.sample(FILLER, 3))]), values


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--kind", choices=KINDS, default="leases")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng, folder, wanted = random.Random(given.seed), given.work / f"{given.kind}-{given.seed}", {}
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(DOCUMENTS):
        text, wanted[f"{number:02}.md"] = document(given.kind, rng)
        (folder / f"{number:02}.md").write_text(text, encoding="utf-8")
    with rag_cli.Index.open(folder / ".rag", create=True) as index:
        index.add(folder)
        rows = index.extract({name: field[0] for name, field in KINDS[given.kind].items()})
    counts = Counter()
    for row in rows:
        for name, cell in row.fields.items():
            value = wanted[row.path.name][name]
            is_right = value.lstrip("£") in (cell.value or "") if value else cell.value is None
            counts[result := "right" if is_right else "filled wrongly" if cell.value else "left empty"] += 1
            counts["have no value"] += value is None
            if not is_right:
                print(f"{row.path.name} {name}: {result} ({cell.value}, for {value})")
    print(", ".join(f"{count} {result} ({count / (3 * DOCUMENTS):.0%})" for result, count in counts.most_common()))


if __name__ == "__main__":
    main()
