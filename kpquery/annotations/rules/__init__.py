"""Rule sets: their file format, and the system that applies them."""
