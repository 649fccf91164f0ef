"""Results as the JSON that scripts rely on. Keys may be added here, but never renamed or removed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rag_cli.records import Answer, Passage, Results

Namer = Callable[[Path], str]


def passage_json(passage: Passage, name: Namer = str) -> dict[str, Any]:
    chunk = passage.chunk
    return {
        "path": name(passage.path),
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


def answer_json(answer: Answer, index: Path | None, name: Namer = str) -> dict[str, Any]:
    return {
        "question": answer.question,
        "answer": answer.text,
        "declined": answer.declined,
        "reason": answer.reason,
        "citations": [
            {
                "n": c.n,
                **passage_json(c.passage, name),
                "quote": c.quote,
                "quote_lines": c.lines and list(c.lines),
            }
            for c in answer.citations
        ],
        "claims": [
            {"text": c.text, "citations": list(c.citations), "supported": c.supported, "note": c.note}
            for c in answer.claims
        ],
        "notes": list(answer.notes),
        "pending": answer.pending,
        "index": index and name(index),
        "model": answer.model,
        "decode": answer.decode,
        "usage": {"prompt_tokens": answer.prompt_tokens, "completion_tokens": answer.answer_tokens},
        "seconds": round(answer.seconds, 3),
        **(_explanation(answer, name) if answer.tokens else {}),
    }


def _explanation(answer: Answer, name: Namer) -> dict[str, Any]:
    tokens = [
        {"text": token.text} | ({"source": token.source} if token.source else {"posterior": list(token.posterior)})
        for token in answer.tokens
    ]
    return {"passages": [passage_json(passage, name) for passage in answer.passages], "tokens": tokens}
