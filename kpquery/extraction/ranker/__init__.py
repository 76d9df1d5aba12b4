"""The gradient-boosted ranker."""
