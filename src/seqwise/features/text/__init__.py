"""Tokenizers, vocabularies and the features of words."""
