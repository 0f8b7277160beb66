"""Models behind HTTP, and behind the Wyoming protocol."""
