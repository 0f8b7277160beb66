"""Featurizers: from raw inputs to NumPy arrays. What they learn from the data is saved in the model's file."""
