"""LlamaIndex with its FAISS, Hugging Face and llama.cpp integrations: 256-token chunks and two passages."""

import faiss
from command import ANSWER_TOKENS, CORES, EMBEDDER, run
from llama_index.core import Settings, SimpleDirectoryReader, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.vector_stores.faiss import FaissVectorStore

Settings.embed_model = HuggingFaceEmbedding(EMBEDDER)
Settings.chunk_size, Settings.chunk_overlap = 256, 20


def index(documents, folder):
    width = len(Settings.embed_model.get_text_embedding("width"))
    storage = StorageContext.from_defaults(vector_store=FaissVectorStore(faiss.IndexFlatIP(width)))
    VectorStoreIndex.from_documents(SimpleDirectoryReader(documents).load_data(), storage_context=storage)
    storage.persist(folder)


def load(folder):
    vectors = FaissVectorStore.from_persist_dir(str(folder))
    return load_index_from_storage(StorageContext.from_defaults(vector_store=vectors, persist_dir=str(folder)))


def searcher(folder):
    return load(folder).as_retriever().retrieve


def asker(folder, gguf):
    from llama_index.llms.llama_cpp import LlamaCPP

    options = {"max_new_tokens": ANSWER_TOKENS, "temperature": 0, "verbose": False}
    Settings.llm = LlamaCPP(model_path=gguf, model_kwargs={"n_threads": CORES}, **options)
    return load(folder).as_query_engine().query


run(index, searcher, asker)
