"""Is this model really better than that one?

The names in `__all__` and `evaltrack.stats` are the whole public interface. Modules that begin with
`_` are private.
"""

import importlib
import types

from evaltrack._api import *  # noqa: F403
from evaltrack._api import __all__ as __all__
from evaltrack._api import list_studies
from evaltrack._version import __version__ as __version__

list = list_studies  # not in `__all__`, where `import *` would hide the built-in


def __getattr__(name: str) -> types.ModuleType:
    """`evaltrack.stats` loads NumPy, which --help must not wait for."""
    if name == "stats":
        return importlib.import_module("evaltrack.stats")
    raise AttributeError(f"module 'evaltrack' has no attribute {name!r}")
