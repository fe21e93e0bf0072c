"""Every option, declared once. Flags, study-file keys and keyword arguments derive from it."""
