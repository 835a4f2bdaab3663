"""How many observations a set of sample weights stands for."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._params import require_choice
from .._typing import Data, Floats
from .cluster import fetch
from .sample import Sample

WeightKind: TypeAlias = Literal["auto", "counts", "relative"]
LARGEST_MEAN_COUNT = 10
FAR_ABOVE = 20  # times p


class Observations(NamedTuple):
    n: float
    unit: float  # the weight of one of them
    distinct: float  # at most n: how many parameters fit them exactly


def observations(sample: Sample, kind: WeightKind) -> Observations:
    n, unit = count_observations(len(sample.Y), sample.weights, kind, needed=True)
    return Observations(n, unit, min(n, _distinct_rows(sample)))


def _distinct_rows(sample: Sample) -> float:
    """Their number, or inf if it is far above p or rows with one x differ in y.

    Copies of a row, by a count or in the data, do not make it harder to fit the noise.
    """
    (n, p), lazy = sample.shape, sample.layout == "dask"
    if lazy and n > 2 * FAR_ABOVE * p:  # not worth fetching y
        return np.inf
    y, weights = fetch(sample.Y[:, 0], sample.weights)
    rows = np.arange(n) if weights is None else np.flatnonzero(weights)
    for some in (rows[: 2 * FAR_ABOVE * p], rows):
        if (count := len(np.unique(y[some]))) < min(len(some), FAR_ABOVE * p):
            keys = _row_keys(sample)[some] if lazy else _row_keys(sample.take(some))
            if (count := len(np.unique(keys + 1j * y[some]))) > len(np.unique(keys)):
                return np.inf
        if count >= FAR_ABOVE * p:
            return np.inf
    return count


def _row_keys(sample: Sample) -> Floats:
    """A number for each row of X, the same for equal rows only."""
    probe = np.random.default_rng(0).uniform(1, 2, sample.shape[1])
    if sample.layout == "sparse":
        X = sample.matrix()
        return X @ (probe / (abs(X).sum(axis=0) + 1e-300))
    probe /= sample.reduce(lambda block: np.abs(block.X).max(axis=0), np.maximum) + 1e-300
    return sample.reduce(lambda block: np.einsum("ij,j->i", block.X, probe), np.append)


def count_observations(
    rows: float, weights: Data, kind: WeightKind, needed: bool
) -> tuple[float, float]:
    """n, and the weight of one observation.

    Counts stand for their sum, and relative weights for Kish's (sum w)^2 / sum w^2.

    If n is not `needed`, ambiguous weights get the smaller answer instead of an error.
    """
    require_choice("weight_kind", kind, get_args(WeightKind))
    if weights is None:
        return rows, 1
    total = weights.sum()
    summary = total, ((weights / total) ** 2).sum(), (weights > 0).sum(), (weights % 1 == 0).all()
    total, concentration, rows, whole = map(float, fetch(*summary))
    if kind == "auto" and whole and total > LARGEST_MEAN_COUNT * rows:
        if needed:
            raise ValueError(
                f"sample_weight holds whole numbers with a mean of {total / rows:.4g}, which "
                'leaves the number of observations open. Pass weight_kind="counts" if a weight '
                'of k stands for k identical observations, or weight_kind="relative" if only '
                "their ratios matter, as with survey weights."
            )
    elif kind == "counts" or (kind == "auto" and whole):
        if total < 2 < rows:
            raise ValueError(
                f'sample_weight sums to {total:g}, which weight_kind="counts" takes for the '
                "number of observations"
            )
        return total, 1
    return 1 / concentration, total * concentration
