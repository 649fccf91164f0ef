"""PDF: the reader, and the page layout that scans and pictures share with it."""
