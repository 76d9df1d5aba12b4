"""The result table model, and its HTML rendering."""
