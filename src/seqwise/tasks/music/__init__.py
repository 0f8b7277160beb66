"""Polyphonic music, as a language whose tokens are notes."""
