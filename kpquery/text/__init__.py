"""Text normalization, tokenization, stemming and phrase hashing."""
