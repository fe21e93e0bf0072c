"""Dates as people write them, with or without a time of day."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.numbers import Ambiguous, without_missing
from evaltrack._data.texts import SAMPLE, all_match, factorized, first_cell

_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    r"|\d\d?[-/. ]*[A-Za-z]{3,9}[-/., ]*(?:\d{4}|\d\d)"
    r"|[A-Za-z]{3,9}\.? (?:\d\d?,? )?\d{4}"
)
_ZONE = r"Z|(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?|[+-]\d\d(?::?\d\d)?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:{_ZONE}))?"
_DATE = rf"(?P<day>{_DAY})(?:(?:T|,? +)(?P<clock>{_CLOCK}))?"

_CERTAIN: tuple[str, ...] = ("%Y %m %d", "%Y %m", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y")
_CERTAIN += tuple(form.replace("%b", "%B") for form in _CERTAIN if "%b" in form)
_BY_ORDER = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
# Not functools.cache, which pickles by name: saved models carry this module.
_FITTING: dict[tuple[str, str], list[str]] = {}


def parse_dates(texts: pa.ChunkedArray, order: str | None) -> tuple[np.ndarray, str | None] | None:
    """Trimmed texts as datetime64, in UTC where they name a zone, or None if they are not dates.

    Also dmy or mdy, if the dates themselves allow only that one.
    """
    if not all_match(without_missing(texts[:SAMPLE]), _DATE):
        return None
    texts = without_missing(texts)
    for zone in (None, "UTC"):
        try:
            texts[:SAMPLE].cast(pa.timestamp("us", zone))
            return np.asarray(texts.cast(pa.timestamp("us", zone)).to_numpy()), None
        except pa.ArrowInvalid:
            pass
    if not all_match(texts, _DATE):
        return None
    parts = pc.extract_regex(texts, f"^{_DATE}$")
    day_codes, days = factorized(pc.struct_field(parts, "day"))
    clock_codes, clocks = factorized(pc.struct_field(parts, "clock"))
    dates, shown = _days(days.to_pylist(), order, texts)
    offsets = [_since_midnight(clock) for clock in clocks.to_pylist()]
    if dates is None or None in offsets:
        return None
    # The code of a missing cell is −1, which picks the entry added at the end.
    return (
        np.array([*dates, None], "datetime64[us]")[day_codes]
        + np.array([*offsets, timedelta()], "timedelta64[us]")[clock_codes]
    ), shown


def date_cells(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which cells are dates, each taken alone."""
    days = pc.struct_field(pc.extract_regex(texts, f"^{_DATE}$"), "day")
    real = [
        day
        for day in pc.unique(days).drop_null().to_pylist()
        if _day(day, "dmy") or _day(day, "mdy")
    ]
    return pc.if_else(pc.is_null(texts), None, pc.is_in(days, pa.array(real, days.type)))


def _days(
    days: list[str], order: str | None, texts: pa.ChunkedArray
) -> tuple[list[datetime] | None, str | None]:
    readings = {}
    for candidate in _BY_ORDER:
        reading = []
        for day in days:
            if (parsed := _day(day, candidate)) is None:
                break
            reading.append(parsed)
        else:
            readings[candidate] = reading
    if len(readings) < 2 or readings["dmy"] == readings["mdy"]:
        return next(iter(readings.values()), None), min(readings) if len(readings) == 1 else None
    if order:
        return readings[order], None
    if all("." in day for day in days):  # nobody writes the month first with dots
        return readings["dmy"], None
    unclear = next(day for day in days if _day(day, "dmy") != _day(day, "mdy"))
    raise Ambiguous(
        f"has {first_cell(texts, pc.starts_with(texts, unclear))}, which could be day first or "
        "month first.",
        "Say which with --date-order dmy or --date-order mdy.",
        "Write it with the year first, as in 2023-10-02.",
    )


def _day(text: str, order: str) -> datetime | None:
    words = " ".join(re.findall(r"\d+|[a-z]+", text.lower())).replace("sept ", "sep ")
    for form in _forms(re.sub(r"[a-z]+", "a", re.sub(r"\d", "0", words)), order):
        try:
            return datetime.strptime(words, form)
        except ValueError:
            pass
    return None


def _forms(shape: str, order: str) -> list[str]:
    """Only the formats that could fit: strptime is slow when it is given many in turn."""
    fields = {"%Y": "0000", "%y": "00", "%m": "00?", "%d": "00?", "%b": "a", "%B": "a"}
    if (shape, order) not in _FITTING:
        _FITTING[shape, order] = [
            form
            for form in (*_CERTAIN, *_BY_ORDER[order])
            if re.fullmatch(" ".join(fields[field] for field in form.split()), shape)
        ]
    return _FITTING[shape, order]


def _as_offset(zone: re.Match[str]) -> str:
    return f"{zone[1]}{zone[2]:0>2}:{zone[3] or '00'}"


def _since_midnight(clock: str) -> timedelta | None:
    from dateutil import parser

    midnight = datetime(2000, 1, 1)
    # dateutil would take GMT+2 as POSIX does, for two hours behind.
    clock = re.sub(r"(?:UTC|GMT)([+-])(\d\d?)(?::?(\d\d))?$", _as_offset, clock)
    try:
        moment = parser.parse(clock, default=midnight) if clock else midnight
        return moment.replace(tzinfo=None) - midnight - (moment.utcoffset() or timedelta())
    except ValueError:
        return None
