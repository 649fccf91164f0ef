"""Downloads from the Hugging Face hub: the only place that opens a connection for a model.

The hub's client finds the files, but does not fetch them: it throws away a download that was interrupted.
"""

import hashlib
import json
import logging
import re
import shutil
import time
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from rag_cli.errors import ModelError
from rag_cli.models.prepare.split import parts_of

log = logging.getLogger(__name__)

# Weights come as safetensors only: the other formats are pickles, which run code when loaded.
WANTED = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja")
UNWANTED = ("onnx/*", "openvino/*", "runs/*")
SHARDS = "model.safetensors.index.json"
RETRIES = 5
LONGEST_WAIT = 330
"""Seconds. The hub counts requests over five minutes."""
Result = TypeVar("Result")


class _File(NamedTuple):
    url: str
    size: int | None
    """Some mirrors give none."""
    draft: Path
    """Where it grows. The name stands for its version, so two versions are never joined."""
    target: Path


def cached(repo: str, file: str | None = None, *, embedder: bool = False) -> Path | None:
    """The file, or the folder of a whole model, if the hub's own cache on this machine holds all of it."""
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repo, file or "model.safetensors")
        if not (file or isinstance(found, str)):
            found = try_to_load_from_cache(repo, SHARDS)
    except ValueError:  # Not a repository's name.
        return None
    if not isinstance(found, str):
        return None
    if file:
        return Path(found) if all(part.exists() for part in parts_of(Path(found))) else None
    folder, needed = Path(found).parent, ["tokenizer.json", "config.json"]
    if found.endswith(SHARDS):
        needed += set(json.loads(Path(found).read_bytes())["weight_map"].values())
    # transformers fetches an embedder without the files that say how it pools, and it would then pool by the mean.
    if embedder:
        modules = try_to_load_from_cache(repo, "modules.json")  # Neither None nor a path: the hub has no such file.
        if modules is None:
            return None
        listed = json.loads(Path(modules).read_bytes()) if isinstance(modules, str) else []
        needed += [f"./{module['path']}/config.json" for module in listed if not module["type"].endswith("Normalize")]
    return folder if all((folder / name).exists() for name in needed) else None


def download(repo: str, file: str | None, into: Path) -> Path:
    """Fetch one file, or a whole model, into a folder. An interrupted download is taken up again."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    drafts = into / ".unfinished"
    try:
        names = list(map(str, parts_of(PurePosixPath(file)))) if file else _patiently(partial(_names, repo))
        if not all((into / name).is_file() for name in names):
            files = [_patiently(partial(_describe, repo, name, into, drafts)) for name in names]
            drafts.mkdir(parents=True, exist_ok=True)
            _fetch_all(repo, files)
            shutil.rmtree(drafts)
    except ModelError:
        raise
    except Exception as error:  # The hub's client raises from several HTTP libraries.
        status = getattr(_response(error), "status_code", None)
        cause = f"the hub answered {status}" if status else (str(error).splitlines() or [repr(error)])[0]
        raise ModelError(f"{repo} could not be downloaded ({cause.rstrip('.')})") from error
    return into / file if file else into


def _names(repo: str) -> list[str]:
    from huggingface_hub import HfApi

    names = [
        entry.rfilename
        for entry in HfApi().model_info(repo, timeout=30).siblings or []
        if any(fnmatch(entry.rfilename, glob) for glob in WANTED)
        and not any(fnmatch(entry.rfilename, glob) for glob in UNWANTED)
    ]
    if not any(name.endswith(".safetensors") for name in names):
        raise ModelError(f"{repo} has no safetensors weights. For a GGUF file, write {repo}:FILE.gguf")
    return names


def _describe(repo: str, name: str, into: Path, drafts: Path) -> _File:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    if not (into / name).resolve().is_relative_to(into.resolve()):
        raise ModelError(f"{name} lies outside {repo}")
    metadata = get_hf_file_metadata(url := hf_hub_url(repo, name), timeout=30)
    version = hashlib.sha256(f"{name} {metadata.etag}".encode()).hexdigest()[:16]
    return _File(url, metadata.size, drafts / version, into / name)


def _fetch_all(repo: str, files: list[_File]) -> None:
    from huggingface_hub.utils.tqdm import tqdm

    total, held = sum(file.size or 0 for file in files), sum(map(_held, files))
    size = f" ({total / 1e6:,.0f} MB{f', of which {held / 1e6:,.0f} are here' if held else ''})"
    log.info("Downloading %s%s.", repo, size if total >= 1e6 else "")
    quiet = not log.isEnabledFor(logging.DEBUG + 5)
    style = {"unit": "B", "unit_scale": True, "leave": False, "disable": quiet}
    with tqdm(total=total or None, initial=held, **style) as bar:  # type: ignore[no-untyped-call]
        for file in files:
            while not _patiently(partial(_fetch_rest, file, bar.update)):
                log.debug("The connection broke, and %s goes on from byte %d.", file.target.name, _held(file))
    for file in files:
        file.target.parent.mkdir(parents=True, exist_ok=True)
        file.draft.replace(file.target)


def _held(file: _File) -> int:
    return file.draft.stat().st_size if file.draft.exists() else 0


def _fetch_rest(file: _File, advance: Callable[[int], object]) -> bool:
    """Whether the file is whole now. A try that brings it no further is an error."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    if (held := _held(file)) and held == file.size:
        return True
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if held and file.size:
        headers["Range"] = f"bytes={held}-"
    try:
        with get_session().stream("GET", file.url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as reply:
            reply.raise_for_status()
            resumes = reply.status_code == 206  # A mirror may send the whole file instead.
            advance(0 if resumes else -held)
            with file.draft.open("ab" if resumes else "wb") as draft:
                for chunk in reply.iter_bytes():
                    advance(draft.write(chunk))
    except Exception:
        if _held(file) <= held:
            raise
        return False
    if file.size and (got := _held(file)) != file.size:
        file.draft.unlink()
        raise OSError(f"{file.target.name} came with {got:,} bytes in place of {file.size:,}")
    return True


def _patiently(request: Callable[[], Result]) -> Result:
    """Waits out the hub's limit on requests, for as long as the hub says."""
    for attempt in range(RETRIES):
        try:
            return request()
        except Exception as error:
            if getattr(response := _response(error), "status_code", None) != 429:
                raise
            # `Retry-After: 55`, or `RateLimit: "resolvers";r=0;t=55`.
            header = response.headers.get("Retry-After") or response.headers.get("RateLimit", "")
            told = re.search(r"(?:^|;\s*t=)(\d+)", header)
            if (seconds := int(told[1]) + 1 if told else 2 ** (attempt + 1)) > LONGEST_WAIT:
                raise
            log.info("The hub asks for a pause, so the download goes on in %d s. HF_TOKEN raises its limit.", seconds)
            time.sleep(seconds)
    return request()


def _response(error: Exception) -> Any:
    return getattr(error, "response", None)
