"""Figures, drawn by matplotlib. Only a command that draws imports this package."""
