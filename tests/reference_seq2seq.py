"""Converts a T5, and records transformers' own results: reference_seq2seq.py REPO OUT.

It also makes a tiny one of the first kind, with ReLU, tied embeddings and a scaled output.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from rag_cli.models.prepare import hub
from rag_cli.models.prepare.convert import convert, quantize

QUESTION = "What is the gate's code?"
TEXTS = ["The gate code is 4417,  café ﬁrst 資料.", "Bins go out on Friday. " * 30, "The old code was 9052."]
ANSWER = "The code is 4417."

repo, out = sys.argv[1], Path(sys.argv[2])
source = hub.cached(repo) or hub.download(repo, None, out / "source")
tokenizer = AutoTokenizer.from_pretrained(source)
torch.manual_seed(0)
shape = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 2}
T5ForConditionalGeneration(T5Config(**shape, decoder_start_token_id=0)).save_pretrained(out / "tiny")
tokenizer.save_pretrained(out / "tiny")

answer = tokenizer.encode(ANSWER)
saved = {"answer": answer, "turns": [f"{text}\n{QUESTION}" for text in TEXTS]}
for name, folder in (("whole", source), ("tiny", out / "tiny")):
    convert(folder, out / f"{name}.gguf")
    model = T5ForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    for n, turn in enumerate(saved["turns"]):
        saved[f"prompt{n}"] = prompt = tokenizer.encode(turn)
        with torch.no_grad():
            logits = model(torch.tensor([prompt]), labels=torch.tensor([answer])).logits[0]
        saved[f"{name}{n}"] = logits.log_softmax(-1)[range(len(answer)), answer].numpy()
    if name == "whole":
        words = [[tokenizer.encode(form)[0] for form in forms] for forms in (("yes", "Yes", "YES"), ("no", "No", "NO"))]
        known = [[token for token in word if tokenizer.decode(token).lower() in ("yes", "no")] for word in words]
        saved["odds"] = (logits[0, known[0]].logsumexp(0) - logits[0, known[1]].logsumexp(0)).item()
        first = torch.tensor([tokenizer.encode(saved["turns"][0])])
        saved["greedy"] = tokenizer.decode(model.generate(first, max_new_tokens=16)[0], skip_special_tokens=True)
quantize(out / "whole.gguf", out / "quantized.gguf", "Q8_0")
np.savez(out / "reference.npz", **saved)
