"""Where a store on this machine keeps its artifacts."""

import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

ARTIFACTS = "mlruns"


def has_workspaces() -> bool:
    return os.environ.get("MLFLOW_ENABLE_WORKSPACES", "false").lower() not in ("false", "0")


def local_path(uri: str) -> Path | None:
    parts = urlsplit(uri)
    if parts.scheme not in ("", "file"):
        return None
    return Path(url2pathname(parts.path) if parts.scheme else uri)
