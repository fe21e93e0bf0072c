"""Final models as MLflow models, under `model/` in their run."""

import contextlib
import importlib.metadata
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import mlflow.sklearn
from mlflow.models import Model

from evaltrack._errors import InputError, RunError
from evaltrack._models import saved
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._user_code import carrying_code

FOLDER = "model"
_ALWAYS = ("mlflow", "scikit-learn", "numpy", "pandas", "scipy", "pyarrow", "cloudpickle")
_COVERED = {"sklearn", "evaltrack", *_ALWAYS, *sys.stdlib_module_names}


def model_files(model: saved.SavedModel, packages: Iterable[str]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Unlike MLflow's default format, cloudpickle takes forests and users' own classes.
        with carrying_code(standalone=True):
            mlflow.sklearn.save_model(
                model,
                str(Path(folder, FOLDER)),
                serialization_format="cloudpickle",
                pip_requirements=_requirements(packages),
                metadata={"columns": model.kinds},
            )
        return {
            file.relative_to(folder).as_posix(): file.read_bytes()
            for file in Path(folder).rglob("*")
            if file.is_file()
        }


def _requirements(packages: Iterable[str]) -> list[str]:
    """Named outright, because inferring them takes MLflow seconds."""
    distributions = list(_ALWAYS)
    if others := set(packages) - _COVERED:
        providers = importlib.metadata.packages_distributions()
        distributions += sorted({name for package in others for name in providers.get(package, ())})
    pins = []
    for name in distributions:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            # No index has a local version, such as 2.5.0+cpu.
            pins.append(f"{name}=={importlib.metadata.version(name).partition('+')[0]}")
    return pins


def load_model(tracker: Tracker, run: StoredRun) -> saved.SavedModel:
    """This unpickles, and so runs, code from the tracker."""
    folder = tracker.fetch(run, FOLDER)
    try:
        if "%" in str(folder):  # MLflow would take it for an escape
            folder = shutil.copytree(folder, tracker.scratch / FOLDER, dirs_exist_ok=True)
        python = Model.load(str(folder)).flavors["python_function"]["python_version"]
        if python.split(".")[:2] != [str(part) for part in sys.version_info[:2]]:
            raise InputError(
                f"The model was saved under Python {python}, and its code loads only in that "
                "minor version. Use that Python, or run the study again."
            )
        model: saved.SavedModel = mlflow.sklearn.load_model(str(folder))
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise RunError(
            f"The saved model cannot be loaded ({type(error).__name__}: {error}). Install what it "
            "needs or, if its files are damaged, run the study again."
        ) from None
    return model
