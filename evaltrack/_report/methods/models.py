"""The estimators, the features that they saw, and the search for their settings."""

from collections.abc import Iterator

from evaltrack._comparison.comparison import Comparison
from evaltrack._record import legacy
from evaltrack._record.record import Record, Tuning
from evaltrack._report.methods.data import ALL
from evaltrack._splits.table import Splits
from evaltrack._words import counted, listed

_MOST_CANDIDATES = 12
_ENCODER_FACTS = ("", "_revision", "_pooling", "_tokens")
_ENCODINGS = {
    "text": "texts became sublinear TF-IDF weights of their lower-cased words, the words' first "
    "five letters and pairs of words (with over 200 training rows, of the terms in at least two)",
    "category": "categories were one-hot encoded",
    "number": "numbers were standardised, and missing ones set to the mean and flagged",
    "date": "dates became days, and the phases of the year, the week and the day",
}


def sentences(comparison: Comparison) -> Iterator[str]:
    records = [r for r in comparison.records if not (r.baseline or comparison.has_items)]
    fitted = [record for record in records if record.train is not None]
    yield from map(estimator, fitted[:ALL])
    yield from encodings(fitted)
    yield from _encoders(fitted)
    for record in fitted[:ALL]:
        if record.tuning is not None:
            yield from _search(record, record.tuning, record.splits)
    if imported := [
        record.name
        for record in records
        if record.train is None and "model.uri" not in record.params
    ]:
        yield f"The predictions of {listed(imported, ALL)} were made elsewhere."
    if loaded := [
        f"{each.name} ({each.params['model.uri']})"
        for each in records
        if "model.uri" in each.params
    ]:
        yield f"We loaded the fitted {listed(loaded, ALL)}, and applied each to the rows."
    if failed := [entry.name for entry in comparison.entries if entry.failure]:
        yield f"Left out because they failed: {listed(failed, ALL)}."


def estimator(record: Record) -> str:
    definition = record.params.get("model.definition")
    if definition and record.tuning is not None:
        definition += ", with its final values"
    return f"The model {record.name} was {definition or legacy.model_definition(record.params)}."


def encodings(records: list[Record]) -> Iterator[str]:
    styles = {each.name: style for each in records if (style := each.params.get("model.features"))}
    kinds = {kind for each in records if each.name in styles for kind in each.data.kinds.values()}
    if not (used := [text for kind, text in _ENCODINGS.items() if kind in kinds]):
        return
    whose = "" if len(styles) == len(records) else f", for {listed(list(styles), ALL)}"
    yield f"Within each fit{whose}, {'; '.join(used)}."
    dense, counts = ([n for n, own in styles.items() if own == s] for s in ("dense", "counts"))
    if dense and "text" in kinds:
        yield f"For {listed(dense, ALL)}, over 100 terms were reduced to 100 by truncated SVD."
    if counts and kinds & {"number", "date"}:
        yield f"For {listed(counts, ALL)}, numbers were instead cut into up to ten equal bins."


def _encoders(records: list[Record]) -> Iterator[str]:
    users: dict[tuple[str, ...], list[str]] = {}
    for record in records:
        if "model.encoder" in record.params:
            facts = tuple(record.params[f"model.encoder{part}"] for part in _ENCODER_FACTS)
            users.setdefault(facts, []).append(record.name)
    for (encoder, revision, pooling, tokens), names in users.items():
        yield (
            f"For {listed(names, ALL)}, each text's first {tokens} tokens also became a vector of "
            f"length 1, by the frozen sentence encoder {encoder} (revision {revision[:12]}, "
            f"{pooling} pooling). Within each fit, the vectors were centred, scaled to a mean "
            "squared length of 1, and put beside the other features."
        )


def _search(record: Record, tuning: Tuning, splits: Splits) -> Iterator[str]:
    candidates, final = tuning.candidates, tuning.candidates.iloc[tuning.final]
    tried = "; ".join(candidates["values"]) if len(candidates) <= _MOST_CANDIDATES else record.spec
    if tuning.searched and record.spec:
        tried = f"spread evenly over the ranges of {record.spec}"
    yield (
        f"For {record.name}, {counted(len(candidates), 'candidate')}"
        f"{f' ({tried})' if tried else ''} competed on {record.scoring.metric.title}, and one was "
        f"chosen {splits.design.tuning_method}."
    )
    if tuning.raced:
        yield (
            "The candidates were raced (after Kuhn, 2014): one was dropped once its expected gain "
            "over the leader fell below 5% of the standard error of the leader's score."
        )
    if len(splits.folds) < 2:
        yield f"The choice was {final['values']}."
        return
    times = int(final["times_chosen"])
    yield (
        "Its cross-validated score is that of this whole procedure. Its final values "
        f"({final['values']}) are those that scored best over "
        f"{'all the inner' if tuning.raced else 'the outer'} folds; {times or 'none'} "
        f"of the {len(splits.folds)} inner searches chose them."
    )
