"""The pane that edits and scores a rule set."""
