"""Alignment by characters of two stores that tokenize the same text."""
