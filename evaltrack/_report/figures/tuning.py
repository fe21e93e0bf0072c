"""Each tuning candidate's score, and how often the folds chose it."""

import numpy as np

from evaltrack._metrics.metric import Metric
from evaltrack._record.record import Tuning
from evaltrack._report.figures.chart import Chart, Key, line_style, rows_chart
from evaltrack._report.figures.ranges import ranges_chart
from evaltrack._report.text import short_names
from evaltrack._report.wording import measure, tuning_caution

_MOST_CANDIDATES = 25


def tuning_chart(title: str, tuning: Tuning, metric: Metric, colour: str) -> Chart:
    if tuning.searched:
        return ranges_chart(title, tuning, metric, colour)
    candidates = tuning.candidates
    scores = candidates["score"].to_numpy(float)
    is_final = np.arange(len(scores)) == tuning.final
    shown = np.sort(np.lexsort((-metric.sign * scores, ~is_final))[:_MOST_CANDIDATES])
    subtitle = f"In brackets: how often it was chosen. {tuning_caution(tuning)}"
    if len(shown) < len(scores):
        subtitle += f" The best {len(shown)} of {len(scores):,} candidates."
    values = short_names(candidates["values"].iloc[shown].tolist(), 48)
    times = candidates["times_chosen"].iloc[shown]
    names = [f"{text} ({count:g}×)" for text, count in zip(values, times, strict=True)]
    keys = [Key("final values", colour, "", "o"), Key("other candidates", colour, "", "o", True)]
    chart, axes = rows_chart(title, subtitle, names, measure(metric), keys)
    for key, chosen in zip(keys, (is_final[shown], ~is_final[shown]), strict=True):
        axes.plot(scores[shown][chosen], np.flatnonzero(chosen), ms=6, **line_style(key))
    return chart
