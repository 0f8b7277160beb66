"""The files that a tagger reads."""
