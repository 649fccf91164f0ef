"""The approximate vector index, embedding on a Ray cluster, and the choice of a GPU for embedding."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import rag_cli
from rag_cli.errors import ModelError
from rag_cli.models.loader import Models
from rag_cli.models.onnx import encoders
from rag_cli.store import ann, vector_files, vectors
from tests.conftest import RAG, SMALL, contents, free_port, write


def notes(count):
    draw = np.random.default_rng(0)
    return {f"{n % 7}/{n}.md": " ".join(f"word{w}x" for w in draw.integers(500, size=8)) for n in range(count)}


def dense(index, query, **options):
    return [hit.path.name for hit in index.search(query, mode="dense", rerank=False, **options).hits]


def test_past_a_size_the_index_becomes_approximate_and_stays_incremental(indexed, fakes, monkeypatch):
    files = notes(400)
    exact = [dense(indexed(files), text) for text in list(files.values())[:10]]
    monkeypatch.setattr(vector_files, "ANN_FROM", 300)
    index = indexed({})
    assert index.status().vector_index == "ann"
    assert [dense(index, text)[0] for text in list(files.values())[:10]] == [names[0] for names in exact]
    monkeypatch.setattr(ann, "trained", None)  # An update keeps the lists that there are.
    Path("docs/0/0.md").unlink()
    indexed({"new.md": "kettle descaling vinegar"})
    assert (dense(index, "kettle vinegar")[0], "0.md" in dense(index, files["0/0.md"])) == ("new.md", False)
    assert contents(index.path)[2:] == (400, 400)


def test_a_filter_applies_before_the_cut_in_an_approximate_index(indexed, monkeypatch):
    index = indexed(files := notes(400))
    exact = dense(index, files["1/1.md"], within="docs/3", k=20)
    index.rebuild(ann="on")
    monkeypatch.setattr(vectors, "NARROW", 0)
    monkeypatch.setattr(ann, "PROBED", 1)
    assert sorted(dense(index, files["1/1.md"], within="docs/3", k=20)) == sorted(exact)


@pytest.mark.parametrize("graph_from", [8, 2048])
def test_the_candidates_hold_the_nearest_though_one_dimension_outweighs_the_rest(monkeypatch, graph_from):
    monkeypatch.setattr(ann, "GRAPH_FROM", graph_from)
    points = np.random.default_rng(0).standard_normal((4020, 256), np.float32)
    points[:, 0] *= 6
    queries, points = np.split(points / np.linalg.norm(points, axis=1, keepdims=True), [20])
    index = ann.fill(ann.trained(points, ann.lists_for(4000)), [(points, np.arange(4000))])
    ann.keep_only(index, range(0, 4000, 2))
    kept = [len({*2 * np.argsort(-points[::2] @ q)[:10]} & {*ann.candidates(index, q, 30)}) for q in queries]
    assert (index.ntotal, np.mean(kept) >= 9) == (2000, True)  # Without the rotation it is under 7.


def test_the_choice_of_index_is_kept_and_costs_no_embedding(indexed, rag):
    indexed({"a.md": "Alpha"})
    for choice, kind in (("on", "ann"), ("off", "flat"), ("on", "ann")):
        assert rag("index", "rebuild", "--ann", choice, "--json").json["embedded"] == 0
        indexed({f"{kind}.md": f"Beta {kind}"})
        assert rag("index", "status", "--json").json["vector_index"] == kind
    [base] = Path(".rag").glob("vectors-*")
    base.write_bytes(base.read_bytes()[:-4] + b"oops")
    assert rag("index", "check", "--json").json["repaired"] == ["vector"]
    assert rag("search", "alpha", "--mode", "dense", "--json").json["hits"][0]["path"] == "docs/a.md"


def test_a_cluster_that_does_not_answer_is_refused_before_any_work(rag):
    write("docs/a.md", "Alpha")
    done = rag("index", "docs", "--ray", f"127.0.0.1:{free_port()}")
    assert (done.status, "No Ray cluster answers" in done.err) == (2, True)
    assert "needs a host and a port" in rag("index", "docs", "--ray", "head").err


@pytest.fixture
def cluster():
    """Two nodes of one CPU each on loopback, and their processes."""
    port, nodes = free_port(), []
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    common = ["--block", "--num-cpus=1", "--node-ip-address=127.0.0.1", "--object-store-memory=200000000"]

    def stop(node):
        for process in [*psutil.Process(node.pid).children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}"]
        for own in (head, [f"--address=127.0.0.1:{port}"]):
            command = [Path(sys.executable).with_name("ray"), "start", "--disable-usage-stats", *common, *own]
            environment = os.environ | quiet | {"PYTHONUNBUFFERED": "1"}
            nodes.append(stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)))
            stack.callback(stop, nodes[-1])
            assert any(b"Ray runtime started" in line for line in nodes[-1].stdout)
        yield f"127.0.0.1:{port}", [psutil.Process(node.pid) for node in nodes], quiet


@pytest.mark.real
def test_a_cluster_builds_the_same_index_though_a_worker_is_killed(real, cluster):
    address, nodes, quiet = cluster
    for name, text in notes(600).items():
        write(f"docs/{name}", text)
    command, killed = [RAG, "index", "docs", "--ray", address, "--index", "spread", "-q"], None
    with subprocess.Popen(command, env=os.environ | SMALL | quiet, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not killed:
            with suppress(psutil.NoSuchProcess):
                busy = (p for p in nodes[1].children(recursive=True) if "ray::embed" in "".join(p.cmdline()))
                if killed := next(busy, None):
                    killed.send_signal(signal.SIGKILL)
            time.sleep(0.02)
        assert (process.wait(300), process.stderr.read(), bool(killed)) == (0, b"", True)
    assert real("index", "docs", "--index", "local").status == 0
    assert contents("spread") == contents("local")


@pytest.mark.real
@pytest.mark.parametrize(("has_gpu", "layers", "used"), [(True, None, True), (True, 0, False), (False, None, False)])
def test_bulk_embedding_tries_a_gpu_and_falls_back(real, monkeypatch, caplog, has_gpu, layers, used):
    def too_small(*_):
        raise ModelError("sentence-transformers cannot run it: CUDA out of memory.")

    monkeypatch.setattr("llama_cpp.llama_supports_gpu_offload", lambda: has_gpu)
    monkeypatch.setattr(encoders.TorchRuntime, "run", too_small)
    settings = rag_cli.Settings(cache=Path(SMALL["RAG_CACHE"]), gpu_layers=layers)
    with closing(Models(settings)) as models, models.bulk_embedder(SMALL["RAG_EMBEDDER"], gpu=True) as embedder:
        assert (embedder.embed(["Alpha"]) == models.embedder(SMALL["RAG_EMBEDDER"]).embed(["Alpha"])).all()
    assert ("without the GPU: CUDA out of memory" in caplog.text) == used
