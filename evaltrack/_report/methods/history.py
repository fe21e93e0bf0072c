"""How the rows came to be labelled, and what that meant for the scores."""

from collections.abc import Iterator

from evaltrack._splits.table import Splits
from evaltrack._words import counted, listed

_ORIGINS = {
    "given": "were taken to be a random sample",
    "sampled": "were drawn at random from those that were then uncoded",
    "chosen": "were chosen by an earlier model, by how sure it was of them",
    "marked": "were marked as not drawn at random",
    "screened": "had been sifted in sight of the models' answers, or could not be traced",
}


def sentences(splits: Splits) -> Iterator[str]:
    rows, history = splits.rows, splits.rows.history
    if history["given"] < len(rows):
        parts = [f"{history[key]:,} {how}" for key, how in _ORIGINS.items() if history[key]]
        yield f"Of these rows, {listed(parts, 5)}."
    if count := int(rows.train_only.sum()):
        yield (
            f"The {counted(count, 'row')} that {'was' if count == 1 else 'were'} not drawn at "
            "random only trained the models, and took no part in any score."
        )
    if splits.in_gap and rows.ready is None:
        yield f"Of those, {splits.in_gap:,} were left out, being of a held-out group or period."
    if revised := history["revised"]:
        yield (
            f"After a review that showed the models' answers, {counted(revised, 'label')} "
            "had been changed. The final models were trained on the new labels. Cross-validation, "
            "and all scores and estimates, used those from before the review."
        )
