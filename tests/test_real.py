"""The installed command with the real small models."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.conftest import PROJECT, RAG, SMALL, write

pytestmark = pytest.mark.real
NOTICE = "How much notice must I give to end the tenancy?"
HOW_TO = "How do I top up the boiler pressure?"


def test_the_examples_are_answered_and_cited(real, examples):
    wanted = {
        NOTICE: ("two months", "lease.pdf"),
        "What caused the checkout outage?": ("expired TLS", "incident-2041.md"),
        "How much was gas in March?": ("86.75", "bills.csv"),
        "Can I claim parking fines?": ("No", "expenses.md"),
        "How do I restore checkout from a backup?": (
            "pg_restore --clean --dbname checkout",
            "incident-2041.md",
        ),
    }
    done = real("ask", "--batch", "--json", "--index", examples, stdin="\n".join(wanted))
    assert (done.status, done.err) == (0, "")
    for answer, (fact, file) in zip(done.lines, wanted.values(), strict=True):
        assert fact in (answer["answer"] or ""), answer
        assert answer["citations"][0]["path"].endswith(file)
        assert all(claim["supported"] for claim in answer["claims"]), answer
    assert done.lines[0]["citations"][0]["page"] == 2


@pytest.mark.parametrize("question", ["What is the capital of Peru?", "Who is the author of the sourdough recipe?"])
def test_it_does_not_answer_from_memory(real, examples, question):
    done = real("ask", question, "--json", "--index", examples, "--in", "sourdough.md")
    assert (done.status, done.json["declined"], done.json["citations"], done.err) == (1, True, [], "")


def test_a_damaged_model_shows_its_real_cause(real, examples):
    with Path(real("models", "path").out.strip()).open("rb") as whole:
        cut = write("cut.gguf", whole.read(5_000_000))
    done = real("ask", NOTICE, "--json", "--index", examples, "--model", cut)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert "not within the file bounds" in done.err


def test_a_small_window_is_never_overrun(real):
    for n in range(20):
        write(f"d/{n}.md", f"The key of lock {n} is " + "9f3a7c1e" * 20 + "鍵は机の上にあります" * 8 + ".")
    real("index", "d")
    options = ("--json", "--always", "--profile", "full", "--max-tokens", "8", "-k", "20", "--budget", "9000")
    usage = real("ask", "What is the key of the lock?", *options, RAG_WINDOW="1024").json["usage"]
    assert 0 < usage["prompt_tokens"] + usage["completion_tokens"] <= 1024
    refused = real("ask", "What is the key of " + "鍵" * 900, *options, RAG_WINDOW="1024")
    assert (refused.status, "no room for evidence" in refused.err) == (2, True)


@pytest.mark.parametrize(("interrupt", "status"), [(True, 130), (False, 0)])
def test_ctrl_c_and_a_closed_pipe_end_quietly(real, examples, interrupt, status):
    command = [RAG, "ask", HOW_TO, "--index", examples]
    with subprocess.Popen(command, env=os.environ | SMALL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        if interrupt:
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (status, b"")


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_with_small_models_prepared_no_process_loads_torch_or_llama_cpp_or_connects(real):
    trace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,openat", "-o", "trace")
    for command in (("index", PROJECT / "examples/docs"), ("search", "rent"), ("ask", NOTICE)):
        assert real(*command, prefix=trace).status == 0
        calls = Path("trace").read_text()
        assert "onnxruntime" in calls
        assert not re.findall(r".*(?:libtorch|libllama|AF_INET).*", calls)


def test_offline_with_no_model_one_message_says_how_to_supply_it(real, home):
    write("d/a.md", "Alpha")
    done = real("index", "d", RAG_CACHE=str(home / "none"), HF_HOME=str(home / "hub"), HF_HUB_OFFLINE="1")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert all(part in done.err for part in ("all-MiniLM-L6-v2", "--embedder", "rag models pull"))


def test_no_step_of_a_procedure_is_skipped_and_lazy_numbers_are_counted(real):
    steps = [
        "Sign in to the console.",
        "In the pane, choose Disks.",
        "In the pane, choose Actions.",
        "Choose Wipe. To wipe two, repeat.",
    ]
    write("d/disks.md", "# Disks\n\nTo wipe a disk\n\n" + "".join(f"1. {step}\n\n" for step in steps))
    real("index", "d")
    answer = real("ask", "How do I wipe a disk?", "--json").json
    assert answer["answer"].splitlines() == ["To wipe a disk", *(f"{n}. {step}" for n, step in enumerate(steps, 1))]
    assert all(claim["supported"] for claim in answer["claims"])


def test_a_chat_follows_up_and_changes_its_subject(real, examples):
    turns = "What caused the checkout outage?\nand when was that?\nHow much is the rent?\n"
    answers = [turn["answer"] for turn in real("chat", "--json", "--index", examples, stdin=turns).lines]
    assert [fact in answer for fact, answer in zip(("TLS", "12 March", "1,150"), answers, strict=True)] == [True] * 3


def test_a_question_in_everyday_words_is_answered_and_a_nearby_one_is_not(real, examples):
    questions = "Can I have a cat?\nHow much salt goes in the bread?\nHow do I bleed a radiator?\n"
    cat, salt, radiator = real("ask", "--batch", "--json", "--index", examples, stdin=questions).lines
    assert ("one cat" in cat["answer"], "10 g" in salt["answer"], radiator["declined"]) == (True, True, True)


def test_a_bare_follow_up_gets_the_sentence_that_answers_it_and_not_the_last_answer_again(real):
    write(
        "d/returns.md", "# Returns\n\nGoods can be returned within 30 days. The period starts on the day of delivery."
    )
    write("d/post.md", "# Post\n\nStandard delivery takes five working days.\n\nExpress delivery takes one day.")
    real("index", "d")
    turns = ["Within how many days can goods be returned?", "Counted from when?", "/new"]
    turns += ["How long does standard delivery take?", "what about the other one?"]
    answers = [turn["answer"] for turn in real("chat", "--json", stdin="\n".join(turns)).lines]
    assert answers[1::2] == ["The period starts on the day of delivery.", "Express delivery takes one day."]
