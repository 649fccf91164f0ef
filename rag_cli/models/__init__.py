"""Fetching, preparing and running the models. torch is loaded in child processes only."""
