"""The generator reads a question as a query, which is repaired, run and put in words. `write.py` is the entry."""
