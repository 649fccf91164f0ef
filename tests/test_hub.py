"""Downloads, against a hub on loopback, and what is taken from the hub's own cache."""

import hashlib
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from rag_cli.errors import ModelError
from rag_cli.models.prepare import hub
from tests.conftest import write

WEIGHTS = bytes(range(250)) * 40
COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    """Lists the server's `files` and redirects to their contents. Each of its `faults` spoils one transfer."""

    def do_HEAD(self):
        if self.is_limited():
            return
        data = self.server.files[self.path.partition("/resolve/main/")[2]]
        linked = {"X-Linked-Etag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Linked-Size": len(data)}
        self.send(302, b"", {"Location": f"/store{self.path}", "X-Repo-Commit": COMMIT} | linked)

    def do_GET(self):
        if self.path.startswith("/store/"):
            self.transfer(self.path.partition("/resolve/main/")[2])
        elif "/resolve/" in self.path:
            self.do_HEAD()
        elif not self.is_limited():
            listing = {"id": "owner/model", "siblings": [{"rfilename": name} for name in self.server.files]}
            self.send(200, json.dumps(listing).encode(), {})

    def is_limited(self):
        if headers := self.server.limits and self.server.limits.pop(0):
            self.send(429, b"", headers)
        return bool(headers)

    def transfer(self, name):
        data, fault = self.server.files[name], self.server.faults.pop(0) if self.server.faults else None
        start = 0 if fault == "no ranges" else int(self.headers.get("Range", "=0").partition("=")[2].rstrip("-"))
        self.server.starts.append(start)
        if fault == "down":
            self.send(503, b"", {})
        else:
            sent = data[start:][: 3000 if fault == "breaks" else None]
            self.send(206 if start else 200, sent, {"Content-Length": len(data) - start})

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch, home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.files, site.faults, site.limits, site.starts, site.waits = {"a.gguf": WEIGHTS}, [], [], [], []
        url = f"http://127.0.0.1:{site.server_port}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        for name, value in {"ENDPOINT": url, "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_TELEMETRY": True}.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub, "time", SimpleNamespace(sleep=site.waits.append))
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


def test_a_broken_connection_is_taken_up_where_it_broke(site, home):
    site.faults = ["breaks", "breaks"]
    assert hub.download("owner/model", "a.gguf", home).read_bytes() == WEIGHTS
    assert site.starts == [0, 3000, 6000]


@pytest.mark.parametrize(
    ("data", "fault", "start"),
    [(WEIGHTS, None, 3000), (WEIGHTS, "no ranges", 0), (WEIGHTS[::-1], None, 0)],
    ids=range(3),
)
def test_a_later_run_goes_on_with_the_same_version_only(site, home, data, fault, start):
    site.faults = ["breaks", "down", fault]
    with pytest.raises(ModelError, match="the hub answered 503"):
        hub.download("owner/model", "a.gguf", home / "into")
    site.files["a.gguf"] = data
    assert hub.download("owner/model", "a.gguf", home / "into").read_bytes() == data
    assert (site.starts[-1], [file.name for file in (home / "into").iterdir()]) == (start, ["a.gguf"])


def test_a_limit_on_requests_is_waited_out_for_as_long_as_the_hub_says(site, home, caplog):
    caplog.set_level(logging.INFO)
    site.files = {"model.safetensors": WEIGHTS, "pytorch_model.bin": b"pickle"}
    site.limits = [{"RateLimit": '"api";r=0;t=55'}, None, {"Retry-After": 7}, None, {"Server": "mirror"}]
    folder = hub.download("owner/model", None, home / "into")
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {"model.safetensors": WEIGHTS}
    assert (site.waits, "goes on in 56 s" in caplog.text) == ([56, 8, 2], True)


@pytest.mark.parametrize(("seconds", "waits"), [(1, [2] * 5), (3600, [])])
def test_a_limit_that_does_not_pass_is_an_error(site, home, seconds, waits):
    site.limits = [{"Retry-After": seconds}] * 9
    with pytest.raises(ModelError, match="the hub answered 429"):
        hub.download("owner/model", "a.gguf", home)
    assert site.waits == waits


def test_all_parts_of_a_split_model_are_fetched(site, home):
    site.files = {f"q4/a-0000{number}-of-00002.gguf": bytes([number]) for number in (1, 2)}
    hub.download("owner/model", "q4/a-00001-of-00002.gguf", home)
    assert {name: (home / name).read_bytes() for name in site.files} == site.files


def test_nothing_is_written_outside_the_folder(site, home):
    site.files = {"../model.safetensors": WEIGHTS}
    with pytest.raises(ModelError, match="lies outside"):
        hub.download("owner/model", None, home / "into")


@pytest.fixture
def snapshot(home, monkeypatch):
    """What transformers leaves in the hub's cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home))
    write(home / "models--owner--model/refs/main", COMMIT)
    for name in ("model.safetensors", "config.json", "tokenizer.json", "a-00001-of-00002.gguf"):
        file = write(home / "models--owner--model/snapshots" / COMMIT / name, "")
    return file.parent


def test_a_cached_embedder_is_used_only_with_the_files_that_say_how_it_pools(snapshot):
    assert (hub.cached("owner/model"), hub.cached("owner/model", embedder=True)) == (snapshot, None)
    modules = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
    write(snapshot / "modules.json", json.dumps([{"path": path, "type": kind} for path, kind in modules.items()]))
    assert hub.cached("owner/model", embedder=True) is None
    write(snapshot / "1_Pooling/config.json", "")
    assert hub.cached("owner/model", embedder=True) == snapshot


def test_a_cached_embedder_that_is_known_to_have_no_modules_is_used(snapshot):
    write(snapshot.parents[1] / ".no_exist" / COMMIT / "modules.json", "")
    assert hub.cached("owner/model", embedder=True) == snapshot


def test_cached_weights_in_several_files_are_used_only_with_all_of_them(snapshot):
    (snapshot / "model.safetensors").rename(snapshot / "1.safetensors")
    write(snapshot / hub.SHARDS, json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}))
    assert hub.cached("owner/model") is None
    write(snapshot / "2.safetensors", "")
    assert hub.cached("owner/model") == snapshot


def test_a_cached_part_is_used_only_with_the_others(snapshot):
    assert hub.cached("owner/model", "a-00001-of-00002.gguf") is None
    write(snapshot / "a-00002-of-00002.gguf", "")
    assert hub.cached("owner/model", "a-00001-of-00002.gguf") == snapshot / "a-00001-of-00002.gguf"
