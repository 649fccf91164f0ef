"""LaTeX source, read as it would be printed."""
