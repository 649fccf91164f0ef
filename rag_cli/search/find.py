"""The best passages for a question: match, prefer the documents it names, rerank, follow links."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from rag_cli.errors import NoIndexError
from rag_cli.models.loader import Models
from rag_cli.records import Passage
from rag_cli.search import hop
from rag_cli.search.acronyms import in_own_terms
from rag_cli.search.identity import Named, named_documents
from rag_cli.search.languages import can_rerank
from rag_cli.search.matching import Matcher
from rag_cli.search.question import Question, parse
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import SearchOptions
from rag_cli.store.keyword_files import name_of
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.store.store import View
from rag_cli.text.dates import PERIOD
from rag_cli.text.terms import UNSPACED, WORD, fold, terms, words

DEPTH = 100
RERANKED = 12
RERANK_MARGIN = 0.5
"""A chunk whose fused score is this far behind the best is not worth the reranker's time."""
RERANK_WEIGHT = 0.1
"""What one point of the reranker's score is worth on the fused scale."""
NAMED_WEIGHT = {True: 0.75, False: 0.15}
"""How much of the score comes from searching the named documents alone, when they are named surely or not."""
EXACT_BONUS = 0.5
COMMON = 0.02
"""An identifier in more than this share of the chunks, as EC2 is in its manual, is only a word."""
LINK_SHARE = 0.8
LINK_SOURCES = 2
_IDENTIFIER = re.compile(r"[^\W\d][-_]?\d|\w_\w|\d\.\d+\.\d|[a-z]\.[a-z]{2}|[a-z][A-Z]|\w(?:\+\+|#)")


Narrow = Callable[[View, Question, set[int] | None], tuple[Question, bool]]
"""Gives a query its focus, and says whether it has no words but those that point."""


@dataclass(frozen=True)
class Hit:
    stored: StoredChunk
    score: float
    logit: float | None = None
    """The reranker's own score, where it was asked."""
    fit: float = 0.0
    """How well the question names this chunk's document."""
    via: int | None = None
    """The chunk whose mention led here."""


def search(
    view: View, query: str, models: Models, options: SearchOptions, narrow: Narrow | None = None
) -> list[Passage]:
    question = parse(query)
    if options.every:
        return passages(_every(view, question, options))
    require_text(view)
    allowed = allowed_documents(view.catalog, options)
    question, is_bare = narrow(view, question, allowed) if narrow else (question, False)
    if is_bare and question.focus.blocks and not options.files:
        return passages(Hit(chunk, 1.0) for chunk in view.catalog.chunks(question.focus.blocks)[: options.k])
    if options.mode != "dense":
        question, _ = in_own_terms(view, question, allowed)
    return passages(find(view, question, models, options)[0])


def passages(hits: Iterable[Hit]) -> list[Passage]:
    is_stale = cache(Document.is_stale)
    return [
        Passage(h.stored.document.path, h.stored.chunk, h.score, is_stale(h.stored.document), h.stored.id) for h in hits
    ]


def find(view: View, question: Question, models: Models, options: SearchOptions) -> tuple[list[Hit], Named]:
    require_text(view)
    allowed = question.focus.among(allowed_documents(view.catalog, options))
    depth = max(DEPTH, options.k * (10 if options.files else 2))
    matcher = Matcher(view, models, options.mode, depth, question.focus.blocks)
    scores = anywhere = matcher.match(question.text, allowed, question.synonyms)
    named = named_documents(view, question, allowed) if options.mode != "dense" else Named()
    if named.fit:
        scores = _prefer_named(matcher, question, named, anywhere)
    if options.mode != "dense":
        scores = _prefer_exact(matcher, question, scores)
    hits = _distinct(
        Hit(c, scores[id_], fit=named.fit.get(c.document.id, 0.0)) for id_ in scores for c in [matcher.chunks[id_]]
    )
    if options.rerank and hits and can_rerank(view, question, hits[0].stored.document.language, models):
        hits = _rerank(question, hits, models, named, also=sorted(anywhere, key=lambda id_: -anywhere[id_])[:2])
    if options.mode == "hybrid" and question.names and not named.sure:
        hits = _follow_links(matcher, question, hits, allowed)
    if options.files:
        hits = _distinct({hit.stored.document.id: hit for hit in reversed(hits)}.values())[: options.k]
        related = matcher.related(question.text, [hit.stored for hit in hits])
        hits = [hit for hit in hits if hit.stored.id in related or hit.via]
    return _distinct(hits)[: options.k], named


def require_text(view: View) -> None:
    if not view.languages:
        raise NoIndexError("Nothing is indexed yet. Add documents with `rag index PATH`.")


def without_naming(text: str, named: Named) -> str:
    """The question as it would be asked with the document in hand."""
    return WORD.sub(lambda match: "" if re.sub(r"['’]s$", "", match[0]) in named.spent else match[0], text)


def with_identity(hit: Hit, text: str, named: Named) -> str:
    return f"{name_of(hit.stored.document).replace('_', ' ')}: {text}" if named.sure and hit.fit else text


def _prefer_named(matcher: Matcher, question: Question, named: Named, anywhere: dict[int, float]) -> dict[int, float]:
    documents = [id_ for id_, fit in named.fit.items() if fit >= 0.3]
    rest = without_naming(question.text, named)
    if named.sure:  # The period has chosen the document, where it stands on every page.
        rest = WORD.sub(lambda match: "" if PERIOD.fullmatch(match[0]) and not match[0].isdigit() else match[0], rest)
    inside = matcher.match(rest if matcher.terms(rest) else question.text, documents, question.synonyms)
    weight = NAMED_WEIGHT[named.sure]
    return {
        id_: (1 - weight) * anywhere.get(id_, 0.0)
        + weight * inside.get(id_, 0.0) * named.fit.get(matcher.chunks[id_].document.id, 0.0)
        for id_ in anywhere | inside
    }


def _prefer_exact(matcher: Matcher, question: Question, scores: dict[int, float]) -> dict[int, float]:
    """To an embedder INC-2014 is as good as INC-2041. To the user it is not."""
    wanted = [fold(word) for word in words(question.text) if _IDENTIFIER.search(word) and not PERIOD.fullmatch(word)]
    keywords = matcher.view.keywords
    wanted = [word for word in wanted if keywords.count(terms(word)) <= max(DEPTH, COMMON * keywords.size)]
    if not wanted:
        return scores
    # The more of the query is identifier, the more surely the user wants just that.
    bonus = EXACT_BONUS / len(wanted) * min(1, 2 * len(wanted) / max(1, len(matcher.terms(question.text)) - 2))
    patterns = [re.compile(rf"(?<!\w){re.escape(word)}(?![\w+#]|\.\d)") for word in wanted]
    return {
        id_: s + bonus * sum(bool(p.search(matcher.chunks[id_].text.lower())) for p in patterns)
        for id_, s in scores.items()
    }


def _rerank(question: Question, hits: list[Hit], models: Models, named: Named, also: list[int]) -> list[Hit]:
    """Blend the reranker's score in. It can only raise a hit, so those it never saw stay behind."""
    reranker = models.reranker()
    close = [hit for hit in hits[:RERANKED] if hit.score >= hits[0].score - RERANK_MARGIN]
    chosen = close + [hit for hit in hits[len(close) :] if hit.stored.id in also]
    logits = reranker.score(question.text, [with_identity(hit, hit.stored.text, named) for hit in chosen])
    scored = {
        hit.stored.id: Hit(hit.stored, hit.score + RERANK_WEIGHT * (logit - min(logits)), logit, hit.fit)
        for hit, logit in zip(chosen, logits, strict=True)
    }
    return _distinct(scored.get(hit.stored.id, hit) for hit in hits)


def _follow_links(matcher: Matcher, question: Question, hits: list[Hit], allowed: set[int] | None) -> list[Hit]:
    """A linked chunk moves part of the way up to the one that named it, and never past it."""
    known = {hit.stored.id: hit for hit in hits}
    for source in hits[:LINK_SOURCES]:
        for id_, match in hop.linked(matcher, question, source.stored, allowed).items():
            old = known.get(id_, Hit(matcher.chunks[id_], 0.0))
            if (gain := LINK_SHARE * match * (source.score - old.score)) > 0:
                known[id_] = Hit(old.stored, old.score + gain, old.logit, old.fit, source.stored.id)
    return _distinct(known.values())


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Best first. Identical passages take one slot, and a file that is there takes it from one that has gone."""
    first: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.stored.document.path, hit.stored.id)):
        body = hit.stored.text.partition("\n")[2]
        kept = first.setdefault(key := body if len(body) > 200 else hit.stored.text, hit)
        if kept is not hit and not os.path.exists(kept.stored.document.path):  # noqa: PTH110
            first[key] = replace(kept, stored=hit.stored) if os.path.exists(hit.stored.document.path) else kept  # noqa: PTH110
    return list(first.values())


def _every(view: View, question: Question, options: SearchOptions) -> list[Hit]:
    """Every chunk that holds all the words, and each quoted phrase to the letter but for case and spacing."""
    require_text(view)
    allowed = allowed_documents(view.catalog, options)
    phrases = [_spaced(phrase) for phrase in re.findall(r'["“]([^"“”]+)["”]', question.text)]
    found: list[Hit] = []
    for language in view.languages:
        scores = view.keywords.holding(terms(question.text, language), allowed)
        chunks = [chunk for chunk in view.catalog.chunks(scores) if chunk.document.language == language]
        found += [Hit(c, scores[c.id]) for c in chunks if all(phrase in _spaced(c.text) for phrase in phrases)]
    found.sort(key=lambda hit: (hit.stored.document.path, hit.stored.id))
    return list({hit.stored.document.id: hit for hit in found}.values()) if options.files else found


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(rf"[{UNSPACED}]|[^\W{UNSPACED}]+", fold(text)), ""])
