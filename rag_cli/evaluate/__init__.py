"""Measures retrieval and answers on a question set."""
