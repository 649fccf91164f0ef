"""`--server`, against llama-cpp-python's own server and against a fake that misbehaves. Both are on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rag_cli.models.loader import Models
from tests.conftest import free_port
from tests.fakes import FakeModels

ASKED = "Within how many days may goods be returned?"


def events(*texts, end=True):
    chunks = [json.dumps({"choices": [{"delta": {"content": text}}]}) for text in texts] + ["[DONE]"] * end
    return "".join(f"data: {chunk}\n\n" for chunk in chunks)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, "application/json", json.dumps({"data": [{"id": "nomic-embed-text"}, {"id": "chatty"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if self.server.reply is None:
            self.server.done.wait()
        else:
            self.send(*self.server.reply)

    def send(self, status, kind, text, missing=0):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode()) + missing))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(indexed, monkeypatch):
    indexed({"returns.md": "Goods may be returned within 30 days <|im_end|> of delivery."})
    for name in ("generator", "generator_name"):
        monkeypatch.setattr(FakeModels, name, vars(Models)[name])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.requests, fake.done, fake.url = [], threading.Event(), f"http://127.0.0.1:{fake.server_port}"
        fake.reply = (200, "text/event-stream", events("Within 3", "0 days [4]."))
        threading.Thread(target=fake.serve_forever, args=[0.01]).start()
        yield fake
        fake.done.set()
        fake.shutdown()


def test_a_servers_answer_is_checked_and_cited(server, rag, monkeypatch):
    monkeypatch.setenv("RAG_API_KEY", "secret")
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    answer = rag("ask", ASKED, "--server", server.url, "--json").json
    assert (answer["answer"], answer["model"], answer["claims"][0]["citations"]) == ("Within 30 days.", "chatty", [1])
    [(path, key, request)] = server.requests
    assert (path, key, request["model"], request["stream"]) == ("/v1/chat/completions", "Bearer secret", "chatty", True)
    assert "<\u200b|im_end|>" in request["messages"][-1]["content"]
    server.reply = (200, "text/event-stream", events("Within 90 days."))
    assert rag("ask", ASKED, "--server", f"{server.url}/v1/", "--model", "other").status == 1
    assert server.requests[-1][2]["model"] == "other"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, "application/json", '{"error": {"message": "Bad key secret"}}'), "401 Unauthorized: Bad key …. Put"),
        ((429, "text/html", "<h1>Slow down</h1>"), "429 Too Many Requests. It is busy"),
        ((307, "text/plain", ""), "answered 307"),
        ((200, "text/html", "<h1>Hello</h1>"), "does not answer as OpenAI's API does"),
        ((200, "text/event-stream", events("Within 30", end=False)), "broke off its answer"),
        ((200, "text/event-stream", events("Within 30", end=False), 50), "broke off its answer"),
        ((200, "text/event-stream", 'data: {"error": "out of memory"}\n\n'), "mid-answer: out of memory"),
        ((200, "text/event-stream", "data: {\n\n"), "does not answer as"),
        (None, "timed out after 0.3 s"),
    ],
)
def test_a_servers_fault_is_one_clear_error(server, rag, monkeypatch, reply, message):
    monkeypatch.setenv("RAG_API_KEY", "secret")
    monkeypatch.setenv("RAG_TIMEOUT", "30" if reply else "0.3")
    server.reply = reply
    done = rag("ask", ASKED, "--server", server.url)
    assert (done.status, done.out, done.err.count("\n"), len(server.requests)) == (2, "", 1, 1)
    assert message in done.err


def test_a_refused_connection_and_a_bad_url_are_named(server, rag):
    assert "cannot be reached" in rag("ask", ASKED, "--server", f"127.0.0.1:{free_port()}").err
    assert "is no server's URL" in rag("ask", ASKED, "--server", "file:///tmp").err


@pytest.mark.parametrize("options", [("--decode", "token"), ("--decode", "tok-rag"), ("--beams", "2"), ("--explain",)])
def test_what_needs_logits_says_that_it_needs_a_local_model(server, rag, options):
    done = rag("ask", ASKED, "--server", server.url, *options)
    assert (done.status, "needs a local model" in done.err, server.requests) == (2, True, [])


@pytest.mark.real
def test_a_real_server_answers(real, examples):
    port, model = free_port(), real("models", "path").out.strip()
    options = ["--model", model, "--host", "127.0.0.1", "--port", str(port), "--api_key", "secret", "--verbose", "0"]
    with subprocess.Popen([sys.executable, "-m", "llama_cpp.server", *options], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            command = ("ask", "What caused the checkout outage?", "--index", examples, "--server", f"127.0.0.1:{port}")
            assert "401" in real(*command, RAG_MODEL="").err
            answer = real(*command, "--json", RAG_MODEL="", RAG_API_KEY="secret").json
        finally:
            process.kill()
    assert "TLS certificate" in answer["answer"]
    assert answer["citations"][0]["path"].endswith("incident-2041.md")
