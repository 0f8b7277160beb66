"""Training a language model, which `lm` and `music` share."""
