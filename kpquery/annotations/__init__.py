"""Predicted and gold annotations, and their provenance."""
