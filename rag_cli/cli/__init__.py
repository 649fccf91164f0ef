"""The `rag` command. These modules parse and print, and nothing else."""

import gc
import os
import sys

from rag_cli.errors import RagError
from rag_cli.serve.client import served
from rag_cli.serve.outlets import outlets


def main() -> None:
    # NumPy's and FAISS's BLAS threads would only spin beside the models' own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Most of a command's objects come from imports, and are never garbage.
    status = run(sys.argv[1:], may_be_served=True)
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str], *, may_be_served: bool = False) -> int:
    """Run one command and give its exit status. Whatever goes wrong is 2, as 1 means "no"."""
    with outlets() as stdout:
        try:
            if not may_be_served or (status := served(arguments)) is None:
                from rag_cli.cli.app import invoke

                status = invoke(arguments, run)
            if stdout.failure:
                raise RagError(f"The output could not be written: {stdout.failure.strerror}.")
        except KeyboardInterrupt:
            return 130
        except BaseException as error:  # noqa: BLE001  # A panic in a Rust library is no `Exception`.
            from rag_cli.cli.output import report

            report(error, verbose="--verbose" in arguments)
            return 2
        return status
