"""Sound, from files or live."""
