"""The pane that scores a tagger, a parser or an entity recogniser, and lists its errors."""
