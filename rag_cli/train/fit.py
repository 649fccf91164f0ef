"""A child process that trains, and writes the result beside its job: fit.py FOLDER.

It prints a JSON line of the step, its loss and the seconds so far. There is no dropout, and the lessons' order follows
from the seed, so a run that resumes from a checkpoint ends as an unbroken one does.
"""

import json
import random
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from rag_cli.models import adapter
from rag_cli.models.onnx.torch_runtime import load
from rag_cli.models.prepare.export import compile_encoder
from rag_cli.train import loss
from rag_cli.train.frozen import load_frozen
from rag_cli.train.job import CHECKPOINT, JOB, LESSONS, VECTORS, Job, Lesson
from rag_cli.train.lora import with_lora, write_lora

RATES = {"encoder": 2e-5, "generator": 7e-4}
WARM_UP = 0.1
CHECKPOINT_SECONDS = 30


class Learner:
    def __init__(self, job: Job, vectors: Any) -> None:
        torch.manual_seed(job.seed)
        torch.set_num_threads(job.threads)
        self.job, self.encoder = job, load("embedder", Path(job.embedder))  # On the GPU, where torch has one.
        self.encoder.requires_grad_(job.only != "generator")
        self.vectors, self.generator = torch.from_numpy(vectors).to(self.encoder.device), None
        if job.generator:
            model = load_frozen(job.generator)
            model = model if job.only == "retriever" else with_lora(model)
            self.generator = model.to(self.encoder.device).eval()
        self.weights = {
            f"{part}.{name}": weight
            for part, model in (("encoder", self.encoder), ("generator", self.generator))
            for name, weight in (model.named_parameters() if model is not None else ())
            if weight.requires_grad
        }
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [w for name, w in self.weights.items() if name.startswith(part)], "part": part}
                for part in RATES
            ]
        )

    def losses(self, lessons: list[Lesson]) -> list[Any]:
        priors = loss.log_priors(self.encoder, [x.query for x in lessons], [self.vectors[x.passages] for x in lessons])
        form = loss.sequence_loss if self.job.loss == "sequence" else loss.token_loss
        return [
            form(prior, loss.answer_logprobs(self.generator, x.prompts, x.answer, reply_only=self.job.reply_only))
            if x.prompts
            else loss.label_loss(prior, x.relevant)
            for x, prior in zip(lessons, priors, strict=True)
        ]

    def step(self, number: int, lessons: list[Lesson]) -> float:
        self.optimizer.zero_grad()
        total = 0.0
        for part in [[lesson] for lesson in lessons] if self.generator else [lessons]:  # That bounds the memory.
            value = torch.stack(self.losses(part)).sum() / len(lessons)
            value.backward()
            total += value.item()
        share = min((number + 1) / (WARM_UP * self.job.steps), 1 - number / self.job.steps)
        for group in self.optimizer.param_groups:
            group["lr"] = RATES[group["part"]] * share
            if group["params"]:
                torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
        self.optimizer.step()
        return total

    def save(self, path: Path, done: int) -> None:
        tensors = {"done": torch.tensor(done)}
        for name, weight in self.weights.items():
            tensors |= {name: weight} | {f"{name}/{key}": value for key, value in self.optimizer.state[weight].items()}
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, f"{path}.draft")
        Path(f"{path}.draft").replace(path)

    def restore(self, path: Path) -> int:
        tensors = load_file(path)
        for key, tensor in tensors.items():
            name, _, moment = key.partition("/")
            if moment:
                self.optimizer.state[self.weights[name]][moment] = (
                    tensor if moment == "step" else tensor.to(self.encoder.device)
                )
            elif name in self.weights:
                self.weights[name].data.copy_(tensor)
        return int(tensors["done"])


def fit(learner: Learner, lessons: list[Lesson], checkpoint: Path) -> Iterator[tuple[int, float]]:
    job, saved = learner.job, time.monotonic()
    draw, order = random.Random(job.seed), list[Lesson]()
    while len(order) < job.steps * job.batch:
        order += draw.sample(lessons, len(lessons))
    for number in range(learner.restore(checkpoint) if checkpoint.exists() else 0, job.steps):
        value = learner.step(number, order[number * job.batch : (number + 1) * job.batch])
        if time.monotonic() - saved >= CHECKPOINT_SECONDS or number + 1 == job.steps:
            learner.save(checkpoint, number + 1)
            saved = time.monotonic()
        yield number + 1, value


def main(work: Path) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    job = Job(**json.loads((work / JOB).read_bytes()))
    learner = Learner(job, np.load(work / VECTORS))
    lessons = [Lesson(**lesson) for lesson in json.loads((work / LESSONS).read_bytes())]
    started = time.monotonic()
    for step, value in fit(learner, lessons, work / CHECKPOINT):
        replies.write(json.dumps([step, value, time.monotonic() - started]) + "\n")
        replies.flush()
    if job.only != "retriever":
        write_lora(learner.generator, work / adapter.LORA)
    if job.only != "generator":
        learner.encoder.save(str(work / "trained"), create_model_card=False)
        shutil.rmtree(work / adapter.ENCODER, ignore_errors=True)
        (work / adapter.ENCODER).mkdir()
        compile_encoder("embedder", work / "trained", work / adapter.ENCODER, keep_weights=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
