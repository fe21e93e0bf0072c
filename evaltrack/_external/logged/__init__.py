"""Predictions that a training loop of the user's own has logged."""
