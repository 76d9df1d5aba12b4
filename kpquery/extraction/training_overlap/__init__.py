"""Sketches that recognise the training documents of a model."""
