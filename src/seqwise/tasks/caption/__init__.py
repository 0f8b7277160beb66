"""Describe a picture in words."""
