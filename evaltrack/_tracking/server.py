"""Whether a tracking server is new enough to take models."""

import contextlib
import re

from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from evaltrack._errors import InputError
from evaltrack._tracking.tracker import Tracker

_OLDEST = 3  # the first with logged models


def require_recent_server(tracker: Tracker) -> None:
    """A server that does not tell its version gets the benefit of the doubt."""
    address, version = tracker.address, ""
    if address.is_server:
        with contextlib.suppress(MlflowException):
            login = get_default_host_creds(address.uri)
            version = http_request(login, "/version", "GET", max_retries=0).text.strip()
    if (found := re.fullmatch(r"(\d+)\.\d+\.[\w.+-]+", version)) and int(found[1]) < _OLDEST:
        raise InputError(
            f"The server at {address.shown} runs MLflow {version}, and evaltrack needs "
            f"{_OLDEST}.0 or newer there. Upgrade the server. Its runs can still be compared."
        )
