"""The versions of evaltrack, and of what its results depend on."""

import functools
import platform

__version__ = "0.10.0"


@functools.cache
def current_versions() -> dict[str, str]:
    import importlib.metadata

    packages = ("scikit-learn", "numpy", "pandas", "scipy", "mlflow")
    versions = {name: importlib.metadata.version(name) for name in packages}
    return versions | {"evaltrack": __version__, "python": platform.python_version()}
