"""Training an encoder with a decoder or CTC, which `translate`, `caption` and `transcribe` share."""
