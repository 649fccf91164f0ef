"""The pgvector store: a table for each index, of ids and float16 vectors, under HNSW by inner product.

A copy of an index folder goes on to give the same ids to other text, so the two must not share a table. Every change
of the table therefore gets a random stamp, which is written to the catalog first and then to the table's comment.
A table serves a catalog only if the catalog knows its stamp. Any other catalog starts a table of its own.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_cli.store import vector_files
from rag_cli.store.catalog import Catalog
from rag_cli.store.postgres import Connection, Database
from rag_cli.store.vector_store import Reach

# isort: split
# After `postgres`, which says what to install if these are missing.
from pgvector import HalfVector
from psycopg.errors import UndefinedTable
from psycopg.sql import SQL, Identifier

log = logging.getLogger(__name__)

WIDEST_GRAPH = 4000
"""pgvector's HNSW takes float16 vectors of up to this many dimensions. Wider ones are searched exactly."""
EF_SEARCH = 400
"""The nodes that a search keeps in sight. pgvector's own 40 would also be the most rows that it returns."""
EXACT_UP_TO = 20_000
"""A filter that allows no more vectors is searched exactly. The graph would visit as many to find them."""
NODE_BYTES = 800
"""What a node takes beside its vector while the graph is built."""
MOST_BUILD_BYTES = 1 << 30
KEPT_STAMPS = 100
"""A database that is restored to one of so many earlier states is caught up, and not left for a new table."""


class State(NamedTuple):
    """A table's comment."""

    folder: str
    """Tells an administrator whose table it is."""
    stamp: str
    identity: str
    last: int
    size: int


class PgvectorStore:
    kind = "pgvector"

    def __init__(self, url: str, catalog: Catalog) -> None:
        self._database, self._catalog = Database(url), catalog

    def require(self) -> None:
        self._database.install()

    def find(self, identity: str) -> "VectorTable":
        return VectorTable(self._database, self._catalog)

    def catch_up(self, *, thorough: bool = False, lazily: bool = False) -> bool:
        catalog, (last, count) = self._catalog, self._catalog.vector_mark()
        self.require()
        while True:
            with self._database.transaction() as db:
                table = VectorTable(self._database, catalog)
                # Copies of an index have a writer's lock each, so they take turns here.
                db.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [table.name])
                state = table.state(db)
                if lazily and last - (state.last if state else 0) <= max(vector_files.MAX_UNFOLDED, count // 4):
                    return False
                if table.exists(db) and not (state and table.is_ours(state)):
                    _remember(catalog, f"rag_{secrets.token_hex(6)}", [])
                elif state and (not count or state.identity != catalog.get("identity") or count > 2 * state.size):
                    # Building a graph whole is several times faster than adding to one. The drop is committed
                    # alone, or readers would wait for its lock until the new table is full.
                    db.execute(table.sql("DROP TABLE {table}"))
                else:
                    changed = bool(count) and table.fill(db, state, thorough=thorough)
                    break
        vector_files.sweep(catalog.folder, keep=None)
        return changed

    def close(self) -> None:
        self._database.close()


class VectorTable:
    """The table that a catalog names. It is read from the catalog when first needed, inside a reader's snapshot."""

    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self._reach = Reach()

    @property
    def name(self) -> str:
        return str(self._catalog.get("vector_table") or f"rag_{self._catalog.get('identity')}")

    @property
    def _stamps(self) -> list[str]:
        return str(self._catalog.get("vector_stamps") or "").split()

    def sql(self, text: str, *values: object) -> str:
        names = {"table": Identifier(self.name), "graph": Identifier(f"{self.name}_hnsw")}
        return SQL(text).format(*values, **names).as_string()

    def exists(self, db: Connection, suffix: str = "") -> bool:
        [(found,)] = db.execute("SELECT to_regclass(quote_ident(%s))", [self.name + suffix])
        return found is not None

    def state(self, db: Connection) -> State | None:
        [(text,)] = db.execute("SELECT obj_description(to_regclass(quote_ident(%s)), 'pg_class')", [self.name])
        try:
            return State(**json.loads(text))
        except (TypeError, ValueError):
            return None

    def is_ours(self, state: State) -> bool:
        return state.stamp in self._stamps

    # Reading

    def open(self) -> Reach:
        with self._database.transaction() as db:
            state = self._usable_state(db)
        self._reach = Reach(state.last, state.size) if state else Reach()
        return self._reach

    def candidates(self, query: NDArray[np.float32], count: int, allowed: Collection[int] | None) -> list[int] | None:
        ids = None if allowed is None else [id_ for id_ in allowed if id_ <= self._reach.last]
        with self._database.transaction() as db:
            if not (state := self._usable_state(db)):
                return None
            held = state.size if ids is None else len(ids)
            is_exact = count >= held or (ids is not None and held <= EXACT_UP_TO)
            found = [] if is_exact else self._nearest(db, query, count, ids, exact=False)
            # The graph's scan gives up after some 20,000 nodes, which a filter may have rejected.
            if len(found) < min(count, held):
                found = self._nearest(db, query, count, ids, exact=True)
        if len(found) < min(count, held):
            self._warn()
            return None
        return found

    def _usable_state(self, db: Connection) -> State | None:
        """What the transaction reads from here on is the table in this state, whatever a writer does."""
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        try:
            with db.transaction():
                db.execute(self.sql("LOCK {table} IN ACCESS SHARE MODE"))
        except UndefinedTable:
            state = None
        else:
            state = self.state(db)
        identity = self._catalog.get("identity")
        if state and self.is_ours(state) and state.identity == identity and state.last >= self._reach.last:
            return state
        self._warn()
        return None

    def _warn(self) -> None:
        if not self._catalog.count_pending():  # While chunks are being embedded, the table is not due yet.
            log.warning(
                "The vector database at %s does not hold this version of the index, so the search reads the whole "
                "catalog. `rag index update` fills it.",
                self._database.name,
            )

    def _nearest(
        self, db: Connection, query: NDArray[np.float32], count: int, ids: list[int] | None, *, exact: bool
    ) -> list[int]:
        if not exact:  # The order may be loose, as the catalog scores them again.
            db.execute(
                f"SET LOCAL hnsw.ef_search = {EF_SEARCH}; SET LOCAL hnsw.iterative_scan = relaxed_order;"
                "SET LOCAL hnsw.scan_mem_multiplier = 8; SET LOCAL enable_seqscan = off"
            )
        else:
            db.execute("SET LOCAL enable_seqscan = on")
        where = "" if ids is None else "WHERE id = ANY(%(ids)s::bigint[])"
        # <#> is the negative inner product. Adding 0 keeps the planner from using the graph.
        order = f"(embedding <#> %(query)b){' + 0' if exact else ''}"
        values = {"ids": _array(ids or ()), "query": HalfVector(query), "count": count}
        statement = self.sql(f"SELECT id FROM {{table}} {where} ORDER BY {order} LIMIT %(count)s")
        return [id_ for (id_,) in db.execute(statement, values)]

    # Writing

    def fill(self, db: Connection, state: State | None, *, thorough: bool) -> bool:
        """Make the table equal to the catalog. It is one transaction, so a kill on either side changes nothing."""
        catalog, (last, count) = self._catalog, self._catalog.vector_mark()
        wanted = set(catalog.vector_ids())
        [(_, sample)] = self._rows([min(wanted)])
        width = sample.dimensions()
        if not state:
            db.execute(self.sql("CREATE TABLE {table} (id bigint PRIMARY KEY, embedding halfvec({}) NOT NULL)", width))
        held = {id_ for (id_,) in db.execute(self.sql("SELECT id FROM {table}"))}
        stale = (held - wanted) | (set(self._altered(db, held & wanted)) if thorough else set())
        missing = wanted - (held - stale)
        wants_graph = width <= WIDEST_GRAPH and catalog.get("ann") != "off"
        has_graph = self.exists(db, "_hnsw")
        if state and (state.last, state.size, has_graph) == (last, count, wants_graph) and not (stale or missing):
            return False
        _remember(catalog, self.name, [*self._stamps, stamp := secrets.token_hex(6)])
        db.execute(self.sql("DELETE FROM {table} WHERE id = ANY(%s::bigint[])"), [_array(stale)])
        with db.cursor().copy(self.sql("COPY {table} FROM STDIN (FORMAT BINARY)")) as copy:
            copy.set_types(["bigint", "halfvec"])
            for row in self._rows(missing):
                copy.write_row(row)
        if wants_graph and not has_graph:
            self._build_graph(db, count, width)
        elif has_graph and not wants_graph:
            db.execute(self.sql("DROP INDEX {graph}"))
        comment = json.dumps(State(str(catalog.folder), stamp, catalog.get("identity"), last, count)._asdict())
        db.execute(SQL("COMMENT ON TABLE {} IS {}").format(Identifier(self.name), comment))
        return True

    def _rows(self, ids: Iterable[int]) -> Iterator[tuple[int, HalfVector]]:
        for batch in self._catalog.vectors(ids):
            yield from ((id_, HalfVector(np.frombuffer(data, "<f2"))) for id_, data in batch)

    def _altered(self, db: Connection, ids: set[int]) -> list[int]:
        query = self.sql("SELECT id, sha256(halfvec_send(embedding)) FROM {table}")
        digests: dict[int, bytes] = dict(db.execute(query).fetchall())
        return [id_ for id_, vector in self._rows(ids) if hashlib.sha256(vector.to_binary()).digest() != digests[id_]]

    def _build_graph(self, db: Connection, count: int, width: int) -> None:
        needed = min(count * (2 * width + NODE_BYTES), MOST_BUILD_BYTES)
        [(allowed,)] = db.execute("SELECT pg_size_bytes(current_setting('maintenance_work_mem'))")
        if needed > allowed:
            # A graph that does not fit is built far more slowly. Parallel workers would need that much shared
            # memory, which a container lacks.
            db.execute(f"SET LOCAL maintenance_work_mem = {needed >> 10}")
            db.execute("SET LOCAL max_parallel_maintenance_workers = 0")
        if count > vector_files.MAX_UNFOLDED:
            log.info("The database is building its index of %s vectors.", f"{count:,}")
        db.execute(self.sql("CREATE INDEX {graph} ON {table} USING hnsw (embedding halfvec_ip_ops)"))
        db.execute(self.sql("ANALYZE {table}"))


def _array(ids: Iterable[int]) -> str:
    """psycopg would convert a list one item at a time, several times more slowly."""
    return f"{{{','.join(map(str, ids))}}}"


def _remember(catalog: Catalog, table: str, stamps: list[str]) -> None:
    with catalog.transaction():
        catalog.set(vector_table=table, vector_stamps=" ".join(stamps[-KEPT_STAMPS:]))
