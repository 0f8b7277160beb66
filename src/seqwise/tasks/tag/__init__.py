"""Tagging: names and other spans, or a label for every token."""
