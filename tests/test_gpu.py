"""On a real GPU, with models of random weights. These need a CUDA build of llama-cpp-python, and are else skipped."""

import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
import pytest

from rag_cli.ingest.embed import GPU_FROM
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.llama.engine import Engine, has_gpu
from rag_cli.models.llama.generator import LocalGenerator
from rag_cli.models.prepare.cache import ModelCache
from tests.conftest import contents, run_real, run_script, write
from tests.test_train import DOCS, question_set

pytestmark = pytest.mark.skipif(not (shutil.which("nvidia-smi") and has_gpu()), reason="needs a CUDA build and a GPU")

ASK = ("ask", "What is the code of locker 3?", "--always", "--profile", "full", "--max-tokens", "8", "--json")
OCCUPY = """
import sys, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - int(sys.argv[1]) * 2**20, dtype=torch.uint8, device="cuda")
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    run_script("make_models.py", folder := tmp_path_factory.mktemp("large"), "large")
    return folder


@pytest.fixture
def rag(large):
    models = {"RAG_MODEL": "llama", "RAG_EMBEDDER": "cls", "RAG_RERANKER": "reranker", "RAG_CACHE": "cache"}
    models["RAG_READER"] = "reader"
    return partial(run_real, **{name: str(large / folder) for name, folder in models.items()})


@pytest.fixture
def lockers(rag):
    for name, text in DOCS.items():
        write(f"docs/{name}", text)
    assert (done := rag("index", "docs")).status == 0, done.err


@contextmanager
def only_free(megabytes):
    command = [sys.executable, "-c", OCCUPY, str(megabytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other_program:
        assert other_program.stdout.readline()
        yield


def many_chunks():
    for file in range(GPU_FROM // 100 + 1):
        write(f"many/{file}.md", "\n\n".join(f"# Shelf {n}\n\nBox {file} holds {n} bolts." for n in range(100)))


def test_the_gpu_computes_what_the_cpu_does(large, home):
    texts = ("The gate code is 4417.", "Bins go out on Friday, before seven.")
    prompts = [Prompt((Message("system", "Be brief."), Message("user", text)), evidence=(text,)) for text in texts]
    path, results = ModelCache(large / "cache").get("generator", str(large / "llama")), []
    for layers in (0, None, 10):
        with closing(LocalGenerator(Engine(path, window=512, threads=2, gpu_layers=layers), home / "states")) as model:
            results.append([])
            for watch in (False, True):  # With flash attention and without.
                streams = model.streams(prompts, Sampling(4), width=1, watch=watch)
                results[-1].append(streams.logprobs([(0, ()), (1, ())]))
            results[-1].append(streams.inside().attention()[1][16])
    cpu, *others = results
    assert np.abs(cpu[0][0] - cpu[0][1]).max() > 0.5
    for *logprobs, attention in others:
        assert np.abs(np.array(logprobs) - cpu[0]).max() < 0.15
        assert attention == pytest.approx(cpu[2], rel=0.1)


@pytest.mark.parametrize("decode", ["standard", "token", "sequence", "tok-rag", "closed-book"])
def test_every_decoder_takes_the_gpu_unasked(rag, lockers, decode):
    done = rag(*ASK, "--decode", decode, "--verbose")
    assert (done.json["usage"]["completion_tokens"] > 0, "offloaded 33/33 layers" in done.err) == (True, True), done.err


@pytest.mark.parametrize("megabytes", [50, 300, 700, 900])
def test_a_gpu_that_is_too_small_costs_only_time(rag, lockers, megabytes):
    with only_free(megabytes):
        done, chosen = rag(*ASK), rag(*ASK, "--gpu-layers", "0")
    assert (done.status in (0, 1), chosen.status in (0, 1)) == (True, True), done.err + chosen.err
    assert "runs on the CPU" in done.err or megabytes > 700


def test_bulk_embedding_takes_the_gpu_and_falls_back(rag):
    many_chunks()
    with only_free(50):
        assert "without the GPU" in (cpu := rag("index", "many", "--index", "cpu")).err, cpu.err
    assert ("without the GPU" in (gpu := rag("index", "many", "--index", "gpu")).err, gpu.status) == (False, 0)
    one, other = ([np.frombuffer(chunk[-1], "<f2") for chunk in contents(name)[0]] for name in ("cpu", "gpu"))
    assert np.einsum("ij,ij->i", one, other, dtype=float).min() > 0.98
    assert not np.array_equal(one, other)  # int8 on the CPU, and float32 on the GPU.


def test_an_adapter_is_trained_and_used_on_the_gpu(rag, lockers):
    done = rag("train", question_set(), "--out", "adapter", "--steps", "2", "--json")
    assert done.status == 0, done.err
    assert rag(*ASK, "--adapter", "adapter").json["usage"]["completion_tokens"] > 0
