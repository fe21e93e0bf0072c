"""Ride out a busy server or a gateway's hiccup, beyond the few retries that MLflow is allowed.

More of MLflow's own would also delay the news that a server is dead.
"""

import functools
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException, RestException
from requests import HTTPError

_SECONDS = 60
_LONGEST_PAUSE = 4
_BUSY = 429
_GATEWAY = (502, 503, 504)
# MLflow mostly keeps the status only in its message.
_STATUS = re.compile(
    r"(?:too many |failed with error code |^)([45]\d\d) (?:error|!=|Client|Server)"
)

Answer = TypeVar("Answer")


def status_of(error: BaseException) -> int | None:
    if isinstance(error, RestException):
        return int(error.get_http_status_code())
    found = _STATUS.search(str(error))
    return int(found[1]) if found else None


class Retrying:
    """MLflow's client, with each call repeated while its failure may pass."""

    def __init__(self, client: MlflowClient) -> None:
        self.once = client
        self._has_answered = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(self.call, getattr(self.once, name))

    def call(self, function: Callable[..., Answer], *args: Any, **kwargs: Any) -> Answer:
        deadline, pause = time.monotonic() + _SECONDS, 0.25
        while True:
            try:
                answer = function(*args, **kwargs)
            except (MlflowException, HTTPError) as error:
                if time.monotonic() > deadline or not self._may_pass(error):
                    raise
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self._has_answered = True
                return answer

    def _may_pass(self, error: Exception) -> bool:
        status = status_of(error)
        if isinstance(error, RestException) and "error_code" not in error.json:
            status = _GATEWAY[0]  # JSON, but not MLflow's, and its status is lost
        # A gateway that has never got through stands before a dead server.
        return status == _BUSY or (self._has_answered and status in _GATEWAY)
