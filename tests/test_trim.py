import pytest

from rag_cli.generate.trim import trimmed

STEEL = "The steel for the bridge was supplied by Northgate Foundry of South Shields"
ASKED = "Who supplied the steel for the bridge?"


@pytest.mark.parametrize(
    "sentence",
    [
        f"{STEEL}, which had long built railway wagons.",
        f"{STEEL}; the work took eight long years in all.",
        f"{STEEL} (a firm of wagon builders).",
        f"However, t{STEEL[1:]}.",
        f"Work began in the spring of 1924, and t{STEEL[1:]}.",
    ],
)
def test_what_does_not_answer_is_left_out(sentence):
    assert trimmed(sentence, ASKED) == f"{STEEL}."


@pytest.mark.parametrize(
    "sentence",
    [
        f"{STEEL}, Dorman, Vickers and Colville.",
        f"{STEEL}, unless the council had bought some of it already.",
        f"{STEEL}, as the papers had it, but that was later denied.",
        f"If the papers of the day are right, and t{STEEL[1:]}.",
        "The steel came from Leeds, which had the largest works of the day.",
        f"{STEEL}.",
        f"{STEEL} from the new electric arc, automated furnaces of the day.",
        f"{STEEL} at a loss of (3%).",
        f"{STEEL}, the Dorman works at Redcar, and the Colville works in Fife.",
        "Records say that the firm which supplied the steel for the bridge, founded in Leeds long before, was Dorman.",
        f"{STEEL} (NFS) rival Dorman Long.",
        f"{STEEL}—a small town—together with Vickers.",
    ],
)
def test_lists_conditions_and_short_sentences_stay_whole(sentence):
    assert trimmed(sentence, ASKED) == sentence


def test_the_figure_that_was_asked_for_is_kept():
    sentence = f"{STEEL}, which delivered it in 1926."
    assert trimmed(sentence, "When was the steel for the bridge supplied?") == sentence
