"""Fits and measures the models of rag_cli/documents/wording.py: wording.py DATA [--fit]

They learn from the wordings in wordings.toml, and take the real questions of some public sets for look-ups.
They are measured on other real questions, none of which should be routed away, and on requests.tsv, whose
model-written requests were not drawn from those wordings.
"""

import argparse
import csv
import json
import random
import re
import tomllib
from collections import Counter
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from rag_cli.documents import wording
from rag_cli.documents.references import references_in
from rag_cli.text.terms import FUNCTION_WORDS, is_function_word, words

HERE = Path(__file__).parent
LEARNED = {
    "squad": slice(1500, None), "natural-questions": slice(None), "hotpotqa": slice(None), "aws-docs": slice(None),
    "wikitables": slice(250, None), "tatqa": slice(250, None),
}  # fmt: skip
MEASURED = {
    "syllabusqa": slice(275, None), "wikiqa": slice(None), "squad": slice(1000), "qasper": slice(None),
    "filings": slice(None), "xquad-de": slice(None),
}  # fmt: skip
DRAWS = {"summary": 350, "gist": 200, "about": 250, "list": 250, "definition": 120, "comparison": 100, "lookup": 170}
DRAWS |= {"links": 200, "tasks": 200}
"""Examples for each wording."""
UNLABELLED = re.compile(
    r"(?i)\b(?:differ|compar|contrast|distinguish|defined\b|definition|(?:say|think|write) (?:about|of))|about\W*$"
)
"""A real question with such a word may be no look-up, so it is not learned from."""
PEOPLE = ["Dana", "Priya Hallam", "dr okafor", "Project Manager", "Grad B", "tom"]
CLASSES = ("sum", "digest", "points", "main", "docs", "doc", "kind", "kinds", "size")
"""The entries of [words] whose words are all one to the models."""
AGES = {
    "latest",
    "current",
    "currently",
    "newest",
    "recent",
    "now",
    "original",
    "originally",
    "previous",
    "oldest",
    "last",
}
"""Real questions and their phrases have no labels, so one with such a word would teach that it has no role."""
LEAST = 0.1
"""Smaller weights are dropped."""


def real_questions(data, sets):
    for name, rows in sets.items():
        [file] = (data / name).glob("que*.jsonl")
        records = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()][rows]
        yield from ((name, record.get("text") or record["question"]) for record in records)


def phrases_of(questions, rng):
    """Runs of a few words from inside real questions, which stand for whatever a user may ask about."""
    for question in questions:
        own = words(question)[2:]
        start = rng.randrange(len(own) or 1)
        run = own[start : start + rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 6])]
        is_phrase = run and not (is_function_word(run[0]) or is_function_word(run[-1]))
        if is_phrase and not references_in(" ".join(run)) and sum(map(is_function_word, run)) < 2:
            yield " ".join(run)


def draw(pattern, macros, phrases, rng):
    """A question, and the span of each role in it."""
    while "$" in pattern:
        pattern = re.sub(r"\$(\w+)", lambda name: macros[name[1]], pattern)
    while "(" in pattern:
        pattern = re.sub(r"\(([^()]*)\)", lambda choices: rng.choice(choices[1].split("|")), pattern)
    pattern = re.sub("[*@]", lambda sign: rng.choice(phrases if sign[0] == "*" else PEOPLE), pattern)
    pattern = re.sub(r"<subject ", lambda opening: opening[0] + rng.choice(["", "", "", "the ", "the ", "a "]), pattern)
    text, spans = "", []
    for role, inside, plain in re.findall(r"<(\w+) ([^<>]*)>|([^<>]+)", " ".join(pattern.split())):
        spans += [(role, len(text), len(text) + len(inside))] if role else []
        text += inside or plain
    return text, spans


def fitted(rows, strength):
    vectorizer = DictVectorizer()
    counts = Counter(feature for features, _ in rows for feature in features)
    matrix = vectorizer.fit_transform({f: 1 for f in features if counts[f] > 7} for features, _ in rows)
    model = LogisticRegression(C=strength, fit_intercept=False, max_iter=150).fit(matrix, [label for _, label in rows])
    weights = {}
    for feature, column in zip(vectorizer.feature_names_, model.coef_.T, strict=True):
        pairs = zip(model.classes_.tolist(), column.tolist(), strict=True)
        if kept := {label: round(weight, 2) for label, weight in pairs if abs(weight) >= LEAST or not feature}:
            weights[feature] = kept
    return weights


def fit(questions, out, draws=DRAWS):
    """`questions` are real ones. The weights are written to the file `out`."""
    rng, table = random.Random(0), tomllib.loads((HERE / "wordings.toml").read_text(encoding="utf-8"))
    real = [question for question in questions if not UNLABELLED.search(question)]
    phrases = list(phrases_of(real * 3, rng))
    written = " ".join([*table["words"].values(), *(p for patterns in table["intents"].values() for p in patterns)])
    vocabulary = {word.lower() for word in words(re.sub(r"[$<]\w+|'s\b", " ", written))} | FUNCTION_WORDS
    vocabulary = {word for word in vocabulary if not word[0].isdigit()}
    # A word of the frames can be part of a subject too, as in "the launch date".
    known = sorted(vocabulary - FUNCTION_WORDS - set(words(table["words"]["sum"])))
    phrases += [" ".join(rng.sample([phrase, rng.choice(known)], 2)) for phrase in phrases[::5]]
    phrases = [phrase for phrase in phrases if AGES.isdisjoint(phrase.lower().split())]
    drawn = [
        (intent, *draw(pattern, table["words"], phrases, rng))
        for intent, patterns in table["intents"].items()
        for pattern in patterns
        for _ in range(draws[intent])
    ]
    classes = {word: word for word in sorted(vocabulary)}
    for name in reversed(CLASSES):
        classes |= {word: name.upper() for word in table["words"][name].strip("()").split("|") if word in classes}
    cues = AGES | {"first", "last", "new", "say", "think", "according"}
    intents, roles, frames, requests = [], [], set(), set()
    for number, (intent, text, spans) in enumerate([*drawn, *(("lookup", question, None) for question in real)]):
        tokens = wording.tokens_of(text, references_in(text), classes)
        said = [token.word for token in tokens]
        if intent != "lookup":
            requests.add(tuple(said))
        elif tuple(said) in requests:  # The index will tell such a look-up from the request.
            continue
        intents.append((wording.intent_features(said), intent))
        own = [next((role for role, a, b in spans or () if a <= token.span[0] < b), "") for token in tokens]
        frames |= {wording.frame_of(said, own)} if intent == "list" else set()
        if number % 2 if spans is not None else number % 3 == 0 and cues.isdisjoint(said):  # Real ones have no labels.
            roles += [(wording.role_features(said, at, intent), role) for at, role in enumerate(own)]
    model = {"vocabulary": classes, "frames": sorted(frames)}
    model |= {"intents": fitted(intents, 8), "roles": fitted(roles, 5)}
    out.write_text(json.dumps(model, separators=(",", ":"), sort_keys=True) + "\n", encoding="utf-8")


def measure(data):
    routed, sizes = Counter(), Counter()
    for name, question in real_questions(data, MEASURED):
        sizes[name] += 1
        if (intent := wording.wording_of(question).intent) != "lookup":
            routed[name, intent] += 1
            print(f"{name}, {intent}: {question[:200]}")
    for name, size in sizes.items():
        print(f"{name}: of {size},", {intent: count for (own, intent), count in routed.items() if own == name})
    with (HERE / "requests.tsv").open(encoding="utf-8") as file:
        requests = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    results = Counter()
    for row in requests:
        found = wording.wording_of(row["question"])
        roles = dict(pair.split("=") for pair in (row["roles"] or "").split(";") if pair)
        own = {role: found.words(role).removeprefix("the ") for role in roles}
        result = "right" if own == roles else "wrong words"
        if found.intent != row["intent"]:
            result = "left as a look-up" if found.intent == "lookup" else "wrong intent"
        results[result] += 1
        if result != "right":
            print(f"{result}: {row['question']} ({found.intent}, {own})")
    print(f"Of {len(requests)} requests:", dict(results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds the public sets.")
    parser.add_argument("--fit", action="store_true", help="Write the weights afresh first.")
    given = parser.parse_args()
    if given.fit:
        fit([question for _, question in real_questions(given.data, LEARNED)], wording.WEIGHTS)
    measure(given.data)
