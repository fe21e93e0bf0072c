"""A module for each file format. Each gives `Cells`."""
