"""What an exact rule finds. A rule can fail a sentence and never pass one, so each errs towards letting it through."""

from dataclasses import dataclass

from rag_cli.records import Evidence, Verdict


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    sources: tuple[Evidence, ...] = ()
    """What decided it."""
    note: str | None = None


def lacking(reason: str) -> Finding:
    return Finding("not_found", note=reason)


def contradicted(source: Evidence, theirs: str, ours: str) -> Finding:
    return Finding("contradicted", (source,), f"the source says {theirs}, not {ours}.")
