"""Speech recognition, by CTC or by attention."""
