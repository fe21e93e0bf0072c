"""One object for each command. The command line and the Python API both use these.

Importing them is quick: each imports what it needs once its options have passed their checks.
"""
