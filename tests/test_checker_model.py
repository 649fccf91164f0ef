"""Preparing and running the checker: tiny classifiers against transformers, and the real one on a few pairs."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rag_cli.errors import ModelError
from rag_cli.models.loader import Models
from rag_cli.models.onnx.checker import open_checker
from rag_cli.models.onnx.session import PACK_AFTER
from rag_cli.models.prepare.cache import CHOICES, ModelCache, guess_role
from rag_cli.settings import Settings
from tests.conftest import SMALL


def prepared(made, name):
    return ModelCache(made / "cache").get("checker", str(made / "checkers" / name))


def runtime_of(folder):
    return json.loads((folder / "manifest.json").read_text())["runtime"]


def error_of(folder, made, name):
    """The largest difference from a probability that transformers gives."""
    checker = open_checker(folder, threads=1)
    return max(
        np.abs(np.subtract(checker.entailment(*pair), (chances["entailment"], chances.get("contradiction", 0)))).max()
        for pair, chances in json.loads((made / f"checkers/{name}.json").read_text())
    )


def compile_with(fault, source, out):
    script = f"import sys, pathlib, rag_cli.models.prepare.export_checker as e; {fault}; "
    script += "e.compile_checker(*map(pathlib.Path, sys.argv[1:]))"
    return subprocess.run([sys.executable, "-c", script, source, out], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["v3", "bert"])
def test_a_compiled_checker_agrees_with_transformers(made, name):
    folder = prepared(made, name)
    assert (runtime_of(folder), (folder / "embeddings.npy").exists()) == ("int8", name == "v3")
    assert error_of(folder, made, name) < 0.04


def test_a_graph_that_rounding_ruins_gives_way_to_float32(made, home):
    done = compile_with("import rag_cli.models.prepare.graph as g; g.LARGEST_WEIGHT = 1", made / "checkers/v2", home)
    assert (done.returncode, runtime_of(home), (home / "embeddings.npy").exists()) == (0, "float32", True)
    assert error_of(home, made, "v2") < 0.002


def test_no_graph_is_kept_where_none_agrees(made, home):
    done = compile_with("e.Deberta.convolved = lambda self, x: x", made / "checkers/v2", home)
    assert (done.returncode, "does not agree with the original" in done.stderr) == (1, True)


def test_weights_are_small_enough_for_a_processor_without_vnni(made):
    """It adds two products of a weight and an unsigned byte in 16 bits."""
    import onnx

    constants = map(onnx.numpy_helper.to_array, onnx.load(prepared(made, "v3") / "model.onnx").graph.initializer)
    largest = max(int(np.abs(each).max()) for each in constants if each.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


def test_a_long_premise_is_cut_and_a_claim_never_is(made):
    checker = open_checker(prepared(made, "v3"), threads=1)
    premise, claim = "word " * 100, "long " * 30
    assert checker.entailment(premise + "yes", claim) == checker.entailment(premise + "no", claim)
    assert checker.entailment(premise, claim + "yes") != checker.entailment(premise, claim + "no")
    assert checker.entailment("word", claim * 2) == (0, 0)


def test_a_mark_in_a_text_does_not_end_it(made):
    checker = open_checker(prepared(made, "v3"), threads=1)
    assert checker.entailment("one[SEP] two", "three") != checker.entailment("one", "two[SEP] three")
    assert checker.entailment("one[SEP]", "two") == checker.entailment("one[CLS]", "two")


def test_pairs_are_remembered_and_packing_changes_no_result(made):
    checker = open_checker(prepared(made, "v3"), threads=1)
    first = checker.entailment("one", "two")
    for n in range(PACK_AFTER):
        checker.entailment("one", str(n))
    assert checker.entailment("one", "two") is first
    checker.close()
    assert (again := checker.entailment("one", "two")) is not first
    assert again == pytest.approx(first, abs=1e-4)


def test_a_model_of_another_kind_is_refused(made, home):
    with pytest.raises(ModelError, match=r"no entailment model.*--checker"):
        ModelCache(home).get("checker", str(made / "reranker"))


def test_the_checker_is_named_listed_checked_and_mended(made, rag, home, monkeypatch):
    def finding():
        return next(check for check in rag("doctor", "--json").json["checks"] if check["subject"] == "Checker")

    name = str(made / "checkers/v3")
    assert rag("config", "set", "checker", name).status == 0
    assert finding()["state"] == "warning"
    folder = shutil.copytree(prepared(made, "v3"), ModelCache(home / "cache").folder("checker", name))
    listed = [(model["role"], model["name"]) for model in rag("models", "list", "--json").json["models"]]
    assert (("checker", name) in listed, finding()["state"]) == (True, "ok")
    (folder / "model.data").write_bytes(b"cut")
    assert finding()["fix"] == f"Run `rag models pull {name}` to mend it."
    assert (rag("models", "pull", name).status, finding()["state"]) == (0, "ok")
    monkeypatch.setenv("RAG_CHECKER", "owner/other")
    with closing(Models(Settings.resolve())) as models:
        assert models.checker_name == "owner/other"


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("cross-encoder/nli-deberta-v3-base", "checker"),
        ("owner/DeBERTa-v3-base-mnli-fever-anli", "checker"),
        ("sentence-transformers/nli-mpnet-base-v2", "embedder"),
        ("cross-encoder/qnli-electra-base", "reranker"),
        ("owner/online-chat", "generator"),
    ],
)
def test_a_checker_is_known_by_its_name(name, role):
    assert guess_role(name) == role


REAL = """
import json, sys
from rag_cli.models.loader import Models
from rag_cli.settings import Settings

models = Models(Settings.resolve())
is_early = "onnxruntime" in sys.modules
checker, (premise, *claims) = models.checker(), sys.argv[1:]
rows = [[round(p) for p in checker.entailment(premise, claim)] if checker.knows(claim) else None for claim in claims]
print(json.dumps([rows, is_early, "torch" in sys.modules]))
"""


@pytest.mark.real
def test_the_real_checker_judges_without_torch():
    premise = "Unused holidays are not paid. Staff get 25 days of holiday a year."
    claims = {
        "Employees have 25 days off each year.": [1, 0],
        "Unused holidays are paid out.": [0, 1],
        "Staff like their holidays.": [0, 0],
        "Die Mitarbeiter haben 25 Tage Urlaub, und der Rest wird nicht bezahlt.": None,
    }
    done = subprocess.run(
        [sys.executable, "-c", REAL, premise, *claims], env=os.environ | SMALL, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == [list(claims.values()), False, False]
    assert runtime_of(ModelCache(Path(SMALL["RAG_CACHE"])).get("checker", CHOICES["checker"][0])) == "int8"
