"""Spreadsheets and questions to fit the planner on, made from the phrases in practice.toml. They are model-labelled.

An answer is a list of values, worked out here in plain Python. It is empty for a question that names something
that the sheet lacks, and None for one that prose answers.
"""

import calendar
import random
import tomllib
from datetime import date
from pathlib import Path
from statistics import mean, median

from sheets import Sheet, UnsuitedError
from wording import Question

TODAY = date(2026, 1, 15)
UNMEASURED = "weight|height|tax|profit|discount|tip|interest|margin|speed|shipping|depth|commission|voltage|bonus"
OPENINGS = "|" * 14 + "so |ok |can you tell me |tell me |hey, |remind me |any idea |roughly |do you know |quick one: "
IN_ALL = "|" * 6 + " in total| altogether| overall| all told| in all| so far| all up| all together| combined"
HIGH, LOW = "highest|biggest|largest|top|maximum|max|greatest", "lowest|smallest|minimum|min"


def count(q):
    q.narrow()
    forms = (
        "how many {t} are there|how many {t}|how many {t} do we have|number of {t}|count the {t}|how many "
        "{t} were there|"
    )
    forms += (
        "what's the total number of {t}|how many {t} have I got|how many {t} did we have|how many {t} are listed|"
        "how many {t} did I do"
    )
    return q.pick(forms).format(t=q.things) + q.pick(IN_ALL), len(q.rows)


def count_named(q):
    column = q.one("category", q.pick("count|state|times|noun"))
    if "state" in column and q.rng.random() < 0.3:
        value = q.two(column)[0]
        q.keep(column, lambda cell: cell != value)
        return f"how many {q.noun} " + q.pick("are not|aren't|are still not|haven't been") + f" {value.lower()}", len(
            q.rows
        )
    said = q.named(column)
    q.narrow(most=1, noun="times" not in column)
    if "noun" in column and q.high:
        return f"how many {said}s {q.pick('did I do|have I done|were there')}{q.after}", len(q.rows)
    if "times" in column:
        return (
            (
                f"{q.pick('how many times|how many times|how often')} did {q.pick('I|we')} {q.pick(column['times'])} "
                f"{said}{q.after}"
            ),
            len(q.rows),
        )
    return (
        (
            f"how many {q.before}{q.noun} "
            f"{q.pick(column.get('count', 'are {v}|are still {v}|are currently {v}|were {v}')).format(v=said)}{q.after}"
        ),
        len(q.rows),
    )


def matching(q):
    """Rows picked by a figure, a flag, another column or today's date, to count or to list."""
    q.narrow(most=q.rng.choice([0, 0, 1]))
    way = q.rng.choice(["figure"] * 5 + ["flag", "flag", "none", "against", "ahead"])
    if way == "figure":
        phrase = q.by_figure()
    elif way == "flag":
        column = q.one("flag")
        q.keep(column, lambda cell: (cell == "Yes") != q.high)
        phrase = "are " + q.pick(column["no" if q.high else "yes"]).format(h=column["name"].lower())
        phrase = phrase.replace("are not", q.pick("are not|aren't|haven't|have not been"))
    elif way == "none":
        q.keep(column := q.one("number", "none"), lambda cell: not cell)
        phrase = q.pick(column["none"])
    elif way == "ahead":
        q.keep(q.one("date", "ahead"), lambda cell: (cell < TODAY) == q.high)
        phrase = q.pick(
            "are past their date|have passed their date" if q.high else "are upcoming|are still to come|are coming up"
        )
    else:
        column = q.one("number", "against")
        header, more, less = column["against"].split("|")
        other = next(c["name"] for c in q.sheet.columns if c["header"].startswith(header))
        q.rows = [row for row in q.rows if (row[column["name"]] > row[other]) == q.high]
        phrase = q.pick(more + "|" + column.get("also", more) if q.high else less).format(h=column["name"].lower())
    if q.rng.random() < 0.6 or len(q.rows) > 9:
        return f"how many {q.things} {phrase}", len(q.rows)
    return f"{q.pick('which|what')} {q.things} {phrase}", [row[q.one("key")["name"]] for row in q.rows]


def listing(q):
    q.by_category(noun=True)
    if len(q.rows) > 9:
        raise UnsuitedError
    forms = "list the {t}|show me the {t}|what are the {t}|which are the {t}|name all the {t}|give me all {t}"
    return q.pick(forms).format(t=q.things), [row[q.one("key")["name"]] for row in q.rows]


def distinct(q):
    q.narrow(most=q.rng.choice([0, 0, 1]), noun=False)
    _, groups, word = q.groups()
    plural = word[:-1] + "ies" if word.endswith("ry") else word + "s"
    if q.rng.random() < 0.25:
        return q.pick("what {w} are there|which {w} do we have|list the {w}").format(w=plural) + q.after, list(groups)
    forms = (
        "how many different {w} are there|how many {w} do we have|how many {w} are there|number of distinct {w}|"
        "how many unique {w}|how many separate {w} did we use"
    )
    return q.pick(forms).format(w=plural) + q.after, len(groups)


def total(q):
    column = q.measure("total")
    q.narrow(noun=False)
    named = (
        "total {m}|what's the total {m}|what was the total {m}|sum of {m}|add up the {m}|what does the {m} come to|"
        "overall {m}|what's the combined {m}|how much {m}"
    )
    return q.pick(column["total"] if q.rng.random() < 0.65 else named).format(
        m=q.pick(column["says"])
    ) + q.after + q.pick(IN_ALL), sum(q.figures(column))


def total_of_one(q):
    measures = q.sheet.of("number", "total")
    way = q.pick("subject|subject|subject|of|implied|income|owed|product")
    if way == "subject":
        said = q.named(column := q.one("category", "subject"))
        text, measure = q.pick(column["subject"]).format(v=said), measures[-1 if "of" in measures[0] else 0]
    elif way == "of":
        measure = q.one("number", "of")
        text = q.pick(measure["of"]).format(v=q.named(q.sheet.of("category")[-1]))
    elif way == "implied":
        value, phrases = q.rng.choice(list((column := q.one("category", "implied"))["implied"].items()))
        q.keep(column, lambda cell: cell == value)
        text, measure = q.pick(phrases), q.one("number")
    elif way == "income":
        q.keep(measure := q.one("number", "income"), lambda cell: cell > 0)
        text = q.pick(measure["income"])
    elif way == "owed":
        q.keep(column := q.one("flag", "owed"), lambda cell: cell == "No")
        text, measure = q.pick(column["owed"]), measures[0]
    else:
        price = q.one("number", "product")
        q.narrow(noun=False, most=1)
        return q.pick(price["product"]) + q.after, sum(r[price["name"]] * r[measures[0]["name"]] for r in q.rows)
    q.narrow(noun=False, most=1)
    return text + q.after + q.pick(IN_ALL), sum(q.figures(measure))


def average(q):
    column = q.measure()
    q.narrow(most=1)
    said, chance = q.pick(column["says"]), q.rng.random()
    if chance < 0.1:
        q.strange, said = True, q.pick(UNMEASURED)
    whose = f" {q.pick('of|for|across')} {q.pick('the |our |my |')}{q.things}" if q.before or q.high else q.after
    if chance > 0.92:
        return f"{q.pick('what is the |')}median {said}{whose}", median(q.figures(column))
    if chance > 0.7 and "total" in column and not q.before:
        if chance > 0.8 and (dates := [c for c in q.sheet.columns[:2] if c["type"] == "date" and c not in q.used]):
            months = {row[dates[0]["name"]].month for row in q.rows}
            forms = (
                f"{q.pick(column['total'])}{q.after} "
                f"{q.pick('per month on average|on average each month|in an average month|a month on average')}|"
                f"average monthly {said}{q.after}"
            )
            return q.pick(forms), sum(q.figures(column)) / len(months)
        return f"{q.pick(column['total'])}{q.after} on average{q.pick('| per ' + q.thing)}", mean(q.figures(column))
    if chance > 0.6 and "total" in column and "money" in column and "high" in column:
        return (
            (
                f"{q.pick('what is my|what is the|how much is the|how big is our')} {q.pick('average|typical')} "
                f"{q.thing}{q.after}"
            ),
            mean(q.figures(column)),
        )
    return q.pick(
        "what's the |what is my |what was the ||"
    ) + f"{q.pick('average|average|average|mean|avg|typical')} {said}{whose}", mean(q.figures(column))


def extreme(q):
    column = q.measure()
    q.narrow(most=1)
    value = (max if q.high else min)(q.figures(column))
    if q.rng.random() < 0.08 and not q.before:
        return f"{q.pick('difference|gap')} between the highest and lowest {q.pick(column['says'])}{q.after}", max(
            q.figures(column)
        ) - min(q.figures(column))
    if not q.sheet.of("key") and q.rng.random() < 0.6:
        return q.pick(
            "what was my |what's the |how much was the |"
        ) + f"{q.pick(column.get('high' if q.high else 'low'))} {q.pick('|single ')}{q.thing}{q.after}", value
    if "total" in column and q.rng.random() < 0.2 and " did " in (verb := q.pick(column["total"])) and not q.before:
        return (
            (
                f"what's the {'most' if q.high else 'least'} {verb.partition(' did ')[2]}{q.after} "
                f"{q.pick('in one go|at once|at one time')}"
            ),
            value,
        )
    return q.pick("what's the |what was the |") + f"{q.pick(HIGH if q.high else LOW)} {q.pick(column['says'])}" + (
        f" of the {q.things}" if q.before else q.after
    ), value


def top_row(q):
    column = q.measure()
    q.narrow(most=1)
    adjective, chance = column.get("high" if q.high else "low"), q.rng.random()
    if chance < 0.2 or not q.sheet.of("key"):
        day = q.one("date")
        scores = dict(zip((row[day["name"]] for row in q.rows), q.figures(column), strict=True))
        if day not in q.sheet.columns[:2]:
            raise UnsuitedError
        return (
            (
                f"{q.pick('when was|what day was|on what date was')} {q.pick('my|the')} {q.pick(adjective)} "
                f"{q.thing}{q.after}"
            ),
            q.best(scores),
        )
    key, which = q.label()
    scores = dict(zip((row[key["name"]] for row in q.rows), q.figures(column), strict=True))
    said, most = q.pick(column["says"]), q.pick(HIGH if q.high else LOW)
    if chance < 0.36:
        n, word = q.rng.choice([(2, "two"), (3, "three"), (3, "3"), (5, "5"), (5, "five"), (4, "4")])
        forms = (
            f"{'top' if q.high else 'bottom'} {word} {q.things} by {said}|the {word} "
            f"{q.pick(adjective or most + ' ' + said)} {q.things}"
        )
        return q.pick("what are the |list |show me ||which are ") + q.pick(forms), q.best(scores, n)
    if chance < 0.42:
        n, word = q.rng.choice([(1, "second"), (2, "third"), (1, "2nd")])
        return f"{which}{q.after} has the {word} {most} {said}", q.best(scores, skip=n)
    forms = [f"{which}{q.after} {q.pick('has|had')} the {most} {said}", f"{q.thing} with the {most} {said}{q.after}"]
    if adjective:
        forms += [
            f"{which} is the {q.pick(adjective)}{q.after}",
            q.pick("what's the |what is our |") + f"{q.pick(adjective)} {q.thing}{q.after}",
        ] * 2
    if "most" in column:
        forms += [f"{which}{q.after} " + q.pick(column["most"]).format(most="the most" if q.high else "the least")] * 2
    if "winner" in column:
        forms += [f"{which}{q.after} {q.pick(column['winner'].split('/')[not q.high])}"] * 2
    return q.rng.choice(forms), q.best(scores)


def in_time(q):
    column = q.one("date")
    if "early" in column and q.rng.random() < 0.7:
        q.narrow(most=q.rng.choice([0, 1]))
        key, which = q.label()
        if "ahead" in column and q.rng.random() < 0.3:
            q.high = False
            q.keep(column, lambda cell: cell >= TODAY)
            column = column | {"early": f"is {q.pick(column['verb'])} next"}
        return f"{which}{q.after} {q.pick(column['late' if q.high else 'early'])}", q.best(
            {r[key["name"]]: r[column["name"]] for r in q.rows}
        )
    if column not in q.sheet.columns[:2]:
        raise UnsuitedError
    q.by_category(noun=True)
    own = column.get("last" if q.high else "first") if not q.before and q.rng.random() < 0.6 else None
    end = q.pick("last|latest|most recent" if q.high else "first|earliest")
    day = q.best({row[column["name"]]: row[column["name"]] for row in q.rows})
    if q.rng.random() < 0.2 and (
        levels := [c for c in q.sheet.of("number") if "outgoing" not in c and "sparse" not in c]
    ):
        [row] = (row for row in q.rows if row[column["name"]] == day[0])
        return f"what was the {q.pick(levels[-1]['says'])} {q.pick('of|on|after')} the {end} {q.thing}{q.after}", row[
            levels[-1]["name"]
        ]
    return (
        q.pick(own) if own else f"{q.pick('when was|what date was|date of')} {q.pick('my|the|our')} {end} {q.thing}"
    ) + q.after, day


def lookup(q):
    said = q.named(key := q.one("key"))
    column = q.rng.choice([column for column in q.sheet.columns if column is not key])
    plain = "what's the {m} of {k}|what is {k}'s {m}|{m} for {k}|what {m} does {k} have"
    forms = column["each"] if "each" in column and q.rng.random() < 0.75 else plain
    return q.pick(forms).format(k=said, m=q.pick(column.get("says", column["name"].lower()))), q.rows[0][column["name"]]


def top_group(q):
    measure = q.measure() if q.rng.random() < 0.55 else None
    q.narrow(most=q.rng.choice([0, 0, 1]), noun=not measure)
    column, groups, word = q.groups()
    which = "who" if "people" in column and q.rng.random() < 0.8 else f"{q.pick('which|which|what')} {word}"
    if not measure:
        most, often = (q.pick("the most|most"), "most") if q.high else (q.pick("the fewest|the least"), "least")
        forms = [f"{which} {q.pick(column.get('has', 'has|had'))} {most} {q.things}"] * 4
        if not q.before:
            forms += [
                f"what's the {often} {q.pick('common|frequent|popular')} {word}{q.after}",
                f"{which} {q.pick('comes up|appears|do I use|do we pick')} {often} often{q.after}",
            ]
            forms += [f"{which} is the {'biggest' if q.high else 'smallest'}{q.after}"] if "big" in column else []
        return q.rng.choice(forms), q.best({name: len(rows) for name, rows in groups.items()})
    said, most = q.pick(measure["says"]), q.pick(HIGH if q.high else LOW)
    if "level" in measure or q.rng.random() < 0.12:
        forms = f"{which} has the {most} average {said}{q.after}|{which} has the {most} {said} on average{q.after}"
        return q.pick(forms), q.best({name: mean(q.figures(measure, rows)) for name, rows in groups.items()})
    sums = {name: sum(q.figures(measure, rows)) for name, rows in groups.items()}
    if q.rng.random() < 0.15:
        n, top = q.rng.choice([2, 3]), "top" if q.high else "bottom"
        return f"{q.pick('what are my |what are the |')}{top} {n} {word}s by {said}{q.after}", q.best(sums, n)
    forms = [f"{which} {q.pick('has|had')} the {most} {q.pick('|total ')}{said}{q.after}"]
    if "most" in measure:
        forms += [
            f"{which} "
            + q.pick(measure["most"]).format(most=q.pick("the most|most") if q.high else "the least")
            + q.after
        ] * 3
    if "best" in column and q.high and "money" in measure:
        forms += [
            q.pick("who's our|who is my|what's our|which is the") + f" {q.pick(column['best'])} {word}{q.after}"
        ] * 4
    if "outgoing" in measure and word in ("shop", "store", "place", "merchant") and q.high:
        forms += [f"where {q.pick('did|do')} I spend the most{q.after}", f"where does most of my money go{q.after}"]
    return q.rng.choice(forms), q.best(sums)


def breakdown(q):
    measure = q.measure("total") if q.high else None
    _, groups, word = q.groups()
    each = q.pick("by|per|for each|in each|broken down by")
    if not measure:
        return f"{q.pick('how many|number of')} {q.noun} {each} {word}", [
            (name, len(rows)) for name, rows in groups.items()
        ]
    how, said = q.rng.choice([sum, sum, sum, mean]), q.pick(measure["says"])
    text = (
        f"average {said}"
        if how is mean and word != "month"
        else q.pick(f"total {said}|{said}|break down the {said}|{q.pick(measure['total'])}")
    )
    how = how if word != "month" else sum
    return f"{text} {each} {word}", [(name, how(q.figures(measure, rows))) for name, rows in groups.items()]


def compare(q):
    measure = q.measure("total") if q.rng.random() < 0.75 else None
    q.narrow(most=q.rng.choice([0, 1]), noun=False)
    column, groups, word = q.groups()
    if len(groups) < 2:
        raise UnsuitedError
    a, b = q.rng.sample(list(groups), 2)
    if word == "month":
        a, b = sorted((a, b), key=list(calendar.month_name).index)
    x, y = (sum(q.figures(measure, groups[name])) if measure else len(groups[name]) for name in (a, b))
    said = (q.pick(measure["says"]) if measure else f"number of {q.noun}") + q.after
    more = f"how much more {said}" if measure else f"how many more {q.things}"
    if measure and (verb := q.pick(measure["total"])).startswith("how much"):
        more = verb.replace("how much", "how much more") + q.after
    winner, on = a if x > y else b, "in" if word == "month" else q.pick("on|for|in|at")
    a, b = (name if word == "month" else q.say(column, name) for name in (a, b))
    forms = [
        (f"{q.pick('what is the |')}{q.pick('difference|gap')} in {said} between {a} and {b}", abs(x - y)),
        (f"difference between {said} {on} {a} and {b}", abs(x - y)),
        (f"{more} {on} {a} than {q.pick(on + ' |')}{b}|{more} {on} {a} compared to {b}", x - y),
        (f"ratio of {a} to {b} {said}|what's the ratio of {said} {on} {a} to {b}", x / y),
        (f"which had more {said}, {a} or {b}|was {said} higher {on} {a} or {b}", [winner] if x != y else []),
    ]  # fmt: skip
    if word == "month":
        forms += [
            (
                (
                    f"how much did {said} {q.pick('change|go up|rise')} from {a} to {b}|change in {said} between "
                    f"{a} and {b}"
                ),
                y - x,
            )
        ]
        forms += [
            (
                (
                    f"{q.pick('percentage|percent|%')} {q.pick('change|increase|growth')} in {said} from {a} to {b}|"
                    f"by what percentage did {said} {q.pick('change|grow|go up')} between {a} and {b}"
                ),
                100 * (y - x) / x,
            )
        ] * 2
    phrases, answer = q.rng.choice(forms)
    return q.pick(phrases), answer


def share(q):
    measure = q.measure("total") if q.high else None
    whole = sum(q.figures(measure)) if measure else len(q.rows)
    q.by_category(noun=True)
    part = f"{q.pick('is|was|went' if measure else 'are|were')} {q.before or q.after}".replace("that are", "")
    text = (
        f"{q.pick('what percentage|what share|what percent|what proportion|what %|what fraction')} of "
        f"{q.pick('the |my |our |all |')}"
    )
    return f"{text}{q.pick(measure['says']) if measure else q.noun} {part}", 100 * (
        sum(q.figures(measure)) if measure else len(q.rows)
    ) / whole


KINDS = {count: 7, count_named: 10, matching: 14, listing: 3, distinct: 3, total: 11, total_of_one: 16, average: 7,
         extreme: 6, top_row: 12, in_time: 9, lookup: 9, top_group: 12, breakdown: 2, compare: 8, share: 4}  # fmt: skip


def questions(sheet, number):
    found = {}
    while len(found) < number:
        question = Question(sheet)
        try:
            text, answer = sheet.rng.choices(list(KINDS), list(KINDS.values()))[0](question)
        except (UnsuitedError, ZeroDivisionError):
            continue
        if answer:
            text = " ".join(f"{sheet.pick(OPENINGS)}{text}{sheet.pick('?|?|?|')}".split())
            found[text] = [] if question.strange else answer if isinstance(answer, list) else [answer]
    return found.items()


def write(folder, copies=3, each=100):
    """Write the files, and give (kind of sheet, file, question, answer) for each question."""
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    (folder / "notes").mkdir(parents=True, exist_ok=True)
    for name, kind in kinds.items():
        prose = kind.get("prose", [])
        if prose:
            (folder / "notes" / f"{name}.md").write_text(
                "\n\n".join(text for text, _ in prose) + "\n", encoding="utf-8"
            )
        for copy in range(copies):
            sheet = Sheet(kind, random.Random(f"{name} {copy}"))
            file = Path(f"{name}{copy}") / f"{sheet.pick(kind['files'])}.csv"
            (folder / file).parent.mkdir(exist_ok=True)
            sheet.save(folder / file)
            yield from ((name, file, text, answer) for text, answer in questions(sheet, each))
            yield from ((name, file, text, None) for _, asked in prose for text in asked.split("|"))
