"""Small deterministic models behind the real interfaces."""

import re
import zlib
from collections import defaultdict

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from rag_cli.answer.prompt import template
from rag_cli.models.interfaces import Continuity, Entailment, Extract, TokenLimit
from rag_cli.models.loader import Models
from rag_cli.models.reply import CUT_OFF
from rag_cli.records import Token
from rag_cli.text.language import language_of
from rag_cli.text.negation import disagree, negates
from rag_cli.text.sentences import sentences
from rag_cli.text.terms import content_terms, is_function_word, terms, words

TASKS = ("restate", "split", "reword")
WIDTH = 64
WIDTHS = {"fake/wide": 96}


class FakeEmbedder:
    """A hashed bag of words, different for each name."""

    multilingual = False

    def __init__(self, name):
        self.name, self.seen, self.fails = name, [], False

    def embed(self, texts, *, query=False):
        if self.fails:
            raise RuntimeError("the embedder broke")
        self.seen += texts
        vectors = np.full((len(texts), WIDTHS.get(self.name, WIDTH)), 1e-3, np.float32)
        for row, text in zip(vectors, texts, strict=True):
            for term in content_terms(text):
                row[zlib.crc32(f"{self.name}{term}".encode()) % len(row)] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class FakeReranker:
    """From -11, as low as the real one goes, for none of the query's words to 10 for all."""

    multilingual = False

    def __init__(self):
        self.seen = []

    def score(self, query, texts):
        self.seen += texts
        wanted = set(content_terms(query)) or {""}
        return [21 * len(wanted & set(terms(text))) / len(wanted) - 11 for text in texts]


class FakeReader:
    """Goes by shared words, and by a "not" on one side only."""

    def __init__(self):
        self.texts = []

    def knows(self, text):
        return language_of(text) == "english"

    def relevance(self, question, text):
        wanted = set(content_terms(question)) or {""}
        return 16 * len(wanted & set(terms(text))) / len(wanted) - 8

    def extract(self, question, text):
        """The first figure that is not the question's, else the first such word, of the most alike sentence."""
        self.texts.append(text)
        question = question.rpartition("? ")[2]  # In a chat, the earlier questions come first.
        lines = text.split("\n")
        parts = [sentence for line in lines[len(lines) > 1 :] for sentence in sentences(line)]
        best, asked = max(parts, key=lambda part: self.relevance(question, part)), set(terms(question))
        new = [word for word in words(best) if not is_function_word(word) and not asked.issuperset(terms(word))]
        return Extract(min(new or [""], key=lambda word: not word[:1].isdigit()), self.relevance(question, text))

    def question_for(self, answer, text):
        return f"What is it: {text.replace(answer, '').rstrip('. ')}?"

    def is_yes_no(self, question):
        return bool(re.match(r"(?i)(?:is|are|do|does|can|may|must|should) ", question))

    def wants_steps(self, question):
        return question.lower().startswith("how do")

    def verdict(self, question, text):
        return -5 if negates(text) else 5

    def continuity(self, question, answer, turn):
        """A turn leans on the last if it has one telling word at most."""
        return Continuity(0, 20) if len(content_terms(turn)) <= 1 else Continuity(200, -20)

    def is_statement(self, heading):
        return bool(re.search(r"\b(?:is|are|was|were) ", heading))


class FakeChecker:
    """Goes by shared words, and by a "not" on one side only."""

    def __init__(self):
        self.premises, self.claims = [], []

    def knows(self, text):
        return language_of(text) == "english"

    def entailment(self, text, claim):
        self.premises.append(text)
        self.claims.append(claim)
        own = set(content_terms(claim))
        if len(own - set(terms(text))) > len(own) / 4:
            return Entailment(0.0, 0.0)
        return Entailment(0.0, 1.0) if disagree(claim, text) else Entailment(1.0, 0.0)


class FakeGenerator:
    """Says `reply`, three characters a token, or else repeats the last line of the evidence.

    Its odds of Yes are those in `judgements`, in turn and then the last again. To the tasks that come before the
    evidence it says what `replies` has, and keeps their requests in `tasks`.
    """

    parameters = 360_000_000

    def __init__(self):
        self.reply, self.window, self.prompts = None, 4096, []
        self.judgements, self.judged = [5.0], []
        self.replies, self.tasks = {"route": "search"} | dict.fromkeys(TASKS, "No."), defaultdict(list)

    def odds(self, prompt):
        self.judged.append(prompt.messages[-1].content)
        return self.judgements[min(len(self.judged), len(self.judgements)) - 1]

    def count(self, prompt):
        return sum(len(message.content.encode()) // 4 + 4 for message in prompt.messages)

    def stream(self, prompt, sampling):
        assert self.count(prompt) + sampling.max_tokens <= self.window
        task = next((name for name in self.replies if template(name).instructions == prompt.messages[0].content), None)
        if task:
            self.tasks[task].append(prompt.messages[-1].content)
        else:
            self.prompts.append(prompt)
        reply = self.replies.get(task) or self.reply or self.shown.removesuffix("\n</excerpt>").rsplit("\n", 1)[-1]
        pieces, limit = re.findall(r".{1,3}", reply, re.DOTALL), sampling.max_tokens * 2
        for piece in pieces[:limit]:
            yield Token(piece, -0.01)
        if len(pieces) > limit:
            yield CUT_OFF

    @property
    def shown(self):
        """The evidence of the latest prompt."""
        return self.prompts[-1].messages[-1].content.rpartition("\n\nQuestion: ")[0]


class Fakes:
    """The models of one test, shared by every index that it opens."""

    def __init__(self, folder):
        self.embedders, self.reranker, self.generator = {}, FakeReranker(), FakeGenerator()
        self.reader, self.checker = FakeReader(), FakeChecker()
        tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.save(str(folder / "tokenizer.json"))
        self.token_limit = TokenLimit(folder / "tokenizer.json", 128)

    def embedder(self, name="fake/embedder"):
        return self.embedders.setdefault(name, FakeEmbedder(name))

    def models(self, settings):
        return FakeModels(settings, self)


class FakeModels(Models):
    generator_name, reranker_name, reader_name = "fake/generator", "fake/reranker", "fake/reader"
    checker_name = "fake/checker"

    def __init__(self, settings, fakes):
        super().__init__(settings)
        self._fakes = fakes

    def bulk_embedder(self, name, *, gpu):
        return super().bulk_embedder(name, gpu=False)

    def choose_embedder(self, named):
        return named or "fake/embedder"

    def token_limit(self, embedder):
        return self._fakes.token_limit

    def embedder(self, name):
        return self._fakes.embedder(name)

    def reranker(self):
        return self._fakes.reranker

    def generator(self):
        return self._fakes.generator

    def reader(self):
        return self._fakes.reader

    def checker(self):
        return self._fakes.checker

    def warm_reader(self):
        pass

    def warm_checker(self):
        pass

    def warm_generator(self, *, load=True):
        pass
