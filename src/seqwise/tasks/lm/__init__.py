"""Language models: score, rank and write text."""
