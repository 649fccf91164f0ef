"""Downloads from the Hugging Face hub: the only place that opens a connection for a model."""

import logging
from fnmatch import fnmatch
from pathlib import Path

from rag_cli.errors import ModelError

log = logging.getLogger(__name__)

# Weights come as safetensors only: the other formats are pickles, which run code when loaded.
WANTED = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja")
UNWANTED = ("onnx/*", "openvino/*", "runs/*")


def cached(repo: str, file: str | None = None) -> Path | None:
    """The file, or the folder of a whole model, if the hub's own cache on this machine holds it."""
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repo, file or "model.safetensors")
    except ValueError:  # Not a repository's name.
        return None
    if not isinstance(found, str):
        return None
    if file:
        return Path(found)
    folder = Path(found).parent
    return folder if (folder / "tokenizer.json").exists() and (folder / "config.json").exists() else None


def download(repo: str, file: str | None, into: Path) -> Path:
    """Fetch one file, or a whole model, into a folder. An interrupted download is taken up again."""
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        sizes = _sizes(repo, file)
        megabytes = round(sum(sizes.values()) / 1e6)  # Some mirrors give no sizes.
        log.info("Downloading %s%s.", repo, f" ({megabytes:,} MB)" if megabytes else "")
        for name in sorted(sizes, key=lambda name: sizes[name]):
            quiet = not name.endswith((".safetensors", ".gguf")) or not log.isEnabledFor(logging.DEBUG + 5)
            (disable_progress_bars if quiet else enable_progress_bars)()
            hub.hf_hub_download(repo, name, local_dir=into)
    except ModelError:
        raise
    except Exception as error:  # The hub's client raises from several HTTP libraries.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answered {status}" if status else (str(error).splitlines() or [repr(error)])[0]
        raise ModelError(f"{repo} could not be downloaded ({cause.rstrip('.')})") from error
    return into / file if file else into


def _sizes(repo: str, file: str | None) -> dict[str, int]:
    import huggingface_hub as hub

    if file:
        return {file: hub.get_hf_file_metadata(hub.hf_hub_url(repo, file), timeout=30).size or 0}
    listed = hub.model_info(repo, files_metadata=True, timeout=30).siblings or []
    sizes = {
        entry.rfilename: entry.size or 0
        for entry in listed
        if any(fnmatch(entry.rfilename, glob) for glob in WANTED)
        and not any(fnmatch(entry.rfilename, glob) for glob in UNWANTED)
    }
    if not any(name.endswith(".safetensors") for name in sizes):
        raise ModelError(f"{repo} has no safetensors weights. For a GGUF file, write {repo}:FILE.gguf")
    return sizes
