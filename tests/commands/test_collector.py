"""Imports are spared the garbage collector, and what is dropped around them is still freed."""

import subprocess
import sys

import pytest

PROGRAM = """
import gc, weakref
from evaltrack._cli.collector import spare_imports

class Cycle:
    def __init__(self):
        self.itself = self

spare_imports()
before = weakref.ref(Cycle())
import evaltrack._metrics.scoring
after = weakref.ref(Cycle())
gc.collect()
assert gc.get_freeze_count() > 20_000 and before() is None and after() is None
"""


@pytest.mark.slow
def test_only_what_imports_make_is_frozen():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
