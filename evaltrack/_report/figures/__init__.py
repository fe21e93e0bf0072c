"""The figures. Only `figure.py` imports matplotlib."""
