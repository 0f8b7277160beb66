"""Spectrograms, and their augmentation."""
