"""`import`: record predictions that were made elsewhere, on a run's splits."""

from typing import Any

from evaltrack._commands.of_runs import compare_runs
from evaltrack._commands.selection import runs_on_splits
from evaltrack._comparison.comparison import Comparison
from evaltrack._data.read import read_table
from evaltrack._digest import digest
from evaltrack._metrics.scoring import choose_scoring
from evaltrack._options.commands import ImportOptions, PairingOptions, ScoringOptions
from evaltrack._publishing.publish import write_comparison
from evaltrack._publishing.records import write_records
from evaltrack._record import outside
from evaltrack._record.formats import format_of
from evaltrack._record.record import Record
from evaltrack._tracking.address import chosen_experiment, locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.writer import Writer
from evaltrack._warnings import Caution, only

_ABOUT_THE_DATA = (
    Caution.MISSING_TARGET,
    Caution.SIMILAR_LABELS,
    Caution.RARE_CLASS,
    Caution.DUPLICATE_ROWS,
)


def import_predictions(source: Any, options: ImportOptions) -> Comparison:
    with connected(locate(options.tracking_uri)) as tracker:
        name = chosen_experiment(options.experiment)
        like_run = Finder(tracker, tracker.experiments_named(name)).one(str(options.like))
        record = _record(source, load_record(tracker, like_run), options)
        home = like_run.experiment_id
        experiment_id = tracker.experiment_for_writing(name) if name else home
        version = format_of(record.splits, record.scoring)
        with Writer(tracker, experiment_id, dict(options.tag), version=version) as writer:
            (run,) = write_records(writer, f"import of {record.name}", [record])
            selection = runs_on_splits(Finder(tracker, list({experiment_id, home})), run)
            comparison = compare_runs(tracker, selection, PairingOptions(), strict=False)
            comparison = write_comparison(writer, "study", comparison, {"like": like_run.id})
        if writer.error:
            raise writer.error
        return comparison


def _record(source: Any, like: Record, options: ImportOptions) -> Record:
    as_text = (
        *outside.TEXT_COLUMNS,
        *(outside.LABEL_COLUMNS if like.splits.rows.has_classes else ()),
    )
    parts = outside.outside_predictions(
        read_table(source, options, as_text=as_text).frame, like.splits
    )
    # Nothing else is known of the model, so other predictions count as another configuration.
    said = [digest(part, each.values, each.scores) for part, each in parts.items()]
    return Record(
        str(options.name),
        None,
        digest("import", options.name, sorted(options.param), said),
        False,
        like.splits,
        choose_scoring(like.splits.rows, ScoringOptions(), like.scoring),
        like.data,
        {key: value for key, value in like.options.items() if key != "model"},
        dict(options.param),
        tuple(only(like.notices, *_ABOUT_THE_DATA)),
        cv=parts.get("cv"),
        held_out=parts.get("held_out"),
    )
