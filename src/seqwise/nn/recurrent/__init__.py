"""The recurrent layer, and the ways in which it is run."""
