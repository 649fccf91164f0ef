"""The index on disk: the catalog, which is the truth, and the two search indexes derived from it."""
