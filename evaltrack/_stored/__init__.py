"""Runs that are in the tracker: which ones are meant, their comparison, and their past."""
