"""Keep the garbage collector off what imports make: a million objects that live for good."""

import gc
import sys
import traceback


def spare_imports() -> None:
    """For a process of our own, since it changes how all of it is collected."""
    earlier = None

    def before_collecting(phase: str, _: object) -> None:
        nonlocal earlier
        if phase == "start":
            module = _module_being_imported()
            # Only if one import has run since the last collection: other garbage may hold data.
            if module is not None and module == earlier:
                gc.freeze()
            earlier = module

    gc.set_threshold(20_000, 25)
    gc.callbacks.append(before_collecting)


def _module_being_imported() -> str | None:
    """The outermost, unless it is the user's, whose import may do any work."""
    names = [
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(sys._getframe())
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
    ]
    return names[-1] if names and str(names[-1]).startswith(("evaltrack.", "mlflow")) else None
