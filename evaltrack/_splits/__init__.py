"""A design in, a table of which row is tested where out."""
