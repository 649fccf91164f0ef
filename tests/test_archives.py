"""The files inside zip and gzip archives are documents of their own."""

import gzip
import io
import zipfile
from pathlib import Path

import pytest

from rag_cli.store import archives
from tests.conftest import write
from tests.formats.building import zipped
from tests.tables.conftest import BANK, work_out  # noqa: F401
from tests.test_current import BOILER, NEW, OLD, RENT
from tests.test_open import posix, program  # noqa: F401

EXPORT = {"notes/lease.md": OLD, "notes/boiler.md": BOILER}
KEY = f"-----BEGIN PRIVATE KEY-----\n{'QUJD' * 16}\n-----END PRIVATE KEY-----\n"


def names(paths):
    return sorted(path.relative_to(Path("docs").resolve()).as_posix() for path in paths)


def held(index):
    return names(document.path for document in index.documents())


def reasons(index):
    return {names([skip.path])[0]: skip.reason for skip in index.status().skipped}


def locked(data):
    """A zip whose last member is marked as encrypted."""
    at = data.rindex(b"PK\1\2") + 8
    return data[:at] + b"\1" + data[at + 1 :]


def test_a_member_is_cited_filtered_and_shown_by_its_path(workers, rag):
    write("docs/export.zip", zipped(EXPORT))
    assert "docs/export.zip/notes/lease.md" in rag("index", "docs", "--dry-run").out
    assert rag("index", "docs", "--strict").status == 0
    assert "[1] docs/export.zip/notes/lease.md:1" in rag("ask", RENT).out
    hits = rag("search", "rent or boiler", "--in", "docs/export.zip/notes/boiler.md", "--json").json["hits"]
    assert [(hit["path"], hit["stale"]) for hit in hits] == [("docs/export.zip/notes/boiler.md", False)]
    assert len(rag("index", "list", "--in", "export.zip/notes").out.splitlines()) == 2
    assert OLD in rag("index", "show", "docs/export.zip/notes/lease.md").out
    assert list(Path().rglob("lease.md")) == []


@pytest.mark.parametrize("source", ["a.zip", "a.zip/notes", "a.zip/notes/lease.md", ".a.md.gz"])
def test_an_archive_or_a_part_of_one_may_be_named(rag, source):
    write("a.zip", zipped(EXPORT))
    write(".a.md.gz", gzip.compress(OLD.encode()))
    assert OLD in rag("ask", RENT, "--from", source).out


def test_tables_in_archives_are_computed_over(indexed, work_out):  # noqa: F811
    indexed({"a.zip": zipped({"bank.csv": BANK, "a.md": OLD}), "b.csv.gz": gzip.compress(BANK.encode())})
    for place in ("docs/a.zip", "docs/b.csv.gz/b.csv"):
        assert "54.5" in str(work_out("What is the total amount for Transport?", place).value)


def test_the_usual_exclusions_hold_inside(index):
    out = [".hidden.md", ".git/a.md", "node_modules/a.md", "env/pyvenv.cfg", "env/a.md", "x/a.log", "old/a.md", "b.tmp"]
    parts = dict.fromkeys([*out, "a.log"], OLD) | {"x/.gitignore": "*.log", "id_rsa": KEY}
    write("docs/a.zip", zipped(parts | {"in.zip": zipped({"a.md": OLD, ".b.md": OLD}), "secret.zip": zipped(EXPORT)}))
    write("docs/.ragignore", "*.tmp\nsecret.zip")
    index.add("docs", exclude=["old/"])
    assert (held(index), list(reasons(index))) == (["a.zip/a.log", "a.zip/in.zip/a.md"], ["a.zip/id_rsa"])
    index.add("docs", include=["*.md"])
    assert held(index) == ["a.zip/in.zip/a.md"]


def test_no_name_leads_out_of_the_archive(indexed):
    data = zipped(dict.fromkeys(["../../up.md", "/top.md", "win\\dos.md", "cafXX.md"], OLD)).replace(b"XX", b"\xc3\xa9")
    assert held(indexed({"a.zip": data})) == ["a.zip/café.md", "a.zip/top.md", "a.zip/up.md", "a.zip/win/dos.md"]


def test_changes_follow_the_members(indexed, rag):
    index = indexed({"a.zip": zipped(EXPORT | {"old.md": "Gone."}), "b.md.gz": gzip.compress(b"One.")})
    write("docs/a.zip", zipped(EXPORT | {"notes/lease.md": NEW, "new.md": "Come."}))
    write("docs/b.md.gz", gzip.compress(b"Two."))
    status = index.status()
    assert [names(paths) for paths in (status.new, status.changed, status.missing)] == [
        ["a.zip/new.md"],
        ["a.zip/notes/lease.md", "b.md.gz/b.md"],
        ["a.zip/old.md"],
    ]
    unread = rag("ask", RENT, "--no-update")
    assert (unread.status, "950" in unread.out, NEW in unread.out) == (1, False, True)
    report = index.update()
    assert (report.added, report.updated, report.removed, report.unchanged) == (1, 2, 1, 1)
    Path("docs/a.zip").unlink()
    assert (index.update().removed, held(index)) == (3, ["b.md.gz/b.md"])


def test_a_removed_member_stays_out_until_it_is_named(indexed):
    index = indexed({"a.zip": zipped(EXPORT)})
    index.remove(lease := "docs/a.zip/notes/lease.md")
    index.update()
    assert (held(index), names(index.status().removed)) == (["a.zip/notes/boiler.md"], ["a.zip/notes/lease.md"])
    assert index.add(lease).added == 1


def test_a_damaged_archive_keeps_its_text_and_a_locked_member_does_not(indexed, rag):
    index = indexed({"a.zip": (data := zipped(EXPORT))})
    write("docs/a.zip", data[:-30])
    answer = index.ask(RENT)
    assert (answer.outcome, "a.zip, which is damaged" in answer.reason, len(held(index))) == ("unsure", True, 2)
    indexed({"a.zip": locked(data)})
    assert held(index) == ["a.zip/notes/lease.md"]
    assert reasons(index) == {"a.zip/notes/boiler.md": "needs a password. Unpack it to index it."}


@pytest.mark.parametrize(
    ("limit", "value", "skipped", "reason"),
    [
        ("MAX_ENTRIES", 2, "a.zip", "holds over 2 files"),
        ("MAX_ENTRIES", 4, "a.zip/c.zip", "holds over 4 files"),
        ("MAX_TOTAL_BYTES", 900, "a.zip", "unpacks to over"),
        ("MAX_MEMBER_BYTES", 900, "a.zip/b.txt.gz/b.txt", "is over the limit"),
        ("MAX_INNER_BYTES", 100, "a.zip/c.zip", "for inner archives"),
        ("MAX_DEPTH", 2, "a.zip/c.zip/d.zip", "is nested over 2"),
    ],
)
def test_what_is_past_a_limit_is_named(indexed, monkeypatch, limit, value, skipped, reason):
    monkeypatch.setattr(archives, limit, value)
    parts = {"a.md": OLD, "b.txt.gz": gzip.compress(b"word " * 200), "c.zip": zipped({"d.zip": zipped(EXPORT)})}
    [(name, given)] = reasons(indexed({"a.zip": zipped(parts)})).items()
    assert (name, reason in given) == (skipped, True)


def test_a_method_that_unpacks_without_a_bound_is_refused(indexed):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.md", OLD)
    assert "other than Deflate" in reasons(indexed({"a.zip": buffer.getvalue()}))["a.zip/a.md"]


@posix
def test_open_gives_the_editor_a_copy_that_goes_with_the_text(indexed, rag, program, monkeypatch):  # noqa: F811
    index, arguments = indexed({"a.zip": zipped(EXPORT)}), program("vim")
    monkeypatch.setenv("EDITOR", "vim")
    rag("ask", RENT)
    assert (rag("open").status, OLD in rag("open", "--print").out) == (0, True)
    copy = Path(".rag/scratch/opened/lease.md").resolve()
    assert (arguments(), copy.read_text()) == (["+1", str(copy)], OLD)
    index.remove("docs/a.zip")
    assert not copy.exists()
