"""Renders a conversation with a model's own chat template, keeping the contents apart from its markup."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Message
from rag_cli.models.reply import REASONING_START, no_reasoning

# The template sees these stand-ins, never a document's text.
STAND_IN = re.compile("\ue000(\\d+)\ue001")
TRAINING_TAGS = re.compile(r"(\{%-?\s*(?:end)?)generation(\s*-?%\})")
TODAY = date(2025, 7, 1)
"""What a template is told. With the real date in them, the instructions would be evaluated anew each day."""


class ChatTemplate:
    def __init__(self, source: str | None, marks: dict[str, str], model: str) -> None:
        self._model = model
        if not source:
            raise ModelError(f"{model} has no chat template. Name an instruct or chat model with --model.")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.globals |= marks | {"raise_exception": _reject, "strftime_now": TODAY.strftime}
        try:
            # `generation` blocks only mark spans for training; `with` is a block that does nothing.
            self._template = environment.from_string(TRAINING_TAGS.sub(r"\1with\2", source))
        except jinja2.TemplateError as error:
            raise self._unusable(error) from error

    def render(self, messages: Sequence[Message]) -> list[str]:
        """The prompt as markup, content, markup, …, markup."""
        try:
            return self._render(messages)
        except (jinja2.TemplateError, TypeError) as error:
            if messages[0].role != "system":
                raise self._unusable(error) from error
        # Some templates reject or drop a system message, so the instructions open the first turn.
        system, first, *rest = messages
        return self.render([Message("user", f"{system.content}\n\n{first.content}"), *rest])

    def _render(self, messages: Sequence[Message]) -> list[str]:
        turns = [{"role": message.role, "content": f"\ue000{n}\ue001"} for n, message in enumerate(messages)]
        parts = STAND_IN.split(self._template.render(messages=turns, add_generation_prompt=True, enable_thinking=False))
        if len(set(parts[1::2])) < len(messages):
            _reject("it leaves out a message")
        parts[1::2] = [messages[int(number)].content for number in parts[1::2]]
        # Some templates open a block of reasoning for the model, whatever `enable_thinking` says.
        if opened := re.search(rf"{REASONING_START.pattern}\s*\Z", parts[-1]):
            parts[-1] = parts[-1][: opened.start()] + no_reasoning(opened[1])
        return parts

    def _unusable(self, error: Exception) -> ModelError:
        return ModelError(f"The chat template of {self._model} is unusable: {error}. Name another --model.")


def _reject(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
