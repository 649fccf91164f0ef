"""`rag quiz`: finds a sentence about the topic in each of several passages, and has a clue written from them."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from rag_cli.answer.prompt import fit, template
from rag_cli.decoders.beam import Choice, spelled
from rag_cli.decoders.quiz import ClueWriter, stutters
from rag_cli.models.interfaces import Sampling
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Claim, Evidence
from rag_cli.search.evidence import units_of
from rag_cli.search.find import find, passages
from rag_cli.search.question import Question, parse
from rag_cli.settings import Filters, SearchOptions
from rag_cli.store.store import View
from rag_cli.text.names import names_in
from rag_cli.text.terms import content_terms, is_function_word, terms, words
from rag_cli.verify.check import check
from rag_cli.verify.cite import Citations, quote_of
from rag_cli.verify.draft import claim_of

OPENING, JOINT = "This", ", and"
CLAUSES = 2
SEARCHED = 10
FACTS = 4
SHORTEST = 5
SUBJECT_WORDS = 5


def quiz(view: View, text: str, models: Models, filters: Filters, *, explain: bool) -> Answer:
    started, topic = time.perf_counter(), parse(text)
    models.require_logits("A quiz")
    models.warm_generator()
    models.warm_checker()
    facts = facts_about(view, topic, models, filters)
    clue = Answer(text, pending=view.pending, model=models.generator_name, decode="token")
    if not facts:
        return replace(clue, outcome="absent", reason=f"No passage says anything about {topic.text}.")
    generator, form = models.generator(), template("quiz")
    read = [fit(f"What is a clue for {topic.text}?", [[fact]], form, generator) for fact in facts]
    streams = generator.streams([f.prompt for f in read], Sampling(form.max_tokens, bias=form.bias), width=1)
    hidden = giveaways(topic, facts)
    verbs = {z: streams.tokenize(f" {verb}")[0] for z, fact in enumerate(facts) if (verb := predicate(fact, hidden))}
    writer = ClueWriter(streams, len(facts), hidden, verbs)
    citations = Citations()
    claims, choices = _clauses(writer, topic, facts, models, citations)
    if not claims:
        reason = "The model wrote no fact that passed the check."
        return replace(clue, outcome="unsure", reason=reason, closest=quote_of(facts[:1]))
    return replace(
        clue,
        claims=tuple(claims),
        citations=citations.all(),
        notes=("Only one passage gave a fact that passed the check.",) * (len(claims) < CLAUSES),
        prompt_tokens=sum(fitted.tokens for fitted in read),
        answer_tokens=len(choices),
        passages=tuple(fact.passage for fact in facts) * explain,
        tokens=tuple(spelled(choices, streams)) * explain,
        seconds=time.perf_counter() - started,
    )


def _clauses(
    writer: ClueWriter, topic: Question, facts: Sequence[Evidence], models: Models, citations: Citations
) -> tuple[list[Claim], list[Choice]]:
    claims: list[Claim] = []
    kept: list[Choice] = []
    unused = list(range(writer.k))
    while unused and len(claims) < CLAUSES:
        choices, used = writer.clause(kept, JOINT if claims else OPENING, unused)
        unused.remove(used)
        text = writer.text(choices[len(kept) :]).lstrip(", ")
        said = {term for claim in claims for term in terms(claim.text)}
        is_new = sum(term not in said for term in content_terms(text)) >= 2
        if is_new and not (stutters(text) or writer.gives_away(text)):
            # A clue is true if it is true of its answer, so the topic takes the place of "This poet" or "and".
            subject = r"^and\b" if claims else rf"^{OPENING} \w+"
            readings = [re.sub(subject, lambda _: topic.text, text), text.removeprefix("and ")]
            findings = (check(reading, facts, models) for reading in readings)
            finding = next((finding for finding in findings if finding.verdict == "supported"), None)
            if finding and any(unit not in citations.units for unit in finding.sources):
                claims.append(claim_of(text, finding, citations, " " if claims else ""))
                kept = choices
    ends = [*"," * (len(claims) - 1), "."]
    return [replace(claim, text=claim.text + end) for claim, end in zip(claims, ends, strict=False)], kept


def facts_about(view: View, topic: Question, models: Models, filters: Filters) -> list[Evidence]:
    """Sentences that open with the topic come first: they can be said of "this…" with the least change."""
    wanted = set(content_terms(topic.text) or terms(topic.text))
    hits, _ = find(view, topic, models, SearchOptions(k=SEARCHED, **filters.filters))

    def rank(unit: Evidence) -> int:
        opening = " ".join(words(unit.text)[:SUBJECT_WORDS])
        return next(n for n, text in enumerate([opening, unit.text, unit.in_context]) if wanted <= set(terms(text)))

    facts = []
    for hit, passage in zip(hits, passages(hits), strict=True):
        units = units_of(passage, hit.stored.text.partition("\n")[0], wanted)
        about = [u for u in units if wanted <= set(terms(u.in_context)) and len(words(u.text)) >= SHORTEST]
        facts += sorted(about, key=rank)[:1]
    return sorted(facts, key=rank)[:FACTS]


def giveaways(topic: Question, facts: Sequence[Evidence]) -> frozenset[str]:
    """The topic's words, and those before them in a longer name, as "Ernest" is for "Hemingway"."""
    own = [word for word in words(topic.text) if not is_function_word(word)]
    names = [words(name) for fact in facts for name in names_in(fact.text)]
    return frozenset([*own, *(word for name in names if own and terms(name[-1]) == terms(own[-1]) for word in name)])


def predicate(fact: Evidence, hidden: frozenset[str]) -> str | None:
    """The word after the topic, where the topic is the sentence's subject: its verb, as a rule."""
    name = "|".join(map(re.escape, hidden))
    opening = rf"(?:(?:In|By|On|After|During) [^,]{{1,30}}, )?(?i:(?:the |of )?(?:{name}) )+(?:\([^)]*\) )?"
    match = re.match(rf"{opening}(?!(?:and|or|of|in) )([a-z]+) ", fact.text)
    return match[1] if match else None
