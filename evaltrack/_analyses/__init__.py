"""The parts of a report. Each computes once, and gives its own JSON, words, tables and figures."""
