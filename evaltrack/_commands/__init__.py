"""One module for each command. The CLI and the Python API both call these."""
