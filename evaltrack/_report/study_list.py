"""The studies of a store as plain lines, which `grep` and `head` can cut."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from evaltrack._display.blocks import in_columns
from evaltrack._display.numbers import number
from evaltrack._display.text import shortened, visible

_HEAD = ("id", "date", "user", "experiment", "data", "design", "best", "score", "state")
_PARTS = {"cv": "cv", "held_out": "held-out"}


def study_table(studies: Sequence[dict[str, Any]]) -> str:
    if not studies:
        return "There are no studies. Start with `evaltrack run`."
    return "\n".join(in_columns([_HEAD, *map(_cells, studies)]))


def _cells(study: dict[str, Any]) -> tuple[str, ...]:
    score = ""
    if study["score"] is not None:
        score = f"{_PARTS[study['part']]} {study['metric']} {number(study['score'])}"
    states = [state for state in ("unfinished", "sealed") if study[state]]
    return (
        study["run_id"][:8],
        f"{datetime.fromisoformat(study['started']).astimezone():%Y-%m-%d %H:%M}",
        *(shortened(study[key] or "", 24) for key in ("user", "experiment", "data")),
        visible(study["design"] or ""),
        shortened(study["best"] or "", 30),
        visible(score),
        visible(", ".join(states + (study["registered"] or []))),
    )
