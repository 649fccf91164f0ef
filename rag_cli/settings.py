"""Settings, resolved once: a flag, then its RAG_* variable, then config.toml, then the default."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, cast, get_args, get_origin, get_type_hints

import platformdirs

from rag_cli.errors import RagError

Mode = Literal["hybrid", "dense", "keyword"]
ProfileName = Literal["auto", "small", "full"]
Decode = Literal["standard", "token", "sequence", "tok-rag", "closed-book"]
StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
"""One path or glob, or any number of them."""
REPLACED = {"threshold": "cutoff"}
"""Settings that are gone, each with the one to use in its place."""
DEVICES = Path("/sys/devices")
_TRUTHS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Which models run, and how. A model left as None is chosen as docs/models.md describes."""

    model: str | None = None
    embedder: str | None = None
    reranker: str | None = None
    reader: str | None = None
    checker: str | None = None
    profile: ProfileName = "auto"
    """How far the generator is trusted. `auto` goes by its size, and takes a server's model for a large one."""
    adapter: Path | None = None
    """A folder that `rag train` made."""
    server: str | None = None
    """The URL of an OpenAI-compatible server, to answer in place of a local generator."""
    timeout: float = 120.0
    """Seconds that the server may go without giving a token."""
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("rag", appauthor=False))
    gpu_layers: int | None = None
    """Layers of the generator on the GPU. None means all, where the build has a GPU."""
    threads: int | None = None
    """None means a thread for each physical core, without the efficiency cores."""
    ray: str | None = None
    """The address of a Ray cluster to embed on."""
    vectors: str | None = field(default=None, repr=False)
    """The address of a PostgreSQL database with pgvector, to keep and search the vectors in place of FAISS."""
    window: int = 4096
    """Tokens of prompt and answer together, where the model allows that many."""
    cutoff: float | None = None
    """The confidence, from 0 to 1, below which an answer is unsure. None means 0.5."""
    update: bool = True
    """Whether a question first brings the index up to date with its files."""
    collection: str | None = None
    """What is asked where no `.rag` is found: a collection's name, or several with commas between them."""

    def __post_init__(self) -> None:
        for name, least in (("gpu_layers", -1), ("threads", 1), ("window", 256), ("timeout", 0.01), ("cutoff", 0.0)):
            require_number(f"The setting {name}", getattr(self, name), least)
        for name in ("cache", "adapter"):
            if (path := getattr(self, name)) == "":  # As a path, that is the current folder.
                raise RagError(f"The setting {name} is empty. Name a folder, or leave it out.")
            if path is not None:
                object.__setattr__(self, name, as_path(path))
        for name in ("model", "embedder", "reranker", "reader", "checker"):
            if isinstance(path := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(path))
        if not isinstance(self.update, bool):
            raise RagError(f"The setting update is {self.update!r}; it must be True or False.")
        if self.collection is not None:
            object.__setattr__(self, "collection", ",".join(collection_names(self.collection)) or None)
        if self.profile not in get_args(ProfileName):
            raise RagError(f"{self.profile} is no profile. Choose from {', '.join(get_args(ProfileName))}.")
        # libpq would take part of such a password for the host or the port, and quote it in its errors.
        if self.vectors and not re.fullmatch(r"postgres(ql)?://([^@/?\s]*@)?[^@\s]*", str(self.vectors)):
            raise RagError(
                "The setting vectors must look like postgresql://USER:PASSWORD@HOST/DATABASE. "
                "In a name or password, write @ as %40, / as %2F, ? as %3F and a space as %20."
            )
        if self.cutoff is not None and self.cutoff > 1:
            raise RagError(f"The setting cutoff is {self.cutoff}; it must be from 0 to 1.")

    @classmethod
    def resolve(cls, **flags: Any) -> "Settings":
        """Settings from the given values, the environment and config.toml. A None is not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        for name in given:
            refuse_replaced(name, f"--{name}")
        return cls(**configured() | from_environment() | given)

    @property
    def cores(self) -> int:
        """Threads for a model."""
        return self.threads or min(self.workers, _performance_cores() or self.workers)

    @property
    def workers(self) -> int:
        """Processes that read files. None waits for another, so efficiency cores help."""
        import psutil

        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.threads or min(allowed, int(psutil.cpu_count(logical=False) or allowed))


def _performance_cores() -> int:
    """On Apple silicon, and on Intel's hybrid CPUs under Linux, as in llama.cpp. Elsewhere 0.

    A model's threads work in lockstep, so one on an efficiency core holds up all the others.
    """
    if sys.platform == "darwin":
        from ctypes import CDLL, c_int, c_size_t, pointer, sizeof

        count, size = c_int(0), c_size_t(sizeof(c_int))
        CDLL(None).sysctlbyname(b"hw.perflevel0.physicalcpu", pointer(count), pointer(size), None, c_size_t(0))
        return count.value
    with suppress(OSError):
        spans = re.findall(r"(\d+)-?(\d*)", (DEVICES / "cpu_core/cpus").read_text())
        cpus = (cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1))
        return len({(DEVICES / f"system/cpu/cpu{cpu}/topology/thread_siblings").read_text() for cpu in cpus})
    return 0


@dataclass(frozen=True, kw_only=True)
class AddOptions:
    """How an added path is walked and read. The index remembers them for `update`."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    hidden: bool = False
    ignore: bool = True
    """Honour .gitignore and .ragignore, and leave out dependency folders."""
    follow_links: bool = False
    ocr: bool = True
    ocr_lang: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("include", "exclude"):
            object.__setattr__(self, name, as_tuple(name, getattr(self, name)))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise RagError(f"{self.encoding} is no known encoding. Try utf-8, cp1252 or shift_jis.") from None


class AddKeywords(TypedDict, total=False):
    """`AddOptions` as keywords. One that is left out stays as the index remembers it."""

    include: Paths
    exclude: Paths
    """These add to the patterns that are remembered, unless `clear_excludes` drops those first."""
    clear_excludes: bool
    hidden: bool
    ignore: bool
    follow_links: bool
    ocr: bool
    ocr_lang: str | None
    encoding: str | None


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Which documents take part. The options of a search and of a question begin with these."""

    within: tuple[str, ...] = ()
    """Paths or globs. Only their files are searched."""
    since: str | None = None
    """A day or a period, as "2024-03", "7d" or "last month". Like `until`, it is itself included."""
    until: str | None = None
    author: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    type: tuple[str, ...] = ()
    """File name extensions, such as pdf."""

    def __post_init__(self) -> None:
        for name in ("within", "author", "tag", "type"):
            object.__setattr__(self, name, as_tuple(name, getattr(self, name)))
        for name in ("since", "until"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(given).strip())

    @property
    def filters(self) -> dict[str, Any]:
        """The filters alone, to hand on: `SearchOptions(k=20, **options.filters)`."""
        return {each.name: getattr(self, each.name) for each in fields(Filters)}


class FilterKeywords(TypedDict, total=False):
    """`Filters` as keywords."""

    within: Paths | None
    since: str | date | None
    until: str | date | None
    author: str | Iterable[str] | None
    tag: str | Iterable[str] | None
    type: str | Iterable[str] | None


def filters_from(keywords: FilterKeywords) -> Filters:
    return Filters(**dict[str, Any](keywords))


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Filters):
    k: int = 5
    mode: Mode = "hybrid"
    rerank: bool = True
    files: bool = False
    """Keep only each file's best passage."""
    every: bool = False
    """Every chunk that holds all the words and quoted phrases, in file order, whatever `k` is."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("k", self.k, 1)
        if self.mode not in get_args(Mode):
            raise RagError(f"{self.mode} is no search mode. Choose from {', '.join(get_args(Mode))}.")


@dataclass(frozen=True)
class About:
    """What `--help` says of an option, and the least value that it takes."""

    help: str
    metavar: str | None = None
    least: float | None = None


@dataclass(frozen=True, kw_only=True)
class AskOptions(Filters):
    """The options of a question. Each is a keyword of `Index.ask`, and the commands make their flags from them."""

    k: Annotated[int, About("How many passages to choose evidence from.", "N", 1)] = 5
    mode: Annotated[Mode, About("What to match on.")] = "hybrid"
    rerank: Annotated[bool, About("Let the reranker reorder the best hits.")] = True
    short: Annotated[bool, About("Give only the few words that answer.")] = False
    always: Annotated[bool, About("Give the best guess where rag would decline.")] = False
    reading: Annotated[
        int | None, About("Take this one of the listed readings of a question over a table.", "N", 1)
    ] = None
    budget: Annotated[int | None, About("The most evidence to read.", "TOKENS", 1)] = None
    """None fits it to the kind of question."""
    max_tokens: Annotated[int | None, About("The longest answer.", "TOKENS", 1)] = None
    temperature: Annotated[float, About("0 always takes the likeliest word.", "T", 0.0)] = 0.0
    seed: Annotated[int, About("The seed of all that is random.", "N", 0)] = 0
    decode: Annotated[Decode, About("How the model uses the passages.")] = "standard"
    beams: Annotated[int, About("Follow this many answers, and give the likeliest.", "N", 1)] = 1
    fast: Annotated[bool, About("With --decode sequence: the paper's fast decoding.")] = False
    """Scores a candidate only under the passages that proposed it."""
    prior_temperature: Annotated[float, About("With token and sequence: higher evens out the passages.", "T", 0.01)] = (
        3.0
    )
    """Divides the passages' scores before their softmax. Undivided, one passage takes nearly all."""
    explain: Annotated[bool, About("Show which passage each token came from.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.search  # Checks its own part.
        for name, (_kind, about) in self.declared().items():
            if about.least is not None:
                require_number(name, getattr(self, name), about.least)
        if self.decode not in get_args(Decode):
            raise RagError(f"{self.decode} is no decoder. Choose from {', '.join(get_args(Decode))}.")
        if self.decode == "tok-rag" and (self.beams > 1 or self.temperature):
            raise RagError("tok-rag decodes greedily. Leave out --beams and --temperature.")
        if self.beams > 1 and self.temperature:
            raise RagError("--beams seeks the likeliest answer and --temperature a random one. Give one of them.")
        if self.fast and self.decode != "sequence":
            raise RagError("--fast belongs to --decode sequence.")

    @classmethod
    def declared(cls) -> dict[str, tuple[Any, About]]:
        """Each option's type and description, without the filters."""
        return {each.name: get_args(each.type) for each in fields(cls) if get_origin(each.type) is Annotated}

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "AskOptions":
        for name in keywords:
            _require_field(cls, name, f"A question has no option {name}.", "options")
        return cls(**keywords)

    @property
    def needs_logits(self) -> bool:
        return self.decode not in ("standard", "closed-book") or self.beams > 1 or self.explain

    @property
    def search(self) -> SearchOptions:
        return SearchOptions(k=self.k, mode=self.mode, rerank=self.rerank, **self.filters)


def require_number(name: str, value: Any, least: float) -> None:
    """Where `least` is an int, the value must be whole too. None passes."""
    kind: type[Any] = Integral if isinstance(least, int) else Real
    if value is not None and not isinstance(value, kind):
        raise RagError(f"{name} is {value!r}; it must be a {'whole ' if kind is Integral else ''}number.")
    if value is not None and not value >= least:
        raise RagError(f"{name} is {value}; it must be {least:g} or more.")


def as_tuple(name: str, given: object) -> tuple[str, ...]:
    """None, one text or path, or any number of them."""
    many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    items = list(cast("Iterable[object]", given)) if many else [] if given is None else [given]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise RagError(f"{name} is {given!r:.80}; it must be a string or a path, or a list of them.")
    return tuple(os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in items)


def as_path(given: StrPath) -> Path:
    """With `~` expanded. `Path.expanduser` would fail on a name such as `~$lease.docx`."""
    try:
        if b"\0" not in os.fsencode(given):
            return Path(os.path.expanduser(given))  # noqa: PTH111
    except (TypeError, UnicodeError):
        pass
    raise RagError(f"{given!r:.80} cannot be the name of a file.")


def config_path() -> Path:
    return platformdirs.user_config_path("rag", appauthor=False) / "config.toml"


def data_path() -> Path:
    return platformdirs.user_data_path("rag", appauthor=False)


def collection_names(given: object) -> list[str]:
    """From one text or several, each of which may list names with commas between them. A name is a folder's too."""
    names = [name.strip() for text in as_tuple("collection", given) for name in text.split(",")]
    for name in names:
        if not re.fullmatch(r"\w([\w.-]{0,58}\w)?", name):
            raise RagError(
                f"{name!r:.80} cannot be a collection's name. Use up to 60 letters and digits, with - . or _ between."
            )
    return list(dict.fromkeys(names))


def variable_of(name: str) -> str:
    return f"RAG_{name.upper()}"


def from_environment() -> dict[str, Any]:
    names = [*(setting.name for setting in fields(Settings)), *REPLACED]
    texts = {name: os.environ.get(variable_of(name)) for name in names}
    return {name: convert(name, text, variable_of(name)) for name, text in texts.items() if text and text.strip()}


def configured() -> dict[str, Any]:
    path = config_path()
    if not path.is_file():
        return {}
    import tomllib

    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise RagError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    for key in table:
        refuse_replaced(key, f"{key} in {path}", f" `rag config unset {key}` takes it out.")
        require_setting(key, f"{path} has the unknown key {key}.")
    if isinstance(table.get("collection"), list):
        table["collection"] = ",".join(map(str, table["collection"]))
    texts = {key: str(value) for key, value in table.items()}
    return {key: convert(key, text, f"{key} in {path}") for key, text in texts.items() if text.strip()}


def require_setting(key: str, complaint: str) -> None:
    refuse_replaced(key, f"The setting {key}")
    _require_field(Settings, key, complaint, "settings")


def refuse_replaced(name: str, origin: str, advice: str = "") -> None:
    if name in REPLACED:
        raise RagError(f"{origin} is gone. Use --{REPLACED[name]} in its place.{advice}")


def _require_field(record: type[Any], name: str, complaint: str, plural: str) -> None:
    if name not in (names := [each.name for each in fields(record)]):
        import difflib

        close = difflib.get_close_matches(name, names, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The {plural} are {', '.join(names)}."
        raise RagError(f"{complaint} {hint}")


def convert(name: str, text: str, origin: str) -> Any:
    """A setting's value from its text. `origin` names it in an error."""
    refuse_replaced(name, origin)
    hint = get_type_hints(Settings)[name]
    kind = (get_args(hint) or (hint,))[0]
    if kind is bool:
        if (truth := _TRUTHS.get(text.strip().lower())) is None:
            raise RagError(f"{origin} is {text}; it must be true or false.")
        return truth
    try:
        return as_path(text) if kind is Path else kind(text) if isinstance(kind, type) else text
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise RagError(f"{origin} is {text}; it must be {wanted}.") from None
