"""Pairing, tests and verdicts: arrays in, small result objects out."""
