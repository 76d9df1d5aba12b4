"""Bind a syntax tree to a store, and evaluate it on shards."""
