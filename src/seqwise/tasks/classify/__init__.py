"""Give a whole sequence a label: text, DNA or a time series."""
