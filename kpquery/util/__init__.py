"""Corpus-independent utilities for arrays, hashing, sampling, strings and paths."""
