"""Keep the caller's `mlflow.autolog()` from making a run of every fit."""

import contextlib
import sys


def autolog_paused() -> contextlib.AbstractContextManager[None]:
    if "mlflow" not in sys.modules:  # then it is off, and the import can wait
        return contextlib.nullcontext()
    from mlflow.utils.autologging_utils import disable_autologging

    return disable_autologging()
