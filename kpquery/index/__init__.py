"""The memory-mapped columnar store of a corpus, and its builder."""
