"""The KEA extractor."""
