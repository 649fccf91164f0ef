"""Follows a question to the part of the index that it points to: files, a date, a speaker, a place.

Nothing narrows a search unless the index bears it out. "Section 2" may be a class and "March" a row of a table, so a
passage that mentions the reference, and has more of the question, keeps the search wide.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import get_args

from rag_cli.blocks import QUOTED, Block
from rag_cli.documents.dated import date_asked, focus_on, is_over, is_record, latest_of, names_dated_property
from rag_cli.documents.naming import documents_called, files_called, work_cited
from rag_cli.documents.places import Blocks, blocks_where, is_part, numbered, text_at, titled
from rag_cli.documents.references import CAPTIONED, PAGES, Reference, Span, references_in
from rag_cli.documents.tasks import OVERDUE
from rag_cli.documents.wording import Wording, wording_of
from rag_cli.formats.registry import is_spreadsheet
from rag_cli.search.acronyms import in_own_terms
from rag_cli.search.identity import named_documents
from rag_cli.search.matching import rarity
from rag_cli.search.question import Age, Focus, Question
from rag_cli.search.scope import is_author
from rag_cli.search.versions import chosen_by_age
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.dates import date_of, dates_in, spelled
from rag_cli.text.periods import local_today
from rag_cli.text.terms import content_terms, fold, terms

COMPARED = 30
"""How many passages are looked at, to see how much of the question a place has."""
AS_MUCH = 0.7
"""A place that has this share of what the best passage has of the question is as good."""
_NAMING = (("name", "kind", "subject", "section"), ("name", "kind"), ("name",))
"""The roles whose words may name a document. By wording alone, "the leases" may as well be a subject."""
_TOPIC = re.compile(r"(?i)(?: \w+)? (?:on|about|with|regarding) (?:(?:the|my|our) )?(.+)")
_LATE = re.compile(r"(?i)\b(?:over-?due|past[- ]due)\b")
_LEADS_IN = re.compile(r"(?i)(?:\b(in|on|at|of|from|under|during|according to) )?(?:(?:the|my|our) )?(?:file )?$")


@dataclass(frozen=True)
class Request:
    wording: Wording
    question: Question
    """For the search and the reader: with its focus, and without the words that gave it."""
    subject: str = ""
    """What it asks to have mentioned, defined or summed up."""
    is_named: bool = False
    """Its documents were found by words of their names, which is less sure than a file's name or a place."""
    is_narrowed: bool = False
    """It points to a file, a place, a date or a speaker that the index has."""
    files: int = 0
    """How many it names by their file names."""
    missing: str | None = None
    """Says what it points to that the index does not have."""
    note: str | None = None
    period: str = ""
    """The date that chose its documents, or that is to choose its tasks."""


def understand(view: View, question: Question, allowed: set[int] | None) -> Request:
    as_open, is_late = _LATE.subn("open", question.text)
    if (wording := wording_of(as_open)).intent != "tasks" and is_late:
        wording = wording_of(question.text)
    narrowing = _Narrowing(view, wording, allowed)
    if wording.intent == "links":  # The note that it names is linked to, and is not where to look.
        narrowing.to_date()
    elif wording.intent == "tasks":
        narrowing.to_files()
        narrowing.period = narrowing.date.value if narrowing.date else OVERDUE if is_late else ""
    else:
        narrowing.to_files()
        narrowing.to_names()
        narrowing.to_speaker()
        narrowing.to_date()
        narrowing.to_age()
        narrowing.to_place(question)
    wording = replace(wording, intent="lookup") if narrowing.is_for_part else wording
    rest, focus = narrowing.rest(), narrowing.focus
    question, note = in_own_terms(view, question.reworded(rest) if content_terms(rest) else question, allowed)
    sides = (wording.words("subject"), wording.words("other")) if wording.intent == "comparison" else ()
    if sides and narrowing.files > 1:  # What is left of "the rent in a.pdf" is what they are compared on.
        sides, narrowing.subject = (), narrowing.without_spent(wording.span("subject"))
    names = tuple(name for name in question.names if name not in focus.speaker)
    question = replace(question, names=names, focus=focus, age=narrowing.age, sides=sides if all(sides) else ())
    subject = re.sub(r"(?i)^(?:the|an?) ", "", narrowing.subject)
    is_named, is_narrowed, files = narrowing.is_named, narrowing.is_narrowed, narrowing.files
    return Request(wording, question, subject, is_named, is_narrowed, files, narrowing.missing, note, narrowing.period)


def pointed_to(view: View, question: Question, allowed: set[int] | None) -> tuple[Question, bool]:
    """A search query, kept to the page, clause or file that it names. And whether it has no other words."""
    narrowing = _Narrowing(view, Wording(question.text, references=references_in(question.text)), allowed)
    narrowing.to_files()
    narrowing.to_place(question)
    is_bare = narrowing.is_narrowed and not content_terms(narrowing.rest())
    return replace(question if is_bare else question.reworded(narrowing.rest()), focus=narrowing.focus), is_bare


class _Narrowing:
    def __init__(self, view: View, wording: Wording, allowed: set[int] | None) -> None:
        self._view, self._wording, self._allowed = view, wording, allowed
        self._is_lookup = wording.intent in ("lookup", "comparison")
        self.focus, self.spent, self.is_named, self.is_narrowed = Focus(), list[Span](), False, False
        self.age: Age | None = next((age for age in get_args(Age) if wording.span(age)), None)
        self.missing: str | None = None
        self.subject, self.files = wording.words("subject"), 0
        self.date, self.period, self.is_for_part = date_asked(wording.text, wording.references), "", False
        self._dropped: Span | None = None

    @property
    def _documents(self) -> set[int] | None:
        return self.focus.among(self._allowed)

    @property
    def _section(self) -> Span | None:
        """From "leave" to "section on leave", or to "leave section". None if it is not called a section."""
        if not (title := self._wording.span("section")):
            return None
        text, called = self._wording.text, "(?:section|chapter|part|clause|paragraph)"
        if before := re.search(rf"(?i)\b{called} \w+ (?:the )?['\"“]?$", text[: title[0]]):
            return before.start(), title[1]
        after = re.match(rf"(?i)['\"”]? {called}\b", text[title[1] :])
        return (title[0], title[1] + after.end()) if after else None

    def _references(self, kind: str) -> list[Reference]:
        return [reference for reference in self._wording.references if reference.kind == kind]

    def to_files(self) -> None:
        found, spans = set[int](), list[Span]()
        for reference in self._references("file"):
            own, span = files_called(self._view, self._wording.text, reference, self._allowed)
            if not own:
                self._lacks(reference, f"No indexed file is called {reference.value}.")
            elif not self._is_only_mentioned(span, Focus(own)):
                found, spans = found | own, [*spans, span]
        if found:
            text = self._wording.text
            are_listed = all(re.fullmatch(r",? (?:and |or |with )?", text[a[1] : b[0]]) for a, b in pairwise(spans))
            label, self.files = " and ".join(text[slice(*span)] for span in spans), len(spans)
            self._narrow(Focus(found), label, *([(spans[0][0], spans[-1][1])] if are_listed else spans))

    def to_names(self) -> None:
        """In a look-up, the search itself prefers the documents that are named, unless more is said of them."""
        wording = self._wording
        says_more = self.age or wording.span("section") or self._references("place") or self._references("date")
        if self.focus.documents or (self._is_lookup and not says_more):
            return
        exact = wording.intent != "list" and not (self.age or self._references("date"))
        for roles in _NAMING[wording.intent not in ("summary", "gist") or bool(self._section) :]:
            name = " ".join(wording.text[slice(*token.span)] for role, token in wording.roles if role in roles)
            if found := documents_called(self._view, name, self._documents, exact=exact):
                self.focus, self.is_named = Focus(found, labels=(f"“{name}”",)), True
                self.subject = "" if "subject" in roles else self.subject
                return
        if wording.span("kind") and not self._is_lookup and wording.intent != "list":
            self._to_openings(wording.words("name") or ("" if self._section else wording.words("section")))

    def _to_openings(self, name: str) -> None:
        """ "The Hinglish paper" may be 2104.0891.pdf."""
        wanted, allowed = content_terms(name), self._documents
        found = self._view.keywords.cards("opening", wanted, self._view.keywords.size) if wanted else []
        documents = self._view.catalog.documents(id_ for id_ in found if allowed is None or id_ in allowed)
        if len(documents) == 1 and len(self._view.catalog.document_ids() if allowed is None else allowed) > 1:
            self.focus, self.is_named = Focus({documents[0].id}, labels=(documents[0].path.name,)), True

    def to_speaker(self) -> None:
        if not (name := self._wording.words("speaker")):
            return
        wanted, view = fold(name), self._view
        authored = [d for d in view.catalog.documents(self._documents) if '"authors"' in d.stated]
        own = {d.id for d in authored if any(is_author(wanted, fold(author)) for author in d.properties.authors)}
        if not own:
            if self._wording.intent == "list":
                self.missing = f"No document gives {name} as its author, sender or speaker."
            return

        def is_theirs(block: Block) -> bool:
            """What is told of them counts too, as in "Dana said that…", if nobody else is the speaker."""
            is_said = block.kind != "code" and block.part != QUOTED
            return is_said and is_author(wanted, fold(block.speaker or block.text))

        telling = {chunk.document.id for chunk in view.catalog.chunks(self._holding(name, self._documents))}
        spoken = {id_ for id_ in own if any('"speaker"' in body for _, body in view.catalog.bodies_of(id_))}
        blocks = blocks_where(view, own - spoken, "", lambda _: True)
        blocks |= blocks_where(view, spoken | (telling - own), re.escape(name.split()[0][:1]), is_theirs)
        self._narrow(self._of(blocks), f"the words of {name}", speaker=name)

    def to_date(self) -> None:
        date, noun, subject = self.date, self._wording.span("name", "kind"), self._wording.span("subject", "other")
        if not date or (subject and subject[0] <= date.span[0] < subject[1]):
            return
        if len(date.value) == len("2024") and not noun and (self._is_lookup or not date.is_relative):
            return
        if self._wording.intent in ("gist", "summary", "about") and not (noun or subject or self.focus.labels):
            self._to_period(date)
            return
        documents, is_relative = self._view.catalog.documents(self._documents), date.is_relative and not noun
        focus = focus_on(self._view, documents, date.value, entries=is_relative, lines=is_relative and self._is_lookup)
        own, span = [document for document in documents if document.id in (focus.documents or ())], date.span
        if any(is_spreadsheet(document.path) for document in own):
            return  # Its rows have dates of their own, and "January to March" needs the other months' files too.
        if not own:
            are_dated = noun and self.is_named and any(d.properties.date_source != "file" for d in documents)
            if (are_dated or self._wording.intent == "list") and not self._is_of_property(date):
                self._lacks(date, f"None of those documents is dated {spelled(date.value)}.", firmly=True)
        elif self._is_lookup and self._is_of_property(date):
            return
        elif noun and is_part(self._view, self._wording.text[slice(*noun)], own):
            self.is_for_part = self._is_lookup = True
            self._narrow_to_date(focus, date)
        elif noun and (self.is_named or not self._is_lookup or self._has_subject(focus, span, noun)):
            is_near = max(span[0], noun[0]) - min(span[1], noun[1]) <= len(" from ")
            self._narrow_to_date(focus, date, (min(span[0], noun[0]), max(span[1], noun[1])) if is_near else span)
        elif (len(own) < len(documents) or focus.blocks or all(map(is_record, own))) and (
            not self._is_lookup or self._is_answered_in(focus, date, documents)
        ):
            self._narrow_to_date(focus, date)

    def _to_period(self, date: Reference) -> None:
        """ "What happened in April?" is for April's minutes, and not for a lease that was signed then."""
        documents = self._view.catalog.documents(self._documents)
        prose = [document for document in documents if not is_spreadsheet(document.path)]
        date = date._replace(value=latest_of(date.value, prose))
        focus = focus_on(self._view, prose, date.value, entries=True, lines=False)
        if date.is_relative and not focus.documents:
            focus = focus_on(self._view, documents, date.value, entries=False, lines=True)
        is_named = any(date_of(own.path.stem) for own in prose if own.id in (focus.documents or ()))
        if focus.documents and (is_named or focus.blocks or not self._mentioning(date.span)):
            self._narrow_to_date(focus, date, date.span)
        elif date.is_relative or (prose and all(map(is_record, prose))):
            self._lacks(date, f"No document is dated {spelled(date.value)}.")

    def _is_of_property(self, date: Reference) -> bool:
        rest = self.rest(date.span)
        found = (
            self._view.keywords.search(weights, COMPARED, self._documents)
            if (weights := self._weights(date.span))
            else {}
        )
        return names_dated_property(rest, self._view.catalog.chunks(found))

    def _is_answered_in(self, focus: Focus, date: Reference, documents: Sequence[Document]) -> bool:
        """Another day's note is no rival, whatever words it has. Nor is an undated text, about yesterday."""
        rivals = [document for document in documents if not is_record(document)]
        if (focus.documents or set()) <= {document.id for document in rivals} and not (focus.blocks and is_over(date)):
            is_there = self._has_subject(focus, date.span)
        else:
            others = Focus({document.id for document in rivals if is_spreadsheet(document.path) or not is_over(date)})
            is_there = self._best_in(focus, date.span) >= AS_MUCH * self._best_in(others, date.span)
        return is_there and not self._is_only_mentioned(date.span, focus, or_equal=True)

    def _narrow_to_date(self, focus: Focus, date: Reference, *spans: Span) -> None:
        """The date has done its work, and need not stand in the text too. It stays where it may pick a row or line."""
        typed = self._wording.text[slice(*date.span)].lower().replace("’", "'").removesuffix("'s")
        weights, inside = self._weights(date.span), self._best_in(focus, date.span)
        own = [
            c
            for c in self._view.catalog.chunks(self._mentioning(date.span))
            if c.document.id in (focus.documents or ())
        ]
        lines = (line for c in own for line in c.text.split("\n")[1:] if fold(typed) in fold(line))
        has_tables = any(map(self._view.catalog.headers_of, focus.documents or ()))
        if not (spans or has_tables or 0 < inside <= _most(weights, lines)):
            self._dropped = date.span
        is_counted = (
            not any(dates_in(typed, casual=True)) and not typed.isdigit()
        )  # A model must be told when that was.
        self._narrow(focus, f"what is dated {spelled(date.value)}{f' ({typed})' if is_counted else ''}", *spans)
        self.period = date.value

    def to_age(self) -> None:
        """ "The latest minutes" are one document. In "the latest limit", the search chooses among versions."""
        if self.date and self.date.is_relative and self.date.value == str(local_today()) and not self.period:
            self.age = self.age or "newest"  # As in "What is the limit today?".
        span, noun = self._wording.span(self.age or ""), self._wording.span("name", "kind")
        if not (self.age and span and noun and 0 <= noun[0] - span[1] <= 1):
            self._to_newest_mentions(span)
            return
        documents = self._view.catalog.documents(self._documents)
        if not (self.is_named or self.focus.labels):  # As for "the last meeting", where no name has that word.
            documents = [d for d in documents if self._wording.span("kind") and d.properties.date_source != "file"]
            opened = self._view.keywords.cards("opening", content_terms(self._wording.words("kind")), len(documents))
            documents = [document for document in documents if document.id in opened]
        if len(dated := [d for d in documents if d.properties.date_source != "file"]) > 1:
            documents = dated
        if len(documents) > 1 and (chosen := chosen_by_age(documents, self.age)):
            self.focus = replace(self.focus, labels=self.focus.labels[self.is_named :])
            self._narrow(Focus({chosen.id}), chosen.path.name, (span[0], noun[1]))
            self.age = None

    def _to_newest_mentions(self, span: Span | None) -> None:
        """ "The latest on the roof" is in the newest of the dated documents that mention it."""
        text = self._wording.text
        if not (self.age == "newest" and span and (topic := _TOPIC.match(text, span[1]))):
            return
        held = self._view.catalog.chunks(self._holding(topic[1], self._documents))
        documents = list({chunk.document for chunk in held})
        if all(d.properties.date_source != "file" for d in documents) and (
            newest := chosen_by_age(documents, "newest")
        ):
            self._narrow(Focus({newest.id}), f"{newest.path.name}, the newest of {len(documents)} that mention it")
            self.age = None

    def to_place(self, question: Question) -> None:
        places, title = self._references("place"), self._section
        if not (places or title):
            return
        documents = self._documents
        if self.focus.documents is None and (named := named_documents(self._view, question, documents)).sure:
            documents = {id_ for id_, fit in named.fit.items() if fit == 1}
        found, spans, labels = Blocks(), list[Span](), list[str]()
        where = "".join(f" in {label}" for label in self.focus.labels[:1])
        for place in places:
            cited = work_cited(self._view, self._wording.text, place, self._documents)
            blocks = numbered(self._view, place, cited.documents) if cited else {}
            span = cited.span if cited and (blocks or cited.is_statute) else place.span
            is_statute = cited and cited.is_statute
            if not (blocks or is_statute):
                blocks = numbered(self._view, place, documents) or numbered(self._view, place, self._documents)
            if not blocks and cited and cited.is_statute and cited.documents:
                self._lacks(place._replace(span=span), f"No {self._wording.text[slice(*span)]} was found.", firmly=True)
            elif not blocks and (self.focus.documents or place.unit in PAGES or "." in place.value):
                self._lacks(place, f"No {place.unit} {place.value} was found{where}.")
            elif blocks and (is_statute or not self._is_discussed(place, span, blocks)):
                found |= {id_: found.get(id_, set()) | own for id_, own in blocks.items()}
                spans, labels = [*spans, span], [*labels, self._wording.text[slice(*span)]]
        if title and not places:
            found, heading = titled(self._view, self._wording.words("section"), self._documents)
            spans, labels = [title], [f"the section “{heading}”"]
        if found:
            noun = self._wording.span("name", "kind") if self.is_named else None
            self._narrow(self._of(found), " and ".join(labels), *spans, *filter(None, [noun]))

    def without_spent(self, span: Span | None) -> str:
        start, end = span or (0, 0)
        end = min([end, *(first for first, last in self.spent if last > start)])
        return _LEADS_IN.sub("", self._wording.text[start:end]).strip()

    def rest(self, *more: Span) -> str:
        """The question without what pointed: "in review.pdf" goes, and a subject such as "page 3" becomes "it"."""
        text, edge = self._wording.text, len(self._wording.text)
        spans = {*self.spent, *more, *filter(None, [self._dropped])}
        for start, end in sorted(spans, reverse=True):
            if end <= edge and (lead := _LEADS_IN.search(text[:start])):
                cut, gap = lead.start(), "" if lead[1] else "it"
                if (start, end) == self._dropped:  # "in April" goes, and "in the April talk" is "in the talk".
                    cut, gap = cut if lead[0] == f"{lead[1]} " else start, ""
                text, edge = f"{text[:cut]}{gap}{text[end:]}", cut
        return re.sub(r"[ ,]+(?=[?.,]|$)|^[, ]+", "", " ".join(text.split())) if spans else text

    def _narrow(self, focus: Focus, label: str, *spans: Span, speaker: str = "") -> None:
        if (before := self.focus.blocks) is not None and (new := focus.blocks) is not None:
            focus = self._of({id_: both for id_ in before.keys() & new if (both := before[id_] & new[id_])})
        elif before is not None:
            chunks = self._view.catalog.chunks(before)
            focus = self._of({c.id: before[c.id] for c in chunks if c.document.id in (focus.documents or ())})
        self.focus = replace(focus, labels=(*self.focus.labels, label), speaker=speaker or self.focus.speaker)
        self.spent += spans
        self.is_narrowed = True

    def _of(self, blocks: Mapping[int, Set[int]]) -> Focus:
        return Focus({chunk.document.id for chunk in self._view.catalog.chunks(blocks)}, blocks)

    def _lacks(self, reference: Reference, reason: str, *, firmly: bool = False) -> None:
        """A look-up may do without, and what the documents mention can be looked up."""
        if (firmly or not self._is_lookup) and not self._mentioning(reference.span):
            self.missing = reason

    def _holding(self, text: str, documents: Collection[int] | None) -> list[int]:
        scores = self._view.keywords.holding(wanted, documents) if (wanted := terms(text)) else {}
        return sorted(scores, key=lambda id_: -scores[id_])

    def _mentioning(self, span: Span) -> dict[int, str]:
        if self.date and self.date.is_relative and self.date.span == span:
            return {}
        said = self._wording.text[slice(*span)]
        phrase = re.compile(rf"(?<!\w){re.escape(fold(said))}(?!\w|\.\d)")
        chunks = self._view.catalog.chunks(self._holding(said, self._documents)[: 10 * COMPARED])
        return {chunk.id: chunk.text for chunk in chunks if phrase.search(fold(chunk.text))}

    def _is_only_mentioned(self, span: Span, focus: Focus, *, or_equal: bool = False) -> bool:
        if not self._is_lookup:
            return False
        inside, weights = self._best_in(focus, span), self._weights(span)
        chunks = self._view.catalog.chunks(self._mentioning(span))
        outside = (
            c.text
            for c in chunks
            if (c.document.id not in (focus.documents or ()) if focus.blocks is None else c.id not in focus.blocks)
        )
        best = _most(weights, outside)
        return best > inside or (or_equal and 0 < best == inside)

    def _is_discussed(self, place: Reference, span: Span, blocks: Blocks) -> bool:
        """A mention must beat a caption by more than a word, such as "shows". A "table 3" may be in a restaurant."""
        if place.unit not in CAPTIONED or self._wording.text.startswith("table", place.span[0]):
            return self._is_only_mentioned(span, self._of(blocks))
        weights = self._weights(span)
        lead = _most(weights, self._mentioning(place.span).values()) - _most(weights, text_at(self._view, blocks))
        return self._is_lookup and lead > max(weights.values(), default=0) + 1e-9

    def _has_subject(self, focus: Focus, *spans: Span) -> bool:
        """Whether the focus has as much of the rest of the question as anywhere has."""
        return self._best_in(focus, *spans) >= max(self._best_in(Focus(self._documents), *spans) * AS_MUCH, 1e-9)

    def _weights(self, *spans: Span) -> dict[str, float]:
        return {term: rarity(self._view, term) for term in content_terms(self.rest(*spans))}

    def _best_in(self, focus: Focus, *spans: Span) -> float:
        weights = self._weights(*spans)
        depth = COMPARED if focus.blocks is None else self._view.keywords.size
        scores = (
            self._view.keywords.search(dict.fromkeys(weights, 1.0), depth, focus.documents)
            if weights and focus.documents != set()
            else {}
        )
        ids = [id_ for id_ in scores if focus.blocks is None or id_ in focus.blocks][:COMPARED]
        return _most(weights, (chunk.text for chunk in self._view.catalog.chunks(ids)))


def _most(weights: Mapping[str, float], texts: Iterable[str]) -> float:
    """The most of the weighted terms that any one text has."""
    held = (weights.keys() & terms(text) for text in texts)
    return max((sum(weights[term] for term in sorted(own)) for own in held), default=0.0)
