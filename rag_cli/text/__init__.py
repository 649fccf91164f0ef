"""Words, sentences and figures: what indexing, search and checking must agree on."""
