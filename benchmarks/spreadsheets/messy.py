"""Exports as programs and people really save them, with questions that nothing is fitted on. They are model-labelled.

The answers are worked out from the records, before those are written to files.
"""

import calendar
import csv
import random
from collections import Counter
from datetime import date, timedelta
from statistics import mean

import openpyxl

VENDORS = {
    "Total Hygiene Supplies": "Cleaning", "Toplight Electrical": "Maintenance", "Adobe Systems": "Software",
    "Greenway Catering": "Catering", "Highest Standard Roofing": "Maintenance", "Pearson Education": "Textbooks",
    "Citylink Coaches": "Trips", "British Gas": "Utilities", "Average Bear Theatre": "Trips",
}  # fmt: skip
MERCHANTS = {"Lidl": (8, 70), "Netflix": (11, 12), "Shell": (30, 80), "Pret A Manger": (3, 12), "Decathlon": (15, 220)}


def save(path, rows, delimiter=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)


def ranked(pairs):
    sums = Counter()
    for name, figure in pairs:
        sums[name] += figure
    return [name for name, _ in sums.most_common()]


def school(docs, rng):
    """A file a month. Columns come, go and move, dates are spelt three ways, and some files end in a total."""
    paid = []
    for month in range(1, 7):
        days = sorted(date(2024, month, rng.randint(1, 28)) for _ in range(40))
        own = [(day, rng.choice(list(VENDORS)), rng.randrange(5000, 900_000) / 100) for day in days]
        paid += own
        form = ("%d/%m/%Y", "%Y-%m-%d", "%d-%b-%y")[month % 3]
        names = ["Date", "Vendor" if month != 4 else "Vendor name", "Catagory" if month == 2 else "Category"]
        rows = [[*names, "Voucher no", "Amount"]]
        for day, vendor, amount in own:
            spelt = f"{vendor.upper()} LTD" if month > 3 else vendor
            rows.append([day.strftime(form), spelt, VENDORS[vendor], rng.randrange(10**6, 10**7), f"£{amount:,.2f}"])
        rows += [["", "", "", "Total", f"£{sum(row[2] for row in own):,.2f}"]] if month % 2 else []
        rows = [[row[4], *row[:4]] for row in rows] if month == 6 else rows
        rows = [[*row, "Notes" if not n else ""] for n, row in enumerate(rows)] if month == 5 else rows
        save(docs / f"school/invoices-{calendar.month_abbr[month].lower()}-2024.csv", [["Invoices paid"], [], *rows])

    def total(test):
        return sum(amount for day, vendor, amount in paid if test(day.month, vendor))

    return {
        "what did the invoices come to in april": total(lambda month, _: month == 4),
        "total of all invoices": total(lambda *_: True),
        "how much has adobe been paid": total(lambda _, vendor: "Adobe" in vendor),
        "what have we spent on catering": total(lambda _, vendor: VENDORS[vendor] == "Catering"),
        "maintenance costs in february": total(lambda month, vendor: (month, VENDORS[vendor]) == (2, "Maintenance")),
        "invoice total for march through may": total(lambda month, _: 3 <= month <= 5),
        "top 3 vendors": ranked((vendor, amount) for _, vendor, amount in paid)[:3],
        "which category costs the most": ranked((VENDORS[vendor], amount) for _, vendor, amount in paid)[0],
        "which month had the biggest invoice total": ranked((f"{day:%B}", amount) for day, _, amount in paid)[0],
        "largest invoice amount": max(amount for *_, amount in paid),
        "how many invoices were above 8k": sum(amount > 8000 for *_, amount in paid),
        "average pearson invoice": mean(amount for _, vendor, amount in paid if "Pearson" in vendor),
        "how many invoices from total hygiene": sum("Hygiene" in vendor for _, vendor, _ in paid),
        "what did the invoices come to in october": [],
        "how much has xerox been paid": [],
    }


def bank(docs, rng):
    """Three downloads whose dates overlap, one of them twice, with debits and credits told apart by a column."""
    rows = []
    for day in (date(2025, 7, 1) + timedelta(n) for n in range(120)):
        merchant = rng.choice(list(MERCHANTS))
        rows.append((day, merchant, "Debit", round(rng.uniform(*MERCHANTS[merchant]), 2)))
        rows += [(day, "Northwind Payroll", "Credit", 2150.75)] if day.day == 25 else []
    for name, (start, end) in {"a": (0, 55), "b": (45, 100), "b (1)": (45, 100), "c": (90, None)}.items():
        cells = [(f"{day:%d.%m.%Y}", who, kind, f"{size:.2f}".replace(".", ",")) for day, who, kind, size in rows]
        save(docs / f"bank/download-{name}.csv", [("Booked", "Merchant", "Type", "Value"), *cells[start:end]], ";")
    spent = [(day, who, size) for day, who, kind, size in rows if kind == "Debit"]
    return {
        "how much did I spend at lidl": sum(size for _, who, size in spent if who == "Lidl"),
        "how much did I spend in august 2025": sum(size for day, _, size in spent if day.month == 8),
        "how many times did I go to pret": sum(who == "Pret A Manger" for _, who, _ in spent),
        "what has netflix cost me": sum(size for _, who, size in spent if who == "Netflix"),
        "which merchant do I spend the most at": ranked((who, size) for _, who, size in spent)[0],
        "how much did northwind pay me": sum(size for *_, kind, size in rows if kind == "Credit"),
        "most I ever paid at decathlon": max(size for _, who, size in spent if who == "Decathlon"),
        "when did I last fill up at shell": max(day for day, who, _ in spent if who == "Shell"),
        "how much did I spend at ikea": [],
    }


def timesheets(docs, rng):
    """A workbook a quarter, with a summary sheet, a hidden backup, clients written once, and hours shown rounded."""
    worked = []
    (docs / "work").mkdir(parents=True, exist_ok=True)
    for quarter in (1, 2):
        own = [
            (
                client,
                date(2023, 3 * quarter - n % 3, n + 1),
                rng.choice(["Design", "Meetings"]),
                rng.randrange(5, 80) / 10,
            )
            for client in ("Halcyon", "Marlow Press", "Orchid Labs")
            for n in range(12)
        ]
        worked += own
        book = openpyxl.Workbook()
        book.active.title = "Summary"
        for row in (("Quarter", f"Q{quarter}"), ("Prepared by", "Accounts"), ("Status", "Final")):
            book.active.append(row)
        for name in ("Hours", "Backup"):
            sheet = book.create_sheet(name)
            sheet.append(("Client", "Day", "Task", "Hours"))
            for n, (client, *rest) in enumerate(own):
                sheet.append((None if n % 12 else client, *rest))
                sheet.cell(n + 2, 4).number_format = "0"
            sheet.append(("All clients", None, None, sum(row[3] for row in own)))
        book["Backup"].sheet_state = "hidden"
        book.save(docs / f"work/timesheet-q{quarter}.xlsx")
    return {
        "how many hours did I log altogether": sum(row[3] for row in worked),
        "hours for marlow press": sum(row[3] for row in worked if row[0] == "Marlow Press"),
        "how many hours went on meetings": sum(row[3] for row in worked if row[2] == "Meetings"),
        "which client took the most hours": ranked((row[0], row[3]) for row in worked)[0],
        "design hours for orchid in may": sum(
            r[3] for r in worked if (r[0][0], r[1].month, r[2]) == ("O", 5, "Design")
        ),
        "how many hours for zenith": [],
    }


def write(docs):
    """Write the files, and give each question's answer, which is empty where the files have none."""
    return {q: answer for make in (school, bank, timesheets) for q, answer in make(docs, random.Random(0)).items()}
