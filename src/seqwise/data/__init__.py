"""Examples, their splits and batches, and arrays on disk."""
