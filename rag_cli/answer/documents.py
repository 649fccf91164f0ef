"""Answers the questions that are about documents: lists, counts, definitions, places, summaries, links and tasks.

Apart from a large model's summary, every line is the index's own count or the source's own words.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby, repeat

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.extent import rule_at
from rag_cli.answer.gather import Found, best_of, gather
from rag_cli.answer.summary import WORDS, quotations, summary
from rag_cli.documents.links import Links
from rag_cli.documents.listing import definitions, mention_in, mentions
from rag_cli.documents.plan import Plan
from rag_cli.documents.sentences import evenly, length, opening, read_document
from rag_cli.documents.summary import pick
from rag_cli.documents.tasks import OVERDUE, open_tasks
from rag_cli.records import Claim, Evidence
from rag_cli.search.acronyms import in_own_terms
from rag_cli.search.find import find
from rag_cli.search.matching import rarity
from rag_cli.search.question import Focus
from rag_cli.search.scope import allowed_documents
from rag_cli.search.versions import among_versions
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.text.dates import spelled
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.cite import Citations, quote_of

LISTED = 50
IN_TURN = 20
"""So many documents can each be asked a question, which takes as long as any question does."""
SIDE_BY_SIDE = 3
"""So many documents are summed up or quoted in one answer. Of more, the user is asked to choose."""
WHOLE_PLACE = 400
"""The words up to which a page or a section is given whole."""
PERIOD_WORDS, DAY_WORDS = 700, 25
"""What the notes of a period are cut to in all, and the least that each of them gets."""
REMARK_WORDS = 100
ON_SUBJECT = 0.6
"""The share of a subject's words, by their rarity, that a remark on it has."""
CODE_LINES = 60
CHOOSE = "Name one, or choose with --in."


def from_documents(context: Context, plan: Plan) -> Candidate | None:
    """None where the index does not bear the plan out."""
    job = _Job(context, plan)
    return {
        "list": job.list_mentions if plan.subject else job.list_all,
        "definition": job.define,
        "summary": job.sum_up,
        "place": job.sum_up,
        "remarks": job.quote_remarks,
        "comparison": job.compare,
        "backlinks": job.list_backlinks,
        "links": job.list_links,
        "tasks": job.list_tasks,
    }[plan.job]()


class _Job:
    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._view, self._models, self._options = context, context.view, context.models, context.options
        self._plan, self._focus, self._citations = plan, plan.question.focus, Citations()
        self._allowed = self._focus.among(allowed_documents(self._view.catalog, self._options))

    @cached_property
    def _documents(self) -> list[Document]:
        return sorted(self._view.catalog.documents(self._allowed), key=lambda document: document.path)

    def declined(self, reason: str, closest: Evidence | None = None) -> Candidate:
        return Candidate(evidence=[closest] if closest else [], doubt=reason)

    def list_all(self, note: str = "") -> Candidate:
        documents = self._documents
        if not documents:
            return self.declined("No document passes the filters.")
        types = Counter(document.path.suffix.lower() or "other" for document in documents).most_common()
        by_type = f" ({', '.join(f'{count:,} {suffix}' for suffix, count in types)})" if len(types) > 1 else ""
        total = f"The index has {_counted(len(documents), '' if self._allowed is None else 'such ')}{by_type}."
        if self._plan.is_count:
            return self._given([Claim(str(len(documents)) if self._options.short else total, (), "supported")])
        shown = [documents[n] for n in evenly(range(len(documents)), LISTED)]
        lines = [self._line(document, opening(self._view, document), titled=True) for document in shown]
        more = (
            f"These are {len(shown)} of them. `rag index list` lists them all." if len(shown) < len(documents) else ""
        )
        return self._given([Claim(total, (), "supported"), *lines], more, note)

    def list_mentions(self) -> Candidate:
        subject = self._plan.subject
        own, _ = in_own_terms(self._view, self._plan.question.reworded(subject), self._allowed)
        forms = list(dict.fromkeys([subject, own.text, *own.synonyms]))
        together, apart = mentions(self._view, forms, self._focus, self._allowed)
        is_asked_each = self._context.profile == "full" and 1 < len(self._documents) <= IN_TURN
        if not (found := together or ([] if is_asked_each else apart)):
            return self._list_near()
        verb = ("mentions", "mention") if together else ("has the words", "have the words")
        total = f"{len(found):,} of {_counted(len(self._documents))} {verb[len(found) > 1]} “{subject}”."
        lines = self._mention_lines(found[:LISTED], forms)
        if self._plan.is_count and self._options.short:
            return self._given([Claim(str(len(found)), tuple(n for c in lines for n in c.citations), "supported")])
        command = f"`rag search --all --files {shlex.quote(subject)}`"
        more = f"These are the best {LISTED}. {command} lists them all." if len(found) > LISTED else ""
        others = f"{len(apart):,} more with those words apart: {_names(c.document for c in apart)}."
        return self._given([Claim(total, (), "supported"), *lines], more, others if together and apart else "")

    def _list_near(self) -> Candidate:
        subject = self._plan.subject
        question, options = self._plan.question.reworded(subject), replace(self._options.search, files=True)
        near = [hit.stored for hit in find(self._view, question, self._models, options)[0]]
        reason = f"No document mentions “{subject}”."
        if not near:
            return self.declined(reason)
        closest = mention_in(near[0], [subject], self._focus)
        return self.declined(f"{reason} Near it in meaning or words: {_names(c.document for c in near)}.", closest)

    def _mention_lines(self, chunks: Sequence[StoredChunk], forms: Sequence[str]) -> list[Claim]:
        return [self._line(chunk.document, mention_in(chunk, forms, self._focus)) for chunk in chunks]

    def _line(self, document: Document, quote: Evidence | None, *, titled: bool = False) -> Claim:
        title = f" ({document.properties.title})" if titled and document.properties.title else ""
        said = f": {' '.join(quote.text.split()).removeprefix('- ')}" if quote else ""
        cited = self._citations.add([quote] if quote else [])
        return Claim(f"- {self._name(document)}{title}{said}", cited, "supported", gap="\n")

    def list_backlinks(self) -> Candidate | None:
        links = Links(self._view)
        if not (targets := self._linked(links)):
            return None
        found, names = links.to(targets, self._allowed), " or ".join(map(self._target, targets[:LISTED]))
        count = {0: "No note links", 1: "1 note links"}.get(len(found), f"{len(found):,} notes link")
        lines = [self._line(link.source, link.quote) for link in found[:LISTED]]
        return self._listed(f"{count} to {names}.", lines, len(found))

    def list_links(self) -> Candidate | None:
        links = Links(self._view)
        if not (sources := [own for own in self._linked(links) if isinstance(own, Document)]):
            return None
        found, names = links.out_of({own.id for own in sources}), " and ".join(map(self._target, sources[:LISTED]))
        lines = [
            Claim(f"- {self._target(link.target)}", self._citations.add([link.quote]), "supported", gap="\n")
            for link in found[:LISTED]
        ]
        count = f"{len(found):,} note or file" if len(found) == 1 else f"{len(found) or 'no'} notes or files"
        return self._listed(f"{names} {'link' if sources[1:] else 'links'} to {count}.", lines, len(found))

    def _linked(self, links: Links) -> list[Document | str]:
        """A note may be called anything, so its name may run on past the words that were taken for it."""
        text, name = self._plan.question.typed or self._plan.question.text, self._plan.subject
        return links.called(text[text.rfind(name) :], name) if links else []

    def _target(self, target: Document | str) -> str:
        return f"“{target}” (not in the index)" if isinstance(target, str) else self._name(target)

    def list_tasks(self) -> Candidate | None:
        subject, period = self._plan.subject, self._plan.period
        if not (every := open_tasks(self._view, self._documents, self._focus)) and not self._focus.documents:
            return None  # They may be kept in a table, or in sentences.
        found = [task for task in every if task.is_about(subject) and (not period or task.is_of(period))]
        when = " with a date that has passed" if period == OVERDUE else period and f" dated {spelled(period)}"
        which = (subject and f" on “{subject}”") + when
        which += "".join(f" in {label}" for label in self._focus.labels)
        if subject and every and not found:
            return self.declined(f"None of the {len(every):,} open tasks is{which}.", every[0].unit)
        lines: list[Claim] = []
        for document, tasks in groupby(found[:LISTED], key=lambda task: task.document):
            gaps = chain([f"\n\n{self._name(document)}:\n"], repeat("\n"))
            lines += [
                Claim(f"- {t.unit.text}", self._citations.add([t.unit]), "supported", gap=next(gaps)) for t in tasks
            ]
        count = f"{len(found):,} open task{'s' if found[1:] else ''}" if found else "No open tasks"
        return self._listed(f"{count}{which}.", lines, len(found))

    def _listed(self, total: str, lines: Sequence[Claim], count: int) -> Candidate:
        if self._plan.is_count and self._options.short:
            return self._given(
                [Claim(str(count), tuple(dict.fromkeys(n for c in lines for n in c.citations)), "supported")]
            )
        more = f"These are the first {LISTED}. Choose others with --in, --since or --until." if count > LISTED else ""
        return self._given([Claim(total, (), "supported"), *lines], more)

    def define(self) -> Candidate | None:
        if not (found := definitions(self._view, self._plan.subject, self._allowed)):
            return None
        claims, is_cut = list[Claim](), False
        for units in found[:SIDE_BY_SIDE]:
            first, kept = units[0], [unit for unit in units if _lines_between(units[0], unit) < CODE_LINES]
            name, is_cut = first.block.part.rpartition(" ")[2] or self._plan.subject, is_cut or len(kept) < len(units)
            line = (quote_of([first]).lines or (0,))[0]
            where = f"`{name}` is defined in {first.passage.path.name}" + (f", line {line}" if line else "")
            text = f"{where}:\n```\n" + "\n".join(unit.text for unit in kept) + "\n```"
            claims.append(Claim(text, self._citations.add(kept), "supported", gap="\n\n" if claims else ""))
        others = ", ".join(dict.fromkeys(units[0].passage.path.name for units in found[SIDE_BY_SIDE:][:LISTED]))
        return self._given(claims, others and f"It is also defined in {others}.", "The code goes on." if is_cut else "")

    def sum_up(self) -> Candidate | None:
        plan, documents = self._plan, self._documents
        if plan.subject:
            return self._summary(replace(self._focus, documents=self._allowed), WORDS)
        own = documents[0] if len(documents) == 1 else among_versions(documents, plan.question.age)
        if plan.period and not (own or plan.wants_one) and 0 < len(documents) <= LISTED:
            return self._day_by_day()
        if own:
            answer = self._summary(replace(self._focus, documents={own.id}), WORDS)
            others = _names(document for document in documents if document is not own)
            answer.notes.append(others and f"This is {own.path.name}. Other versions: {others}.")
            return answer
        if len(documents) > SIDE_BY_SIDE or not documents:
            if plan.job == "summary" and not (plan.wants_one and documents):
                return self.list_all("For a summary of one, name it, or choose with --in.")
            [closest, *_] = [*read_document(self._view, documents[0], self._focus), None] if documents else [None]
            return self.declined(f"{_counted(len(documents))} could be meant: {_names(documents)}. {CHOOSE}", closest)
        return self._side_by_side(self._in_brief)

    def _day_by_day(self) -> Candidate | None:
        """In their own words, since a model would take minutes over a month of notes."""
        self._documents.sort(key=lambda document: document.properties.date)
        words = max(DAY_WORDS, PERIOD_WORDS // len(self._documents))
        read = {document: read_document(self._view, document, self._focus) for document in self._documents}
        kept = {own.id: pick(units, words, own.language) for own, units in read.items()}
        is_cut = any(len(kept[own.id]) < len(units) for own, units in read.items())
        return self._side_by_side(
            self._quoting(kept), "The longer ones are cut to their main sentences." if is_cut else ""
        )

    def _summary(self, focus: Focus, words: int) -> Candidate:
        size = 0
        if self._plan.job == "place" or (self._plan.period and not self._plan.subject):
            [document] = self._view.catalog.documents(focus.documents)
            units = read_document(self._view, document, focus)
            if 0 < (size := sum(length(unit.text) for unit in units)) <= WHOLE_PLACE:
                return self._given(quotations(units, self._citations))
        answer = summary(self._view, focus, self._models, words, self._plan.subject, self._citations)
        answer.notes.insert(0, f"It has {size:,} words, so this is a summary." if size else "")
        return answer

    def _side_by_side(self, claims_of: Callable[[Document], Iterable[Claim]], *notes: str) -> Candidate | None:
        claims: list[Claim] = []
        for document in self._documents:
            heading = ("\n\n" if claims else "") + f"{self._name(document)}:\n"
            own = claims_of(document)
            claims += [replace(claim, gap=claim.gap if n else heading) for n, claim in enumerate(own)]
        return self._given(claims, *notes) if claims else None

    def _in_brief(self, document: Document) -> Iterable[Claim]:
        return self._summary(replace(self._focus, documents={document.id}), WORDS // 2).claims

    def _quoting(self, units: Mapping[int, Sequence[Evidence]]) -> Callable[[Document], Iterable[Claim]]:
        return lambda document: quotations(units[document.id], self._citations)

    def compare(self) -> Candidate | None:
        """What each file says on the subject. Without one, the sentences that differ, or else a summary of each."""
        if len(self._documents) > SIDE_BY_SIDE or (self._plan.subject and self._context.profile == "full"):
            return None
        if self._plan.subject:
            said = {d.id: self._remarks(replace(self._focus, documents={d.id}))[0] for d in self._documents}
            silent = _names(document for document in self._documents if not said[document.id])
            return self._side_by_side(
                self._quoting(said), silent and f"Nothing with those words was found in {silent}."
            )
        read = {document.id: read_document(self._view, document, self._focus) for document in self._documents}
        common = set.intersection(*({unit.text for unit in units} for units in read.values()))
        own = {id_: [unit for unit in units if unit.text not in common] for id_, units in read.items()}
        if not any(own.values()):
            return self._given([Claim("They have the same sentences.", (), "supported")])
        if all(sum(length(unit.text) for unit in units) <= WHOLE_PLACE for units in own.values()):
            note = "These are the sentences that differ."
            return self._side_by_side(self._quoting(own), note)
        note = "They differ too much to go through, so each is summed up."
        return self._side_by_side(self._in_brief, note)

    def quote_remarks(self) -> Candidate | None:
        """What a speaker or a place says on a subject. No few words answer that, so the reader is of no use."""
        if self._context.profile == "full":
            return None
        units, found = self._remarks(self._focus)
        if units:
            return self._given(quotations(units, self._citations))
        if self._focus.speaker and found.passages:
            return self.declined(f"{self._focus.speaker} does not use those words.", best_of(found.passages[0]))
        return None

    def _remarks(self, focus: Focus) -> tuple[list[Evidence], Found]:
        question = replace(self._plan.question.reworded(self._plan.subject), focus=focus)
        found = gather(self._view, question, self._models, self._options)
        weights = {term: rarity(self._view, term) for term in content_terms(question.text)}

        def is_on_subject(text: str) -> bool:
            held = set(terms(text))
            return sum(w for term, w in weights.items() if term in held) >= ON_SUBJECT * sum(weights.values()) > 0

        chosen: dict[Evidence, None] = {}
        pairs = [(unit, units) for units in found.passages for unit in units if is_on_subject(unit.in_context)]
        pairs = [pair for pair in pairs if is_on_subject(pair[0].text)] or pairs
        for unit, units in sorted(pairs, key=lambda pair: -pair[0].score):
            if sum(length(kept.text) for kept in chosen) < REMARK_WORDS:
                chosen |= dict.fromkeys(rule_at(units, unit))
        return sorted(chosen, key=lambda unit: (unit.passage.id or 0, unit.span)), found

    def _given(self, claims: Iterable[Claim], *notes: str) -> Candidate:
        return Candidate(list(claims), self._citations, notes=list(notes))

    def _name(self, document: Document) -> str:
        """With its folders, where another has the same name."""
        is_shared = self._file_names[document.path.name] > 1 and document.path.is_relative_to(document.root.parent)
        return document.path.relative_to(document.root.parent).as_posix() if is_shared else document.path.name

    @cached_property
    def _file_names(self) -> Counter[str]:
        return Counter(document.path.name for document in self._documents)


def _counted(documents: int, such: str = "") -> str:
    return f"{documents:,} {such}document{'' if documents == 1 else 's'}"


def _names(documents: Iterable[Document], most: int = 5) -> str:
    names = [document.path.name for document in documents]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _lines_between(first: Evidence, other: Evidence) -> int:
    return (other.block.line or 0) - (first.block.line or 0)
