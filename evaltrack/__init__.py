"""Is this model really better than that one?

The names below are the whole public interface. Modules that begin with `_` are private.
"""

from evaltrack._api import (
    compare,
    features,
    finalize,
    gate,
    import_predictions,
    predict,
    run,
    score,
    splits,
)
from evaltrack._errors import EvaltrackError, InputError, RunError
from evaltrack._models.spec import tune
from evaltrack._result import Result
from evaltrack._version import __version__ as __version__

__all__ = [
    "EvaltrackError",
    "InputError",
    "Result",
    "RunError",
    "compare",
    "features",
    "finalize",
    "gate",
    "import_predictions",
    "predict",
    "run",
    "score",
    "splits",
    "tune",
]
