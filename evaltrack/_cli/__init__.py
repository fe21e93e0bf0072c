"""Options in, a command called, text out."""
