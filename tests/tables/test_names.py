"""Another real name is no typo, and no synonym."""

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from rag_cli.models.vocabulary import has_word
from rag_cli.tables.results import Computed

COUNTRIES = ["Australia", "Nigeria", "Slovenia", "Iraq", "Ireland", "Italy", "Anne"]
OTHERS = ["Austria", "Niger", "Slovakia", "Iran", "Iceland", "Anna"]
SALES = "Country,Revenue\n" + "".join(f"{name},{n}00\n" for n, name in enumerate(COUNTRIES * 3, 1))


def save_vocabulary(path, words):
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(["?", *words])}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(path))
    return path


@pytest.fixture
def total(fakes, indexed, work_out, monkeypatch):
    """The working for a name, with an embedder that, like a real one, finds each other name close to its look-alike."""
    save_vocabulary(fakes.token_limit.tokenizer, [name.lower() for name in [*COUNTRIES, *OTHERS, "Italian"]])
    close = dict(zip(map(str.lower, OTHERS), [*COUNTRIES[:5], "Anne"], strict=True))
    close |= {"spain": "Italy", "eire": "Ireland"}
    embed = fakes.embedder().embed
    monkeypatch.setattr("tests.fakes.WIDTH", 2048)
    monkeypatch.setattr(fakes.embedder(), "embed", lambda texts, **how: embed([close.get(t, t) for t in texts], **how))
    indexed({"sales.csv": SALES})

    def run(name):
        result = work_out(f"what is the total revenue for {name}?")
        return result.working if isinstance(result, Computed) else None

    return run


def test_another_real_name_gets_no_figure(total):
    names = [*OTHERS, *map(str.lower, OTHERS), "Spain"]
    assert {name: total(name) for name in names} == dict.fromkeys(names)


def test_a_slip_an_adjective_and_a_synonym_still_find_their_cell(total):
    for typed, meant in {"Austrlia": "Australia", "nigeira": "Nigeria", "Italian": "Italy", "eire": "Ireland"}.items():
        assert f"Country is {meant}" in total(typed)


def test_a_cased_vocabulary_knows_a_name_that_is_typed_small(home):
    file = save_vocabulary(home / "cased.json", ["Austria", "rent"])
    assert [has_word(file, word) for word in ("austria", "rent", "austrlia")] == [True, True, False]
