"""The models of one session, each chosen and loaded when it is first needed."""

import json
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rag_cli.errors import ModelError
from rag_cli.models.adapter import WORDS, Adapter
from rag_cli.models.interfaces import Checker, Embedder, Generator, Reader, Reranker, TokenLimit
from rag_cli.models.prepare import damage
from rag_cli.models.prepare.cache import CHOICES, ROLES, ModelCache, Role, canonical
from rag_cli.models.prepare.first_run import announce
from rag_cli.settings import Settings

if TYPE_CHECKING:
    from rag_cli.models.servers.server import Server

PROBE = "The index remembers the vector of this sentence."
SAME_MODEL = 0.95


class Models:
    _lender: ClassVar["Models | None"] = None

    def __init__(self, settings: Settings, roles: Collection[Role] = ROLES) -> None:
        """The first download announces the missing models of `roles`."""
        self.settings = settings
        self.cache = ModelCache(settings.cache, before_download=cache(partial(self._announce_downloads, roles)))
        self._loading: dict[tuple[Role, str], Future[Any]] = self._lender._loading if self._lender else {}
        self._pool: ThreadPoolExecutor = self._lender._pool if self._lender else ThreadPoolExecutor(4)

    def share(self) -> None:
        """Until this session closes, every new one uses its loaded models, and so must have its settings."""
        Models._lender = self

    def named(self, role: Role) -> str | None:
        """The model that the settings give a role, if they give one."""
        name: str | None = getattr(self.settings, "model" if role == "generator" else role)
        return name

    def _announce_downloads(self, roles: Collection[Role]) -> None:
        missing: dict[str, str] = {}
        for role in roles:
            names = [canonical(name)] if (name := self.named(role)) else CHOICES[role]
            if not ((role == "generator" and self.settings.server) or self.cache.on_disk(role, names)):
                missing[role] = min(names, key=lambda name: bool(self.cache.shortage(role, name)))
        announce(missing, self.settings.cache)

    @cached_property
    def generator_name(self) -> str:
        if self.settings.server:
            return self._server.model
        adapted = self._adapter.generator if self._adapter else None
        return self.cache.choose("generator", self.settings.model or adapted)

    @cached_property
    def _adapter(self) -> Adapter | None:
        return Adapter.open(Path(self.settings.adapter)) if self.settings.adapter else None

    @property
    def lora(self) -> Path | None:
        if self._adapter and self._adapter.generator:
            self.require_logits("An adapter")
        return self._adapter.lora_for(self.generator_name) if self._adapter else None

    @property
    def adapter_prompts(self) -> str | None:
        """The name of the prompts that the generator's adapter learned."""
        return self._adapter.prompts if self._adapter and self.lora else None

    def trained_query_encoder(self, embedder: str) -> Embedder | None:
        folder = self._adapter and self._adapter.encoder_for(embedder)
        if folder and (folder / WORDS).exists():
            from rag_cli.models.onnx.word_vectors import WordVectors

            load = partial(WordVectors, base=self.embedder(embedder))
            words: Embedder = self._start("embedder", str(folder), load, folder).result()
            return words
        return self._start("embedder", str(folder), self._open_encoder, folder).result() if folder else None

    @cached_property
    def reranker_name(self) -> str:
        return self.cache.choose("reranker", self.settings.reranker)

    @cached_property
    def reader_name(self) -> str:
        return self.cache.choose("reader", self.settings.reader)

    @cached_property
    def checker_name(self) -> str:
        return self.cache.choose("checker", self.settings.checker)

    def choose_embedder(self, named: str | None) -> str:
        """The embedder for a new index, ready to run."""
        name = self.cache.choose("embedder", named)
        self.cache.get("embedder", name)
        return name

    def token_limit(self, embedder: str) -> TokenLimit:
        """A damaged tokenizer fails here. In a reading worker, it would pass for each document's fault."""
        folder = self.cache.get("embedder", embedder)
        with damage.loading(folder):
            manifest, tokenizer = json.loads((folder / "manifest.json").read_text()), folder / "tokenizer.json"
            if not damage.recorded(folder):
                from tokenizers import Tokenizer

                Tokenizer.from_file(str(tokenizer))
            # The prompt is reckoned at a token a byte, which no tokenizer exceeds.
            return TokenLimit(tokenizer, manifest["max_tokens"] - len(manifest["document_prompt"].encode()))

    def embedder(self, name: str) -> Embedder:
        embedder: Embedder = self._start("embedder", name, self._open_encoder).result()
        return embedder

    def index_embedder(self, name: str, probe: bytes | None) -> Embedder:
        """An index's embedder, checked by its vector of `PROBE` to be the model that made the index, not a namesake."""
        import numpy as np

        embedder = self.embedder(name)
        if probe:
            then, now = np.frombuffer(probe, "<f2"), embedder.embed([PROBE])[0]
            if then.shape != now.shape or float((then * now).sum()) < SAME_MODEL:
                raise ModelError(f"{name} has changed since it embedded this index. Run `rag index rebuild`.")
        return embedder

    @contextmanager
    def bulk_embedder(self, name: str, *, gpu: bool) -> Iterator[Embedder]:
        """With `gpu`, on the GPU where llama.cpp was built for one and the user has not turned it off."""
        from rag_cli.models.onnx.encoders import open_encoder

        if gpu and self.settings.gpu_layers != 0 and _has_gpu():
            with closing(open_encoder(self.cache.get("embedder", name), threads=self.settings.cores, gpu=True)) as own:
                yield own
        else:
            yield self.embedder(name)

    def reranker(self) -> Reranker:
        reranker: Reranker = self._start("reranker", self.reranker_name, self._open_encoder).result()
        return reranker

    def reader(self) -> Reader:
        reader: Reader = self._start("reader", self.reader_name, self._open_reader).result()
        return reader

    def checker(self) -> Checker:
        checker: Checker = self._start("checker", self.checker_name, self._open_checker).result()
        return checker

    def generator(self) -> Generator:
        if self.settings.server:
            return self._server
        generator: Generator = self._start("generator", self.generator_name, self._open_generator).result()
        return generator

    def warm_reader(self) -> None:
        """Begin to load the reader, while the caller searches."""
        self._start("reader", self.reader_name, self._open_reader)

    def warm_checker(self) -> None:
        """Begin to load the checker, while the caller searches."""
        self._start("checker", self.checker_name, self._open_checker)

    def warm_generator(self, *, load: bool = True) -> None:
        """Fetch the generator, and begin to load it while the caller searches."""
        _ = self.lora  # An adapter for another model is refused before that is fetched.
        if self.settings.server:
            return
        if load:
            self._start("generator", self.generator_name, self._open_generator)
        else:
            _ = self._generator_file

    @cached_property
    def _generator_file(self) -> Path:
        """Fetched and checked once, and not for each question."""
        return self.cache.get("generator", self.generator_name)

    def require_logits(self, subject: str) -> None:
        if self.settings.server:
            raise ModelError(f"{subject} works on the model's logits, so it needs a local model. Leave out --server.")

    @cached_property
    def _server(self) -> "Server":
        from rag_cli.models.servers.server import Server

        return Server(self.settings)

    def _start(self, role: Role, name: str, load: Callable[[Path], Any], path: Path | None = None) -> Future[Any]:
        if (role, name) not in self._loading:
            self._loading[role, name] = self._pool.submit(load, path or self.cache.get(role, name))
        return self._loading[role, name]

    def _open_encoder(self, folder: Path) -> Any:
        from rag_cli.models.onnx.encoders import open_encoder

        return open_encoder(folder, threads=self.settings.cores)

    def _open_reader(self, folder: Path) -> Reader:
        from rag_cli.models.onnx.reader import open_reader

        return open_reader(folder, threads=self.settings.cores)

    def _open_checker(self, folder: Path) -> Checker:
        from rag_cli.models.onnx.checker import open_checker

        return open_checker(folder, threads=self.settings.cores)

    def _open_generator(self, path: Path) -> Generator:
        from rag_cli.models.llama.engine import Engine, LoadError
        from rag_cli.models.llama.generator import LocalGenerator

        settings = self.settings
        try:
            engine = Engine(
                path, window=settings.window, threads=settings.cores, gpu_layers=settings.gpu_layers, lora=self.lora
            )
        except LoadError as error:
            if path.parent == self.cache.folder("generator", self.generator_name):
                if not damage.recorded(path.parent):
                    raise damage.damaged(path.parent, error.cause) from None
                damage.require_intact(path.parent, thorough=True)  # If it is, the cause is another, such as memory.
            raise
        if engine.has_encoder:
            from rag_cli.models.llama.seq2seq import Seq2SeqGenerator

            return Seq2SeqGenerator(engine)
        return LocalGenerator(engine, settings.cache / "prompts")

    def close(self) -> None:
        if server := vars(self).pop("_server", None):
            server.close()
        if self._lender is self:
            Models._lender = None
        elif self._lender:  # The models stay, and one that failed to load is tried again.
            for key in [key for key, loading in self._loading.items() if loading.exception()]:
                del self._loading[key]
            return
        while self._loading:
            _, loading = self._loading.popitem()
            if loading.exception() is None:
                loading.result().close()


def _has_gpu() -> bool:
    from rag_cli.models.llama.engine import has_gpu

    return has_gpu()
