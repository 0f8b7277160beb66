"""The files that a classifier reads."""
