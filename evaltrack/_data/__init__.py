"""Read a table, infer its column kinds, and check it."""
