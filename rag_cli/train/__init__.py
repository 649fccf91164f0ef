"""Fits the query encoder and a LoRA adapter on the generator to a set of questions."""
