"""The tags of runs. Stored runs depend on these names."""

import re
from collections.abc import Iterable

from evaltrack._digest import digest
from evaltrack._errors import InputError

FORMAT = "evaltrack.format"
KIND = "evaltrack.kind"
ATTEMPT = "evaltrack.attempt"  # shared by a study's runs; with KEY, it lets a resume find them
KEY = "evaltrack.key"
IDENTITY = "evaltrack.identity"  # of a study: its data, options and models
COMPLETE = "evaltrack.complete"  # written last
STUDY = "evaltrack.study"
NAME = "evaltrack.name"
NAME_KEY = "evaltrack.name_key"  # a hash, because filters cannot quote every name
BASELINE = "evaltrack.baseline"
REPEAT = "evaltrack.repeat"
FOLD = "evaltrack.fold"
METRIC = "evaltrack.metric"
DATASET = "evaltrack.dataset"
DATA = "evaltrack.fingerprint.data"
SPLITS = "evaltrack.fingerprint.splits"
HELD_OUT = "evaltrack.fingerprint.held_out"
CONFIG = "evaltrack.fingerprint.config"
RECIPE = "evaltrack.recipe"  # of a model: all that its record depends on
REUSED = "evaltrack.reused_from"  # the run whose record it repeats
LINEAGE = "evaltrack.lineage"  # the id and target columns, which outlast growth of the data
CARRIED = "evaltrack.carried"  # its held-out set is that of an earlier version of the data
HANDOUT = "handout"  # the kind of run that says which rows a command handed out
PURPOSE = "evaltrack.purpose"  # of those rows
LOOKED = "evaltrack.looked"  # the model has been scored on the held-out rows
TALLY = "evaltrack.tally"  # of a study that keeps a tally of the looks at this held-out set
FINALIZED = "evaltrack.finalized"  # when, in nanoseconds
FEATURES = "evaltrack.features"  # the target and feature columns, by which rows are followed
SCORED = "evaltrack.scored"  # of a run of `score`: the run whose model it scored
VERSION = "evaltrack.version"  # and the registered version, as NAME/NUMBER
SEEN = "evaltrack.seen"  # and the share of the given rows that were left out as its study's
SAVED = "evaltrack.saved"
THRESHOLD = "evaltrack.threshold"  # of a saved model
BEST = "evaltrack.best"
COULD_BE_BEST = "evaltrack.could_be_best_in_study"
SCORE = "evaltrack.score"  # the one that ranks, rounded and with its interval, for people
HELD_OUT_SCORE = "evaltrack.held_out_score"  # the same, where it does not rank
COLUMNS = "evaltrack.columns"  # how many a model is given, and which it is not, for people
COMPARED = "evaltrack.compared"
VIEW = "evaltrack.view"  # the key of the leaderboard that lists the run

STANDING = "standing"  # the kind of run that lists, in a leaderboard, a model of other runs
LOGGED = "evaltrack.logged"  # on a user's own run, which has predictions
LOGGED_NAME = "evaltrack.logged.name."  # and a NAME_KEY: it has predictions of that model
LOGGED_PART = "evaltrack.logged.part."  # and a key: what one call of `log_predictions` wrote
RUN_TYPE, GENAI = "mlflow.runType", "genai_evaluate"
GENAI_SCORERS = "mlflow.genaiEvaluate.scorersDigest"
USER = "mlflow.user"
RUN_NAME = "mlflow.runName"
NOTE = "mlflow.note.content"
PARENT = "mlflow.parentRunId"

_USER_KEY = re.compile(r"\w[\w\-. ]{0,199}(/\w[\w\-. ]{0,20}){0,2}")
_LONGEST_VALUE = 5000


def name_key(name: str) -> str:
    return digest(name)


def metric_key(name: str) -> str:
    """The name of a score, in the few characters that MLflow allows a metric."""
    return re.sub(r"[^\w\- ]", "_", name)[:200]


def of_model(name: str, config: str, baseline: bool) -> dict[str, str]:
    named = {KIND: "model", NAME: name[:_LONGEST_VALUE], NAME_KEY: name_key(name)}
    return named | {CONFIG: config, BASELINE: str(baseline).lower()}


def check_user_keys(flag: str, entries: Iterable[tuple[str, str]]) -> None:
    for key, value in entries:
        if not _USER_KEY.fullmatch(key) or key.startswith(("evaltrack.", "mlflow.")):
            raise InputError(
                f"{flag} cannot have the key {key!r}: use letters, digits and _ - . / and do not "
                "begin with 'evaltrack.' or 'mlflow.'."
            )
        if len(value) > _LONGEST_VALUE:
            raise InputError(f"{flag} {key} may have at most {_LONGEST_VALUE:,} characters.")
