"""Five spreadsheets, some prose, and 60 everyday questions about them. The questions are model-labelled.

Each answer is worked out here in plain Python from the records, before they are written as cells.
"""

import csv
import random
from collections import Counter
from datetime import date, timedelta
from statistics import mean
from types import SimpleNamespace as Row

from openpyxl import Workbook

SHOPS = {
    "Groceries": (["TESCO STORES 2041", "SAINSBURYS S/MKT", "ALDI 77", "LIDL GB"], 4, 90),
    "Eating out": (["PRET A MANGER", "NANDOS", "COSTA COFFEE", "DELIVEROO"], 3, 45),
    "Transport": (["TFL TRAVEL", "SHELL PETROL", "UBER TRIP", "TRAINLINE"], 2, 70),
    "Shopping": (["AMAZON MKTPLACE", "JOHN LEWIS", "ARGOS"], 5, 240),
    "Entertainment": (["NETFLIX.COM", "SPOTIFY", "ODEON CINEMAS"], 6, 30),
}
PEOPLE = ["Priya Nair", "Tom Becker", "Ana Sousa", "Wei Zhang", "Omar Haddad", "Grace Okafor"]
STARS = """Apollo Borealis Cobalt Dynamo Ember Falcon Granite Harbor Indigo Juniper Kestrel Lantern Meridian Nimbus Onyx
Pioneer Quartz Redwood Summit Tundra Umbra Vertex Willow Xenon Yarrow Zephyr Atlas Beacon Cedar Delta"""
GOODS = {
    "Tools": ["Claw hammer", "Cordless drill", "Hand saw", "Spirit level", "Tape measure", "Socket set", "Chisel"],
    "Paint": ["White emulsion", "Wood stain", "Primer", "Masking tape", "Roller tray", "Gloss black"],
    "Garden": ["Hose reel", "Spade", "Wheelbarrow", "Secateurs", "Compost bag", "Rake", "Watering can", "Trowel"],
    "Electrical": ["Extension lead", "LED bulb", "Fuse pack", "Smoke alarm", "Cable clips"],
}
CLIENTS = ["Müller GmbH", "Northwind Traders", "Blue Fern Studio", "Café Lumière", "Harbour Dental"]
PROSE = {
    "budget-notes.md": "# Budget notes\n\nWe try to keep groceries under £400 a month. Eating out is a treat for "
    "Fridays.\n\nThe overdraft limit on the current account is £750, and the bank charges 39.9% on it.\n",
    "project-handbook.md": "# Project handbook\n\nA project lead reports progress every second Monday. A project is "
    "put on hold when its sponsor leaves.\n\nBudgets over $150,000 need the approval of the finance director.\n",
    "terms.md": "# Terms of business\n\nClients must pay an invoice within 30 days. A late invoice carries a fee of "
    "€40.\n\nDamaged stock goes back to the supplier within two weeks.\n",
    "training-plan.md": "# Training plan\n\nRest for two days after a race. Replace running shoes every 700 km.\n",
}
PROSE_QUESTIONS = [
    "what's the overdraft limit?",
    "how much do we try to keep groceries under?",
    "how often does a project lead report progress?",
    "who approves budgets over $150,000?",
    "when is a project put on hold?",
    "how many days do clients have to pay an invoice?",
    "what is the fee for a late invoice?",
    "what happens to damaged stock?",
    "how many days should I rest after a race?",
    "when should I replace my running shoes?",
]
UNANSWERABLE = [
    "how much did I spend on skiing in March?",
    "how much went to Waitrose?",
    "how many projects does Henrietta lead?",
    "how many plumbing products do we have?",
    "total invoiced to Globex?",
    "how many km did I run in Portugal?",
]


def day(rng, days=365):
    return date(2025, 1, 1) + timedelta(rng.randrange(days))


def total(rows, field):
    return sum(getattr(row, field) for row in rows)


def top(rows, group, field=None):
    sums = Counter()
    for row in rows:
        sums[group(row)] += getattr(row, field) if field else 1
    (name, most), (_, second) = sums.most_common(2)
    assert most != second, "a tie has no one answer"
    return name


def save(path, header, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows])


def bank(folder, rng):
    rows = []
    for month in range(1, 13):
        rows.append(Row(on=date(2025, month, 25), shop="ACME LTD SALARY", kind="Income", out=-3850.0))
        rows.append(Row(on=date(2025, month, 1), shop="OAKWOOD LETTINGS", kind="Rent", out=950.0 + 5 * month))
    for kind in rng.choices(list(SHOPS), [5, 4, 3, 1, 1], k=876):
        shops, low, high = SHOPS[kind]
        rows.append(Row(on=day(rng), shop=rng.choice(shops), kind=kind, out=round(rng.uniform(low, high), 2)))
    rows.sort(key=lambda r: r.on)
    cells = [(f"{r.on:%d/%m/%Y}", r.shop, r.kind, f"{'-' if r.out > 0 else ''}£{abs(r.out):,.2f}") for r in rows]
    save(folder / "bank-export.csv", ("Date", "Description", "Category", "Amount"), cells)
    spent = [r for r in rows if r.out > 0]
    food = [r for r in rows if r.kind == "Groceries"]
    march, april = ([r for r in food if r.on.month == month] for month in (3, 4))
    return {
        "how much went on groceries in March?": total(march, "out"),
        "what did I spend at tesco altogether?": total([r for r in rows if "TESCO" in r.shop], "out"),
        "how many times did I get an uber?": sum("UBER" in r.shop for r in rows),
        "what was my biggest amazon order?": max(r.out for r in rows if "AMAZON" in r.shop),
        "which category did I spend the most on?": top(spent, lambda r: r.kind, "out"),
        "how much did I spend in July?": total([r for r in spent if r.on.month == 7], "out"),
        "what's my average grocery shop?": mean(r.out for r in food),
        "when did I last go to Nandos?": max(r.on for r in rows if r.shop == "NANDOS"),
        "how much salary came in over the year?": 12 * 3850,
        "difference between groceries in March and April?": abs(total(march, "out") - total(april, "out")),
        "how many payments over £200 did I make?": sum(r.out > 200 for r in spent),
        "how much on resturants and eating out since October?": total(
            [r for r in rows if r.kind == "Eating out" and r.on.month >= 10], "out"
        ),
    }


def projects(folder, rng):
    rows = [
        Row(
            name=name,
            lead=rng.choice(PEOPLE),
            team=rng.choice(["Marketing", "Engineering", "Operations", "Finance"]),
            status=rng.choice(["In progress", "In progress", "Completed", "On hold", "Cancelled"]),
            budget=budget * 500,
            done=rng.randrange(5, 100, 5),
            due=day(rng, 600),
        )
        for name, budget in zip(STARS.split(), rng.sample(range(20, 400), 30), strict=True)
    ]
    book = Workbook()
    book.active.title = "Projects"
    book.active.append(["Project", "Lead", "Department", "Status", "Budget", "Progress", "Deadline"])
    for r in rows:
        book.active.append([r.name, r.lead, r.team, r.status, r.budget, f"{r.done}%", r.due])
    book.save(folder / "projects.xlsx")
    going = [r for r in rows if r.status == "In progress"]
    return {
        "who leads the most projects?": top(rows, lambda r: r.lead),
        "how many projects are on hold?": sum(r.status == "On hold" for r in rows),
        "what's the total budget for engineering?": total([r for r in rows if r.team == "Engineering"], "budget"),
        "which project has the biggest budget?": max(rows, key=lambda r: r.budget).name,
        "who's in charge of Kestrel?": next(r.lead for r in rows if r.name == "Kestrel"),
        "how many projects does priya have?": sum(r.lead == "Priya Nair" for r in rows),
        "which project is due first?": min(rows, key=lambda r: r.due).name,
        "average budget of the projects in progress": mean(r.budget for r in going),
        "how many projects have a deadline in 2026?": sum(r.due.year == 2026 for r in rows),
        "what are the top 3 projects by budget?": [r.name for r in sorted(rows, key=lambda r: -r.budget)[:3]],
        "what percentage of projects are completed?": 100 * mean(r.status == "Completed" for r in rows),
        "how many projects aren't cancelled?": sum(r.status != "Cancelled" for r in rows),
    }


def stock(folder, rng):
    goods = [(kind, name) for kind, names in GOODS.items() for name in names]
    rows = [
        Row(
            name=name,
            kind=kind,
            supplier=rng.choice(["Brightline", "Hartley & Co", "Norco Supplies"]),
            left=0 if n % 9 == 4 else rng.randrange(1, 180),
            price=round(rng.uniform(1, 95), 2),
            reorder=rng.choice([10, 20, 40]),
        )
        for n, (kind, name) in enumerate(goods)
    ]
    header = ("SKU", "Product", "Category", "Supplier", "Qty in stock", "Unit price", "Reorder level")
    cells = [
        (f"HW-{n}", r.name, r.kind, r.supplier, r.left, f"${r.price:.2f}", r.reorder) for n, r in enumerate(rows, 101)
    ]
    save(folder / "inventory.csv", header, cells)
    return {
        "how many wheelbarrows have we got left?": next(r.left for r in rows if r.name == "Wheelbarrow"),
        "what's the most expensive product?": max(rows, key=lambda r: r.price).name,
        "cheapest thing in the garden category?": min(
            (r for r in rows if r.kind == "Garden"), key=lambda r: r.price
        ).name,
        "how many products come from Hartley?": sum(r.supplier == "Hartley & Co" for r in rows),
        "total units in stock?": total(rows, "left"),
        "which products are out of stock?": [r.name for r in rows if not r.left],
        "how many different suppliers do we use?": 3,
        "what does a cordless drill cost?": next(r.price for r in rows if r.name == "Cordless drill"),
        "average price of the tools?": mean(r.price for r in rows if r.kind == "Tools"),
        "how many products are below their reorder level?": sum(r.left < r.reorder for r in rows),
        "what's all our stock worth?": sum(r.left * r.price for r in rows),
        "how many items cost less than $20?": sum(r.price < 20 for r in rows),
    }


def invoices(folder, rng):
    days = sorted(day(rng) for _ in range(80))
    rows = [
        Row(
            id=f"INV-{n}",
            on=on,
            client=rng.choice(CLIENTS),
            net=rng.randrange(9000, 480000) / 100,
            paid=rng.random() < 0.75,
        )
        for n, on in enumerate(days, 1001)
    ]

    def euros(amount):
        return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))

    cells = [(r.id, f"{r.on:%d.%m.%Y}", r.client, euros(r.net), "Yes" if r.paid else "No") for r in rows]
    cells.append(("Total", "", "", euros(total(rows, "net")), ""))
    save(folder / "invoices.csv", ("Invoice", "Issued", "Client", "Amount", "Paid"), cells, delimiter=";")
    of = {client: [r for r in rows if r.client == client] for client in CLIENTS}
    return {
        "how much have we invoiced in total?": total(rows, "net"),
        "how many invoices are still unpaid?": sum(not r.paid for r in rows),
        "who's our biggest client?": top(rows, lambda r: r.client, "net"),
        "how much did we bill muller?": total(of["Müller GmbH"], "net"),
        "what was the largest invoice amount?": max(r.net for r in rows),
        "how many invoices went out in Q2?": sum(4 <= r.on.month <= 6 for r in rows),
        "how much has Northwind not paid yet?": total([r for r in of["Northwind Traders"] if not r.paid], "net"),
        "who was INV-1042 for?": rows[41].client,
        "which month did we invoice the most money?": top(rows, lambda r: f"{r.on:%B}", "net"),
        "when was the first invoice to Blue Fern?": of["Blue Fern Studio"][0].on,
        "what share of the invoiced amount is Harbour Dental?": 100
        * total(of["Harbour Dental"], "net")
        / total(rows, "net"),
        "how many invoices were between 1000 and 2000 euros?": sum(1000 <= r.net <= 2000 for r in rows),
    }


def workouts(folder, rng):
    rows = []
    for offset in sorted(rng.sample(range(365), 140)):
        sport = rng.choice(["Run", "Run", "Cycle", "Swim"])
        km = round(rng.uniform(*{"Run": (3, 22), "Cycle": (12, 80), "Swim": (0.5, 3)}[sport]), 2)
        minutes = round(km * {"Run": 5.8, "Cycle": 2.4, "Swim": 24}[sport])
        on = date(2025, 1, 1) + timedelta(offset)
        rows.append(
            Row(
                on=on,
                sport=sport,
                km=km,
                minutes=minutes,
                burnt=minutes * 9 + rng.randrange(60),
                pulse=rng.randrange(118, 172),
            )
        )
    header = ("Date", "Activity", "Distance (km)", "Duration (min)", "Calories", "Avg heart rate")
    save(
        folder / "workouts.tsv",
        header,
        [(f"{r.on:%m/%d/%Y}", r.sport, r.km, r.minutes, r.burnt, r.pulse) for r in rows],
        delimiter="\t",
    )
    runs, rides, swims = ([r for r in rows if r.sport == sport] for sport in ("Run", "Cycle", "Swim"))
    may, june = (total([r for r in runs if r.on.month == month], "km") for month in (5, 6))
    return {
        "how far did I run in May?": may,
        "how many times did I go swimming?": len(swims),
        "what's the furthest I've cycled?": max(r.km for r in rides),
        "how many calories did I burn in total?": total(rows, "burnt"),
        "when was my longest run?": max(runs, key=lambda r: r.km).on,
        "average heart rate on my runs?": mean(r.pulse for r in runs),
        "which activity do I do most often?": top(rows, lambda r: r.sport),
        "how many runs were over 10 km?": sum(r.km > 10 for r in runs),
        "how many minutes did I spend cycling in August?": total([r for r in rides if r.on.month == 8], "minutes"),
        "when was my most recent swim?": swims[-1].on,
        "how many workouts did I do before March?": sum(r.on.month < 3 for r in rows),
        "by what percent did my running distance change from May to June?": 100 * (june - may) / may,
    }


def write(folder):
    """Write the files, and give each question with its answer."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in PROSE.items():
        (folder / name).write_text(text, encoding="utf-8")
    sheets = (bank, projects, stock, invoices, workouts)
    return {question: answer for sheet in sheets for question, answer in sheet(folder, random.Random(7)).items()}
