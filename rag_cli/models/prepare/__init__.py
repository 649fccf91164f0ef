"""Choosing and fetching models, and converting them to the forms that run."""
