"""Converts a model unquantized, and records transformers' own results: reference_logits.py REPO OUT."""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from rag_cli.models.prepare import hub
from rag_cli.models.prepare.convert import convert

QUESTION = "What is the gate's code?"
TEXTS = ["The gate code is 4417, café 資料.", "Bins go out on Friday.", "The old code was 9052."]
ANSWER = "The code is 4417."
EARLY = 20

repo, out = sys.argv[1], Path(sys.argv[2])
source = hub.cached(repo) or hub.download(repo, None, out / "source")
convert(source, out / "model.gguf")
tokenizer = AutoTokenizer.from_pretrained(source)
model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32, attn_implementation="eager")
answer = tokenizer.encode(ANSWER)
saved = {"answer": answer, "layer": EARLY, "turns": [f"{text}\n{QUESTION}" for text in TEXTS]}
for n, turn in enumerate(saved["turns"]):
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": turn}], add_generation_prompt=True)["input_ids"]
    with torch.no_grad():
        result = model(torch.tensor([prompt + answer]), output_attentions=True, output_hidden_states=True)
        early = model.lm_head(model.model.norm(result.hidden_states[EARLY + 1][0, len(prompt) - 1 :]))
    logits = result.logits[0, len(prompt) - 1 :]
    saved[f"attention{n}"] = torch.cat(result.attentions).mean(1)[:, len(prompt) - 1 :].numpy()
    saved[f"early{n}"] = early.numpy()
    saved |= {f"prompt{n}": prompt, f"logprobs{n}": logits.log_softmax(-1).numpy()}
saved["embeddings"] = model.get_input_embeddings().weight[answer].detach().numpy()
np.savez(out / "reference.npz", **saved)
