"""From folders to the store: walk, read, chunk, commit, embed."""
