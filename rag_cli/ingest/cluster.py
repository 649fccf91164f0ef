"""Embedding on a Ray cluster. The model and the text travel to the workers, and only this process writes."""

import hashlib
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rag_cli.errors import RagError
from rag_cli.ingest.jobs import Batch, Encoded
from rag_cli.models.onnx import remote

CONNECT_SECONDS = 3
AHEAD = 2
"""Batches in flight for each of the cluster's processors. The rest wait in the catalog."""
RETRIES = 5


def require_cluster(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise RagError(f"--ray {address} needs a host and a port, as in head:6379 or ray://head:10001.")
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise RagError(f"No Ray cluster answers at {address} ({error}). Start one with `ray start --head`.") from None


def encode_on_cluster(address: str, model: Path, batches: Iterator[Batch]) -> Iterator[Encoded]:
    with _connected(address) as ray:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0)) if (model / "torch").is_dir() else 0
        if not (processors := gpus or int(resources.get("CPU", 0))):
            raise RagError(f"The cluster at {address} has no CPU to give. Add a node with `ray start --address`.")
        # The torch weights are four times the compiled ones, and a CPU has no use for them.
        wanted = model.rglob("*") if gpus or not (model / "model.onnx").exists() else model.iterdir()
        files = {path.relative_to(model).as_posix(): path.read_bytes() for path in sorted(wanted) if path.is_file()}
        digest, shipped = hashlib.sha256(b"".join(files.values())).hexdigest(), ray.put(files)
        task = ray.remote(num_cpus=1, num_gpus=int(bool(gpus)), max_retries=RETRIES, max_calls=0)(remote.embed)
        flying: dict[Any, Batch] = {}
        while True:
            for batch in islice(batches, AHEAD * processors - len(flying)):
                flying[task.remote(digest, shipped, list(batch.values()), bool(gpus))] = batch
            if not flying:
                return
            [done], _ = ray.wait(list(flying))
            yield flying.pop(done), ray.get(done)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise RagError("--ray needs Ray. Install rag again with its `ray` extra.") from None
    try:
        environment = {"py_modules": [str(Path(__file__).parents[1])]}
        ray.init(address, runtime_env=environment, logging_level=logging.CRITICAL, log_to_driver=False)
        yield ray
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        raise RagError(f"The cluster at {address} failed: {cause}. What was embedded is kept.") from error
    finally:
        ray.shutdown()
