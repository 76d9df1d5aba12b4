"""Query edits that improve a score."""
