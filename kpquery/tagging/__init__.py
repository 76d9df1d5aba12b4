"""Adapters that run a third-party tagger on a corpus, and their CoNLL-U output."""
