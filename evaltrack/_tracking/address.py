"""Where the tracker is. Importing this module is quick."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from evaltrack._errors import InputError
from evaltrack._secrets import redact

_SQLITE = "sqlite:///"
_WITH_LOGIN = re.compile(r"(?P<scheme>https?://)(?P<user>[^:/]*):(?P<password>.*)@(?P<rest>[^@]*)")


@dataclass(frozen=True)
class Address:
    """Where a tracker is, with its login kept apart."""

    uri: str = field(repr=False)  # a database's may hold its password
    file: Path | None = None  # of a SQLite store
    login: tuple[str, str] | None = field(default=None, repr=False)
    was_given: bool = False  # as an option, so that later commands need it too

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def is_databricks(self) -> bool:
        return self.uri.partition("://")[0] == "databricks"

    def check_experiment_name(self, name: str) -> None:
        if self.is_databricks and not name.startswith("/"):
            raise InputError(
                "On Databricks an experiment's name is a path in the workspace. Give --experiment "
                + shlex.quote(f"/Users/you@example.com/{name}")
                + "."
            )

    @property
    def shown(self) -> str:
        return redact(self.uri)

    @property
    def flags(self) -> str:
        return f" --tracking-uri {shlex.quote(self.shown)}" if self.was_given else ""


def locate(given: str | None, folder: Path | None = None) -> Address:
    """A relative SQLite path starts from `folder`, or from the working folder."""
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or _SQLITE + "mlflow.db"
    if "://" not in uri and uri.endswith((".db", ".sqlite")):
        uri = _SQLITE + uri
    if uri.startswith(_SQLITE):
        path, mark, query = uri.removeprefix(_SQLITE).partition("?")
        file = ((folder or Path.cwd()) / Path(unquote(path)).expanduser()).resolve()
        escaped = file.as_posix().replace("%", "%25").replace("?", "%3F")
        return Address(_SQLITE + escaped + mark + query, file, was_given=bool(given))
    if uri.startswith("file:") or not ("://" in uri or uri == "databricks"):
        raise InputError(
            "The tracking URI names no database or server, and MLflow no longer keeps runs in a "
            "folder. Use sqlite:///mlflow.db, or an address such as http://localhost:5000."
        )
    if found := _WITH_LOGIN.fullmatch(uri):
        # MLflow quotes the URI in its errors, so it never gets to see the password there.
        login = unquote(found["user"]), unquote(found["password"])
        return Address(found["scheme"] + found["rest"].rstrip("/"), None, login, bool(given))
    return Address(uri.rstrip("/"), was_given=bool(given))
