"""Results as the JSON that scripts rely on. To rename or remove a key needs a step in CHANGELOG.md."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rag_cli.records import Answer, Citation, Passage, Results, Row, Verification

Namer = Callable[[Path], str]


def passage_json(passage: Passage, name: Namer = str) -> dict[str, Any]:
    chunk = passage.chunk
    return {
        "path": name(passage.path),
        "collection": passage.collection,
        "page": chunk.page,
        "lines": chunk.lines and list(chunk.lines),
        "rows": chunk.rows and list(chunk.rows),
        "section": " > ".join(chunk.section) or None,
        "text": chunk.text,
        "score": None if passage.score is None else round(passage.score, 4),
        "stale": passage.stale,
    }


def results_json(results: Results, name: Namer = str) -> dict[str, Any]:
    hits = [passage_json(hit, name) for hit in results.hits]
    return {"query": results.query, "hits": hits, "pending": results.pending}


def verification_json(checked: Verification, name: Namer = str) -> dict[str, Any]:
    return {"supported": checked.supported, **_claims_json(checked, name)}


def _claims_json(checked: Verification | Answer, name: Namer) -> dict[str, Any]:
    claims = [
        {"text": c.text, "citations": list(c.citations), "supported": c.supported, "verdict": c.verdict, "note": c.note}
        for c in checked.claims
    ]
    return {"citations": [_citation_json(citation, name) for citation in checked.citations], "claims": claims}


def _citation_json(citation: Citation, name: Namer) -> dict[str, Any]:
    quoted = {"quote": citation.quote, "quote_lines": citation.lines and list(citation.lines)}
    return {"n": citation.n, **passage_json(citation.passage, name), **quoted}


def answer_json(answer: Answer, index: Path | None, name: Namer = str) -> dict[str, Any]:
    return {
        **({"path": name(answer.path)} if answer.path else {}),
        "question": answer.question,
        "answer": answer.text,
        "declined": answer.declined,
        "reason": answer.reason,
        "outcome": answer.outcome,
        **_claims_json(answer, name),
        "closest": answer.closest and _citation_json(answer.closest, name),
        "nearest": [passage_json(passage, name) for passage in answer.nearest],
        "confidence": None if answer.confidence is None else round(answer.confidence, 4),
        "computed": answer.computed and asdict(answer.computed),
        "readings": list(map(asdict, answer.readings)),
        "profile": answer.profile,
        "restated": list(answer.restated),
        "notes": list(answer.notes),
        "pending": answer.pending,
        "index": index and name(index),
        "model": answer.model,
        "decode": answer.decode,
        "usage": {"prompt_tokens": answer.prompt_tokens, "completion_tokens": answer.answer_tokens},
        "seconds": round(answer.seconds, 3),
        **(_explanation(answer, name) if answer.tokens else {}),
    }


def row_json(row: Row, name: Namer = str) -> dict[str, Any]:
    fields = {
        field: {"value": cell.value, "citation": cell.citation and _citation_json(cell.citation, name)}
        for field, cell in row.fields.items()
    }
    return {"path": name(row.path), "fields": fields}


def _explanation(answer: Answer, name: Namer) -> dict[str, Any]:
    tokens = [
        {"text": token.text} | ({"source": token.source} if token.source else {"posterior": list(token.posterior)})
        for token in answer.tokens
    ]
    return {"passages": [passage_json(passage, name) for passage in answer.passages], "tokens": tokens}
