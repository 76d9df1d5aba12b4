"""The extractor pane."""
