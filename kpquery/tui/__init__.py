"""The terminal UI: the only part of kpquery that imports Textual."""
