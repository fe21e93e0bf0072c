"""Read a model's finished fits back from the journal, as the parts of its record."""

import dataclasses
import pickle
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._errors import examples
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._models.answers import vote
from evaltrack._record.record import INNER_FITS, TIMED_ROWS, Footprint, LeftOut, Thresholds, Tuning
from evaltrack._runners import tuning
from evaltrack._runners.journal import Journal
from evaltrack._runners.plan import fits_of, searches
from evaltrack._runners.racing import best_of
from evaltrack._runners.study import INNER_FOLDS, Fit, FitKind, FitResult, Search, Study
from evaltrack._warnings import Caution, Notice

FIT_CAUTIONS = (Caution.NOT_CONVERGED, Caution.FAILED_CANDIDATES, Caution.TOO_FEW_INNER_ROWS)


class ModelFits:
    """One model's finished fits, read one at a time so that memory does not grow."""

    def __init__(self, study: Study, journal: Journal, model: int) -> None:
        self.study = study
        self.journal = journal
        self.number = model
        self.model = study.models[model]

    def of(self, purpose: FitKind, number: int = 0, size: int = 0) -> FitResult:
        result: FitResult = pickle.loads(
            self.journal.get(Fit(self.number, purpose, number, size).key)
        )
        return result

    def choice_for(self, fit: Fit) -> int:
        """Curves keep their fold's choice; the refit and the bootstrap take the final one."""
        if not self.model.tuned:
            return 0
        if fit.purpose in ("curve", "active"):
            return self._search(self.study.curve_base, fit.number).chosen
        return self._final_choice

    def spared(self, fit: Fit) -> int:
        """The trials that the fit's race left out."""
        if not (self.model.raced and searches(self.study, fit)):
            return 0
        try:
            folds_run = self._search(fit.purpose, fit.number).folds_run or []
        except FileNotFoundError:  # the fit failed
            return 0
        return sum(INNER_FOLDS - count for count in folds_run)

    def curve(self, folds: Iterable[int], active: bool = False) -> pd.DataFrame | None:
        study, lines = self.study, []
        for number in folds:
            fold, whole = study.curve_folds[number], self.of(study.curve_base, number)
            if active:
                points = list(self.of("active", number).points)
            else:
                points = [self.of("curve", number, n).points[0] for n in study.curve_sizes(number)]
            assert whole.train is not None
            train = whole.train[study.scoring.metric.name]
            test = study.score(whole.test or whole.held_out, fold.test)
            points.append((study.splits.train_size(fold), train, train, test))
            lines += [(fold.repeat, fold.index, *point) for point in points]
        columns = ["repeat", "fold", "size", "train", "seen", "test"]
        return pd.DataFrame(lines, columns=columns) if lines else None

    def record_fields(self) -> dict[str, Any]:
        study, folds = self.study, range(len(self.study.splits.folds))
        tests, trains, seconds, unconverged = [], [], [], 0
        for result in [self.of("final")] if not folds else (self.of("cv", n) for n in folds):
            tests += [result.test] if result.test else []
            trains.append(result.train)
            seconds += [] if result.fit_seconds is None else [result.fit_seconds]
            unconverged += not result.converged
        curve_folds = range(len(study.curve_folds))
        is_active = study.active_learning and not self.model.baseline
        tuned = self._tuning() if self.model.tuned else None
        fields = {
            "cv": joined(tests) if tests else None,
            "train": pd.DataFrame(trains),
            "curve": self.curve(curve_folds),
            "active_curve": self.curve(curve_folds, active=True) if is_active else None,
            "tuning": tuned,
            "footprint": self._footprint(seconds),
            "params": self.model.params_with(self._final_choice if self.model.tuned else 0),
            "notices": tuple(self._notices(unconverged, len(trains), tuned)),
        }
        if study.scoring.needs_inner_folds and not self.model.baseline:
            fields |= self._deciding_fields(fields["notices"])
        draws = ((n, self.of("out_of_bag", n).test) for n in range(study.left_out_refits))
        fields["left_out"] = tuple(
            LeftOut(study.left_out_of(n), predicted) for n, predicted in draws if predicted
        )
        if study.out_of_bag:
            fields["on_training"] = self.of("final").on_training
        if study.scores_held_out:
            fields["held_out"] = self.of("final").held_out
            fields["held_out_ensemble"] = self._ensemble() if len(folds) > 1 else None
            replicates = (self.of("bootstrap", number) for number in range(study.bootstrap))
            fields["bootstrap"] = tuple(result.held_out for result in replicates)
        return fields

    def _footprint(self, fit_seconds: list[float]) -> Footprint:
        splits, embedding = self.study.splits, self.model.embedding
        if not fit_seconds:
            return Footprint()
        sizes = [self.journal.size(key) for key in self._model_keys]
        saved = sum(sizes) + (embedding.saved_bytes if embedding else 0)
        footprint = Footprint(saved_bytes=saved if sizes and all(sizes) else None)
        if embedding and embedding.seconds is None:  # most of its time is not known
            return footprint
        first = self.of("cv" if splits.folds else "final")
        a_row = first.encoding_seconds + ((embedding and embedding.seconds) or 0)
        rows = np.mean([*map(splits.train_size, splits.folds)] or len(splits.training))
        return dataclasses.replace(
            footprint,
            fit_seconds=float(np.mean(fit_seconds) + a_row * rows),
            predict_seconds=first.predict_seconds and first.predict_seconds + a_row * TIMED_ROWS,
        )

    def _deciding_fields(self, notices: tuple[Notice, ...]) -> dict[str, Any]:
        fits = [fit for fit in fits_of(self.study, self.number) if fit.purpose in ("cv", "final")]
        results = (self.of(fit.purpose, fit.number) for fit in fits)
        thresholds, short = zip(*((r.threshold, r.fell_short) for r in results), strict=True)
        if any(short):
            message = (
                f"In {sum(short)} of {len(fits)} fits of {self.model.name!r}, the inner folds had "
                "too few rows of a class, or no value of the metric. Those fits are not calibrated "
                "or tuned: they go by the model's own scores."
            )
            notices = (*notices, Caution.TOO_FEW_INNER_ROWS(message))
        if not self.study.scoring.decision.is_learnt:
            return {"notices": notices}
        final, *of_folds = thresholds
        params = self.model.params_with(None)
        if final is not None:
            params["decide.refit_threshold"] = repr(final)
        return {"notices": notices, "thresholds": Thresholds(final, of_folds), "params": params}

    def fitted_models(self) -> list[bytes]:
        return [self.journal.get(key) for key in self._model_keys]

    @property
    def _model_keys(self) -> list[str]:
        """Of the fits that make up its saved form."""
        if (purpose := self.study.keeps) is None:
            return []
        count = len(self.study.splits.folds) if purpose == "cv" else 1
        return [Fit(self.number, purpose, n).model_key for n in range(count)]

    def _ensemble(self) -> Predictions:
        members = (self.of("cv", number).held_out for number in range(len(self.study.splits.folds)))
        predicted = vote(
            (member for member in members if member), len(self.study.splits.rows.labels)
        )
        return predicted if self.model.baseline else self.study.scoring.decided(predicted)

    def _search(self, purpose: FitKind, number: int = 0) -> Search:
        search = self.of(purpose, number).search
        assert search is not None
        return search

    @cached_property
    def _searches(self) -> list[Search]:
        folds = range(len(self.study.splits.folds))
        return [self._search("cv", number) for number in folds] or [self._search("final")]

    @cached_property
    def _candidate_scores(self) -> list[float]:
        if self.model.raced or not self.study.splits.folds:
            return list(np.mean([search.inner_scores for search in self._searches], axis=0))
        by_fold = [search.on_test for search in self._searches]
        return tuning.candidate_scores(self.study.splits, by_fold, self.study.scoring)

    @cached_property
    def _final_choice(self) -> int:
        if self.model.final_choice is not None:
            return self.model.final_choice
        if self.model.raced and len(self._searches) == 1:
            return self._searches[0].chosen
        return best_of(self._candidate_scores, self.study.scoring.metric)

    def _tuning(self) -> Tuning | None:
        if self.model.final_choice is not None:
            return None  # the earlier run's record has it
        splits, values = self.study.splits, [c.values for c in self.model.candidates]
        lines = []
        for number, search in enumerate(self._searches):
            fold = splits.folds[number] if splits.folds else None
            on_test = dict(enumerate(search.on_test))
            if fold and self.model.raced:
                on_test[search.chosen] = self.of("cv", number).test
            for choice, text in enumerate(values):
                score = self.study.score(on_test.get(choice), fold.test) if fold else np.nan
                place = (fold.repeat, fold.index) if fold else (0, 0)
                lines.append(
                    (*place, text, search.inner_scores[choice], score, choice == search.chosen)
                )
        chosen = [search.chosen for search in self._searches]
        candidates = {
            "values": values,
            "score": self._candidate_scores,
            "times_chosen": np.bincount(chosen, minlength=len(values)),
            "final": np.arange(len(values)) == self._final_choice,
        }
        if self.model.raced:
            candidates[INNER_FITS] = np.array([each.folds_run for each in self._searches]).sum(
                axis=0
            )
        columns = ["repeat", "fold", "values", "inner_score", "score", "chosen"]
        return Tuning(
            pd.DataFrame(candidates),
            self._final_choice,
            pd.DataFrame(lines, columns=columns),
            tuning.searched(self.model),
        )

    def _notices(self, unconverged: int, fits: int, tuned: Tuning | None) -> Iterable[Notice]:
        name = self.model.name
        if unconverged:
            yield Caution.NOT_CONVERGED(
                f"{name!r} stopped before converging in {unconverged} of {fits} fits, so it may "
                "be better than it looks. Raise its max_iter, or scale its features.",
            )
        if tuned is not None and tuned.candidates["score"].isna().all():
            yield Caution.FAILED_CANDIDATES(
                f"No candidate of {name!r} has a {self.study.scoring.metric.name} to be chosen by, "
                "so the first was taken.",
            )
        elif tuned is not None and (lost := tuned.candidates["score"].isna()).any():
            yield Caution.FAILED_CANDIDATES(
                f"{lost.sum()} candidates of {name!r} failed on some fold and have no score: "
                f"{examples(tuned.candidates['values'][lost], 3)}. Run one alone to see why.",
            )
