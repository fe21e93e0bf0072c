"""Where a classifier goes wrong."""

import numpy as np

from evaltrack._metrics.sample import Sample


def commonest_confusions(sample: Sample, most: int) -> list[tuple[str, str, int, float]]:
    """The actual and the predicted label, the count, and its share of the actual class."""
    counts, labels = sample.confusion(), sample.scoring.labels
    rows = counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    cells = np.argwhere(counts)
    cells = cells[np.argsort(-counts[counts > 0], kind="stable")[:most]]
    return [(labels[a], labels[p], int(counts[a, p]), counts[a, p] / rows[a]) for a, p in cells]
