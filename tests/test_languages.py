"""Compounds, and questions in another language than the documents'."""

import pytest

from rag_cli.search.languages import language_asked
from rag_cli.text.sentences import sentences
from rag_cli.text.terms import WORD

GERMAN = {
    "vertrag.md": "Der Urlaubsanspruch ist mit der Leitung abzustimmen.",
    "gesetz.md": "Der Mindesturlaub darf nicht durch eine Sonderzahlung ersetzt werden.",
    "antrag.md": "Wer Urlaub will, hat darauf einen Anspruch und schreibt an die Leitung.",
    "start.md": "Der Start ist im Mai, und die Miete ist bis dahin zu überweisen.",
}
ENGLISH = {
    "lease.md": "The flat has a garden. The rent is £950. The deposit is held by the agent.",
    "it.md": "The current password is on the card. The die is kept with the hat of the man at the gate.",
    "desk.md": "Show your pass at the desk, and say the word.",
}
DICTIONARY = {"Kaution": "deposit", "verwahrt": "held", "Miete": "rent", "Leitung": "manager", "Start": "launch"}


def names(index, query, **options):
    return [hit.path.stem for hit in index.search(query, **options).hits]


@pytest.fixture
def multilingual(fakes, monkeypatch):
    """An embedder that knows a few German words, and passes over the rest of a German question."""
    embedder = fakes.embedder()
    embed = embedder.embed

    def translated(text):
        known = [DICTIONARY[word] for word in WORD.findall(text) if word in DICTIONARY]
        return " ".join(known) or text

    monkeypatch.setattr(embedder, "multilingual", True)
    monkeypatch.setattr(embedder, "embed", lambda texts, query=False: embed(list(map(translated, texts))))


@pytest.mark.parametrize(
    ("query", "first", "others"),
    [
        ("Urlaub", "antrag", {"vertrag", "gesetz"}),
        ("Zahlungen", "gesetz", set()),
        ("Urlaubsanspruch", "vertrag", {"antrag", "gesetz"}),
        ("Kaltmiete", "start", set()),
    ],
)
def test_a_part_finds_its_compounds_and_the_reverse_after_the_word_itself(indexed, query, first, others):
    found = names(indexed(GERMAN), query, mode="keyword")
    assert (found[0], set(found[1:])) == (first, others)


def test_a_compound_counts_for_files_and_for_the_subject_but_is_not_the_word(indexed):
    index = indexed({name: GERMAN[name] for name in ("gesetz.md", "start.md")})
    assert (names(index, "Urlaub", files=True), names(index, "Urlaub", every=True)) == (["gesetz"], [])
    answer = index.ask("Was ist mit dem Urlaub?")
    assert (answer.outcome, answer.closest.quote) == ("unsure", GERMAN["gesetz.md"])


def test_english_words_are_not_taken_apart_beside_german_documents(indexed):
    index = indexed(GERMAN | ENGLISH)
    found = {query: names(index, query, mode="keyword") for query in ("rent", "password", "word", "Art", "ä" * 500)}
    assert list(found.values()) == [["lease"], ["it"], ["desk"], [], []]


def test_the_small_words_of_a_german_question_name_no_file(indexed):
    index = indexed({"Die Katze und der Hund.md": "Die Katze schläft, und der Hund ist nicht da."})
    assert index.ask("Wer ist der Maler, und wo ist die Ausstellung?").outcome == "absent"


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Who holds the deposit?", "english"),
        ("Wie hoch ist die Miete?", "german"),
        ("Quel est le montant du loyer ?", "french"),
        ("Kündigungsfrist", "other"),
        ("房租是多少？", "other"),
        ("gate man card", ""),
    ],
)
def test_a_questions_language_is_told_by_stop_words_and_by_the_documents_words(indexed, question, language):
    with indexed(ENGLISH).stages() as (view, _):
        assert language_asked(view, question) == language


@pytest.mark.usefixtures("multilingual")
@pytest.mark.parametrize(
    ("files", "question", "quote"),
    [
        (ENGLISH, "Wer hat die Kaution, und wie verwahrt man sie?", "The deposit is held by the agent."),
        (GERMAN, "When is the launch?", GERMAN["start.md"]),
        (GERMAN | ENGLISH, "Wer hat die Kaution, und wie verwahrt man sie?", "The deposit is held by the agent."),
    ],
)
def test_a_question_in_another_language_is_shown_the_closest_sentence(ask, fakes, files, question, quote):
    answer = ask(files, question)
    assert (answer.outcome, answer.closest.quote, fakes.reranker.seen) == ("unsure", quote, [])
    assert "never mentions" not in answer.reason


@pytest.mark.usefixtures("multilingual")
@pytest.mark.parametrize(
    ("files", "question"), [(ENGLISH, "Wo ist das Museum für Kunst?"), (GERMAN, "Who painted the ceiling?")]
)
def test_one_that_is_off_the_subject_is_still_absent(ask, files, question):
    assert ask(files, question).outcome == "absent"


@pytest.mark.usefixtures("multilingual")
@pytest.mark.parametrize(
    ("question", "reply", "quote"),
    [
        ("Wie hoch ist die Miete?", "Die Miete beträgt 1.150 £ pro Monat.", "The rent is £1,150 a month."),
        ("Wer hat die Kaution?", "Sie liegt bei der Maklerin.", "The deposit is held by the letting agent."),
    ],
)
def test_a_large_model_answers_in_the_questions_language(ask, fakes, question, reply, quote):
    fakes.generator.parameters = 4_000_000_000
    lease = "It is a flat. The rent is £1,150 a month. The deposit is held by the letting agent."
    answer = ask({"lease.md": lease}, question, reply)
    assert (answer.text, [citation.quote for citation in answer.citations]) == (reply, [quote])
    assert ", in German. " in fakes.generator.prompts[0].messages[-1].content


@pytest.mark.parametrize(("odds", "is_given"), [(5.0, True), (-5.0, False)])
def test_a_yes_or_no_in_another_language_is_judged_with_its_question(ask, fakes, odds, is_given):
    fakes.generator.parameters, fakes.generator.judgements = 4_000_000_000, [5.0, odds]
    rule, question = "Hunde sind in der Wohnung nicht erlaubt, und das gilt auch für Gäste.", "Sind Hunde erlaubt?"
    answer = ask({"hausordnung.md": rule}, question, f"Nein. {rule}")
    assert answer.text == (f"Nein. {rule}" if is_given else None)
    assert f"Question: {question}\n\nReply: Nein. {rule}" in fakes.generator.judged[1]


def test_a_german_sentence_does_not_end_at_a_day_or_an_abbreviation():
    said = ["Stichtag ist 31. Dezember 2025.", "Nach § 4 Abs. 2 sind es 1,5 Mio. Euro.", "It was 3.", "April came."]
    assert sentences(" ".join(said)) == said
