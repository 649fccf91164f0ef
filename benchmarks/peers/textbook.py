"""The pipeline that tutorials teach: 200-word chunks, a flat index, and the five nearest in one prompt."""

import json

import faiss
from command import ANSWER_TOKENS, CORES, EMBEDDER, run
from sentence_transformers import SentenceTransformer

CHUNK_WORDS, PASSAGES = 200, 5
INSTRUCTIONS = "Reply to the question from the context alone, and say so where the context lacks the answer."
NO_THINKING = " /no_think"
"""Or SmolLM3 would spend all its tokens before it answers."""


def index(documents, folder):
    texts = []
    for path in sorted(documents.glob("*.md")):
        words = path.read_text(encoding="utf-8").split()
        texts += [" ".join(words[at : at + CHUNK_WORDS]) for at in range(0, len(words), CHUNK_WORDS)]
    model = SentenceTransformer(EMBEDDER)
    vectors = model.encode(texts, normalize_embeddings=True)
    (store := faiss.IndexFlatIP(len(vectors[0]))).add(vectors)
    faiss.write_index(store, str(folder / "vectors"))
    (folder / "texts").write_text(json.dumps(texts))


def searcher(folder):
    model, store = SentenceTransformer(EMBEDDER), faiss.read_index(str(folder / "vectors"))
    texts = json.loads((folder / "texts").read_text())

    def search(question):
        [nearest] = store.search(model.encode([question], normalize_embeddings=True), PASSAGES)[1]
        return "\n\n".join(texts[number] for number in nearest if number != -1)

    return search


def asker(folder, gguf):
    import llama_cpp

    search, model = searcher(folder), llama_cpp.Llama(gguf, n_ctx=4096, n_threads=CORES, verbose=False)

    def ask(question):
        turns = {"system": INSTRUCTIONS + NO_THINKING, "user": f"Context:\n{search(question)}\n\nQuestion: {question}"}
        chat = [{"role": role, "content": text} for role, text in turns.items()]
        return model.create_chat_completion(chat, max_tokens=ANSWER_TOKENS, temperature=0)["choices"][0]["message"]

    return ask


run(index, searcher, asker)
