"""Dependency-tree queries in the request language of Grew-match."""
