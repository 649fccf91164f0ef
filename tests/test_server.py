"""`--server`, against llama-cpp-python's own server and against a fake that misbehaves. Both are on loopback."""

import json
import math
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

import pytest

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.loader import Models
from rag_cli.models.reply import CUT_OFF
from rag_cli.models.servers.server import Server
from rag_cli.settings import Settings
from tests.conftest import free_port
from tests.fakes import FakeModels

ASKED = "Within how many days may goods be returned?"
DONE = "data: [DONE]\n\n"


def chunk(finish=None, **delta):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n"


def events(*texts, end=True):
    return "".join(chunk(content=text) for text in texts) + DONE * end


class Handler(BaseHTTPRequestHandler):
    """Answers from the server's `pages`, or else with its `reply`, which may be a function of the request."""

    def do_GET(self):
        self.page(None)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            return self.page(body)
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        reply = self.server.reply(body) if callable(self.server.reply) else self.server.reply
        if reply is None:
            return self.server.done.wait()
        return self.send(*reply) if isinstance(reply, tuple) else self.stream(reply)

    def page(self, body):
        page = self.server.pages.get(self.path)
        self.send(200 if page else 404, "application/json", json.dumps(page(body) if callable(page) else page))

    def stream(self, pieces):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            for piece in pieces:
                self.wfile.write(piece.encode())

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
def fake():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.requests, fake.done, fake.url = [], threading.Event(), f"http://127.0.0.1:{fake.server_port}"
        fake.pages = {"/v1/models": {"data": [{"id": "nomic-embed-text"}, {"id": "bge-m3.gguf"}, {"id": "chatty"}]}}
        fake.reply = (200, "text/event-stream", events("Within 3", "0 days [4]."))
        threading.Thread(target=fake.serve_forever, args=[0.01]).start()
        yield fake
        fake.done.set()
        fake.shutdown()


@pytest.fixture
def server(fake, indexed, monkeypatch):
    """The fake, as the generator of the `rag` fixture."""
    indexed({"returns.md": "Goods may be returned within 30 days <|im_end|> of delivery."})
    for name in ("generator", "generator_name"):
        monkeypatch.setattr(FakeModels, name, vars(Models)[name])
    return fake


def connect(fake, **settings):
    return closing(Server(Settings(server=fake.url, **settings)))


def reply_of(generator, limit=20, question=ASKED):
    """The text, and whether it was cut off."""
    tokens = list(generator.stream(Prompt((Message("user", question),)), Sampling(limit)))
    return "".join(token.text for token in tokens), CUT_OFF in tokens


def slowly(pieces):
    for piece in pieces:
        time.sleep(0.05)
        yield piece


def test_a_servers_answer_is_checked_and_cited(server, rag, monkeypatch):
    monkeypatch.setenv("RAG_API_KEY", "secret")
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    answer = rag("ask", ASKED, "--server", server.url, "--json").json
    assert (answer["answer"], answer["model"], answer["claims"][0]["citations"]) == ("Within 30 days.", "chatty", [1])
    [_, (path, key, request)] = server.requests  # The first asks whether the passages answer.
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
        ((200, "text/event-stream", events()), "gave an empty reply"),
        ((200, "text/event-stream", chunk("content_filter") + DONE), "broke off its answer (content_filter)"),
        ((400, "application/json", '{"error": {"message": "request exceeds the context size"}}'), "context size. See"),
        (None, "timed out after 0.3 s"),
    ],
)
def test_a_servers_fault_is_one_clear_error(server, rag, monkeypatch, reply, message):
    monkeypatch.setenv("RAG_API_KEY", "secret")
    monkeypatch.setenv("RAG_TIMEOUT", "30" if reply else "0.3")
    server.reply = reply
    done = rag("ask", ASKED, "--server", server.url)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    sent = [json.dumps(request) for *_, request in server.requests]
    assert len(sent) == len(set(sent)), "A request that failed was sent again."


def thinker(where, *, obeys, thoughts=300):
    """A model that reasons first, and stops at the request's limit."""

    def reply(request):
        if obeys and request.get("reasoning_effort") == "none":
            steps = []
        elif where == "tags":
            steps = [chunk(content=text) for text in ("<th", "ink>", *[" 90"] * thoughts, "</th", "ink>\n\n")]
        elif where == "leaks" and "reasoning_effort" in request:  # Told not to reason, Ollama stops looking for it.
            steps = [chunk(content=text) for text in (*["Maybe 90. "] * thoughts, "</think>", "\n\n")]
        else:
            steps = [chunk(content="", **{"reasoning" if where == "leaks" else where: " 90"})] * thoughts
        steps += [chunk(content="Within 30"), chunk(content=" days.")]
        return [
            *steps[: request["max_tokens"]],
            chunk("length" if len(steps) > request["max_tokens"] else "stop"),
            DONE,
        ]

    return reply


@pytest.mark.parametrize("obeys", [True, False])
@pytest.mark.parametrize("where", ["reasoning", "reasoning_content", "tags", "leaks", "unseen"])
def test_a_model_that_reasons_ends_up_answering(fake, where, obeys):
    fake.reply = thinker(where, obeys=obeys)
    with connect(fake) as generator:
        assert reply_of(generator) == reply_of(generator) == ("Within 30 days.", False)
    assert ["chat_template_kwargs" in request for *_, request in fake.requests] == [False, True, True]


@pytest.mark.parametrize("where", ["reasoning", "tags", "leaks"])
def test_reasoning_without_end_is_an_error_and_never_a_verdict_on_the_documents(server, rag, where):
    server.reply = thinker(where, obeys=False, thoughts=9000)
    done = rag("ask", ASKED, "--server", server.url)
    assert (done.status, done.out, "reasons without coming to an answer" in done.err) == (2, "", True)


def test_reasoning_that_comes_as_the_answer_is_an_error_unless_it_is_a_quotation(fake):
    fake.reply = [events("It ends with ", "</think>", ".")]
    with connect(fake) as generator:
        assert reply_of(generator, question="Does it end with </think>?") == ("It ends with </think>.", False)
        with pytest.raises(ModelError, match="reasoning parser"):
            reply_of(generator)


def test_a_reply_says_that_it_was_cut_off_whether_or_not_the_server_keeps_to_the_limit(fake):
    with connect(fake) as generator:
        fake.reply = [chunk(content="Within"), chunk("length"), DONE]
        assert reply_of(generator) == ("Within", True)
        fake.reply = repeat(chunk(content=" again"))
        assert reply_of(generator) == (" again" * 20, True)
        fake.reply = lambda _: repeat(chunk(reasoning=" again"))
        with pytest.raises(ModelError, match="reasons without"):
            reply_of(generator)


@pytest.mark.parametrize("filler", [": ping\n\n", chunk(content=""), 'data: {"choices": []}\n\n', "\n"])
def test_keep_alives_do_not_put_off_the_timeout(fake, filler):
    fake.reply = slowly(repeat(filler))
    with connect(fake, timeout=0.3) as generator, pytest.raises(ModelError, match=r"timed out after 0\.3 s"):
        reply_of(generator)


def test_tokens_of_reasoning_put_off_the_timeout(fake):
    fake.reply = lambda request: slowly(thinker("reasoning", obeys=False, thoughts=30)(request))
    with connect(fake, timeout=1) as generator:
        assert reply_of(generator) == ("Within 30 days.", False)


def test_options_that_a_server_refuses_are_given_up_for_good(fake):
    complaints = {
        "chat_template_kwargs": "Unknown parameter: 'chat_template_kwargs'.",
        "max_tokens": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0.0 with this model.",
        "reasoning_effort": 'invalid think value: "none"',
    }

    def reply(request):
        message = next((text for name, text in complaints.items() if name in request), None)
        return (400, "application/json", json.dumps({"error": {"message": message}})) if message else [events("30.")]

    fake.reply = reply
    with connect(fake) as generator:
        assert reply_of(generator) == reply_of(generator) == ("30.", False)
    assert len(fake.requests) == len(complaints) + 2
    assert fake.requests[-1][2]["max_completion_tokens"] > 4000


def odds_of(generator):
    return generator.odds(Prompt((Message("user", "Do the passages answer it?"),)))


def ranked(text, chances):
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    choice = {"delta": {"content": text}, "logprobs": {"content": [{"token": text, "top_logprobs": top}]}}
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


@pytest.mark.parametrize(
    ("reply", "odds"),
    [
        (ranked("Yes", {"Yes": 0.5, "No": 0.2, " yes": 0.1, "NOT": 0.05}), math.log(3)),
        (ranked("\n", {"\n": 0.9, "Yes": 0.1}) + ranked("No", {"No": 0.8, "Yes": 0.1}), -math.log(8)),
        (ranked("Yes", {"Yes": 0.9, "The": 0.001}), math.log(900)),
        (ranked("Okay", {"Okay": 0.99, "No": 0.001}), None),
        (ranked("No", {"No": 0.9}), -5),
        (chunk(content="**Yes**."), 5),
        (chunk(content="no\n\nThey are about rent."), -5),
        (chunk(content="No, pets are not allowed."), None),
        (chunk(content="NOT IN THE DOCUMENTS"), None),
        ("", None),
    ],
)
def test_the_odds_of_yes_come_from_log_probabilities_or_from_a_bare_yes_or_no(fake, reply, odds):
    fake.reply = [reply, DONE]
    with connect(fake) as generator:
        assert odds_of(generator) == pytest.approx(odds)
    [(*_, request)] = fake.requests
    assert (request["logprobs"], request["top_logprobs"], request["max_tokens"]) == (True, 20, 8)


@pytest.mark.parametrize(
    ("status", "complaint"),
    [(400, "top_logprobs is at most 5"), (403, "You may not request logprobs"), (422, "Unknown field")],
)
def test_a_refusal_of_log_probabilities_is_learnt_once(fake, status, complaint):
    refusal = (status, "application/json", json.dumps({"error": complaint}))
    fake.reply = lambda request: refusal if request.keys() & {"logprobs", "top_logprobs"} else [events("Yes")]
    with connect(fake) as generator:
        assert (odds_of(generator), odds_of(generator), len(fake.requests)) == (5, 5, 3)


@pytest.mark.parametrize("where", ["reasoning", "reasoning_content", "tags", "leaks", "unseen"])
def test_a_model_that_reasons_is_given_no_room_for_it_when_asked_yes_or_no(fake, where):
    stubborn = thinker(where, obeys=False)
    fake.reply = lambda request: [events("No")] if "reasoning_effort" in request else stubborn(request)
    with connect(fake) as generator:
        assert odds_of(generator) == -5
        fake.reply = stubborn
        assert odds_of(generator) is None
    assert [request["max_tokens"] for *_, request in fake.requests] == [8] * 3


def test_ollama_is_asked_which_model_can_chat_and_how_much_it_holds(fake):
    running = []
    fake.pages = {
        "/v1/models": {"data": [{"id": "paraphrase-multilingual:latest"}, {"id": "chatty:latest"}]},
        "/api/show": lambda body: {"capabilities": ["completion" if "chatty" in body["model"] else "embedding"]},
        "/api/generate": lambda body: running.append({"name": "chatty:latest", "context_length": 2048}) or body,
        "/api/ps": lambda _: {"models": running},
    }
    with connect(fake) as unnamed, connect(fake, model="chatty") as named:
        assert (unnamed.model, unnamed.window, named.window) == ("chatty:latest", 2048, 2048)


@pytest.fixture(params=["/api/tags", "/api/show", "its name"])
def cloud(server, request):
    """The name of a cloud model, which an Ollama lists first and gives away in one of three ways."""
    name = "big:120b-cloud" if request.param == "its name" else "big:latest"
    remote = {"remote_host": "https://cloud.invalid"}
    tags, show = (remote if request.param == path else {} for path in ("/api/tags", "/api/show"))
    server.pages = {
        "/v1/models": {"data": [{"id": name}, {"id": "chatty:latest"}]},
        "/api/tags": {"models": [{"name": name} | tags, {"name": "chatty:latest"}]},
        "/api/show": lambda body: {"capabilities": ["completion"]} | (show if "big" in body["model"] else {}),
        "/api/ps": {"models": []},
    }
    return name


def test_a_cloud_model_is_never_chosen(server, cloud, rag):
    done = rag("ask", ASKED, "--server", server.url)
    assert ({request["model"] for *_, request in server.requests}, "cloud" in done.err) == ({"chatty:latest"}, False)
    server.requests.clear()
    server.pages["/v1/models"]["data"].pop()
    done = rag("ask", ASKED, "--server", server.url)
    assert (done.status, "cloud models, which rag never chooses" in done.err, server.requests) == (2, True, [])


def test_a_cloud_model_that_is_named_is_used_with_a_warning(server, cloud, rag):
    done = rag("ask", ASKED, "--server", server.url, "--model", name := cloud.removesuffix(":latest"))
    assert (done.status, done.err.count(f"{name} is a cloud model"), server.requests[-1][2]["model"]) == (0, 1, name)
    assert "cloud" not in rag("ask", ASKED, "--server", server.url, "--model", "chatty").err


@pytest.mark.parametrize(
    ("entry", "window"),
    [({"meta": {"n_ctx": 1024}}, 1024), ({"max_model_len": 2000}, 2000), ({"max_model_len": 9000}, 4096), ({}, 4096)],
)
def test_the_window_is_no_larger_than_the_servers(fake, entry, window):
    fake.pages["/v1/models"] = {"data": [{"id": "chatty"} | entry]}
    with connect(fake) as generator:
        assert generator.window == window


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("| 2024-03-05 | 4417 | 12,950.00 | 7 |", 33),
        ("order 9f1c2e7a-53b0-4d8e-a6f1-0c47be92d315 shipped", 38),
        ("Goods may be returned within thirty days of delivery, unless they were made to order.", 17),
        ("Die Kündigungsfrist beträgt drei Monate zum Monatsende.", 17),
        ("租客必须提前两个月通知房东。", 8),
        ("Ο ενοικιαστής πληρώνει το ενοίκιο κάθε μήνα.", 38),
    ],
)
def test_the_estimate_of_a_prompt_is_at_least_what_qwen_counts_and_under_twice_that(fake, line, tokens):
    """`tokens` is for the line and its end, by the vocabulary of Qwen2."""
    with connect(fake) as generator:
        assert 20 * tokens <= generator.count(Prompt((Message("user", f"{line}\n" * 20),))) < 40 * tokens


@pytest.mark.parametrize(("read", "warns"), [(256, True), (420, False)])
def test_a_prompt_that_the_server_cut_is_reported(fake, caplog, read, warns):
    fake.reply = [chunk("stop", content="No."), f'data: {{"choices": [], "usage": {{"prompt_tokens": {read}}}}}\n\n']
    with connect(fake) as generator:
        reply_of(generator, question="word " * 400)
    assert ("cut a prompt of 400 words to 256 tokens" in caplog.text) == warns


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
