"""The methods section of a coded corpus."""

from collections.abc import Iterator

from evaltrack._corpus.coding import Coding
from evaltrack._corpus.confusions import DRAWS
from evaltrack._corpus.differences import MOST_PAIRED
from evaltrack._corpus.shares import ADJUSTED, CODED, FEWEST_IN_PART, POWERED, Shares
from evaltrack._record.record import Record
from evaltrack._report.methods import data, history, models
from evaltrack._report.methods.references import with_references
from evaltrack._version import __version__
from evaltrack._words import counted

_WEIGHTS = {
    "sampling": "The coded rows were weighted by {}, as survey weights.",
    "either": "The corpus did not show whether {} held survey weights, so each interval covers "
    "both cases.",
    "unused": "The study's weights ({}) shaped the model, but not the shares.",
}


def corpus_methods(coding: Coding, record: Record, source: str) -> str:
    """Blank lines part its paragraphs."""
    software = f"The analysis was made with evaltrack {__version__}."
    return with_references(
        [_study(coding, record, source), _shares(coding, record), _cut(coding), [software]]
    )


def _study(coding: Coding, record: Record, source: str) -> Iterator[str]:
    rows = record.splits.rows
    yield (
        f"We coded the corpus ({source}) for {rows.target} ({len(rows.labels):,} classes) "
        f"with the model {record.name}, from a study of {len(rows):,} coded rows "
        f"({record.data.name})."
    )
    yield from history.sentences(record.splits)
    yield models.estimator(record)
    yield from data.features([record])
    yield from models.encodings([record])
    yield from data.design(record.splits, [record])
    if coding.blank:
        yield f"We left out {counted(coding.blank, 'row')} of the corpus with nothing to read."


def _shares(coding: Coding, record: Record) -> Iterator[str]:
    if (whole := coding.shares) is None:
        return
    if whole.method == CODED:
        yield f"All {whole.rows:,} rows had been coded, so the shares are those of their codes."
        if coding.history["revised"]:
            yield "Each interval reaches from the share before the review to that after it."
    else:
        yield from _estimates(coding, whole)
    if coding.weights:
        yield _WEIGHTS[coding.weights].format(record.data.roles.get("weight"))
    for by, parts in coding.parts_by_column.items():
        methods = [part.shares.method for part in parts]
        ways = {
            POWERED: f"prediction-powered, from their own {FEWEST_IN_PART} or more random rows",
            ADJUSTED: f"adjusted, which assumes that a class looks the same whatever its {by}",
            CODED: "coded throughout",
        }
        used = [
            f"{n:,} {'was' if n == 1 else 'were'} {way}"
            for key, way in ways.items()
            if (n := methods.count(key))
        ]
        yield f"Of the {counted(len(parts), 'value')} of {by}, {'; '.join(used)}."
    if len(coding.differences):
        is_cut = any(len(parts) > MOST_PAIRED for parts in coding.parts_by_column.values())
        yield (
            f"Each pair of {'neighbouring ' * is_cut}values was compared in each class, by joining "
            "the two intervals (Zou and Donner, 2008), "
            "widened for the luck of which rows each value has. Tests were two-sided, with Holm's "
            "correction (Holm, 1979) within each column."
        )
    if whole.method != CODED:
        yield (
            "The 95% intervals are for the shares that the coders would find in these rows. They "
            "leave out the coders' own mistakes, and are not adjusted for multiple comparisons."
        )


def _estimates(coding: Coding, whole: Shares) -> Iterator[str]:
    yield (
        "Counting a model's predictions is biased (Forman, 2008; Hopkins and King, 2010), so we "
        f"corrected the class shares of the {whole.rows:,} rows by the model's answers on "
        f"{coding.checked:,} random coded rows, each from a fit that it did not train."
    )
    if whole.method == POWERED:
        yield (
            "The estimates are prediction-powered (Angelopoulos et al., 2023), and assume that "
            "those rows were drawn at random from the corpus."
        )
    else:
        yield (
            "The estimates are the mix of classes whose mean calibrated scores come closest to the "
            "corpus's, and assume that each class looks there as it does in those rows."
        )
    yield f"Their uncertainty is from {DRAWS} Bayesian resamples of the coded rows (Rubin, 1981)."
    if whole.coded:
        yield f"The {counted(whole.coded, 'row')} that the study had count by their codes."


def _cut(coding: Coding) -> Iterator[str]:
    if found := coding.handover:
        yield (
            "Rows were ranked by the lead of the predicted class (after Hillard, Purpura and "
            "Wilkerson, 2008), and left to the model for as long as a lower confidence bound "
            "(Clopper and Pearson, 1934) on the accuracy of the random coded rows above the cut, "
            f"each answered by a fit that it did not train, stayed at {100 * found.target:g}% or "
            f"more. That left {counted(found.left_to_model, 'row')} to the model, and "
            f"{found.remaining:,} for people."
        )
