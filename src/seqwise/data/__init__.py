"""Readers, tokenisers and batching. Input is validated here, so that inner code can trust it."""
