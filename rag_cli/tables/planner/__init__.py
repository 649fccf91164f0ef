"""Reads a question as a query without a language model. `propose.py` has its one entry point."""
