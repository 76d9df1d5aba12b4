"""The SQLite workspace: query history, saved queries, judgements and rating studies."""
