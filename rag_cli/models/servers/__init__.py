"""A model server as the generator."""
