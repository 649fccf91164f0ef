"""Puts small models together and records what torch computes for them: make_models.py OUT [large].

It runs in a process of its own, as torch does in the product.
"""

import json
import string
import sys
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    BertTokenizer,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    Qwen3ForCausalLM,
    SmolLM3ForCausalLM,
    T5Config,
    T5ForConditionalGeneration,
)
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

from rag_cli.models.prepare.convert import LLAMA3_WORDS, convert

TEXTS = ["the gate code is 4417", "bins go out on friday, before seven " * 3]
PAIRS = [(premise, claim) for premise in (*TEXTS, TEXTS[1] * 3) for claim in ("a code", "bins go on monday")]
CHAT = "{% for m in messages %}<|s|>{{ m.role }}\n{{ m.content }}<|e|>{% endfor %}<|s|>assistant\n"
SHAPE = (
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "num_hidden_layers",
    "initializer_range",
)
TINY, LARGE = (64, 64, 2, 1, 2, 0.2), (960, 2560, 15, 5, 32, 0.02)  # The large one is shaped as SmolLM2-360M is.


def encoders(out):
    letters = string.ascii_lowercase + string.digits
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *":,"]
    tokenizer = BertTokenizer(vocab={token: n for n, token in enumerate(vocabulary)})
    tokenizer.save_pretrained(out / "bert")
    shape = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(vocabulary), initializer_range=0.15, **shape)).save_pretrained(out / "bert")
    for name, pooling, dense, prompts in (
        ("dense-with-prefix", "mean", [Dense(64, 128)], {"query": "find what answers this query: "}),
        ("cls", "cls", [], {"query": "", "document": "text: "}),
    ):
        modules = [
            Transformer(str(out / "bert"), max_seq_length=256),
            Pooling(64, pooling),
            *dense,
            Normalize(),
        ]
        model = SentenceTransformer(modules=modules, prompts=prompts, device="cpu")
        model.save(str(out / name), create_model_card=False)
        np.savez(out / f"{name}.npz", query=model.encode_query(TEXTS), document=model.encode_document(TEXTS))
    with torch.random.fork_rng([]):
        tokenizer.save_pretrained(out / "reranker")
        config = BertConfig(vocab_size=len(vocabulary), initializer_range=0.15, num_labels=1, **shape)
        BertForSequenceClassification(config).save_pretrained(out / "reranker")


def llama(out, shape):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: n for n, token in enumerate([*alphabet, "th"])}, [("t", "h")]))
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    wrapped = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|s|>", eos_token="<|e|>", chat_template=CHAT
    )
    wrapped.save_pretrained(out)
    marks = {"bos_token_id": wrapped.bos_token_id, "eos_token_id": wrapped.eos_token_id}
    config = LlamaConfig(vocab_size=len(wrapped), **dict(zip(SHAPE, shape, strict=True)), **marks)
    LlamaForCausalLM(config).save_pretrained(out)


def smollm3(out):
    """Two of its layers have no positions. "12345" is split as 123 and 45, and no merge leads to " not"."""
    chat_model(out, SmolLM3ForCausalLM, LLAMA3_WORDS, whole_words=True, num_hidden_layers=8)


def qwen3(out):
    """As in the real one, its heads are together wider than the model, and its weights are stored at 16 bits."""
    shape = {"num_hidden_layers": 4, "head_dim": 64, "tie_word_embeddings": True}
    chat_model(out, Qwen3ForCausalLM, PRETOKENIZE_REGEX, stored=torch.bfloat16, **shape)


def chat_model(out, kind, words, *, whole_words=False, stored=torch.float32, **own):
    merges = [("3", "4"), ("1", "2"), ("12", "3"), ("4", "5")]
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges), "Ġnot"]
    tokenizer = Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, merges, ignore_merges=whole_words))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(words), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    wrapped = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|s|>", eos_token="<|e|>", chat_template=CHAT
    )
    marks = {"bos_token_id": wrapped.bos_token_id, "eos_token_id": wrapped.eos_token_id, "pad_token_id": None}
    shape = dict(zip(SHAPE, TINY, strict=True)) | {"initializer_range": 0.1} | own
    model = kind(kind.config_class(vocab_size=len(wrapped), **shape, **marks)).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        if name.endswith(("q_norm.weight", "k_norm.weight")):  # They start as all 1.
            weight.add_(torch.randn_like(weight) / 5)
    for part in (model.to(stored), wrapped):
        part.save_pretrained(out)
    turn = {"role": "user", "content": "It's 12345, not 34."}
    prompt = wrapped.apply_chat_template([turn])["input_ids"]
    with torch.no_grad():
        logits = kind.from_pretrained(out, dtype=torch.float32)(torch.tensor([prompt])).logits[0]
    np.savez(out / "expected.npz", turn=turn["content"], prompt=prompt, logits=logits)
    convert(out, out / "model.gguf")


def reader(out):
    letters = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, *string.digits, *string.punctuation]
    tokenizer = Tokenizer(models.Unigram([(letter, -1.0) for letter in letters], unk_id=2))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    shape = {"d_model": 64, "d_ff": 64, "d_kv": 32, "num_heads": 2, "num_layers": 2}
    model = T5ForConditionalGeneration(T5Config(vocab_size=len(letters), feed_forward_proj="gated-gelu", **shape))
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())  # FLAN-T5's is not the embeddings.
    model.save_pretrained(out)
    tokenizer.save(str(out / "tokenizer.json"))


def checkers(out):
    """Their labels come in different orders. The longest of the pairs is more than they read."""
    marks = {"pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
    pieces = [*marks.values(), "▁", *string.ascii_letters, *string.digits, *string.punctuation]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=inputs, **marks)
    shape = dict(zip(SHAPE, TINY, strict=True)) | {"vocab_size": len(pieces), "max_position_embeddings": 200}
    v3 = {"relative_attention": True, "position_buckets": 32, "pos_att_type": ["p2c", "c2p"], "share_att_key": True}
    v3 |= {"position_biased_input": False, "norm_rel_ebd": "layer_norm", "pooler_hidden_size": 64}
    deberta, bert = (DebertaV2ForSequenceClassification, DebertaV2Config), (BertForSequenceClassification, BertConfig)
    for name, (kind, config), options, labels in (
        ("v3", deberta, v3, ["contradiction", "entailment", "neutral"]),
        ("v2", deberta, v3 | {"conv_kernel_size": 3, "conv_act": "gelu"}, ["ENTAILMENT", "NEUTRAL", "CONTRADICTION"]),
        ("bert", bert, {}, ["not_entailment", "entailment"]),
    ):
        model = kind(config(id2label=dict(enumerate(labels)), **shape, **options)).eval().requires_grad_(False)
        for vector in (each for each in model.parameters() if each.ndim == 1):  # They start as all 0 or all 1.
            vector.add_(torch.randn_like(vector) / 10)
        for part in (model, wrapped):
            part.save_pretrained(out / name)
        rows = [wrapped(*pair, truncation="only_first", max_length=200, return_tensors="pt") for pair in PAIRS]
        chances = [
            dict(zip(map(str.lower, labels), model(**row).logits[0].softmax(0).tolist(), strict=True)) for row in rows
        ]
        (out / f"{name}.json").write_text(json.dumps(list(zip(PAIRS, chances, strict=True))))


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    encoders(folder)
    llama(folder / "llama", LARGE if "large" in sys.argv[2:] else TINY)
    reader(folder / "reader")
    checkers(folder / "checkers")
    smollm3(folder / "smollm3")
    qwen3(folder / "qwen3")
    (folder / "texts.json").write_text(json.dumps(TEXTS))
