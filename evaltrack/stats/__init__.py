"""The tests that give evaltrack's verdicts, for plain arrays. They need no tracker.

Each takes the losses or scores of two models, a and b, and is two-sided. The docstring of
`_rows.py` works an example by hand.
"""

from evaltrack.stats._best import best_set
from evaltrack.stats._classic import corrected_t, mcnemar, paired_t
from evaltrack.stats._result import PairedResult
from evaltrack.stats._rows import rows_test

__all__ = ["PairedResult", "best_set", "corrected_t", "mcnemar", "paired_t", "rows_test"]
