"""What was scored on the held-out rows, and what else they have scored."""

from collections.abc import Iterator

from evaltrack._comparison.comparison import Comparison
from evaltrack._record.record import Record
from evaltrack._report.methods.data import ALL
from evaltrack._warnings import Caution, only
from evaltrack._words import counted, listed


def sentences(comparison: Comparison) -> Iterator[str]:
    fitted = [each for each in comparison.records if not each.baseline and each.train is not None]
    yield from _final_fits(fitted)
    yield from _history(comparison, fitted)
    if comparison.refitted_on_all:
        yield (
            f"For later use, we refitted {listed(comparison.refitted_on_all, ALL)} on all labelled "
            "rows; that fit has no score of its own."
        )
    yield from _resampling(fitted)


def _final_fits(fitted: list[Record]) -> Iterator[str]:
    ways: dict[tuple[bool, bool], list[str]] = {}
    for record in fitted:
        if record.held_out is not None:
            votes = record.is_ensemble
            ways.setdefault((bool(record.options.get("sealed")), votes), []).append(record.name)
    for (was_sealed, votes), names in ways.items():
        who = "every model" if len(names) == len(fitted) > 1 else listed(names, ALL)
        if was_sealed:
            yield f"After cross-validation, we chose {who} to be scored on the held-out set."
        if votes:
            yield (
                f"The final model of {who} was the ensemble of its folds' fits, which we scored "
                "on the held-out set beside one fit on all the training rows."
            )
        else:
            yield (
                f"We fitted {who} on all the training rows, and scored that fit on the held-out "
                "set."
            )


def _history(comparison: Comparison, fitted: list[Record]) -> Iterator[str]:
    looks = comparison.held_out_looks
    scored = {r.config for r in comparison.records if not r.baseline and r.held_out is not None}
    sealed = [record.name for record in fitted if record.sealed]
    if sealed and not scored and not looks:
        yield "The held-out set was sealed, and has not been scored."
    elif sealed and not scored:
        yield (
            "None of these runs was scored on the held-out set, but other studies had scored "
            f"{counted(looks or 0, 'model configuration')} on those rows."
        )
    elif looks:
        yield f"In all, the held-out rows had scored {counted(looks, 'model configuration')}."
    if only(comparison.notices, Caution.HELD_OUT_CHANGED):
        yield "Other studies had split this data differently, and trained on some of those rows."


def _resampling(fitted: list[Record]) -> Iterator[str]:
    def sizes(counts: Iterator[int]) -> str:
        return listed([f"{count:,}" for count in sorted(set(counts) - {0})])

    refitted = "models were refitted on {} resamples of the training rows, and scored on "
    left_out = refitted + "the rows that each draw left out"
    if drawn := sizes(len(record.bootstrap) for record in fitted):
        yield f"For the refit bootstrap, {refitted.format(drawn)}the held-out set."
    if drawn := sizes(r.options.get("bootstrap", 0) for r in fitted if r.sealed and r.left_out):
        yield f"For the refit bootstrap of sealed models, {left_out.format(drawn)}."
    if drawn := sizes(r.options.get("out_of_bag", 0) for r in fitted if r.on_training):
        yield f"For the .632+ estimate (Efron and Tibshirani, 1997), {left_out.format(drawn)}."
