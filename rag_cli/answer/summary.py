"""Sums documents up. A small generator is left out, and the source's own sentences are the summary."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, groupby

from rag_cli.answer.candidate import Candidate
from rag_cli.answer.decide import OFF_SUBJECT
from rag_cli.answer.profiles import profile_of
from rag_cli.answer.prompt import Fitted, layout, template
from rag_cli.answer.write import Draft
from rag_cli.documents.boilerplate import without_boilerplate
from rag_cli.documents.sentences import length, read_chunks, read_document, spoken
from rag_cli.documents.summary import has_prose, pick, split
from rag_cli.errors import RagError
from rag_cli.models.interfaces import Message, Prompt, Sampling
from rag_cli.models.loader import Models
from rag_cli.models.reply import EmptyReplyError
from rag_cli.records import Claim, Evidence
from rag_cli.search.find import find
from rag_cli.search.matching import Matcher
from rag_cli.search.question import Focus, parse
from rag_cli.settings import SearchOptions
from rag_cli.store.store import View
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.cite import Citations
from rag_cli.verify.draft import claim_of, findings

WORDS = 200
TOPIC_PASSAGES = 10
FEW_WORDS = 40
"""A text of no more is its own summary."""
OPENING = 120
"""The words with which a document mostly says what it is, and whose."""
TOKENS_A_WORD = 3
"""Room for a reply in any language, and for one that runs a little over."""
OUTLINE = "This is a table or a program, so it is given in outline."


def summary(view: View, focus: Focus, models: Models, words: int, topic: str, citations: Citations) -> Candidate:
    """Of what the focus holds, or with a topic, of its passages on that topic."""
    if topic:
        units = _on_topic(view, focus, models, topic)
    else:
        documents = view.catalog.documents(focus.documents)
        units = [u for d in documents for u in without_boilerplate(view, d, read_document(view, d, focus))]
    if not units:
        return Candidate(doubt=OFF_SUBJECT if topic else "There is no text to summarize.")
    writer = _Writer(view, models, units, topic, citations)
    if profile_of(models) == "full" and sum(length(unit.text) for unit in units) > FEW_WORDS:
        return Candidate(writer.written(words), citations, drafts=writer.drafts)
    claims = list(writer.quoted(units, words))
    return Candidate(claims, citations, notes=[OUTLINE] if not has_prose(units) and len(claims) < len(units) else [])


def quotations(units: Sequence[Evidence], citations: Citations) -> Iterator[Claim]:
    """A sentence that is the source's own, word for word, needs no other check."""
    for before, unit in zip([None, *units], units, strict=False):
        runs_on = before and before.block is unit.block and before.span[1] == unit.span[0]
        text = unit.quoted if runs_on or "\n" in unit.text else spoken(unit)
        gap = " " if runs_on else "\n" if citations.units else ""
        yield Claim(text, citations.add([unit]), "supported", gap=gap)


def _on_topic(view: View, focus: Focus, models: Models, topic: str) -> list[Evidence]:
    hits, _ = find(view, replace(parse(topic), focus=focus), models, SearchOptions(k=TOPIC_PASSAGES))
    near = [hit.stored for hit in hits if hit.score >= hits[0].score / 2]
    related = Matcher(view, models, "hybrid", TOPIC_PASSAGES).related(topic, near)
    return read_chunks(sorted((chunk for chunk in near if chunk.id in related), key=lambda chunk: chunk.id), focus)


def _most_like(lead: str, units: Sequence[Evidence]) -> list[Evidence]:
    """The first sentence says what the document is. If it fails the check, the one that it was made from stands in."""
    said = set(content_terms(lead))
    best = max(units, key=lambda unit: len(said.intersection(terms(unit.text))))
    return [best] if 2 * len(said.intersection(terms(best.text))) > len(said) and length(best.text) <= OPENING else []


class _Writer:
    def __init__(self, view: View, models: Models, units: Sequence[Evidence], topic: str, citations: Citations) -> None:
        self._view, self._models, self._units, self._topic = view, models, units, topic
        self._form = template("summary")
        self.citations, self.drafts = citations, list[Draft]()

    def quoted(self, units: Sequence[Evidence], words: int) -> Iterator[Claim]:
        return quotations(self._pick(units, words), self.citations)

    def written(self, words: int) -> Iterator[Claim]:
        """A paragraph a part. Where nothing that the model says passes the check, the source's sentences stand in.

        A part that is too long to read is cut to its opening and its main sentences.
        """
        generator = self._models.generator()
        self._models.warm_checker()
        budget = min(self._form.budget, generator.window // 2)
        needed = -(-generator.count(self._prompt(self._units, words, 0, 1)) // budget)
        parts = split(self._units, max(1, min(needed, words // WORDS)))
        share = max(1, words // len(parts))
        for number, part in enumerate(parts):
            is_silent = True
            with suppress(EmptyReplyError):
                for claim in self._checked(self._fitted(part, share, number, len(parts), budget)):
                    yield replace(claim, gap="\n\n" if number else "") if is_silent else claim
                    is_silent = False
            if is_silent:
                yield from self.quoted(part, share)

    def _checked(self, fitted: Fitted) -> Iterator[Claim]:
        draft = Draft(self._models.generator().stream(fitted.prompt, Sampling(fitted.max_tokens)), [fitted])
        self.drafts.append(draft)
        whole = (pair for pair in draft.sentences() if not draft.is_cut_off or pair[1].endswith((".", "。")))
        for at, (gap, text, finding) in enumerate(findings(whole, lambda _: fitted.evidence, self._models)):
            if finding.verdict == "supported":
                yield claim_of(text, finding, self.citations, gap)
            elif not at and len(self.drafts) == 1:
                yield from quotations(_most_like(text, fitted.evidence), self.citations)

    def _fitted(self, part: Sequence[Evidence], words: int, number: int, count: int, budget: int) -> Fitted:
        generator, shown = self._models.generator(), list(part)
        limit = min(generator.count(self._prompt([], words, number, count)) + budget, generator.window * 3 // 4)
        room = sum(length(unit.text) for unit in part)
        while (tokens := generator.count(prompt := self._prompt(shown, words, number, count))) > limit:
            if len(shown) == 1:
                raise RagError(f"The model's window of {generator.window:,} tokens is too small. Raise RAG_WINDOW.")
            room = int(0.9 * room * limit / tokens)
            sizes = accumulate(length(unit.text) for unit in part)
            kept = sum(size <= min(OPENING, room // 4) for size in sizes)
            shown = [*part[:kept], *self._pick(part[kept:], room - min(OPENING, room // 4))]
        return Fitted(prompt, shown, tokens, min(TOKENS_A_WORD * words + 30, generator.window - tokens))

    def _prompt(self, units: Sequence[Evidence], words: int, number: int, count: int) -> Prompt:
        sections = groupby(units, key=lambda unit: (unit.passage.path, unit.source))
        text = "\n\n".join(layout(list(run)) for _, run in sections)  # One by one, so that they keep their order.
        what = f"what this text says about {self._topic}" if self._topic else "this text"
        place = f" It is part {number + 1} of {count}." if count > 1 else ""
        lead = "" if number or self._topic else f" {self._form.request}"
        request = f"{text}\n\nQuestion: Summarize {what} in at most {words} words.{place}{lead}"
        messages = (Message("system", self._form.instructions), Message("user", request))
        return Prompt(messages, evidence=tuple(unit.text for unit in units))

    def _pick(self, units: Sequence[Evidence], words: int) -> list[Evidence]:
        return pick(units, words, self._language, self._topic)

    @cached_property
    def _language(self) -> str:
        document = self._view.catalog.document(self._units[0].passage.path)
        return document.language if document else "english"
