"""All that only reads what earlier releases stored: their records, models and dashboards.

A saved model carries the code of its release, so it may lack an attribute or name it otherwise.

- A model of format 1 is registered as it is, with no `probabilities` and no restored codes.
- A model that was saved without a profile of its columns checks nothing when it is served.
  `predict` and `score` make a profile while the study's file still has its rows, and say so if they
  cannot.
- Rows that an older `predict` picked without logging a handout must be marked with `--train-only`.
- An older `embedding` model holds its own code, and works as it did. `finalize` and
  `register --train-on all` check the encoder's revision, pooling, length and prompt against the
  record, and then repeat a fit. Any encoder but the default at `1110a243` then needs the
  `sentence-transformers` extra. They refuse an encoder that has only ONNX weights: use the release
  that made the run, or run the study again with another encoder.
"""

import contextlib
import dataclasses
import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from evaltrack._data.columns import Column
from evaltrack._data.fingerprints import column_hash
from evaltrack._data.labels import plain_labels
from evaltrack._data.names import column_keys
from evaltrack._data.side_tables import NewRows, features_in, read_new_rows
from evaltrack._data.sources import is_named
from evaltrack._data.tables import InputTables
from evaltrack._data.texts import text_kind, trimmed
from evaltrack._digest import digest
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.reading import ReadOptions
from evaltrack._splits.table import Splits

_ADDED_KEYS: dict[str, Any] = {
    "supplied_metric": None,
    "native_labels": None,
    "has_times": False,
    "calibrated": False,
    "thresholds": None,
    "segments": [],
    "empty_rows": [],
    "drift": [],
    "row_history": None,
    "footprint": None,
    "seed": None,
    "seeds": [],
    "items": None,
    "order": [],
    "check": None,
}
# The one view of an experiment in 0.1.0. The links which that release printed open it.
FIRST_VIEW = "leaderboard"
_MARKED_LIST = re.compile("<!-- evaltrack rewrites from here -->(.*?)<!-- to here -->", re.DOTALL)
_OWN_LINE = re.compile(
    r"- \[.*\]\(#/experiments/.*(\*\*|No verdict yet\.)|- The menu of views has more\."
    r"|\*\*Unfold this for each leaderboard .* from the menu above\."
)


def upgraded_facts(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a record.json of any format, with every key of the newest."""
    facts = _ADDED_KEYS | stored
    facts["splits"] = {"carried": False} | facts["splits"]
    facts["tuning"] = facts["tuning"] and {"searched": []} | facts["tuning"]
    facts["options"] = without_fold_test(facts["options"])
    if facts["native_labels"] is None:
        are_truths = facts["labels"] == ["False", "True"] and facts["data"]["source"] is None
        plain = plain_labels(tuple(facts["labels"])).tolist()
        facts["native_labels"] = [False, True] if are_truths else plain
    return facts


def without_fold_test(options: dict[str, Any]) -> dict[str, Any]:
    """A run's or a study file's options. Up to 0.7.0 they could name a test that is gone."""
    is_gone = str(options.get("test")).strip().lower() == "fold"
    return {key: value for key, value in options.items() if key != "test" or not is_gone}


def lacks_time_order(splits: Splits, roles: Collection[str] = ()) -> bool:
    """Whether they follow time, but without the order of the rows, which 0.1.0 did not keep."""
    return splits.rows.times is None and (splits.design.name == "time" or "time" in roles)


def model_definition(params: Mapping[str, str]) -> str:
    """An estimator as code, from a record that lists only the settings of its last step."""
    settings = {key.removeprefix("model."): value for key, value in params.items()}
    kind = settings.pop("estimator", "an estimator")
    return f"{kind}({', '.join(f'{key}={value}' for key, value in settings.items())})"


def dates_as_words(
    hashes: Mapping[str, str], tables: InputTables, columns: dict[str, Column]
) -> dict[str, Column]:
    """The dates that a study with these column `hashes` took for words, as in Google Forms."""
    found: dict[str, Column] = {}
    for key, (name, column) in zip(column_keys(list(columns)), columns.items(), strict=True):
        is_date = column.kind == "date" and key in hashes and name in tables.names
        if is_date and hashes[key] != column_hash(column):
            words = tables.reader.read_as(name, text_kind(trimmed(tables.cells.columns[name])))
            words = tables.with_test_rows(name, words, False, False)
            found |= {name: words} if hashes[key] == column_hash(words) else {}
    return found


def closed_view(view: Mapping[str, Any], now: int) -> dict[str, Any] | None:
    """FIRST_VIEW ranks whatever it finds, so it is kept to the runs so far, and renamed."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        if view["name"] == "Leaderboard":
            state = json.loads(view["state"])
            state["searchFilter"] += f" AND attributes.start_time < {now}"
            return {**view, "name": "Older runs, of any splits", "state": json.dumps(state)}
    return None


def restamped(description: str, stamped: Callable[[str], str]) -> str:
    """An experiment's description in which two comments marked our list, with that `stamped`."""

    def replacement(marked: re.Match[str]) -> str:
        lines = marked[1].splitlines()
        ours = [line for line in lines if _OWN_LINE.fullmatch(line)]
        return "\n".join([stamped("\n".join(ours)), *(line for line in lines if line not in ours)])

    return _MARKED_LIST.sub(replacement, description)


def has_intake(model: Any) -> bool:
    """Whether a saved model types its own rows, as all do but those of 0.1.0."""
    return hasattr(model, "intake")


def has_profile(model: Any) -> bool:
    """Whether it knows its training columns, and respells categories by them, as since 0.5.0."""
    return hasattr(model, "profile")


def rows_without_intake(model: Any, data: Any, options: ReadOptions) -> NewRows:
    """New rows for such a model. It would take the column t for T, so it gets them by position."""
    new = read_new_rows(data, model.kinds, options)
    rows = new.features
    if model.takes == "frame" and not is_named(data):
        rows = features_in(new.written, model.kinds)
    if not any(isinstance(name, int) for name in model.columns):
        rows = rows.set_axis(range(rows.shape[1]), axis=1)
    return dataclasses.replace(new, features=rows)


def predictions_of(answer: Any) -> Predictions:
    """A saved model's answer. Up to 0.6.0 its arrays were `values` and `scores`."""
    if hasattr(answer, "y_pred"):
        return Predictions(answer.y_pred, answer.y_score, answer.probabilities)
    return Predictions(answer.values, answer.scores, answer.probabilities)


def is_unmarked_model(metadata: Mapping[str, Any] | None, folder: Path) -> bool:
    """Whether a release up to 0.4.0 saved it. Those left only `columns`, and their class's name."""
    if "columns" not in (metadata or {}) or not (folder / "model.pkl").is_file():
        return False
    with (folder / "model.pkl").open("rb") as file:
        return b"evaltrack._models.saved" in file.read(1000)


def is_encoder_logged_earlier(
    logged: Mapping[str, str], own: Mapping[str, str], files: Mapping[str, str]
) -> bool:
    """Whether a release up to 0.6.0, which named no library, logged this encoder's params so.

    `files` are the hashes of an encoder's folder, of which those releases counted two.
    """
    if "model.encoder_library" in logged:
        return False
    if files:
        weights = map(files.get, ("onnx/model.onnx", "model.onnx", "model.safetensors"))
        revision = digest(next(filter(None, weights), None), files.get("tokenizer.json"))
        own = {**own, "encoder_revision": revision}
    facts = (f"encoder_{fact}" for fact in ("revision", "pooling", "tokens", "prompt"))
    return all(logged.get(f"model.{fact}") == own.get(fact) for fact in facts)
