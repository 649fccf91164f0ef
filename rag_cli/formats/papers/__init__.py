"""Papers: what a first page says, lists of references, and BibTeX files."""
