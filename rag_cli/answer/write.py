"""Puts the evidence before the generator in the way that the chosen decoder needs, and starts it writing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, tee

import numpy as np
from numpy.typing import NDArray

from rag_cli.answer.prompt import DECLINES, Fitted, Template, fit, template
from rag_cli.decoders import beam, sequence, token
from rag_cli.decoders.standard import standard
from rag_cli.decoders.tok_rag import tok_rag
from rag_cli.models.interfaces import Generator, Sampling
from rag_cli.models.loader import Models
from rag_cli.models.logits import log_softmax
from rag_cli.models.reply import CUT_OFF
from rag_cli.records import Evidence, Passage, Token
from rag_cli.settings import AskOptions
from rag_cli.text.terms import fold
from rag_cli.verify.claims import split_claims

REPEATS = 2
"""A model that has said a sentence this often is going round in circles."""
LEAST_PRIOR = 0.01
"""Beside the best passage's. One with less takes as long to read, and hardly moves the sum."""
Groups = Sequence[Sequence[Evidence]]
"""What a generator may be shown, a passage each, best first."""


@dataclass
class Draft:
    """The generator's reply. It is written as `sentences` is read, so a reader that has enough can stop it."""

    stream: Iterator[Token]
    prompts: list[Fitted]
    written: list[Token] = field(default_factory=list)
    is_cut_off: bool = False

    @property
    def evidence(self) -> list[Evidence]:
        return [unit for fitted in self.prompts for unit in fitted.evidence]

    def opens_with(self, start: str) -> bool:
        """Reads no further than it must, and leaves what it has read for `sentences`."""
        ahead, self.stream = tee(self.stream)
        for text in map(str.lstrip, accumulate(piece.text for piece in ahead)):
            if text.startswith(start):
                return True
            if not start.startswith(text):
                break
        return False

    def sentences(self) -> Iterator[tuple[str, str]]:
        """Each with the space before it, until the model declines or goes round in circles."""
        seen: list[str] = []
        for gap, sentence in split_claims(self._pieces()):
            declines = DECLINES in sentence or fold(sentence).strip("*\"'. ") == fold(DECLINES)
            if declines or sentence in seen[-1:] or seen.count(sentence) >= REPEATS:
                return
            seen.append(sentence)
            yield gap, sentence

    def _pieces(self) -> Iterator[str]:
        for piece in self.stream:
            if piece is CUT_OFF:
                self.is_cut_off = True
                return
            self.written.append(piece)
            yield piece.text
        self.is_cut_off = len(self.written) >= min(fitted.max_tokens for fitted in self.prompts)

    def spelling(self, text: str) -> tuple[Token, ...]:
        """The written tokens that make up a text, without those read ahead. Empty if the model did not write it."""
        if (start := "".join(piece.text for piece in self.written).find(text)) < 0:
            return ()
        ends = pairwise(accumulate((len(piece.text) for piece in self.written), initial=-start))
        spans = zip(self.written, ends, strict=True)
        return tuple(replace(t, text=text[max(0, a) : b]) for t, (a, b) in spans if b > 0 and a < len(text))


def form_for(models: Models, name: str, options: AskOptions) -> Template:
    """A server reads quickly, so it is given more. Reading is most of a local model's time."""
    form = template(name, models.adapter_prompts)
    budget = options.budget or form.budget * (4 if models.settings.server and form.request else 1)
    return replace(form, budget=budget, max_tokens=options.max_tokens or form.max_tokens)


def write(
    question: str, groups: Groups, form: Template, models: Models, options: AskOptions, *, hint: str = ""
) -> Draft:
    generator = models.generator()
    if options.decode in ("token", "sequence"):
        prompts, log_prior = _apart(question, groups, hint, form, generator, options, least=LEAST_PRIOR)
        sampling, width = _sampling(prompts, form, options), sequence.AT_ONCE if options.decode == "sequence" else 0
        streams = generator.streams([fitted.prompt for fitted in prompts], sampling, width=max(options.beams, width))
        if options.decode == "token":
            choices = token.rag_token(streams, log_prior, sampling, options.beams)
        else:
            choices = sequence.rag_sequence(streams, log_prior, sampling, options.beams, fast=options.fast)
        return Draft(beam.spelled(choices, streams), prompts)
    prompts = [fit(question, groups, form, generator, hint=hint)]
    if options.decode == "tok-rag":
        prompts.append(fit(question, [], form, generator))
        sampling = _sampling(prompts, form, options)
        streams = generator.streams([fitted.prompt for fitted in prompts], sampling, width=1, watch=True)
        return Draft(tok_rag(streams, sampling.max_tokens), prompts)
    return Draft(standard(generator, prompts[0].prompt, _sampling(prompts, form, options), options.beams), prompts)


def explain(
    question: str,
    groups: Groups,
    hint: str,
    drafts: Sequence[Draft],
    form: Template,
    models: Models,
    options: AskOptions,
    text: str,
) -> tuple[tuple[Passage, ...], tuple[Token, ...]]:
    """The passages, and the answer's tokens. Unless a decoder has told those apart, they are scored under each."""
    for draft in drafts if options.decode != "standard" else ():
        if tokens := draft.spelling(text) or (options.decode == "tok-rag" and _among_quotes(draft, text)):
            return tuple(dict.fromkeys(unit.passage for unit in draft.evidence)), tokens
    generator = models.generator()
    prompts, log_prior = _apart(question, groups, hint, form, generator, options)
    sampling = Sampling(len(text.encode()), bias=form.bias)
    streams = generator.streams([fitted.prompt for fitted in prompts], sampling, width=1)
    choices = token.explain(streams, log_prior, tuple(streams.tokenize(text)))
    return tuple(fitted.evidence[0].passage for fitted in prompts), tuple(beam.spelled(choices, streams))


def _among_quotes(draft: Draft, text: str) -> tuple[Token, ...]:
    """The sentences that the model wrote keep their tokens. The others are quoted, and so are the passages'."""
    tokens: list[Token] = []
    for gap, sentence in split_claims([text]):
        tokens += [Token(gap, 0.0, source="rag")] if gap else []
        tokens += draft.spelling(sentence) or [Token(sentence, 0.0, source="rag")]
    return tuple(tokens)


def _apart(
    question: str,
    groups: Groups,
    hint: str,
    form: Template,
    generator: Generator,
    options: AskOptions,
    least: float = 0,
) -> tuple[list[Fitted], NDArray[np.float32]]:
    """A prompt for each passage z, and log p(z|x): a softmax of the score of each one's best evidence."""
    form = replace(form, may_decline=False)  # Or the passages that lack the answer would outvote the one that has it.
    scores = np.array([max(unit.score for unit in group) for group in groups], np.float32) / options.prior_temperature
    scores[0] = scores.max()  # The reader may have preferred it to the reranker's best.
    kept = np.flatnonzero(np.exp(scores - scores[0]) >= least).tolist()
    prompts = [fit(question, [groups[z]], form, generator, hint="" if z else hint) for z in kept]
    return prompts, log_softmax(scores[kept])


def _sampling(prompts: Sequence[Fitted], form: Template, options: AskOptions) -> Sampling:
    return Sampling(min(fitted.max_tokens for fitted in prompts), options.temperature, options.seed, form.bias)
