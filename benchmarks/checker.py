"""How often the prepared checker agrees with the original, and what a pair costs: checker.py DATA [NAME]

Each claim of claims.jsonl is judged against the sentence of its source that shares most words with it, and against
that sentence with its neighbours. The original runs in torch at 32 bits. Both have one thread.
"""

import re
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from check import pairs

from rag_cli.models.loader import Models
from rag_cli.settings import Settings


def premises_and_claims(data):
    found = {}
    for half in ("tune", "test"):
        for _, claim, source in pairs(data, half):
            sentences = re.split(r"(?<=[.!?])\s+|\n+", source.strip())
            words = set(re.findall(r"\w+", claim.lower()))
            best = int(np.argmax([len(words.intersection(re.findall(r"\w+", each.lower()))) for each in sentences]))
            for reach in (0, 2):
                found[" ".join(sentences[max(best - reach, 0) : best + reach + 1]), claim] = None
    return list(found)


def timed(judge, inputs):
    """A row a pair: yes, no, and seconds of processor time."""
    rows = []
    for pair in inputs:
        start = time.process_time()
        rows.append([*judge(*pair), time.process_time() - start])
    return np.array(rows)


def original(name, inputs):
    """Its rows, and each pair's length in tokens."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, use_safetensors=True, dtype="float32").eval()
    labels, lengths = [model.config.id2label[n].lower() for n in range(model.config.num_labels)], []

    @torch.inference_mode()
    def judge(premise, claim):
        tokens = tokenizer(premise, claim, truncation="only_first", max_length=512, return_tensors="pt")
        lengths.append(tokens["input_ids"].shape[1])
        chances = dict(zip(labels, model(**tokens).logits[0].softmax(0).tolist(), strict=True))
        return chances["entailment"], chances.get("contradiction", 0.0)

    return timed(judge, inputs), np.array(lengths)


def report(got, expected, lengths):
    def verdicts(rows):
        return np.argmax([rows[:, 0], rows[:, 1], 1 - rows[:, 0] - rows[:, 1]], axis=0)

    same = (verdicts(got) == verdicts(expected)) & ((got[:, 0] > 0.5) == (expected[:, 0] > 0.5))
    print(f"the same likeliest label and side of 0.5: {same.sum()} of {len(same)} ({same.mean():.1%})")
    print(f"mean difference in p(yes): {np.abs(got - expected)[:, 0].mean():.4f}")
    for least, most in ((1, 64), (65, 128), (129, 256), (257, 512)):
        if (these := (least <= lengths) & (lengths <= most)).any():
            cost = f"{got[these, 2].mean() * 1000:.0f} ms a pair, and {expected[these, 2].mean() * 1000:.0f} in torch"
            print(f"{least} to {most} tokens ({these.sum()} pairs, mean {lengths[these].mean():.0f}): {cost}")


def main(data, name=None):
    inputs = premises_and_claims(Path(data))
    with closing(Models(Settings.resolve(checker=name, threads=1))) as models:
        models.cache.get("checker", models.checker_name)
        start, before = time.process_time(), psutil.Process().memory_info().rss
        checker = models.checker()
        print(f"loaded in {time.process_time() - start:.2f} s")
        got = timed(checker.entailment, inputs)
        print(f"{(psutil.Process().memory_info().rss - before) / 1e6:.0f} MB more are resident after the last pair")
    report(got, *original(models.checker_name, inputs))


if __name__ == "__main__":
    main(*sys.argv[1:])
