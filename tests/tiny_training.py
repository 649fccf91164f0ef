"""Checks training on the tiny models of make_models.py: tiny_training.py MODELS OUT.

It runs in a process of its own, as torch does in the product, and leaves adapters with peft's logits for them.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import peft
import torch
from transformers import AutoModelForCausalLM

from rag_cli.models.prepare.convert import convert
from rag_cli.train import fit, frozen, loss
from rag_cli.train.job import Job, Lesson
from rag_cli.train.lora import write_lora

frozen.ROWS = 48  # So that these small matrices are split too.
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
    short = replace(job, steps=10)
    whole = list(fit.fit(fit.Learner(short, vectors), lessons, out / "whole"))
    stopped = fit.fit(fit.Learner(short, vectors), lessons, out / "stopped")
    first = [next(stopped) for _ in range(7)]
    assert first + list(fit.fit(fit.Learner(short, vectors), lessons, out / "stopped")) == whole


def plain_peft(trained, name, **options):
    """The same adapter on weights of 32 bits, with nothing of ours in between."""
    model = AutoModelForCausalLM.from_pretrained(made / name, dtype=torch.float32)
    model = peft.get_peft_model(model, replace(trained.peft_config["default"], task_type="CAUSAL_LM", **options))
    peft.set_peft_model_state_dict(model, peft.get_peft_model_state_dict(trained))
    return model.eval()


def the_loss_falls_and_is_that_of_peft(name, *, reply_only):
    own = replace(job, generator=str(made / name), only="generator", reply_only=reply_only)
    learner = fit.Learner(own, vectors)
    losses = [value for _, value in fit.fit(learner, [lesson], out / f"{name}.checkpoint")]
    assert losses[-1] < 0.8 * losses[0], losses
    trained = learner.generator
    assert (trained.device.type == "cpu") != torch.accelerator.is_available()
    assert trained.get_input_embeddings().weight.dtype == (torch.bfloat16 if name == "qwen3" else torch.float32)
    trained.cpu().zero_grad()
    ours = loss.answer_logprobs(trained, lesson.prompts, lesson.answer, reply_only=reply_only)
    ours.sum().backward()
    gradients = {}
    for prompt, logprobs in zip(lesson.prompts, ours, strict=True):
        model = plain_peft(trained, name, alora_invocation_tokens=prompt[-1:] if reply_only else None)
        logits = model(input_ids=torch.tensor([prompt + lesson.answer[:-1]])).logits[0, len(prompt) - 1 :]
        theirs = logits.log_softmax(-1)[range(3), lesson.answer]
        torch.testing.assert_close(logprobs, theirs, atol=1e-4, rtol=1e-4)
        theirs.sum().backward()
        gradients = {key: gradients.get(key, 0) + w.grad for key, w in model.named_parameters() if w.requires_grad}
    own_gradients = {key: weight.grad for key, weight in trained.named_parameters() if weight.requires_grad}
    torch.testing.assert_close(own_gradients, gradients, atol=1e-3, rtol=1e-3)
    return trained


@torch.no_grad()
def leave(name, trained):
    """`reply` is with peft's own activated LoRA, for a prompt of the first 15 tokens."""
    write_lora(trained, out / f"{name}-lora.gguf")
    convert(made / name, out / f"{name}.gguf")
    tokens, model = torch.arange(40, 60)[None], plain_peft(trained, name)
    logits = {"on": model(input_ids=tokens).logits[0]}
    logits["reply"] = plain_peft(trained, name, alora_invocation_tokens=[54])(input_ids=tokens).logits[0, 14:]
    with model.disable_adapter():
        np.savez(out / f"{name}.npz", tokens=tokens[0], off=model(input_ids=tokens).logits[0], **logits)


the_loss_equals_a_brute_force_sum()
gradients_reach_the_parts_that_train_and_no_other()
the_passage_that_holds_the_answer_gains()
a_resumed_run_ends_as_an_unbroken_one()
for name in ("llama", "smollm3", "qwen3"):
    leave(name, the_loss_falls_and_is_that_of_peft(name, reply_only=name != "llama"))
