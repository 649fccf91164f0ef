"""One suite for both vector stores, and then what only a server can do wrong. The PostgreSQL is a real one."""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import psycopg
import pytest

import rag_cli
from rag_cli.store import pgvector, postgres, vector_files, vectors
from tests import fakes as fake_models
from tests.conftest import contents, free_port, write
from tools import postgres as tool

NUMBERS = itertools.count()
both = pytest.mark.parametrize("store", ["faiss", "pgvector"], indirect=True)


@pytest.fixture(scope="session")
def server():
    if not tool.is_installed():
        pytest.skip("PostgreSQL is not installed. `make postgres` installs it.")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # pytest's own folders are closed to the server's user.
        started = tool.Server(Path(folder), "fsync=off")
        try:
            started.start()
            yield started
        finally:
            started.stop("immediate")


@pytest.fixture
def sql(server, monkeypatch):
    """Points RAG_VECTORS at an empty database, and runs a statement there."""

    name = f"test{next(NUMBERS)}"

    def run(statement, database=name):
        with psycopg.connect(server.url(database), autocommit=True) as db:
            return cursor.fetchall() if (cursor := db.execute(statement)).description else None

    server.start()
    run(f"CREATE DATABASE {name}", "postgres")
    monkeypatch.setenv("RAG_VECTORS", server.url(name))
    return run


@pytest.fixture
def store(request, monkeypatch):
    """Every search goes to the store, however narrow its filter."""
    monkeypatch.setattr(vectors, "NARROW", 0)
    if request.param == "pgvector":
        request.getfixturevalue("sql")
    return request.param


def tables(sql):
    return [name for (name,) in sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]


def dense(rag, query, *options):
    """The hits' texts, from a search that had nothing to warn of."""
    done = rag("search", query, "--mode", "dense", "--json", *options)
    assert "vector database" not in done.err
    return [hit["text"].rpartition("\n")[2] for hit in done.json["hits"]]


def notes(count, folder="docs"):
    draw = np.random.default_rng(0)
    texts = [" ".join(f"word{w}x" for w in draw.integers(500, size=8)) for _ in range(count)]
    for part in range(7):
        write(f"{folder}/{part}.md", "".join(f"# {text}\n\n{text}\n\n" for text in texts[part::7]))
    return texts


def stored_and_exact(query, limit, documents=None):
    """The scores that the store leads to, and those of a comparison with every vector."""
    with rag_cli.Index.open() as index, index.stages() as (view, models):
        [vector] = models.index_embedder(*view.catalog.embedder).embed([query], query=True)
        found = view.vectors.search(vector, limit, documents)
        assert (view.vectors._recent, bool(view.vectors._stored)) == (None, True)
        every = view.vectors.similarities(vector, view.catalog.vector_ids(documents))
        return list(found.values()), sorted(every.values(), reverse=True)[:limit]


@both
def test_the_nearest_by_inner_product_are_found_however_many_are_wanted(store, rag):
    texts = notes(500)
    rag("index", "docs")
    for ann in ("auto", "off"):
        assert rag("index", "rebuild", "--ann", ann, "--json").json["embedded"] == 0
        for limit in (10, pgvector.EF_SEARCH + 50, 5000):
            found, exact = stored_and_exact(texts[0], limit)
            assert (len(found), found[:10]) == (min(limit, 500), pytest.approx(exact[:10], abs=1e-3))


@both
def test_a_filter_applies_before_the_cut(store, rag, monkeypatch):
    monkeypatch.setattr(pgvector, "EF_SEARCH", 5)
    write("docs/crowd.md", "".join(f"## Gate {n}\n\nGate code {n}.\n\n" for n in range(300)))
    write("docs/far.md", "".join(f"## Topic{n}\n\nKettle{n} descaling.\n\n" for n in range(150)))
    rag("index", "docs")
    for exact_up_to in (0, 20_000):
        monkeypatch.setattr(pgvector, "EXACT_UP_TO", exact_up_to)
        assert [text.count("descaling") for text in dense(rag, "gate code", "--in", "far.md", "-k", "20")] == [1] * 20


@both
def test_edits_and_deletions_follow_and_equal_a_clean_build(store, rag):
    notes(30)
    write("docs/gate.md", "The gate code is 4417")
    rag("index", "docs")
    write("docs/gate.md", "The gate code is 9052")
    Path("docs/0.md").unlink()
    rag("index", "update")
    assert dense(rag, "gate code 4417")[0] == "The gate code is 9052"
    rag("index", "docs", "--index", "clean")
    assert contents(".rag") == contents("clean")
    assert rag("index", "remove", "docs").status == rag("index", "check").status == 0


@both
def test_a_search_under_way_keeps_its_version(store, indexed, fakes):
    index = indexed({"gate.md": "The gate code is 4417", "a.md": "Alpha", "b.md": "Beta"})
    [query] = fakes.embedder().embed(["gate code"])
    with rag_cli.Index.open() as reader, reader.stages() as (view, _):
        before = view.vectors.search(query, 1)
        Path("docs/gate.md").unlink()
        assert index.update().removed == 1
        assert view.vectors.search(query, 1) == before


@both
@pytest.mark.parametrize("command", ["update", "check"])
def test_a_lost_store_is_filled_again_without_embedding(store, rag, fakes, request, command):
    texts = notes(30)
    rag("index", "docs")
    if store == "pgvector":
        sql = request.getfixturevalue("sql")
        sql(f"DROP TABLE {tables(sql)[0]}")
    for file in Path(".rag").glob("*.faiss"):
        file.unlink()
    fakes.embedder().fails = True
    assert rag("index", command, "--json").json.get("repaired", ["vector"]) == ["vector"]
    fakes.embedder().fails = False
    found, exact = stored_and_exact(texts[0], 5)
    assert found == pytest.approx(exact, abs=1e-3)


@both
def test_another_embedder_brings_another_width(store, rag):
    write("docs/a.md", "Alpha")
    write("docs/b.md", "Beta")
    rag("index", "docs")
    assert rag("index", "rebuild", "--embedder", "fake/wide").status == 0
    assert dense(rag, "beta") == ["Beta", "Alpha"]


@both
def test_two_indexes_and_a_copy_keep_their_own_vectors(store, rag, monkeypatch):
    for name in ("one", "two"):
        notes(120, f"{name}/docs")
        rag("index", f"{name}/docs", "--index", f"{name}/.rag")
    shutil.copytree("one", "copy")  # Its next vector gets the same id as the original's.
    own = {"one": "kettle vinegar", "two": "bicycle puncture", "copy": "passport renewal"}
    for name, text in own.items():
        write(f"{name}/docs/own.md", text)
        assert rag("index", "update", "--index", name).status == 0
    for name, text in own.items():
        assert dense(rag, text, "--index", name)[0] == text
        assert rag("index", "check", "--index", name, "--json").json["repaired"] == []


@both
def test_the_store_keeps_up_during_a_long_embedding(store, rag, monkeypatch):
    monkeypatch.setattr(vector_files, "MAX_UNFOLDED", 50)
    texts = notes(300)
    assert rag("index", "docs").status == 0
    assert len(stored_and_exact(texts[0], 1000)[0]) == 300


# pgvector alone


def test_the_search_runs_on_the_graph_in_the_database(sql, rag, monkeypatch):
    texts, plans, nearest = notes(300), [], pgvector.VectorTable._nearest

    def counting(table, db, *arguments, **options):
        found = nearest(table, db, *arguments, **options)
        plans.extend(db.execute("SELECT pg_stat_get_xact_numscans(%s::regclass)", [f"{table.name}_hnsw"]))
        return found

    monkeypatch.setattr(pgvector.VectorTable, "_nearest", counting)
    rag("index", "docs")
    assert (dense(rag, texts[5])[0], plans[0][0] > 0) == (texts[5], True)
    assert "USING hnsw (embedding halfvec_ip_ops)" in str(sql("SELECT indexdef FROM pg_indexes"))
    assert rag("index", "status", "--json").json["vector_index"] == "pgvector"
    assert not list(Path(".rag").glob("*.faiss"))


def test_a_scan_that_gives_up_is_followed_by_an_exact_one(sql, rag, monkeypatch):
    for module, name, value in ((vectors, "NARROW", 0), (pgvector, "EXACT_UP_TO", 0), (pgvector, "EF_SEARCH", 1)):
        monkeypatch.setattr(module, name, value)
    [(name,)] = sql("SELECT current_database()")
    sql(f"ALTER DATABASE {name} SET hnsw.max_scan_tuples = 1")
    texts = notes(280)
    rag("index", "docs")
    found, exact = stored_and_exact(texts[0], 35, documents=[3])
    assert found == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(("width", "graphs"), [(4000, 1), (4001, 0)])
def test_vectors_too_wide_for_the_graph_are_searched_exactly(sql, rag, monkeypatch, width, graphs):
    monkeypatch.setitem(fake_models.WIDTHS, "fake/embedder", width)
    write("docs/a.md", "Alpha")
    write("docs/b.md", "Beta")
    assert (rag("index", "docs").status, dense(rag, "beta")) == (0, ["Beta", "Alpha"])
    assert sql("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%hnsw%'") == [(graphs,)]


def test_an_index_changes_stores_and_folders_without_embedding_or_a_second_table(sql, rag, monkeypatch):
    write("a/docs/gate.md", "The gate code is 4417")
    with monkeypatch.context() as patch:
        patch.delenv("RAG_VECTORS")
        rag("index", "a/docs", "--index", "a/.rag")
    early = rag("search", "gate", "--mode", "dense", "--index", "a")
    assert ("4417" in early.out, "`rag index update` fills it" in early.err) == (True, True)
    assert rag("index", "update", "--index", "a", "--json").json["embedded"] == 0
    Path("a").rename("b")
    assert rag("index", "rebuild", "--index", "b").status == 0
    assert rag("ask", "What is the gate code?", "--from", "b/docs/gate.md").status == 0
    assert (dense(rag, "gate", "--index", "b"), len(tables(sql))) == (["The gate code is 4417"], 1)
    monkeypatch.delenv("RAG_VECTORS")
    assert dense(rag, "gate", "--index", "b") == ["The gate code is 4417"]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM {0} WHERE id = 1",
        "UPDATE {0} SET embedding = (SELECT embedding FROM {0} WHERE id = 1)",
        "DROP INDEX {0}_hnsw",
        "COMMENT ON TABLE {0} IS 'mine now'",
    ],
)
def test_check_mends_what_was_altered_in_the_database(sql, rag, damage):
    texts = notes(7)
    rag("index", "docs")
    sql(damage.format(*tables(sql)))
    assert rag("search", texts[0], "--mode", "dense", "--json").json["hits"][0]["text"].endswith(texts[0])
    assert [rag("index", "check", "--json").json["repaired"] for _ in range(2)] == [["vector"], []]


def test_a_server_that_is_down_changes_nothing_and_a_reader_outlives_it(sql, server, rag, indexed):
    index = indexed({"gate.md": "The gate code is 4417"})
    before = index.search("gate").hits, index.fingerprint()
    write("docs/new.md", "New")
    server.stop()
    for command in ("index update", "index rebuild", "index remove docs", "index check", "search gate"):
        done = rag(*command.split())
        assert (done.status, "Cannot use the vector database at 127.0.0.1" in done.err) == (2, True)
    assert rag("search", "gate", "--mode", "keyword").status == rag("index", "status").status == 0
    server.start()
    Path("docs/new.md").unlink()  # Or the search would read it.
    assert (index.search("gate").hits, index.fingerprint()) == before


@pytest.mark.parametrize("added", [10, 200])  # Rows are added to the table, or it is made anew.
def test_a_server_killed_during_an_update_loses_nothing(sql, server, rag, fakes, monkeypatch, added):
    notes(30)
    rag("index", "docs")
    texts, rows = notes(30 + added), pgvector.VectorTable._rows

    def dying(table, ids):
        for number, row in enumerate(rows(table, ids)):
            if number == 5:
                server.stop("immediate")
            yield row

    with monkeypatch.context() as patch:
        patch.setattr(pgvector.VectorTable, "_rows", dying)
        done = rag("index", "update")
    assert (done.status, "Nothing is lost" in done.err) == (2, True)
    server.start()
    assert rag("search", texts[-1], "--mode", "dense", "--json").json["hits"][0]["text"].endswith(texts[-1])
    assert rag("index", "update", "--json").json["embedded"] == 0
    assert sql(f"SELECT count(*) FROM {', '.join(tables(sql))}") == [(30 + added,)]
    assert dense(rag, texts[-1])[0] == texts[-1]


def test_the_password_is_in_no_output_and_no_file(sql, server, rag):
    write("docs/gate.md", "The gate code is 4417.")
    write("set.csv", "question,answer\nWhat is the gate code?,4417\n")
    commands = ("index docs --verbose", "search gate --verbose", "index status", "eval set.csv", "config list")
    runs = [rag(*command.split()) for command in (*commands, "config get vectors --json", "doctor")]
    assert [run.status for run in runs] == [0] * len(runs)
    assert (":***@127.0.0.1" in runs[-2].out, "ok       Vectors    pgvector" in runs[-1].out) == (True, True)
    files = [file.read_bytes() for file in Path(".rag").rglob("*") if file.is_file()]
    assert server.password not in repr((runs, files, rag_cli.Settings.resolve()))


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://rag:hunter2@{server}/postgres", 'password authentication failed for user "rag"'),
        ("postgresql://rag@{server}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://rag:hunter2@{nobody}/postgres", "Connection refused"),
        ("postgresql://rag:x@hunter2@{server}/postgres", "write @ as %40"),
        ("postgresql://rag:hunter2/x@{server}/postgres", "/ as %2F"),
        ("postgresql://rag:hunter2%zz@{server}/postgres", "as %25"),
        ("postgresql://rag:hunter2%ff@{server}/postgres", "as %25"),
        ("postgresql://rag@{server}/postgres?password=x&hunter2", "%26"),
        ("mysql://rag:hunter2@{server}/postgres", "must look like postgresql://"),
        ("host=127.0.0.1 password=hunter2", "must look like postgresql://"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(server, rag, monkeypatch, address, cause):
    write("docs/a.md", "Alpha")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))  # Else `doctor` loads the user's own models.
    server.start()
    place = server.url().partition("@")[2].partition("/")[0]
    monkeypatch.setenv("RAG_VECTORS", address.format(server=place, nobody=f"127.0.0.1:{free_port()}"))
    runs = [rag("index", "docs", "--verbose"), rag("doctor", "--json"), rag("config", "list")]
    assert (runs[0].status, runs[1].status, cause in runs[0].err, "hunter2" in repr(runs)) == (2, 2, True, False)


def test_a_database_that_cannot_serve_says_what_its_administrator_must_do(sql, server, rag, monkeypatch):
    write("docs/a.md", "Alpha")
    [(name,)] = sql("SELECT current_database()")
    sql(f"CREATE USER {name} PASSWORD '{server.password}'; GRANT CREATE ON SCHEMA public TO {name}")
    monkeypatch.setenv("RAG_VECTORS", server.url(name).replace("//rag:", f"//{name}:"))
    assert "run `CREATE EXTENSION vector`" in rag("index", "docs").err
    sql("CREATE EXTENSION vector")
    assert (rag("index", "docs").status, dense(rag, "alpha")) == (0, ["Alpha"])
    monkeypatch.setattr(postgres, "OLDEST", (99,))
    assert "ALTER EXTENSION vector UPDATE" in rag("search", "alpha").err


def test_without_the_extra_the_message_names_it(rag, monkeypatch):
    write("docs/a.md", "Alpha")
    monkeypatch.setenv("RAG_VECTORS", f"postgresql://127.0.0.1:{free_port()}/rag")
    for name in ("rag_cli.store.pgvector", "rag_cli.store.postgres"):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "its `postgres` extra" in rag("index", "docs").err


def test_without_micromamba_the_installation_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(tool, "PROGRAMS", tmp_path / "none")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SystemExit, match="micromamba, which is not on PATH"):
        tool.install()
