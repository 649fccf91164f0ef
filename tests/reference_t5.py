"""Compiles a T5 model as the reader is, and records transformers' own results: reference_t5.py REPO OUT."""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from rag_cli.models.prepare import hub
from rag_cli.models.prepare.export_t5 import export

# Long enough to reach the last bucket of distances.
TEXT = "The gate code is 4417. " + "Bins go out on Friday, and the hall is swept. " * 14 + "What is the gate code?"
REPLY = "The gate code is 4417."

repo, out = sys.argv[1], Path(sys.argv[2])
source = hub.cached(repo) or hub.download(repo, None, out / "source")
export(source, out)
tokenizer = AutoTokenizer.from_pretrained(source)
model = AutoModelForSeq2SeqLM.from_pretrained(source, dtype=torch.float32)
prompt, reply = tokenizer.encode(TEXT), tokenizer.encode(REPLY)
with torch.no_grad():
    logits = model(torch.tensor([prompt]), labels=torch.tensor([reply])).logits[0]
np.savez(out / "reference.npz", text=TEXT, prompt=prompt, reply=reply, logprobs=logits.log_softmax(-1).numpy())
