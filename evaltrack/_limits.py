"""Limits on input, set above what users bring. docs/data.md states them."""

CLASSES = 1_000
COLUMNS = 60_000
ROWS = 20_000_000
CELLS = 200_000_000
CELL_BYTES = 10_000_000  # three long novels
WORKBOOK_CELLS = 30_000_000
UNPACKED_BYTES = 2 * 1024**3
SPEC_CHARACTERS = 10_000
SPEC_NESTING = 10
SYSTEMS = 200
ITEM_SCORES = 50_000_000  # systems × distinct items
TRACES = 100_000  # of one evaluation
CODERS = 10_000
CODER_COLUMNS = 1_000
DISTINCT_ANSWERS = 100_000  # of a machine
CODE_PAIRS = 20_000_000  # of two coders on one row
TERMS = 100  # of a regression
SEEDS = 100
FITS = 100_000
