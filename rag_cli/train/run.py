"""A training run: refuse what cannot work, make lessons, fit, and measure on questions that were held out."""

import hashlib
import json
import logging
import os
import random
import shutil
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rag_cli.answer.profiles import Profile, profile_for
from rag_cli.api import Index
from rag_cli.errors import RagError
from rag_cli.evaluate import trial as trials
from rag_cli.evaluate.sets import Example
from rag_cli.evaluate.trial import Trial
from rag_cli.models import adapter
from rag_cli.models.files import make_private, write_whole
from rag_cli.models.loader import Models
from rag_cli.models.prepare.damage import require_intact
from rag_cli.models.prepare.first_run import MADE_FROM, SMOLLM2, WEIGHTS_MB
from rag_cli.records import Progress
from rag_cli.settings import Settings
from rag_cli.store.store import View
from rag_cli.train.child import fit_in_child
from rag_cli.train.forecast import Size, Work, forecast, size_of
from rag_cli.train.job import JOB, LESSONS, VECTORS, WORK, Job, Lesson, TrainOptions
from rag_cli.train.lessons import Teacher
from rag_cli.train.self_written import write_questions
from rag_cli.train.validate import validate
from rag_cli.train.words import fit_words

log = logging.getLogger(__name__)

FEWEST = 20
HELD_OUT = 0.15
QUESTIONS = "questions.jsonl"
STEPS = 150
ASKS_TO_SCORE = 4
"""A held-out question is asked for a short and a whole answer, with and without the adapter."""
# By whether the lessons come from relevance labels, which need no generator and so cost far less.
BATCH = {False: 4, True: 16}
MOST_HELD_OUT = {False: 60, True: 200}


def train(
    source: Path | None, index: Path | None, out: Path, settings: Settings, options: TrainOptions, progress: Progress
) -> dict[str, Any]:
    """Writes the adapter, and gives its manifest. Without a set, the retriever learns from the index's words."""
    _require_free(out)
    try:
        return _train(source, index, out, settings, options, progress)
    finally:
        if (out / WORK / "key").exists() or (out / adapter.MANIFEST).exists():
            make_private(out)  # Libraries write their files by the umask. The folder has been closed all along.


def _train(
    source: Path | None, index: Path | None, out: Path, settings: Settings, options: TrainOptions, progress: Progress
) -> dict[str, Any]:
    fits_words = not source and options.only != "generator"
    has_lessons = bool(source) or options.only != "retriever"
    if has_lessons and not find_spec("peft"):
        raise RagError("Training needs peft. Install rag again with its `train` extra.")
    examples = trials.read(source, "train") if source else []
    labelled = options.only == "retriever" and (not source or any(example.grades for example in examples))
    examples = [example for example in examples if (example.grades if labelled else example.answers)]
    _require_enough(len(examples) if source else options.questions, labelled)
    # Where no generator trains, a large one would only make the questions slow to write.
    settings = replace(settings, adapter=None, server=None, model=settings.model or (SMOLLM2 if labelled else None))
    models = Models(settings)
    generator, weights = None, None
    profile: Profile = "small"
    if not labelled:
        generator, count = models.generator_name, len(examples) or options.questions
        held, steps = _held_and_steps(count, options, labelled)
        work = Work(steps * BATCH[labelled], options.k, held * ASKS_TO_SCORE, 0 if source else count)
        weights, profile = _trainable(models, generator, work)
        settings = replace(settings, model=generator, profile=profile)
    if not source:
        wanted = options.questions if has_lessons else min(options.questions, MOST_HELD_OUT[False])
        with Index.open(index, settings=settings) as opened:
            _claim(out, (options, generator, profile, opened.fingerprint()))
            with opened.stages() as (view, own_models):
                _require_vectors(view)
                write_questions(view, own_models, out / QUESTIONS, wanted, options.seed, progress)
        examples = trials.read(out / QUESTIONS, "") if (out / QUESTIONS).stat().st_size else []
        _require_enough(len(examples), labelled)
    trial = trials.joined(source or out / QUESTIONS, examples, index, settings, progress)
    examples = random.Random(options.seed).sample(trial.examples, len(examples))
    held, steps = _held_and_steps(len(examples), options, labelled) if has_lessons else (len(examples), 0)
    with Index.open(trial.index, settings=settings) as opened, opened.stages() as (view, own_models):
        _require_vectors(view)
        embedder = view.catalog.get("embedder")
        if source:
            _claim(out, (options, generator, profile, embedder, examples))
        words = fit_words(view, out / WORK / adapter.ENCODER, progress) if fits_words else 0
        if has_lessons:
            require_intact(folder := models.cache.get("embedder", embedder), thorough=True)
            encoder = str(folder / "torch")
            only = options.only if source else "generator"
            job = Job(encoder, weights, only, options.loss, steps, BATCH[labelled], options.seed, settings.cores)
            job = replace(job, reply_only=profile == "full")
            (out / WORK / JOB).write_text(json.dumps(asdict(job)))
            if not (out / WORK / LESSONS).exists():
                teacher = Teacher(view, own_models, profile)
                _write_lessons(out / WORK, teacher, examples[held:], job, options.k, progress)
    if has_lessons:
        fit_in_child(out / WORK, steps, progress)
    manifest = {
        "format": adapter.FORMAT,
        "prompts": adapter.PROMPTS[profile],
        "generator": generator if options.only != "retriever" else None,
        "embedder": embedder if options.only != "generator" else None,
        "data": {
            "set": (source or out / QUESTIONS).resolve().name,
            "labels": "as given" if source else "model-labelled",
            "lessons": len(json.loads((out / WORK / LESSONS).read_bytes())) if has_lessons else 0,
            "words": words,
            "held_out": held,
        },
        "options": asdict(options) | {"steps": steps},
    }
    write_whole(out / WORK / adapter.MANIFEST, json.dumps(manifest).encode())
    manifest["scores"] = validate(Trial(trial.index, examples[:held]), settings, out / WORK, options.only, progress)
    _finish(out, manifest)
    return manifest


def _held_and_steps(questions: int, options: TrainOptions, labelled: bool) -> tuple[int, int]:
    held = min(MOST_HELD_OUT[labelled], round(HELD_OUT * questions))
    return held, options.steps or min(STEPS, 4 * questions // BATCH[labelled])


def _finish(out: Path, manifest: dict[str, Any]) -> None:
    """Only now does the folder open as an adapter, so none is ever used without its scores."""
    shutil.rmtree(out / adapter.ENCODER, ignore_errors=True)  # A run may have been stopped just here.
    for name in (adapter.LORA, adapter.ENCODER):
        if (out / WORK / name).exists():
            (out / WORK / name).replace(out / name)
    write_whole(out / adapter.MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    shutil.rmtree(out / WORK)


def _require_vectors(view: View) -> None:
    if view.pending:
        raise RagError("Some chunks have no vector yet. Run `rag index update` first.")


def _trainable(models: Models, generator: str, work: Work) -> tuple[str, Profile]:
    """The folder of its weights, and the profile to train for. A default model is sized up before its download."""
    from rag_cli.models.prepare.convert import ARCHITECTURES

    settings, origin = models.settings, MADE_FROM.get(generator, generator)

    def sized_up(size: Size) -> Profile:
        profile = profile_for(size.parameters) if settings.profile == "auto" else settings.profile
        forecast(origin, size, work, profile, settings.cores)
        return profile

    known = WEIGHTS_MB.get(origin, 0) * 1e6
    profile = sized_up(Size(known, known / 2)) if known else None  # The defaults are stored at 16 bits.
    weights = models.cache.weights(generator)
    if (kind := json.loads((weights / "config.json").read_bytes()).get("model_type")) not in ARCHITECTURES:
        raise RagError(
            f"{generator} is a {kind} model, and only {', '.join(ARCHITECTURES)} train. Name another --model."
        )
    return str(weights), profile or sized_up(size_of(weights))


def _require_free(out: Path) -> None:
    if os.path.lexists(out) and not (out.is_dir() and ((out / WORK / "key").is_file() or not any(out.iterdir()))):
        holds = "holds a finished adapter" if (out / adapter.MANIFEST).exists() else "holds something else"
        raise RagError(f"--out {out} {holds}. Name a new or empty folder.")


def _require_enough(count: int, labelled: bool) -> None:
    if count < FEWEST:
        needed = "a relevant document" if labelled else "an answer"
        raise RagError(f"There are {count} questions with {needed}, and training needs {FEWEST} or more.")


def _claim(out: Path, identity: object) -> None:
    """Mark the folder as this run's, unless a stopped run with other data or options has it."""
    key, file = hashlib.sha256(ascii(identity).encode()).hexdigest(), out / WORK / "key"
    if file.exists():
        if file.read_text() != key:
            raise RagError(f"--out {out} holds a stopped run with other data or options. Delete it, or name another.")
        log.info("Resuming the run in %s.", out)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, key.encode())
    make_private(out)


def _write_lessons(work: Path, teacher: Teacher, examples: list[Example], job: Job, k: int, progress: Progress) -> None:
    import numpy as np

    lessons: list[Lesson] = []
    wanted = min(len(examples), job.steps * job.batch)
    for example in examples:
        progress("making lessons", len(lessons), wanted)
        lesson = teacher.from_answer(example, k, len(lessons)) if job.generator else teacher.from_labels(example)
        lessons += [lesson] if lesson else []
        if len(lessons) == wanted:
            break
    if not lessons:
        raise RagError("No question's answer stands in the passages found for it. Is this the set's own index?")
    np.save(work / VECTORS, teacher.vectors())
    write_whole(work / LESSONS, json.dumps(list(map(asdict, lessons))).encode())
