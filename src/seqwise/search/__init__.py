"""Turning scores into answers. Nothing here knows about layers or tasks."""
