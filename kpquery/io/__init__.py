"""Input files and archives, table readers and writers, and the atomic writer."""
