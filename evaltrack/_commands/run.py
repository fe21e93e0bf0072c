"""`run`: the whole protocol, logged to MLflow, ending with the comparison."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from evaltrack._commands.command import Command
from evaltrack._commands.study_file import with_study_file
from evaltrack._errors import refuse_first
from evaltrack._metrics.table import check_metric
from evaltrack._models.spec import NO_MODEL, parse_spec
from evaltrack._options.declare import build, operand
from evaltrack._options.study import RunOptions
from evaltrack._options.values import MIN_COST
from evaltrack._runners.start import start_workers
from evaltrack._runners.workers import Workers
from evaltrack._tracking.connection import autolog_paused
from evaltrack._tracking.store import Store
from evaltrack._tracking.tags import check_user_keys

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Run(Command["Report"], RunOptions):
    """Run the protocol, log it to MLflow, and compare the models."""

    word = "run"
    examples = (
        "run reviews.csv --target label",
        "run sklearn:wine --model logistic --model 'tree(max_depth=tune(2, 4, 8))'",
        "run visits.xlsx --target outcome --group patient --metric f1 --sealed",
    )

    data: Any = operand(
        "a table file, sklearn:NAME, file.py:function, or a study file or folder", names_file=True
    )
    y: Any = None  # these two are a Python caller's
    models: Any = None

    @classmethod
    def of(cls, options: Mapping[str, Any], **operands: Any) -> Self:
        data, options = with_study_file(operands["data"], options)
        return build(cls, options, **operands | {"data": data})

    def perform(self, store: Store) -> "Report":
        store.require_reachable()
        store.enter_context(autolog_paused())
        workers = functools.cache(lambda: store.enter_context(start_workers(self)))
        if not self.reuse:  # which may leave them nothing to do
            workers()  # they import scikit-learn while this process reads the data
        from evaltrack._studies.attempt import Destination
        from evaltrack._studies.fitting import fit_and_log
        from evaltrack._studies.prepare import announce, prepare

        prepared = prepare(self.data, self.y, self.models, self, store)
        announce(prepared.study)
        destination = Destination.of(store, prepared)
        reused = {}
        if self.reuse:
            from evaltrack._studies.reuse import Earlier

            with Earlier(destination, prepared, workers) as earlier:
                if unchanged := earlier.same_study():
                    return unchanged
                reused = earlier.models()
        has_fits = len(reused) < len(prepared.study.models)
        return fit_and_log(prepared, destination, workers() if has_fits else Workers(), reused)

    @property
    def may_create_store(self) -> bool:
        return not self.splits_from

    def check(self) -> None:
        check_metric(self.metric)
        specs = [parse_spec(text) for text in self.model]
        check_user_keys("--tag", self.tag)
        repeats, timed = self.repeats > 1, self.time is not None
        splitting = (
            self.held_out is not None or self.folds is not None or self.validation is not None
        )
        is_splitter = not isinstance(self.folds, int | str | None)
        reasons = {
            "--model none records only the splits and baselines, so it takes no other model": (
                len(specs) > 1 and any(spec.head == NO_MODEL for spec in specs)
            ),
            "--splits-from gives the splits, so leave out --held-out, --folds, --validation, "
            "--repeats, --gap and --no-stratify": self.splits_from
            and (splitting or repeats or self.no_stratify or self.gap),
            "--gap is a span of time, so it needs --time": self.gap and not (timed or is_splitter),
            "--test-data is the held-out set, so leave out --held-out": (
                self.test_data is not None and self.held_out is not None
            ),
            "--validation takes the place of the folds, so leave out --folds": self.validation
            and self.folds,
            "--repeats repeats folds, and --validation is a single split": repeats
            and self.validation,
            "--repeats repeats folds, and --folds 0 has none": repeats and self.folds == 0,
            "Leave-one-out has no randomness, so --repeats would repeat the same fits": (
                repeats and self.folds == "loo"
            ),
            "Folds in time order have no randomness, so --repeats would repeat the same fits": (
                repeats and timed
            ),
            "A splitter makes its own folds, so leave out repeats and no_stratify": (
                is_splitter and (repeats or self.no_stratify)
            ),
            "Leave-one-out would train on the future. With --time, give a number of --folds": (
                timed and self.folds == "loo"
            ),
            "With --folds 0 and --held-out 0, nothing would be tested": (
                self.folds == 0 and self.held_out == 0 and not self.validation
            ),
            "--curve-step and --curve-points are two ways to choose the sizes. Give one": (
                self.curve_step and self.curve_points is not None
            ),
            "--active-learning draws a learning curve, so --curve-points must be 2 or more": (
                self.active_learning and self.curve_points in (0, 1)
            ),
            "--race and --no-race contradict each other. Give one": self.race and self.no_race,
            "--bootstrap needs two resamples or more; 100 is usual": self.bootstrap == 1,
            "--out-of-bag needs two resamples or more; 200 is usual": self.out_of_bag == 1,
            "--out-of-bag would train on the future, so it does not go with --time": (
                self.out_of_bag and timed
            ),
            "--decide min-cost needs a cost matrix: give --costs": (
                self.decide == MIN_COST and self.costs is None
            ),
            "With --dask the cluster decides how many workers there are, so leave out --jobs": (
                self.dask and self.jobs
            ),
        }
        refuse_first(reasons)
