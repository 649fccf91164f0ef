"""An answer comes from the files as they are now, whether or not the index can be brought up to them."""

import os
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

import rag_cli
from rag_cli import formats
from rag_cli.errors import UnreadableError
from rag_cli.formats import programs
from rag_cli.ingest import backlog, catch_up, worker
from tests.conftest import write
from tests.test_upgrades import read_only
from tests.test_walk import listed

RENT = "How much is the rent?"
OLD, NEW = "The rent is £950 a month.", "The rent is £1,100 a month."
BOILER = "The boiler is serviced every October."


@pytest.fixture
def lease(rag):
    write("d/lease.md", f"# Lease\n\n{OLD}\n\nPets are not allowed.\n")
    write("d/boiler.md", BOILER)
    rag("index", "d")


@pytest.fixture
def reads(fakes, monkeypatch):
    """The names of the files that are read from now on."""
    names, work = [], worker.work
    monkeypatch.setattr(worker, "work", lambda job, beat: names.append(job.path.name) or work(job, beat))
    return names


def revision():
    with rag_cli.Index.open() as index, index._store.snapshot() as catalog:
        return catalog.get("revision")


@pytest.mark.parametrize(
    ("command", "stdin"),
    [
        (("ask", RENT), ""),
        (("ask", "--batch"), RENT),
        (("chat",), RENT),
        (("search", "rent"), ""),
        (("search", "rent", "--all"), ""),
        (("verify", "-"), NEW),
        (("summarize", "d"), ""),
        (("extract", "--field", f"rent={RENT}"), ""),
    ],
)
def test_every_command_catches_up_and_says_so(lease, rag, command, stdin):
    write("d/lease.md", NEW)
    done = rag(*command, stdin=stdin)
    assert (done.status, "1,100" in done.out, "950" in done.out) == (0, True, False)
    assert done.err == "Caught up: read lease.md.\n"
    assert rag("index", "status", "--check").status == 0


def test_an_open_index_sees_new_and_deleted_files(lease, index):
    write("d/dentist.md", "The dentist appointment is on 14 May.")
    assert "14 May" in index.ask("When is the dentist appointment?", within="d/dentist.md").text
    Path("d/lease.md").unlink()
    assert index.ask(RENT).outcome == "absent"


def test_with_nothing_changed_nothing_is_read_written_or_said(lease, rag, reads):
    before = revision()
    assert (rag("ask", RENT).err, reads, revision()) == ("", [], before)


def test_an_index_of_keywords_only_stays_so(rag):
    write("d/boiler.md", BOILER)
    rag("index", "d", "--no-embed")
    write("d/lease.md", OLD)
    assert rag("search", "rent", "--json").json["pending"] == 2


def test_a_question_is_as_careful_as_a_watcher(lease, rag):
    write("d/.ragignore", "*")
    assert "--yes" in rag("search", "rent").err
    assert listed(rag) == ["d/boiler.md", "d/lease.md"]
    write("d/c.md", "Gamma")
    rag("index", "d", "--no-ignore")
    write("d/.ragignore", "")
    rag("index", "d", "--ignore")
    write("d/.ragignore", "*")
    Path("d/lease.md").unlink()
    assert (rag("search", "950", "--all").status, listed(rag)) == (1, ["d/boiler.md", "d/c.md"])


@pytest.fixture(params=["flag", "variable", "config", "read-only", "busy", "slow", "failing"])
def unable(request, lease, rag, monkeypatch):
    """`rag`, where a question cannot update the index, and the words that give the cause."""
    flags, cause = [], "updating is turned off"
    with ExitStack() as stack:
        match request.param:
            case "flag":
                flags = ["--no-update"]
            case "variable":
                monkeypatch.setenv("RAG_UPDATE", "0")
            case "config":
                rag("config", "set", "update", "false")
            case "read-only":
                read_only(monkeypatch)
                cause = "read-only"
            case "busy":
                stack.enter_context(stack.enter_context(rag_cli.Index.open())._store.writing())
                os.utime(".rag/writer.txt", (0, 0))
                cause = "another command is writing"
            case "slow":
                monkeypatch.setattr("rag_cli.ingest.sync._read", lambda *_: {})
                cause = "more than a few seconds"
            case "failing":
                monkeypatch.setattr("rag_cli.ingest.writer.sync", full_disk)
                cause = "No space left"
        yield lambda *arguments, **options: rag(*arguments, *flags, **options), cause


def full_disk(*_, **__):
    raise OSError(28, "No space left on device")


def test_unable_to_update_it_gives_no_old_text(unable):
    rag, cause = unable
    write("d/lease.md", f"# Lease\n\n{NEW}\n\nPets are not allowed.\n")
    asked = rag("ask", RENT, "--json")
    closest = None if "seconds" in cause else NEW  # A file that was too slow is not tried a second time.
    assert (asked.status, asked.json["outcome"], (asked.json["closest"] or {}).get("quote")) == (1, "unsure", closest)
    assert cause in asked.json["reason"]
    shown = [asked, rag("ask", RENT), rag("ask", RENT, "--always"), rag("summarize", "d/lease.md")]
    shown += [rag("extract", "--field", f"rent={RENT}"), rag("ask", "What does lease.md say about rent?")]
    assert [done.out for done in shown if "950" in done.out] == []
    for draft in (OLD, NEW):
        [claim] = rag("verify", "-", "--json", stdin=draft).json["claims"]
        assert (claim["verdict"], cause in claim["note"]) == ("not_found", True)
    assert "October" in rag("ask", "When is the boiler serviced?").out


def test_unable_to_update_it_calls_nothing_absent(unable):
    rag, cause = unable
    write("d/dentist.md", "The dentist appointment is on 14 May.")
    asked = rag("ask", "When is the dentist appointment?")
    assert (asked.out.startswith("Not sure."), "dentist.md" in asked.out, cause in asked.out) == (True, True, True)
    assert rag("ask", "When is the dentist appointment?", "--in", "d/boiler.md", "--json").json["outcome"] == "absent"


def test_a_quote_that_still_stands_is_given_with_its_new_lines(lease, rag):
    write("d/lease.md", f"# Lease\n\nCats are welcome.\n\n{OLD}\n")
    before = revision()
    done = rag("ask", RENT, "--no-update", "--json")
    assert (done.json["answer"], done.json["citations"][0]["quote_lines"]) == (OLD, [5, 5])
    assert ("Pets" in done.out, revision()) == (False, before)
    assert rag("ask", RENT, "--no-update").out.startswith(f"{OLD} [1]\n")


@pytest.mark.parametrize(
    "now",
    [f"# Lease\n\n~~{OLD}~~", f"# Lease\n\nIt is false that {OLD}", f"# Former terms\n\n{OLD}", b"\0" * 99, None],
)
def test_a_quote_does_not_stand_where_only_its_letters_do(lease, rag, now):
    _ = write("d/lease.md", now) if now else Path("d/lease.md").unlink()
    done = rag("ask", RENT, "--no-update", "--json").json
    assert (done["outcome"], done["answer"], "lease.md" in done["reason"]) == ("unsure", None, True)


def test_a_file_that_became_unreadable_keeps_its_text_but_does_not_answer(lease, rag):
    write("d/lease.md", b"\0" * 99)
    for _ in range(2):
        done = rag("ask", RENT)
        assert done.out == "Not sure. lease.md has changed, and now is a binary file.\n"


@pytest.mark.parametrize("name", ["bills.csv", "more.csv"])
def test_a_sum_is_withheld_while_rows_are_unread(rag, name):
    rows = "Date,Item,Amount\n2025-03-01,Gas,28\n2025-03-09,Water,17\n2025-03-12,Gas,5\n"
    write("d/bills.csv", rows)
    rag("index", "d")
    assert rag("ask", "What is the total amount?", "--json").json["answer"].startswith("50")
    write(f"d/{name}", rows + "2025-04-01,Gas,100\n")
    done = rag("ask", "What is the total amount?", "--no-update", "--json").json
    assert (done["outcome"], done["computed"], name in done["reason"]) == ("unsure", None, True)


@pytest.mark.parametrize("flags", [(), ("--no-update",)])
def test_an_unplugged_drive_is_still_asked(lease, rag, flags):
    Path("d").rename("away")
    done = rag("ask", RENT, "--json", *flags).json
    assert (done["answer"], done["citations"][0]["stale"]) == (OLD, True)
    assert rag("ask", "When is the dentist appointment?", "--json", *flags).json["outcome"] == "absent"


def test_with_vectors_pending_nothing_is_absent(rag):
    write("d/boiler.md", BOILER)
    rag("index", "d", "--no-embed")
    done = rag("ask", "How much holiday is there?", "--json").json
    assert (done["outcome"], "no vector yet" in done["reason"]) == ("unsure", True)
    rag("index", "update")
    assert rag("ask", "How much holiday is there?", "--json").json["outcome"] == "absent"


@pytest.mark.parametrize("name", ["pension_statement-2025.pdf", "Pensions/scan001.pdf"])
def test_a_skipped_file_whose_name_fits_is_named(lease, rag, name):
    write(f"d/{name}", "%PDF-1.7 and nothing else")
    write("d/holiday.md", "")
    for _ in range(2):
        done = rag("ask", "What is my pension worth?", "--json").json
        assert (done["outcome"], Path(name).name in done["reason"]) == ("unsure", True)
    assert rag("ask", "How much holiday is there?", "--json").json["outcome"] == "absent"
    assert Path(name).name in rag("verify", stdin="The pension is worth £48,000.").out


def test_a_long_change_is_read_over_several_questions_and_a_moved_vector_is_kept(lease, rag, fakes, monkeypatch):
    monkeypatch.setattr(backlog, "SECONDS", 0)
    Path("d/lease.md").rename("d/moved.md")
    write("d/a.md", "Alpha")
    fakes.embedder().seen.clear()
    assert rag("search", "alpha").err.startswith("Caught up: read a.md; forgot lease.md.\nmoved.md is new")
    assert "950" in rag("search", "rent").out
    assert "950" not in str(fakes.embedder().seen)


def test_a_file_that_is_too_slow_costs_one_question_its_wait(lease, rag, monkeypatch):
    write("d/book.md", "A long book.")
    tries = []
    with monkeypatch.context() as patch:
        patch.setattr("rag_cli.ingest.sync._read", lambda _, files, *__: tries.append(files) or {})
        assert ["book.md is new" in rag("search", "rent").err for _ in range(2)] == [True, True]
    assert (len(tries), rag("index", "update", "--json").json["added"]) == (1, 1)


def test_a_crash_is_tried_again_by_an_update_and_not_by_every_question(lease, rag, reads, monkeypatch):
    def fail(_):
        raise MemoryError

    write("d/large.md", "Large")
    with monkeypatch.context() as patch:
        patch.setattr(formats, "read", fail)
        assert ["Skipped: d/large.md" in rag("search", "rent").err for _ in range(2)] == [True, False]
    assert (rag("index", "update", "--json").json["added"], reads) == (1, ["large.md"] * 2)


def test_a_file_that_lacks_a_program_is_read_again_only_when_that_comes(rag, reads, monkeypatch):
    gap, read = UnreadableError("has a scan.", needs_program=True), formats.read
    monkeypatch.setattr(programs, "installed", lambda: "")
    monkeypatch.setattr(formats, "read", lambda source: formats.Reading(read(source).blocks, gap=gap))
    write("d/inbox.md", "Orders leave from bay 4.")
    rag("index", "d")
    again = rag("index", "update", "--json").json
    assert (again["unchanged"], len(again["skipped"]), rag("search", "bay").status, reads) == (1, 1, 0, ["inbox.md"])
    rag("index", "d", "--no-ocr")
    monkeypatch.setattr(programs, "installed", lambda: "tesseract eng")
    gap = None
    again = rag("index", "update", "--json").json
    assert (again["skipped"], again["outdated"], len(reads)) == ([], [], 3)


def test_a_writer_waits_for_a_question(lease, rag):
    with rag_cli.Index.open() as other, ExitStack() as lock:
        taken, done = threading.Event(), threading.Event()

        def hold():
            with other._store.writing(question_waits=0):
                taken.set()
                done.wait(0.6)

        (thread := threading.Thread(target=hold)).start()
        lock.callback(thread.join)
        taken.wait()
        assert rag("index", "update").status == 0


def test_past_a_size_only_the_files_of_the_hits_are_checked(lease, rag, monkeypatch):
    monkeypatch.setattr(catch_up, "MOST_FILES", 1)
    write("d/lease.md", NEW)
    write("d/dentist.md", "The dentist appointment is on 14 May.")
    done = rag("ask", RENT)
    assert (done.out.startswith(NEW), "950" in done.out, "only those that were found" in done.err) == (
        True,
        False,
        True,
    )
    assert listed(rag) == ["d/boiler.md", "d/lease.md"]
    assert "only those that were found" in rag("ask", "When is the dentist appointment?", "--json").json["reason"]
    write("d/lease.md", OLD)
    assert rag("ask", RENT, "--no-update", "--json").json["outcome"] == "unsure"
    Path("d").rename("away")
    assert rag("ask", RENT, "--json").json["answer"] == NEW


def test_a_draft_in_the_folder_is_no_evidence_for_itself(lease, rag):
    write("d/draft.md", "The landlord pays for the broadband.")
    assert rag("verify", "d/draft.md").status == 1
    write("d/draft.md", BOILER)
    assert rag("verify", "d/draft.md", "--json").json["citations"][0]["path"] == "d/boiler.md"


@pytest.mark.parametrize(("place", "added"), [("house", "house"), ("archive/flat", "archive")])
def test_a_moved_folder_is_cited_where_it_is_and_keeps_what_it_kept_out(rag, place, added):
    for name in ("lease.md", "gone.md", "secret.md", "private/diary.md"):
        write(f"d/{name}", OLD if name == "lease.md" else f"Text of {name}")
    rag("index", "d", "--exclude", "private")
    rag("index", "remove", "d/secret.md")
    os.renames("d", place)
    write(f"{place}/lease.md", NEW)
    Path(place, "gone.md").unlink()
    assert f"d has moved to {place}." in rag("index", added).err
    assert (listed(rag), rag("index", "status", "--check").status) == ([f"{place}/lease.md"], 0)


def test_a_copy_of_an_unplugged_drive_is_cited_and_the_drive_is_kept(lease, rag, index):
    with index._store.catalog.transaction():
        index._store.catalog.put_roots([root._replace(device="another") for root in index._store.catalog.roots()])
    shutil.move("d", "e")
    rag("index", "e")
    assert (len(listed(rag)), rag("search", "rent", "--json").json["hits"][0]["path"]) == (4, "e/lease.md")


def test_a_sum_in_a_cell_is_withheld_while_rows_are_unread(rag):
    rows = "Date,Item,Amount\n2025-03-01,Gas,28\n2025-03-09,Water,17\n2025-03-12,Gas,5\n"
    write("d/bills.csv", rows)
    rag("index", "d")
    command = ("extract", "--field", "x=What is the total amount?", "--json", "--no-update")
    assert rag(*command).json["fields"]["x"]["value"] == "50"
    write("d/bills.csv", rows + "2025-04-01,Gas,100\n")
    assert rag(*command).json["fields"]["x"]["value"] is None
