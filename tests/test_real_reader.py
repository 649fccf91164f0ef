"""The reader's runtime against transformers."""

import numpy as np
import pytest

from rag_cli.models.onnx.t5 import END, PACK_AFTER, T5
from tests.conftest import run_script

pytestmark = pytest.mark.real


def test_the_compiled_reader_gives_transformers_probabilities(tmp_path):
    run_script("reference_t5.py", "google/flan-t5-small", tmp_path)
    with np.load(tmp_path / "reference.npz") as saved:
        text, prompt, reply, theirs = (saved[key] for key in ("text", "prompt", "reply", "logprobs"))
    model = T5(tmp_path, threads=1)
    assert [*model.tokenize(str(text)), END] == prompt.tolist()
    ours = model.logprobs(model.encode(prompt[:-1].tolist()), reply[:-1].tolist())
    assert np.abs(np.exp(ours) - np.exp(theirs)).max() < 0.1
    for _ in range(PACK_AFTER):
        model.encode([])
    assert np.array_equal(ours, model.logprobs(model.encode(prompt[:-1].tolist()), reply[:-1].tolist()))
    assert END not in model.tokenize("yes</s>no")
