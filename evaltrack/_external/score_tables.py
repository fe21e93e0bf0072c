"""A table of scores, as `compare --scores` reads it. Nothing here imports mlflow.

Every column is a model, but for these optional ones. `split`, or `fold`, names the split, and
`repeat`, `repetition`, `seed` and `run` may stand beside it. `dataset` names the data set; add
`dataset_id` where two share a name.

- Every split counts, as in the corrected t-test for repeated folds (Bouckaert and Frank 2004). It
  is a little too sure of unstable learners on many repeats (`repeated-splits`). With the
  predictions, `import` gives the rows test.
- Scores of single items belong in `--items`. A table is refused as such if every score is a pass or
  a fail or, with no `split`, if it has a column such as `item` or over 200 lines.
- Scores that all lie between 0 and 1 are taken as shares, which sets the default region and cuts
  the intervals. Name the `--metric` if they are not.
- With several data sets, each one's score is its mean over the splits that every model has. With
  `--test-ratio`, `datasets.pairs` also tests the pairs within each.
- An empty cell is a missing score, and each pair uses the splits that both have.
- Lines and columns with no score, and lines named `mean`, `std` and the like, never count: they are
  left out with a note, or refused.
- A split that occurs twice or has no name, and a column that only counts the lines, are refused. In
  a table with no `split` or `dataset` column, so is a closing line that holds the others' means.

**Which way is better.** For `--scores` and `--foreign`, the `--metric` says it: lower for a name
such as `val_logloss`, `nll` or `rmse`, and higher for `val_acc`, `f1_macro` or `neg_mse`. Any other
name, such as `fid` or `error_reduction`, needs `--higher-is-better` or `--lower-is-better`. So does
a loss whose values are all negative. A table with no `--metric` holds scores, of which higher is
better, unless its file or all its columns are named like a loss: then it asks too.
"""

import dataclasses
import math
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._comparison.of_records import model_named
from evaltrack._comparison.of_scores import compare_scores, describe_seeds
from evaltrack._data.cells import spell
from evaltrack._data.names import fold_name
from evaltrack._data.side_tables import read_table
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._metrics.direction import higher_is_better_by_name, names_a_loss
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scoring import refuse_contradiction
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.groups import CompareOptions
from evaltrack._options.recorded import command_line, recorded_options

_DATASET = ("dataset", "datasetid")
_SEED = ("repeat", "repetition", "seed", "seeds", "randomseed", "randomstate", "run")
_SPLIT = ("split", "fold", *_SEED, "unnamed:0")
_SUMMARY = re.compile(
    r"(overall |grand )?(mean|average|avg|median|std|stdev|sd|se|sem|var|variance|min|max|sum"
    r"|totals?|overall|count|standard (deviation|error))\.?( ?(dev|err|rank|score)s?\.?)?:?",
    re.IGNORECASE,
)
_ITEM = re.compile(r"(item|question|problem|example|sample|doc|case)(id|no)?|(task|prompt|row)id")
_PASS_OR_FAIL = {
    "0",
    "1",
    *(
        f(w)
        for w in ("true", "false", "yes", "no", "pass", "fail")
        for f in (str, str.title, str.upper)
    ),
}
_FEW_LINES, _MOST_UNNAMED = 10, 200
_MOST_MODELS = 200


def compare_table(options: CompareOptions) -> Comparison:
    scores, datasets, seeds = _read_scores(options)
    metric, against = bare_metric(options, scores), model_named(options.against, list(scores))
    title = Path(options.scores).name if isinstance(options.scores, str | os.PathLike) else "scores"
    if datasets.nunique() > 1:
        options = dataclasses.replace(options, test_ratio=None) if seeds else options
        comparison = _over_datasets(scores, datasets, metric, against, options)
    elif seeds:
        comparison = describe_seeds(title, scores, metric, options, seeds)
    else:
        if options.test_ratio is None:
            raise InputError(
                "Give --test-ratio, the test rows ÷ training rows of a split: 1/9 for ten folds, "
                "1/4 for five. If each line is a data set, name its column `dataset` instead."
            )
        comparison = compare_scores(title, scores, metric, options.test_ratio, options, against)
    command = command_line(["compare"], recorded_options(options))
    return comparison.placed(command=command)


def _read_scores(options: CompareOptions) -> tuple[pd.DataFrame, pd.Series, str | None]:
    """A line for each split and a column for each model; each line's data set; and the column
    that numbers the lines, if it does not say that they are splits."""
    source = options.scores
    if isinstance(source, pd.DataFrame) and any(fold_name(n) in _SEED for n in source.index.names):
        source = source.reset_index()
    table = read_table(source, options, as_text=(*_DATASET, *_SPLIT))
    for line in table.notes:
        note(line)
    dataset_keys, split_keys = (
        [name for key in known for name in table.frame if fold_name(name) == key]
        for known in (_DATASET, _SPLIT)
    )
    keys = [*dataset_keys, *split_keys]
    _refuse_items(table.frame, keys)
    frame = _only_splits(_without_remarks(table.frame, keys), keys)
    scores = _checked(frame.drop(columns=keys), table.kinds)
    if not keys:
        _refuse_line_of_means(scores)
    datasets = _dataset_names(frame[dataset_keys])
    _check_places(frame[split_keys].dropna(axis=1, how="all"), datasets)
    varying = [name for name in split_keys if frame[name].nunique() > 1]
    seeds = [name for name in varying if fold_name(name) in _SEED]
    has_splits = any(fold_name(name) in ("split", "fold") for name in varying)
    return scores, datasets, None if has_splits or not seeds else seeds[0]


def _refuse_items(frame: pd.DataFrame, keys: list[str]) -> None:
    """Items are not splits: as such, even the widest gap would be undecided."""
    others = frame.drop(columns=keys)
    ids = [name for name in others if _ITEM.fullmatch(fold_name(name))]
    cells = others.drop(columns=ids)
    passes = [
        name
        for name, own in cells.items()
        if own.count() and set(map(spell, own.dropna().unique())) <= _PASS_OR_FAIL
    ]
    numbers = cells.select_dtypes("number").columns.difference(passes)
    if ids and not keys:
        sign = f"it has a column {ids[0]!r}"
    elif passes and numbers.empty and len(frame) > _FEW_LINES:
        sign = "every score is a pass or a fail"
    elif not keys and len(frame) > _MOST_UNNAMED:
        sign = f"it has {len(frame):,} lines, and no column `split`"
    else:
        return
    raise InputError(
        f"This table has scores of single items, not of splits: {sign}. Give it to --items, with "
        "--id COL, and if it is long with --system COL --value COL."
    )


def _without_remarks(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Columns of words are dropped, unless they may be what tells the lines apart."""
    if not keys or frame[keys].dropna(how="all").duplicated().any():
        return frame
    cells = {name: column.dropna() for name, column in frame.drop(columns=keys).items()}
    remarks = [
        name
        for name, column in cells.items()
        if len(column) and not column.astype(str).str.match(r"\W*(\d|inf$)").any()
    ]
    if remarks:
        note(f"Left out, as they hold words and no score: {examples(remarks)}.")
    return frame.drop(columns=remarks)


def _only_splits(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The table without its empty lines, and without summaries such as a line of means."""
    is_empty = frame.drop(columns=keys).isna().all(axis=1)
    if is_empty.all():
        raise InputError("The table holds no scores. It needs a column for each model.")
    if is_empty.any():
        note(f"Left out {is_empty.sum():,} of {len(frame):,} lines, which have no score.")
    frame = frame[~is_empty]
    for key in keys:
        is_summary = frame[key].map(lambda name: bool(_SUMMARY.fullmatch(str(name)))).astype(bool)
        if is_summary.any():
            note(f"Left out, as summary lines: {examples(frame[key][is_summary].unique())}.")
            frame = frame[~is_summary]
    return frame


def _checked(scores: pd.DataFrame, kinds: dict) -> pd.DataFrame:
    if empty := [name for name, column in scores.items() if column.isna().all()]:
        note(f"Left out, as they have no score: {examples(empty)}.")
        scores = scores.drop(columns=empty)
    for name, column in scores.items():
        if kinds[name] != "number":
            odd = column[pd.to_numeric(column, errors="coerce").isna()].dropna()
            raise InputError(
                f"The column {name!r} is taken as a model, but holds more than scores: "
                f"{examples((odd if len(odd) else column).unique(), 3)}. Only `dataset` and "
                "`split` may hold names."
            )
        values = column.to_numpy(float)
        if np.isinf(values).any():
            raise InputError(f"The column {name!r} holds an infinite score. Empty that cell.")
        if len(values) > 3 and values[0] in (0, 1) and (np.diff(values) == 1).all():
            raise InputError(
                f"The column {name!r} is taken as a model, but only counts the lines. "
                "Name it `split`, or remove it."
            )
    if not 2 <= scores.shape[1] <= _MOST_MODELS:
        raise InputError(
            f"A table of scores needs a column for each of 2 to {_MOST_MODELS} models, and this "
            f"has {scores.shape[1]:,}."
        )
    return scores.astype(float)


def _refuse_line_of_means(scores: pd.DataFrame) -> None:
    """With no names, only its values show it. A line of deviations may follow it."""
    for place in range(max(3, len(scores) - 2), len(scores)):
        above, line = scores.iloc[:place], scores.iloc[place]
        decimals = max(len(np.format_float_positional(x).partition(".")[2]) for x in line)
        gaps = (above.mean() - line).abs()
        # Where the scores hardly vary, any line is near their mean.
        if (
            gaps <= np.minimum(0.51 * 10.0 ** -min(decimals, 9), above.std() / 10)
        ).all() and above.std().any():
            raise InputError(
                f"Line {place + 1} of the scores is the mean of those above it. Remove it or, if "
                "it is a split, number the lines in a column `split`."
            )


def _check_places(splits: pd.DataFrame, datasets: pd.Series) -> None:
    """A line that is counted twice, or is no split, would change every p."""
    if not splits.shape[1]:
        return
    if unnamed := int(splits.isna().all(axis=1).sum()):
        raise InputError(
            f"{unnamed:,} of {len(splits):,} lines have scores but no {splits.columns[0]!r}. "
            "Fill it in, or remove the line if it sums up the others."
        )
    places = splits.assign(dataset=datasets)
    if len(doubled := places[places.duplicated()]):
        raise InputError(
            f"The table has {len(doubled):,} lines that repeat a data set and split, first "
            f"{examples(filter(None, doubled.iloc[0].dropna()))}. Give each line a split of its "
            "own, or each data set a `dataset_id`."
        )


def _dataset_names(columns: pd.DataFrame) -> pd.Series:
    """Where a name and an id are both given, the id tells data sets of one name apart."""
    if not columns.shape[1]:
        return pd.Series("", index=columns.index)
    if columns.isna().any(axis=None):
        raise InputError("Some lines of the table name no data set. Fill in every line.")
    name, key = columns.iloc[:, 0], columns.iloc[:, -1]
    return name.where(key.groupby(name).transform("nunique") == 1, name + " (" + key + ")")


def _over_datasets(
    scores: pd.DataFrame,
    datasets: pd.Series,
    metric: Metric,
    against: str | None,
    options: CompareOptions,
) -> Comparison:
    groups = scores.groupby(datasets, sort=False)
    within = {}
    for name, own in groups:
        if options.test_ratio is not None and len(own) > 1:
            within[name] = list(
                compare_scores(name, own, metric, options.test_ratio, options, against).pairs
            )
    # Means over different splits could not be compared.
    complete = scores.where(scores.notna().all(axis=1), axis=0)
    means = complete.groupby(datasets, sort=False).mean()
    return compare_datasets(means, metric, options, against, within)


def bare_metric(options: CompareOptions, scores: pd.DataFrame) -> Metric:
    """What is known of scores that evaltrack did not compute."""
    name = options.metric or "score"
    lowest, highest = scores.min(axis=None), scores.max(axis=None)
    known = built_in_metrics().get(re.sub(r"^(test|val|valid|cv)[_/]", "", name.lower()))
    higher = known.higher_is_better if known else higher_is_better_by_name(name)
    source = Path(options.scores).stem if isinstance(options.scores, str | os.PathLike) else ""
    if options.metric is None and (all(map(names_a_loss, scores)) or names_a_loss(source)):
        higher = None
    # A loss that is never above 0 may have been negated, as scikit-learn's scorers do.
    if higher is False and lowest < 0 and highest <= 0:
        higher = None
    elif known is not None:
        refuse_contradiction(name, known.higher_is_better, options)
        if known.low <= lowest and highest <= known.high:
            return dataclasses.replace(known, name=name)
        if known.on_unit_scale and known.low == 0 <= lowest and highest <= 100:
            return dataclasses.replace(known, name=name, high=100)  # in percent
    is_loss = higher is False
    if options.direction is not None:
        higher = options.direction
    elif higher is None:
        raise InputError(
            f"Is a higher or a lower {name} better? Give --higher-is-better or --lower-is-better."
        )
    else:
        note(
            "Taking higher scores as better; see --lower-is-better."
            if higher
            else f"Taking {name} as a loss."
        )
    if lowest >= 0 and highest <= 1 and not is_loss:
        return Metric(name, name, higher, 0, 1)
    return Metric(name, name, higher, 0 if is_loss and lowest >= 0 else -math.inf)
