"""The class shares of a corpus that a study's saved model has coded."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from evaltrack._analyses.corpus import scale_notices
from evaltrack._analyses.shares import ClassShares, CorpusPart
from evaltrack._corpus.shares import ADJUSTED, FEWEST_IN_PART, Corpus, Survey
from evaltrack._data.names import fold_name
from evaltrack._errors import InputError, examples
from evaltrack._predicting.coder import Coder
from evaltrack._warnings import Caution, Notice

_WEIGHTS = {
    "sampling": "The coded rows were weighted by {}, as survey weights.",
    "either": "The corpus did not show whether {} held survey weights, so each interval covers "
    "both cases.",
    "unused": "The study's weights ({}) shaped the model, but not the shares.",
}


class PredictedShares(ClassShares):
    """The study's rows show how the model errs. They need be no sample of the corpus."""

    provenance = ", each from a fit that it did not train"

    def __init__(self, coder: Coder, paths: Sequence[str]) -> None:
        self.record, self.options = record, options = coder.record, coder.options
        read, texts = np.flatnonzero(~coder.asked.is_blank), coder.matches.texts
        copies = (texts.new[read], texts.known) if texts else ()
        corpus = Corpus(coder.asked.predicted[read], coder.matches.places[read], *copies)
        columns = [coder.segments(name)[read] for name in dict.fromkeys(options.by)]
        checked = coder.checked("--shares", with_held_out=True)
        survey = Survey.of(record.splits, checked, corpus, options.same_population)
        if survey.main.whole.method == ADJUSTED and not survey.main.told_apart.any():
            raise InputError(
                f"On its coded rows, {record.name!r} does not surely tell the classes apart, "
                "so its predictions say nothing of their shares. Code more rows, or try another "
                "model. If the coded rows were drawn at random from these, add --same-population."
            )
        if survey.main.whole.method == ADJUSTED and survey.main.lacks_hard_rows:
            raise InputError(
                "The uncoded rows are far easier for the model than the coded ones, so its "
                "mistakes on those cannot correct these. If people coded rows because the model "
                "was unsure of them, run the study in the folder or tracker that handed them out, "
                "or mark them with --train-only. Otherwise, code a random sample of these rows."
            )
        self.unused = int(np.sum(coder.known.is_coded & (coder.matches.originals() < 0)))
        super().__init__(survey, columns, paths, in_order=False)
        for by, parts in self.parts.items():
            if fold_name(by) in map(fold_name, record.data.kinds):
                _require_own_samples(by, parts, record.name)

    def notices(self) -> Iterator[Notice]:
        survey, told = self.survey, self.survey.main.told_apart
        yield from scale_notices(survey.main.checked)
        if self.unused:
            yield Caution.UNUSED_CODES(
                f"{self.unused:,} of these rows have a code that the study lacks, and the shares "
                "do not use it. Run the study again on all the codes."
            )
        if survey.weights == "sampling":
            yield Caution.WEIGHTED_SAMPLE(
                "The coded rows look like these only with the study's weights, so those were taken "
                "as survey weights: how many rows of the corpus each coded row stands for."
            )
        if self.options.same_population and not survey.looks_random:
            yield Caution.DIFFERENT_POPULATION(
                "The model sees these rows otherwise than the coded ones, beyond what luck "
                "explains, so those seem to be no random sample of these. The shares are adjusted, "
                "and their intervals allow for both cases. If some rows were coded because they "
                "were hard, mark them with --train-only, and run the study again. If they are "
                "from elsewhere, leave out --same-population."
            )
        methods = {part.shares.method for parts in self.parts.values() for part in parts}
        if ADJUSTED in {self.whole.method, *methods} and not told.all():
            weak = itertools.compress(self.labels, ~told)
            yield Caution.WEAK_CLASS(
                f"The coded rows do not show that the model finds {examples(weak)}, so the "
                "adjusted share could be anything. The other intervals hold only if such rows are "
                "few. Code more of them, or merge classes."
            )

    def methods(self) -> Iterator[str]:
        yield from super().methods()
        if self.survey.weights:
            yield _WEIGHTS[self.survey.weights].format(self.record.data.roles.get("weight"))


def _require_own_samples(feature: str, parts: list[CorpusPart], model: str) -> None:
    """The model's answers on a class move with a feature, so its overall confusions do not hold."""
    if adjusted := [part.value for part in parts if part.shares.method == ADJUSTED]:
        raise InputError(
            f"{model!r} has {feature!r} as a feature, so its mistakes differ from one value to "
            f"another, and the shares of {examples(adjusted)} cannot be corrected for them. Run "
            "the study with that column in --drop. Or, if these rows include the coded sample, "
            f"with {FEWEST_IN_PART} or more of each value, give --same-population."
        )
