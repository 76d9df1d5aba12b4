"""Keyphrase extractors: candidates, models, and sequential, parallel and blocks runs."""
