"""The query pane."""
