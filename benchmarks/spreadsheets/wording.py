"""The conditions of a generated question: the rows that they keep, and the words that say so."""

import calendar
from collections import defaultdict
from datetime import timedelta

from sheets import UnsuitedError

STRANGE = [
    "yachts", "Narnia", "pottery", "Zorblax", "fireworks", "Peru", "knitting", "Gandalf", "dentists", "lottery",
    "Tokyo", "plumbers", "piano", "Quentin", "alpacas", "furniture", "Hogwarts", "jewellery", "tennis", "Barnaby",
    "chemistry", "vinyl", "Sweden", "toys", "childcare", "Umbrella", "perfume", "Winifred", "golf", "Target",
    "massages", "bicycles", "Kenya", "haircuts", "wine", "Marcus", "charity", "antiques", "Nigel", "cigarettes",
    "pharmacy", "Oslo", "cheese", "camping", "Sephora", "laundry", "Beatrix", "puzzles", "aquarium", "Denver",
]  # fmt: skip
ABOVE = {"over {n}|more than {n}|above {n}|greater than {n}|bigger than {n}|exceeding {n}|"
         "larger than {n}|higher than {n}": float.__gt__,
         "under {n}|less than {n}|below {n}|smaller than {n}|lower than {n}|fewer than {n}": float.__lt__,
         "at least {n}|{n} or more|no less than {n}|{n} and up": float.__ge__,
         "at most {n}|{n} or less|no more than {n}|up to {n}": float.__le__}  # fmt: skip


class Question:
    """One question being made: its conditions narrow `rows`, and add words before and after the noun."""

    def __init__(self, sheet):
        self.sheet, self.rng, self.pick, self.one = sheet, sheet.rng, sheet.pick, sheet.one
        self.rows, self.before, self.after, self.used, self.strange = sheet.rows, "", "", [], False
        self.noun = self.pick(sheet.kind["nouns"])
        self.high = self.rng.random() < 0.65

    def keep(self, column, test):
        self.used.append(column)
        self.rows = [row for row in self.rows if row[column["name"]] is not None and test(row[column["name"]])]

    def say(self, column, value):
        """A value as someone would type it: in part, in lower case, misspelt, by another word, or not there at all."""
        chance = self.rng.random()
        if chance < 0.13:
            self.strange = True
            return self.rng.choice(STRANGE)
        if value in column.get("alias", {}) and chance < 0.4:
            return self.pick(column["alias"][value])
        partial = "people" in column or value.isupper() or value.endswith(("Ltd", "Bros", "Sons"))
        text = value.split()[0] if partial and chance < 0.8 else value
        if chance > 0.95 and len(text) > 6 and "code" not in column:
            text = text[:4] + text[5:]
        return text.lower() if self.rng.random() < 0.6 else text.title()

    def named(self, column):
        if column in self.used or not self.rows:
            raise UnsuitedError
        value = self.rng.choice(self.rows)[column["name"]]
        self.keep(column, lambda cell: cell == value)
        return self.say(column, value)

    def by_category(self, noun):
        column = self.one("category", "where")
        phrase, chance = self.pick(column["where"]), self.rng.random()
        if column in self.used or (phrase.endswith("_") and not noun):
            raise UnsuitedError
        if chance < 0.16:
            a, b = self.two(column)
            if chance < 0.08:
                self.keep(column, lambda cell: cell != a)
                self.after += (
                    f" {self.pick('excluding|apart from|other than|except|not counting|besides|without|but not')} "
                    f"{self.say(column, a)}"
                )
                return
            self.keep(column, lambda cell: cell in (a, b))
            said = f"{self.say(column, a)} {self.pick('and|or')} {self.say(column, b)}"
        else:
            said = self.named(column)
        if phrase.endswith("_"):
            self.before += phrase[:-1].format(v=said)
        else:
            self.after += " " + phrase.format(v=said)

    def two(self, column):
        if len(values := sorted({row[column["name"]] for row in self.rows})) < 2 or column in self.used:
            raise UnsuitedError
        return self.rng.sample(values, 2)

    def by_date(self, noun):
        column = self.one("date")
        if column in self.used or not self.rows or (column not in self.sheet.columns[:2] and not noun):
            raise UnsuitedError
        day = self.rng.choice(self.rows)[column["name"]]
        start = day.replace(day=1)
        end = (start + timedelta(32)).replace(day=1)
        later = end + timedelta(40)
        month = day.strftime(self.pick("%B|%B|%B|%b|%B %Y"))
        to = f"{later:%B}"
        quarter = (day.month + 2) // 3
        ordinal = ["first", "second", "third", "fourth"][quarter - 1]
        options = [
            *[(f"in {month}|in {month}|during {month}|for {month}", lambda d: start <= d < end)] * 6,
            (f"since {month}|from {month} on|from {month} onwards|since the start of {month}", lambda d: d >= start),
            *[(f"before {month}|before {month}|prior to {month}|earlier than {month}", lambda d: d < start)] * 2,
            *[(f"after {month}|after {month}|later than {month}", lambda d: d >= end)] * 2,
            (f"by the end of {month}|up to the end of {month}|through {month}", lambda d: d < end),
            (f"in {day.year}|during {day.year}", lambda d: d.year == day.year),
            (f"in Q{quarter}|in the {ordinal} quarter", lambda d: (d.month + 2) // 3 == quarter),
            (f"on {day.day} {day:%B}|on {day:%B} {day.day}|on {day}", lambda d: d == day),
            (f"between {day:%B} and {to}|from {day:%B} to {to}", lambda d: start <= d and d.replace(day=1) <= later),
            ("last month", lambda d: (d.year, d.month) == (2025, 12)),
            ("last year", lambda d: d.year == 2025),
            (f"on {day:%A}s|on a {day:%A}", lambda d: d.weekday() == day.weekday()),
        ]  # fmt: skip
        phrases, test = self.rng.choice(options)
        self.keep(column, test)
        verb = (
            f" {self.pick(column['verb'])}"
            if noun and "verb" in column and (len(self.sheet.of("date")) > 1 or self.high)
            else ""
        )
        self.after += f"{verb} {self.pick(phrases)}".replace(month, month.lower() if self.rng.random() < 0.4 else month)

    def by_figure(self):
        """Gives a verb phrase: "cost more than 20"."""
        column = self.measure()
        figures = sorted(self.figures(column))
        limit = float(round(figures[len(figures) // 2], -1 if figures[-1] > 60 and "whole" not in column else 0))
        said = f"{self.pick('$|£|') if 'money' in column else ''}{limit:{self.pick(',|')}.0f}"
        said = f"{said} {column['unit']}" if "unit" in column else said
        phrases, test = self.rng.choices(list(ABOVE.items()), [5, 4, 2, 1])[0]
        phrase, own = self.pick(phrases).format(n=said), {float.__gt__: "over", float.__lt__: "under"}.get(test)
        if (chance := self.rng.random()) < 0.12:
            phrase, own, test = f"between {limit:.0f} and {2 * limit:.0f}", None, lambda a, b: b <= a <= 2 * b
        elif chance < 0.45 and limit in figures:
            phrase, own, test = f"exactly {said}" if chance < 0.18 else said, None, lambda a, b: a == b
        self.keep(column, lambda cell: test(-cell if "outgoing" in column else cell, limit))
        if own in column:
            return self.pick(column[own]).format(n=said)
        if ("unit" in column and "between" not in phrase) or (
            "money" in column and "total" in column and "high" in column
        ):
            return f"{self.pick('were|are')} {phrase}"
        return f"{self.pick('have|had')} {self.pick('a |')}{self.pick(column['says'])} {self.pick('|of ')}{phrase}"

    def narrow(self, *, noun=True, most=2):
        for _ in range(min(most, self.rng.choice([0, 1, 1, 1, 2]))):
            self.rng.choice([self.by_category, self.by_category, self.by_date])(noun)

    def measure(self, having="says"):
        column = self.one("number", having)
        self.keep(column, lambda cell: cell < 0 or "outgoing" not in column)
        return column

    def figures(self, column, rows=None):
        if not (rows := self.rows if rows is None else rows):
            raise UnsuitedError
        return [abs(row[column["name"]]) if "outgoing" in column else row[column["name"]] for row in rows]

    @property
    def things(self):
        return f"{self.before}{self.noun}{self.after}"

    @property
    def thing(self):
        irregular = {"people": "person", "staff": "person", "entries": "entry", "activities": "activity"}
        return self.before + irregular.get(self.noun, self.noun.removesuffix("s"))

    def label(self):
        """The column that names a row, and how to ask for it."""
        key = self.one("key")
        return key, self.pick(
            "who|who|which " + self.thing
            if "people" in key and not self.before
            else f"which {self.thing}|what {self.thing}"
        )

    def best(self, scores, count=1, skip=0):
        ranked = sorted(scores, key=scores.get, reverse=self.high)
        edge = [scores[name] for name in ranked[max(0, skip - 1) : skip + count + 1]]
        if len(ranked) <= skip + count or len(set(edge)) < len(edge):
            raise UnsuitedError
        return ranked[skip : skip + count]

    def groups(self):
        """The rows by a category or by month, and the word for that."""
        groups = defaultdict(list)
        by_month = self.rng.random() < 0.2
        column = self.one("date" if by_month else "category")
        if column in self.used or (by_month and column not in self.sheet.columns[:2]):
            raise UnsuitedError
        for row in self.rows:
            groups[calendar.month_name[row[column["name"]].month] if by_month else row[column["name"]]].append(row)
        word = (
            "month"
            if by_month
            else self.pick(
                column.get("says", "person|" + column["name"].lower() if "people" in column else column["name"].lower())
            )
        )
        return column, groups, word
