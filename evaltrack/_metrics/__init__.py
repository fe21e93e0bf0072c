"""Metrics and their intervals, as pure functions of predictions."""
