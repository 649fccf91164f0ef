"""The embedder, the reranker, the reader and the checker, which run in ONNX Runtime."""
