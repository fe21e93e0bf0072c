"""`finalize` and `register`: a study's model, scored on the held-out set and put to use."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaltrack._commands.command import RUN, Command, Reply
from evaltrack._errors import InputError
from evaltrack._options import values
from evaltrack._options.declare import operand, option
from evaltrack._options.groups import FINAL, REGISTRY, RefitOptions
from evaltrack._tracking.store import Store

if TYPE_CHECKING:
    from evaltrack._report.report import Report


def _name(value: Any) -> str:
    name = values.text(value)
    is_plain = name.isprintable() and name == name.strip() and not name.startswith("..")
    if not is_plain or name == "." or len(name) > 256 or set(name) & set("/:@?#%\\"):
        raise ValueError("It must fit in models:/NAME@ALIAS: up to 256 characters, no / : @ ? # %.")
    return name


def _alias(value: Any) -> str:
    alias = values.text(value)
    if not re.fullmatch(r"(?!(?i:latest|v\d+)\Z)[\w-]{1,255}", alias):
        raise ValueError("Use letters, digits, _ and -. MLflow reserves latest, v1, v2 and so on.")
    return alias


@dataclass(frozen=True, kw_only=True)
class Finalize(Command["Report"], RefitOptions):
    """Refit a sealed run, and score the held-out set."""

    word = "finalize"
    examples = ("finalize boosting",)

    run: str = operand(RUN)
    train_on: str = option(
        FINAL,
        "ROWS",
        "What the saved model is fitted on: training (default), or all the labelled rows.",
        values.one_of("training", "all"),
        "training",
    )

    def perform(self, store: Store) -> "Report":
        from evaltrack._studies.finalize import finalize_run

        store.tracker.require_recent_server()
        return finalize_run(store.tracker, *store.load(self.run), self, self.train_on == "all")


@dataclass(frozen=True, kw_only=True)
class Register(Command[Reply], RefitOptions):
    """Make a run's model a version in MLflow's model registry."""

    word = "register"
    examples = ("register boosting --name churn --alias champion --train-on all",)

    run: str = operand(RUN)
    name: str | None = option(REGISTRY, "NAME", "The registered model; made if it is new.", _name)
    alias: str | None = option(REGISTRY, "ALIAS", "Point this alias at the version.", _alias)
    train_on: str | None = option(
        FINAL,
        "ROWS",
        "What the version is fitted on: training (default), or all the labelled rows.",
        values.one_of("training", "all"),
    )

    def check(self) -> None:
        if not self.name:
            raise InputError(
                "`register` needs --name NAME, the registered model to add a version to."
            )

    def perform(self, store: Store) -> Reply:
        tracker, name, alias = store.tracker, str(self.name), self.alias
        from evaltrack._studies.register import form_to_register, register_model
        from evaltrack._tracking.versions import require_usable_registry

        require_usable_registry(tracker)
        tracker.require_recent_server()
        run, record = store.load(self.run)
        form = form_to_register(run, record, self.train_on, bool(store.finder.uri_of(self.run)))
        number, is_new = register_model(tracker, run, record, self, form, name=name, alias=alias)
        facts = {
            "uri": f"models:/{name}/{number}",
            "name": name,
            "version": number,
            "alias": alias,
            "created": is_new,
            "run_id": run.id,
            "model": record.name,
            "train_on": "all" if form == "all" else "training",
        }
        state = f"{'is now' if is_new else 'was already'} {facts['uri']}"
        state += f", with the alias {alias}" * bool(alias)
        return Reply(facts, f"{record.name!r} ({run.id[:8]}) {state}.")
