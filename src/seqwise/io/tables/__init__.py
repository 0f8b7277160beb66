"""Tables: delimited text, JSON records and spreadsheets."""
