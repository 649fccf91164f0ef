"""Checks training on the tiny models of make_models.py: tiny_training.py MODELS OUT.

It runs in a process of its own, as torch does in the product, and leaves an adapter with peft's logits for it.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rag_cli.models.prepare.convert import convert
from rag_cli.train import fit, loss
from rag_cli.train.job import Job, Lesson
from rag_cli.train.lora import write_lora

made, out = map(Path, sys.argv[1:])
job = Job(str(made / "dense-with-prefix"), str(made / "llama"), None, "sequence", 30, 1, 0, 1)
vectors = torch.nn.functional.normalize(torch.randn(3, 128, generator=torch.Generator().manual_seed(0)), dim=1).numpy()
lesson = Lesson("the gate code", [0, 1, 2], [[3, 4, 5, 6, 7], [3, 4, 8, 9, 10, 11], [3, 4, 12]], [20, 21, 22], [])


def prior(learner):
    cosines = vectors @ learner.encoder.encode_query(lesson.query, normalize_embeddings=True)
    weights = np.exp(cosines / loss.TEMPERATURE)
    return weights / weights.sum()


def row(generator, tokens):
    return torch.tensor([tokens], device=generator.device)


def p(learner, z, i):
    logits = learner.generator(input_ids=row(learner.generator, lesson.prompts[z] + lesson.answer[:i])).logits[0, -1]
    return logits.softmax(-1)[lesson.answer[i]].item()


def the_loss_equals_a_brute_force_sum():
    learner = fit.Learner(job, vectors)
    table, p_z = [[p(learner, z, i) for i in range(3)] for z in range(3)], prior(learner)
    expected = {
        "sequence": -math.log(sum(p_z[z] * math.prod(table[z]) for z in range(3))),
        "token": -sum(math.log(sum(p_z[z] * table[z][i] for z in range(3))) for i in range(3)),
    }
    assert not math.isclose(*expected.values(), rel_tol=1e-3)
    for form, value in expected.items():
        learner.job = replace(job, loss=form)
        assert math.isclose(learner.losses([lesson])[0].item(), value, rel_tol=1e-4)
    labelled = Lesson(lesson.query, [0, 1, 2], [], [], [True, False, True])
    assert math.isclose(learner.losses([labelled])[0].item(), -math.log(p_z[0] + p_z[2]), rel_tol=1e-4)


def gradients_reach_the_parts_that_train_and_no_other():
    for only, parts in ((None, {"encoder", "generator"}), ("retriever", {"encoder"}), ("generator", {"generator"})):
        learner = fit.Learner(replace(job, only=only), vectors.copy())
        learner.step(0, [lesson])
        moved = {name for name, weight in learner.weights.items() if weight.grad is not None and weight.grad.any()}
        assert {name.partition(".")[0] for name in moved} == parts
        assert all(weight.grad is None for name, weight in learner.generator.named_parameters() if "lora" not in name)
        assert (learner.vectors.grad, (learner.vectors.cpu().numpy() == vectors).all()) == (None, True)


def the_passage_that_holds_the_answer_gains():
    """The answer is what the generator itself says after the passage that starts out least likely."""
    learner = fit.Learner(replace(job, only="retriever"), vectors)
    z, before = int(prior(learner).argmin()), prior(learner).min()
    said = learner.generator.generate(row(learner.generator, lesson.prompts[z]), max_new_tokens=3, do_sample=False)
    list(fit.fit(learner, [replace(lesson, answer=said[0, -3:].tolist())], out / "gains"))
    assert prior(learner)[z] > 1.2 * before


def a_resumed_run_ends_as_an_unbroken_one():
    fit.CHECKPOINT_SECONDS = 0
    lessons = [lesson, replace(lesson, answer=[30, 31]), replace(lesson, query="bins")]
    whole = list(fit.fit(learner := fit.Learner(job, vectors), lessons, out / "whole"))
    stopped = fit.fit(fit.Learner(job, vectors), lessons, out / "stopped")
    first = [next(stopped) for _ in range(7)]
    assert first + list(fit.fit(fit.Learner(job, vectors), lessons, out / "stopped")) == whole
    return learner


the_loss_equals_a_brute_force_sum()
gradients_reach_the_parts_that_train_and_no_other()
the_passage_that_holds_the_answer_gains()
generator = a_resumed_run_ends_as_an_unbroken_one().generator
assert (generator.device.type == "cpu") != torch.accelerator.is_available()
write_lora(generator, out / "lora.gguf")
convert(made / "llama", out / "model.gguf")
tokens, generator = torch.arange(40, 60)[None], generator.cpu()
with torch.no_grad():
    adapted = generator(input_ids=tokens).logits[0]
    with generator.disable_adapter():
        np.savez(out / "logits.npz", tokens=tokens[0], on=adapted, off=generator(input_ids=tokens).logits[0])
