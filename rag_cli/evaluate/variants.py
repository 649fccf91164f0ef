"""A setting to evaluate: the command's own, or that with changes such as `mode=keyword,rerank=false`."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, get_args, get_type_hints

from rag_cli.errors import RagError
from rag_cli.evaluate.noise import Noise
from rag_cli.settings import AskOptions, Filters, Settings, refuse_replaced

FIXED = ("embedder", "cache", "vectors", *Filters().filters)
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    options: AskOptions
    noise: Noise | None = None

    def changed(self, text: str) -> "Variant":
        settings: dict[str, Any] = {}
        options: dict[str, Any] = {}
        hints = {
            name: hint
            for kind in (Settings, AskOptions)
            for name, hint in get_type_hints(kind).items()
            if name not in FIXED
        }
        for change in text.split(","):
            key, _, value = change.strip().partition("=")
            refuse_replaced(key := key.replace("-", "_"), f"The setting {key}")
            if key not in hints:
                raise RagError(f"--compare cannot change {key}. It takes {', '.join(hints)}.")
            target = settings if key in {setting.name for setting in fields(Settings)} else options
            target[key] = _value(key, value or "true", hints[key])
        return Variant(text, replace(self.settings, **settings), replace(self.options, **options), self.noise)


def _value(key: str, text: str, hint: Any) -> Any:
    kind = (get_args(hint) or (hint,))[0]
    with suppress(ValueError, KeyError):
        return _TRUTH[text.lower()] if kind is bool else kind(text) if isinstance(kind, type) else text
    raise RagError(f"--compare: {text} is no value for {key}.")
