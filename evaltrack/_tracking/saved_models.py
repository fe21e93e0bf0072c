"""Final models as the files of an MLflow model, and back."""

import contextlib
import importlib.metadata
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import mlflow.sklearn
from mlflow.artifacts import download_artifacts
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from evaltrack._errors import InputError, RunError
from evaltrack._models import saved
from evaltrack._record.legacy import is_unmarked_model
from evaltrack._tracking import evaltrack_loader
from evaltrack._tracking.registry import FOLDER, MODEL, place_of
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker, failure
from evaltrack._tracking.versions import ready_model
from evaltrack._user_code import carrying_code
from evaltrack._version import __version__

_MARK = "evaltrack"
_ALWAYS = ("mlflow", "scikit-learn", "numpy", "pandas", "scipy", "pyarrow", "cloudpickle")
_COVERED = {"sklearn", "evaltrack", *_ALWAYS, *sys.stdlib_module_names}


def write_model(model: saved.SavedModel, packages: Iterable[str], folder: Path) -> None:
    with warnings.catch_warnings(), carrying_code(standalone=True):
        warnings.simplefilter("ignore")
        # Unlike MLflow's default format, cloudpickle takes forests and users' own classes.
        mlflow.sklearn.save_model(
            model,
            str(folder),
            serialization_format="cloudpickle",
            signature=_signature(model),
            pip_requirements=_requirements(packages),
            metadata={_MARK: __version__, "columns": model.kinds, "threshold": model.threshold},
        )
    loader = Path(evaltrack_loader.__file__)
    (folder / "code").mkdir()
    shutil.copyfile(loader, folder / "code" / loader.name)
    about = Model.load(folder / "MLmodel")
    about.flavors["python_function"] |= {"loader_module": loader.stem, "code": "code"}
    about.save(folder / "MLmodel")


def _signature(model: saved.SavedModel) -> ModelSignature:
    """It declares no inputs, since MLflow has no type that takes every raw row.

    `double` refuses whole numbers, `long` refuses gaps, and `AnyType` makes serving refuse CSV.
    """
    kinds = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
    output = kinds.get(model.labels.dtype.kind, "string") if len(model.labels) else "double"
    params = ParamSchema(
        [ParamSpec(name, "boolean", False) for name in ("probabilities", "allow_changes")]
    )
    return ModelSignature(outputs=Schema([ColSpec(output)]), params=params)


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
    model: saved.SavedModel = load_uri(tracker, run.tags.get(MODEL, f"runs:/{run.id}/{FOLDER}"))
    return model


def copied_files(tracker: Tracker, run: StoredRun, form: str) -> Path | None:
    """A copy of that form of the run's model, if its files can still be had."""
    with contextlib.suppress(RunError, OSError, *FAILURES):
        if model := ready_model(tracker, run, form):
            copy = Path(tempfile.mkdtemp(dir=tracker.scratch), FOLDER)
            shutil.copytree(_fetch(tracker, model.artifact_location), copy)
            return copy if (copy / "MLmodel").is_file() and (copy / "model.pkl").is_file() else None
    return None


def load_uri(tracker: Tracker, uri: str) -> Any:
    """A SavedModel if evaltrack saved it, else MLflow's pyfunc model. Loading runs its code."""
    folder = _fetch(tracker, place_of(tracker, uri).location)
    if not (folder / "MLmodel").is_file():
        raise InputError(f"There is no MLflow model at {uri}.")
    try:
        if "%" in str(folder):  # MLflow would take it for an escape
            folder = shutil.copytree(folder, Path(tempfile.mkdtemp(dir=tracker.scratch), FOLDER))
        about = Model.load(str(folder))
        if _MARK not in (about.metadata or {}) and not is_unmarked_model(about.metadata, folder):
            return mlflow.pyfunc.load_model(str(folder))
        python = about.flavors["python_function"]["python_version"]
        if python.split(".")[:2] != [str(part) for part in sys.version_info[:2]]:
            raise InputError(
                f"The model was saved under Python {python}, and its code loads only in that "
                "minor version. Use that Python, or run the study again."
            )
        return mlflow.sklearn.load_model(str(folder))
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise RunError(
            f"The saved model cannot be loaded ({type(error).__name__}: {error}). Install what it "
            "needs or, if its files are damaged, run the study again."
        ) from None


def description_file(tracker: Tracker, location: str) -> bytes:
    """The MLmodel file of the model there."""
    address, mark, query = location.partition("?")
    try:
        return _fetch(tracker, f"{address.rstrip('/')}/MLmodel{mark}{query}").read_bytes()
    except OSError:
        raise InputError(f"There is no MLflow model at {location}.") from None


def _fetch(tracker: Tracker, location: str) -> Path:
    if (folder := tracker.local_folder(location)) is not None:
        return folder
    try:
        into = tempfile.mkdtemp(dir=tracker.scratch)
        return Path(download_artifacts(location, dst_path=into, tracking_uri=tracker.address.uri))
    except Exception as error:  # each kind of artifact store has errors of its own
        raise failure(tracker.address, error) from None
