"""A random spreadsheet of one of the kinds in practice.toml."""

import csv
from datetime import date, timedelta

FIRST = [
    "Maya", "Jonas", "Leila", "Carlos", "Ingrid", "Kofi", "Hana", "Victor", "Noor", "Felix", "Rosa", "Dmitri", "Aisha",
    "Liam", "Yuki", "Bruno", "Elena", "Samir",
]  # fmt: skip
LAST = [
    "Patel", "Novak", "Kim", "Duarte", "Olsen", "Mensah", "Sato", "Reyes", "Karim", "Weber", "Conti", "Volkov",
    "Bello", "Byrne", "Mori", "Costa", "Petrov", "Aziz",
]  # fmt: skip


class UnsuitedError(Exception):
    """This kind of question cannot be asked of this sheet, or has no one answer."""


class Sheet:
    def __init__(self, kind, rng):
        self.rng, self.kind = rng, kind
        self.columns = [column | {"name": self.pick(column["header"])} for column in kind["columns"]]
        keys = self.of("key")
        size = (
            len(keys[0]["values"].split("|"))
            if keys and "values" in keys[0]
            else 18
            if keys and "people" in keys[0]
            else 70
        )
        self.rows = [{} for _ in range(size)]
        for column in self.columns:
            for row, value in zip(self.rows, self.values(column, size), strict=True):
                row[column["name"]] = value

    def pick(self, alternatives):
        if alternatives is None:
            raise UnsuitedError
        return self.rng.choice(alternatives.split("|"))

    def of(self, kind, having="name"):
        return [column for column in self.columns if column["type"] == kind and having in column]

    def one(self, kind, having="name"):
        if not (columns := self.of(kind, having)):
            raise UnsuitedError
        return self.rng.choices(columns, [3 if "total" in column else 1 for column in columns])[0]

    def values(self, column, size):
        rng = self.rng
        people = [f"{a} {b}" for a, b in zip(rng.sample(FIRST, 18), rng.sample(LAST, 18), strict=True)]
        named = people if "people" in column else column.get("values", "").split("|")
        if column["type"] == "key":
            return [f"{column['code']}{n + 310}" for n in range(size)] if "code" in column else named
        if column["type"] == "category":
            return rng.choices(named[:5] if "people" in column else named, k=size)
        if column["type"] == "flag":
            return rng.choices(["Yes", "No"], [2, 1], k=size)
        if column["type"] == "date":
            days = [
                date(2025, 1, 1) + timedelta(n + (200 if "ahead" in column else 0))
                for n in rng.sample(range(365), size)
            ]
            return sorted(days, reverse=rng.random() < 0.3) if column in self.columns[:2] else days
        figures = [float(round(rng.uniform(*column["range"]), 0 if "whole" in column else 2)) for _ in range(size)]
        if "none" in column:
            figures[2] = figures[9] = 0.0
        if "sparse" in column:
            return [figure if (n % 6 == 0) == column["sparse"] else None for n, figure in enumerate(figures)]
        return (
            [figure * 9 if n % 9 == 0 else -figure for n, figure in enumerate(figures)]
            if "outgoing" in column
            else figures
        )

    def save(self, path):
        sign, form = self.pick("||£|$|€"), self.pick("%Y-%m-%d|%d/%m/%Y|%m/%d/%Y|%d %b %Y")

        def cell(column, value):
            if isinstance(value, float):
                start = ("-" if value < 0 else "") + (sign if "money" in column else "")
                return f"{start}{abs(value):.{0 if 'whole' in column else 2}f}"
            return value.strftime(form) if isinstance(value, date) else value

        with path.open("w", newline="", encoding="utf-8") as file:
            cells = [[cell(column, row[column["name"]]) for column in self.columns] for row in self.rows]
            csv.writer(file).writerows([[column["name"] for column in self.columns], *cells])
