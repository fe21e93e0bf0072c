"""Is this model really better than that one?

The names below are the whole public interface. Modules that begin with `_` are private.
"""

from evaltrack._api import (
    compare,
    features,
    finalize,
    gate,
    import_predictions,
    list_studies,
    predict,
    register,
    review,
    run,
    score,
    splits,
)
from evaltrack._errors import EvaltrackError, InputError, RunError
from evaltrack._models.spec import between, tune
from evaltrack._result import Result
from evaltrack._version import __version__ as __version__

list = list_studies  # not in `__all__`, where `import *` would hide the built-in

__all__ = [
    "EvaltrackError",
    "InputError",
    "Result",
    "RunError",
    "between",
    "compare",
    "features",
    "finalize",
    "gate",
    "import_predictions",
    "list_studies",
    "predict",
    "register",
    "review",
    "run",
    "score",
    "splits",
    "tune",
]
