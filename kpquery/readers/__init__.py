"""Corpus formats and the index cache."""
