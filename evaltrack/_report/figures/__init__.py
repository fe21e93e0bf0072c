"""The figures, which matplotlib draws."""
