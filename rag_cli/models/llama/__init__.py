"""Generators that run here, in llama.cpp."""
