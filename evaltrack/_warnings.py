"""Every warning, with its code, its meaning and its page. docs/warnings.md is made from this."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notice:
    """One warning about one result."""

    code: str  # a stored run may have one that `Caution` lacks
    message: str  # it is uploaded, so it quotes no feature's value
    private: str | None = field(default=None, compare=False)  # one that does, for the terminal

    def __str__(self) -> str:
        return f"Warning ({self.code}): {self.message}"

    def in_private(self) -> "Notice":
        return Notice(self.code, self.private or self.message)

    def document(self) -> dict[str, str | None]:
        link = next((f"docs/{each.link}" for each in Caution if each.code == self.code), None)
        return {"code": self.code, "message": self.message, "link": link}


@enum.unique
class Caution(enum.Enum):
    """A kind of warning. Scripts test for its code, which is its name as in `duplicate-rows`."""

    # The data
    DUPLICATE_ROWS = (
        "Test rows have copies among the training rows, which flatters the scores.",
        "data.md#checks",
    )
    TARGET_LEAK = ("One column all but gives the target away.", "data.md#checks")
    ID_COLUMN = ("A feature looks like an identifier.", "data.md#checks")
    MISSING_TARGET = ("Rows with no target were left out.", "data.md#the-target")
    SEVERAL_LABELS = (
        "Cells with several labels count as classes of their own.",
        "data.md#the-target",
    )
    SIMILAR_LABELS = (
        "Labels that differ only in case or punctuation were kept apart.",
        "data.md#the-target",
    )
    SIMILAR_CATEGORIES = (
        "Categories that differ only in case or punctuation were kept apart.",
        "data.md#kinds-of-column",
    )
    UNSEEN_LABELS = (
        "Test rows have labels that the models do not know, or only a system gave a rating.",
        "data.md#the-target",
    )
    UNREAD_COLUMN = (
        "A column looks like numbers or dates, but could not be read so.",
        "data.md#ambiguous-files",
    )
    INFINITE_VALUES = ("Infinite features count as missing.", "data.md#kinds-of-column")
    REVIEW_FLATTERS = (
        "Corrections after a `review` would flatter the models, so a later study scores by the "
        "earlier labels.",
        "labels.md#after-a-review",
    )

    # Splits and the held-out set
    RARE_CLASS = ("A class has fewer training rows than there are folds.", "methods.md#splits")
    TEST_OVERLAP = (
        "The test file shares groups with the data, or is not later than it.",
        "methods.md#splits",
    )
    HELD_OUT_REUSED = (
        "Another open study, or another `finalize`, has scored these held-out rows.",
        "methods.md#keeping-the-held-out-set-honest",
    )
    HELD_OUT_CHANGED = (
        "The same data has been held out in another way, so other studies trained on these rows.",
        "methods.md#keeping-the-held-out-set-honest",
    )
    CHOSEN_ON_HELD_OUT = (
        "With no folds, the held-out rows chose among several models.",
        "methods.md#keeping-the-held-out-set-honest",
    )
    TUNED_ON_VALIDATION = (
        "The validation rows both chose values and scored them.",
        "methods.md#tuning",
    )

    # Fits
    OVERFITTING = (
        "A model fits its training rows far better than new ones, to its cost.",
        "methods.md#learning-curves-and-overfitting",
    )
    NOT_CONVERGED = ("An estimator stopped at its limit of iterations.", "methods.md#models")
    ALREADY_FITTED = (
        "A model, or a frozen part of it, comes fitted, and may have seen the rows that score it.",
        "python.md#your-own-estimators",
    )
    FAILED_CANDIDATES = (
        "Some tuned values failed to fit, and were passed over; or none has a score, and the "
        "first was taken.",
        "methods.md#tuning",
    )
    SEARCH_IN_BOOTSTRAP = (
        "Your own search has inner folds that copies of a row straddle.",
        "statistics.md#the-bootstraps",
    )
    SEARCH_IGNORES_DESIGN = (
        "Your own search has inner folds that groups or time straddle.",
        "python.md#your-own-estimators",
    )
    TOO_FEW_INNER_ROWS = (
        "A fit had too few rows to calibrate or tune a threshold.",
        "methods.md#decisions",
    )
    UNWEIGHTED_FIT = (
        "A model takes no `sample_weight`. It is fitted without the weights, and scored with them.",
        "data.md#row-weights",
    )
    NOT_SAVED = (
        "The fitted model cannot be pickled, or not without its secret.",
        "record.md#secrets",
    )
    NOT_UPLOADED = (
        "The tracker failed, and `--resume` will finish the record.",
        "team.md#interruptions",
    )

    # Metrics
    UNDEFINED_METRIC = (
        "The ranking metric is missing for a model, or in some folds.",
        "metrics.md#undefined-metrics",
    )
    ONE_SIDED_METRIC = (
        "A constant can win on precision alone, or on recall alone.",
        "metrics.md#built-in-metrics",
    )
    POOLED_SCORES = (
        "Under leave-one-out, AUC and average precision mix the scores of different fits.",
        "metrics.md#how-folds-combine",
    )
    NO_PROBABILITIES = (
        "`--decide` could not change the decisions of a model that gives no probabilities.",
        "methods.md#decisions",
    )
    UNWEIGHTED_METRIC = (
        "Your own metric takes no weights, so it counts all rows alike.",
        "metrics.md#your-own-metric",
    )
    METRIC_NOT_LOADED = (
        "The runs were ranked by your own metric, which you did not name again, so the default "
        "ranks them.",
        "metrics.md#your-own-metric",
    )
    METRIC_REVERSED = (
        "The study took your metric in the other direction, and so may have tuned and saved the "
        "wrong model.",
        "existing-runs.md#which-way-is-better",
    )
    INVALID_ANSWERS = (
        "A system's empty or unknown answers count as wrong.",
        "existing-runs.md#answers-beside-the-true-labels",
    )
    SKIPPED_ROWS = (
        "`--blank skip` left out the rows that some system had not answered, or people passed "
        "over a few of a sample.",
        "existing-runs.md#answers-beside-the-true-labels",
    )

    # Comparisons and verdicts
    EAGER_TEST = (
        "The `--test` that you chose names too many winners in this design.",
        "statistics.md#the-tests",
    )
    ROW_TEST = (
        "A winner rests on runs that do not keep the order of their rows in time. Run them again.",
        "statistics.md#the-tests",
    )
    GROUPED_FOLDS = (
        "A test other than the rows test named a winner on grouped rows. Distrust a p just below "
        "alpha.",
        "statistics.md#the-tests",
    )
    REPEATED_SPLITS = (
        "Splits that test each row several times were counted as new data. Distrust a p just below "
        "alpha.",
        "existing-runs.md#only-each-folds-score",
    )
    UNVERIFIED_FOLDS = (
        "It cannot be told whether other tools' runs had the same folds, each with rows of its "
        "own.",
        "existing-runs.md#only-each-folds-score",
    )
    DIFFERENT_DATA = ("The runs have the same rows but not the same columns.", "cli.md#compare")
    SHARED_ROWS = (
        "The runs are on versions of data that grew, and are compared on the rows that all have.",
        "methods.md#splits",
    )
    MISSING_ITEMS = (
        "Some system has no score or prediction for some items, which are left out for all; or "
        "some items have fewer repeats than others.",
        "existing-runs.md#missing-scores",
    )
    SCORER_FAILED = (
        "A scorer failed on some rows of a GenAI evaluation, or some repeats of a table are empty.",
        "existing-runs.md#missing-scores",
    )
    OTHER_JUDGE = (
        "The runs had different judges, questions or expected answers.",
        "existing-runs.md#genai-evaluations",
    )
    MIXED_SEEDS = (
        "Runs that count as one model's seeds may be of different models.",
        "existing-runs.md#seeds",
    )
    SEEDS_ONLY = (
        "A table has seeds' scores but no rows, so it can name no winner.",
        "existing-runs.md#only-each-folds-score",
    )
    LEFT_OUT = ("Runs were deleted, failed, are unfinished or cannot be paired.", "cli.md#compare")
    FEW_DATASETS = (
        "There are too few data sets for any winner.",
        "statistics.md#several-data-sets",
    )
    INCOMPLETE_DATASETS = (
        "Data sets that lack a model's score were left out.",
        "statistics.md#several-data-sets",
    )
    WEAK_SEGMENT = (
        "With `--by`, the best model does clearly worse in a segment than in the others.",
        "statistics.md#segments",
    )

    # New rows
    DEGRADED = (
        "`score` finds a model worse than its recorded score, beyond both uncertainties.",
        "production.md#check-models-on-new-rows",
    )
    DRIFT = (
        "Some columns of the new rows are unlike those of the model's study.",
        "production.md#drift",
    )
    UNCHECKED_ROWS = (
        "`score` cannot tell whether some of the rows trained a model.",
        "production.md#rows-that-trained-the-model",
    )
    CHOSEN_ROWS = (
        "`score` left out rows that a model chose, or that `--train-only` marks.",
        "labels.md#which-rows-to-code-next",
    )
    SEEN_ROWS = (
        "`score` left out rows that trained a model.",
        "production.md#rows-that-trained-the-model",
    )

    # Coding a corpus
    WEAK_CLASS = (
        "The coded rows do not show that the model finds a class, so its adjusted share could be "
        "anything.",
        "corpus.md#class-shares",
    )
    DIFFERENT_POPULATION = (
        "Despite `--same-population`, the model sees the corpus otherwise than the coded rows. "
        "The shares are adjusted, and their intervals hold both estimates.",
        "corpus.md#class-shares",
    )
    UNUSED_CODES = (
        "The corpus has codes that the study lacks. The shares use them once you run it again.",
        "corpus.md#class-shares",
    )
    WEIGHTED_SAMPLE = (
        "The coded rows look like the corpus only with the study's weights, so those were taken "
        "as survey weights.",
        "corpus.md#special-cases",
    )
    OTHER_SETTINGS = (
        "The folds' models were not set as the saved one is, so its mistakes are known only "
        "roughly.",
        "corpus.md#special-cases",
    )
    UNLIKE_ROWS = (
        "Far more or fewer of the new rows pass the cut of `--min-accuracy` than of the coded "
        "ones. Check a sample of them.",
        "corpus.md#rows-to-leave-to-the-model",
    )
    EMPTY_ROWS = (
        "Some new rows have nothing in any column that the model reads. They get no answer, and "
        "are in no share.",
        "corpus.md#special-cases",
    )
    NOT_RANDOM = (
        "The rows of `--next` are no random sample, so they only train.",
        "labels.md#which-rows-to-code-next",
    )
    BUNCHED_SAMPLE = (
        "The coded rows stand together in the file, whose order looks random. If it is not, they "
        "are no sample.",
        "corpus.md#the-sample-must-be-random",
    )
    ALL_CHECKED = (
        "People's column is full. If its gaps were filled from the machine's, nothing is "
        "corrected.",
        "corpus.md#the-sample-must-be-random",
    )
    NEVER_WRONG = (
        "The machine or the judge agrees with people on every coded row, as it would if it had "
        "been corrected in place. The estimates use people's codes alone.",
        "corpus.md#the-sample-must-be-random",
    )
    INCOMPLETE_ROWS = (
        "Rows with an empty cell in a column of `--regress` are left out of the regression.",
        "corpus.md#a-regression",
    )
    UNRECORDED_ROWS = (
        "The rows are no table, so a later study will not know which a model chose. Mark them "
        "with `train_only`.",
        "labels.md#which-rows-to-code-next",
    )

    def __init__(self, text: str, link: str) -> None:
        self.code, self.text, self.link = self.name.lower().replace("_", "-"), text, link

    def __call__(self, message: str, private: str | None = None) -> Notice:
        """This warning, with the facts of one case."""
        return Notice(self.code, message, private)


# The order in which they are shown. Any other stands between these two lists.
_GRAVE = (  # the result is missing or may be wrong
    *(Caution.NOT_UPLOADED, Caution.DEGRADED, Caution.TARGET_LEAK, Caution.DUPLICATE_ROWS),
    *(Caution.TEST_OVERLAP, Caution.ALREADY_FITTED, Caution.NEVER_WRONG, Caution.ALL_CHECKED),
    *(Caution.METRIC_REVERSED, Caution.UNDEFINED_METRIC, Caution.OTHER_JUDGE, Caution.ROW_TEST),
    *(Caution.EAGER_TEST, Caution.MIXED_SEEDS, Caution.UNVERIFIED_FOLDS, Caution.UNCHECKED_ROWS),
    *(Caution.DIFFERENT_POPULATION, Caution.BUNCHED_SAMPLE, Caution.UNLIKE_ROWS),
    *(Caution.HELD_OUT_CHANGED, Caution.CHOSEN_ON_HELD_OUT, Caution.HELD_OUT_REUSED),
    *(Caution.NOT_SAVED, Caution.METRIC_NOT_LOADED, Caution.ID_COLUMN, Caution.SIMILAR_LABELS),
)
_SLIGHT = (  # the numbers are right, and a model or a table could be better
    *(Caution.OVERFITTING, Caution.RARE_CLASS, Caution.MISSING_TARGET, Caution.NOT_CONVERGED),
    *(Caution.FAILED_CANDIDATES, Caution.SIMILAR_CATEGORIES, Caution.INFINITE_VALUES),
)


def by_weight(notices: Iterable[Notice]) -> list[Notice]:
    """The gravest first."""
    places = {each.code: n for n, each in enumerate((*_GRAVE, None, *_SLIGHT)) if each}
    return sorted(notices, key=lambda notice: places.get(notice.code, len(_GRAVE)))


def only(notices: Iterable[Notice], *kinds: Caution) -> list[Notice]:
    """The notices of these kinds, in their order."""
    return [notice for notice in notices if any(notice.code == kind.code for kind in kinds)]
