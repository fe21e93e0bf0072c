"""Agreement by pairs of coders, by single coders and by classes."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from evaltrack._agreement.alpha import Patterns, alpha_of
from evaltrack._agreement.codings import Codings
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import divided
from evaltrack._metrics.ordinal import kappa_terms, quadratic_kappa
from evaltrack.stats._best import holm
from evaltrack.stats._rows import FEW_ROWS

_CLASS_DRAWS = 1000


def by_pair(codings: Codings) -> pd.DataFrame:
    """For two coders who share rows: `a`, `b`, `rows`, `agreement` and Cohen's `kappa`."""
    lines = pd.DataFrame({"row": codings.row, "coder": codings.coder, "code": codings.code})
    lines = lines.astype(np.int32)
    both = lines.merge(lines, on="row", suffixes=("_a", "_b")).query("coder_a < coder_b")
    keys = both["coder_a"].to_numpy(np.int64) * len(codings.coders) + both["coder_b"].to_numpy()
    pairs, pair = np.unique(keys, return_inverse=True)
    a, b = both["code_a"].to_numpy(), both["code_b"].to_numpy()
    rows, shape = np.bincount(pair), (len(pairs), len(codings.codebook.labels))
    of_a, of_b = (sparse.csr_array((np.ones(len(pair)), (pair, own)), shape) for own in (a, b))
    agreement, by_chance = np.bincount(pair, a == b) / rows, (of_a * of_b).sum(axis=1) / rows**2
    first, second = np.array(codings.coders, object)[np.array(divmod(pairs, len(codings.coders)))]
    table = {"a": first, "b": second, "rows": rows, "agreement": agreement}
    table["kappa"] = divided(agreement - by_chance, 1 - by_chance)
    if codings.codebook.is_ordinal:
        sums = np.column_stack([np.bincount(pair, term) for term in kappa_terms(a, b)])
        table["weighted_kappa"] = quadratic_kappa(sums)
    return pd.DataFrame(table).sort_values("rows", ascending=False, kind="stable")


def agreement_by_row(codings: Codings) -> np.ndarray:
    """The share of each row's pairs of codes that agree; NaN with fewer than two."""
    counts, m = codings.counts, codings.sizes
    return divided((counts * counts).sum(axis=1) - m, m * (m - 1))


def by_coder(codings: Codings) -> pd.DataFrame:
    """How often each agrees with the others, and they with each other: the furthest behind first.

    `others` is of the same rows, where those have two more coders, and else of the rows that this
    one did not code. `p_holm` is of a one-sided t-test over the rows.
    """
    of_row, shared = agreement_by_row(codings), codings.sizes[codings.row] > 1
    row, coder, count = codings.row[shared], codings.coder[shared], len(codings.coders)
    m, alike = codings.sizes[row], codings.counts[row, codings.code[shared]] - 1

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(coder, values, count)

    rows, own = total(None), alike / (m - 1)
    other_rows = np.isfinite(of_row).sum() - rows
    elsewhere = divided(np.nansum(of_row) - total(of_row[row]), other_rows)
    others = divided(of_row[row] * m * (m - 1) - 2 * alike, (m - 1) * (m - 2))
    others = np.where(m > 2, others, elsewhere[coder])
    gaps, is_known = np.nan_to_num(own - others), np.isfinite(others)
    known = total(is_known)
    gap = divided(total(gaps), known)
    variance = divided(total(gaps**2) - known * gap**2, known * (known - 1))
    variance += divided(np.full(count, FEW_ROWS), known) ** 2
    borrowed = divided(total(is_known & (m == 2)), known)
    variance += borrowed**2 * divided(
        elsewhere * (1 - elsewhere) + 1 / (other_rows + 1), other_rows, 0
    )
    table = {
        "name": codings.coders,
        "rows": np.bincount(codings.coder, minlength=count),
        "shared": rows,
        "agreement": divided(total(own), rows),
        "others": divided(total(np.nan_to_num(others)), known),
        "p_holm": holm(special.stdtr(known - 1, gap / np.sqrt(variance))),
    }
    return pd.DataFrame(table).iloc[np.argsort(gap, kind="stable")]


def alpha_without(codings: Codings, name: str) -> Estimate:
    own = codings.coder == codings.coders.index(name)
    cells = codings.row[own], codings.code[own]
    theirs = sparse.csr_array((np.ones(own.sum(), np.int64), cells), codings.counts.shape)
    return alpha_of(Patterns.of(codings.counts - theirs, codings.codebook.is_ordinal))


def by_class(codings: Codings, patterns: Patterns) -> dict[str, tuple[int, float, Estimate]]:
    """Its codes on shared rows; how often another coder gave it too; its alpha against the rest."""
    found, m = {}, np.repeat(patterns.sizes, patterns.rows)
    for code, label in enumerate(codings.codebook.labels):
        own = np.repeat(patterns.counts[:, [code]].toarray().ravel(), patterns.rows)
        if own.any():
            two = Patterns.of(sparse.csr_array(np.column_stack([m - own, own])), False)
            agreement = float((own * (own - 1) / (m - 1)).sum() / own.sum())
            found[label] = int(own.sum()), agreement, alpha_of(two, _CLASS_DRAWS)
    return found
