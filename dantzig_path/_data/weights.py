"""How many observations a set of sample weights stands for."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from .._params import require_choice
from .._typing import Data
from .cluster import fetch
from .copies import find_repeats
from .sample import Sample

type WeightKind = Literal["auto", "counts", "relative"]
LARGEST_MEAN_COUNT = 10
FAR_ABOVE = 20  # times p


class Observations(NamedTuple):
    n: float
    unit: float  # the weight of one of them
    distinct: float  # at most n: how many parameters fit them exactly


def observations(sample: Sample, kind: WeightKind) -> Observations:
    n, unit = count_observations(len(sample.Y), sample.weights, kind, needed=True)
    return Observations(n, unit, min(n, _distinct_rows(sample)))


def each_row_once(sample: Sample) -> Observations:
    """The distinct rows with weight, however uneven that is."""
    n = min(int(sample.row_numbers().max()) + 1, _distinct_rows(sample))
    return Observations(n, sample.total_weight() / n, n)


def _distinct_rows(sample: Sample) -> float:
    """Copies of a row, by a count or in the data, do not make it harder to fit the noise.

    That matters only if there are not far more distinct rows than columns.
    """
    n, enough = len(sample.Y), FAR_ABOVE * sample.shape[1]
    if sample.layout == "dask" and n > 2 * enough:  # not worth fetching y
        return np.inf
    if n > 2 * enough and _count_distinct(sample.take(np.arange(2 * enough))) >= enough:
        return np.inf
    return count if (count := _count_distinct(sample)) < enough else np.inf


def _count_distinct(sample: Sample) -> float:
    if (repeats := find_repeats(sample)) is not None:
        return np.inf if repeats.replicated() else int(repeats.whole.max()) + 1
    return len(sample.Y) if sample.weights is None else fetch((sample.weights > 0).sum())[0]


def count_observations(
    rows: float, weights: Data, kind: WeightKind, needed: bool
) -> tuple[float, float]:
    """n, and the weight of one observation.

    Counts stand for their sum, and relative weights for Kish's (sum w)^2 / sum w^2.

    If n is not `needed`, ambiguous weights get the smaller answer instead of an error.
    """
    require_choice("weight_kind", kind, get_args(WeightKind.__value__))
    if weights is None:
        return rows, 1
    total = weights.sum()
    total, concentration = map(float, fetch(total, ((weights / total) ** 2).sum()))
    if are_counts(weights, kind, needed):
        return total, 1
    return 1 / concentration, total * concentration


def are_counts(weights: Data, kind: WeightKind, needed: bool) -> bool:
    summary = weights.sum(), (weights > 0).sum(), (weights % 1 == 0).all()
    total, rows, whole = map(float, fetch(*summary))
    if kind == "auto" and whole and total > LARGEST_MEAN_COUNT * rows:
        if needed:
            raise ValueError(
                f"sample_weight holds whole numbers with a mean of {total / rows:.4g}, which "
                'leaves the number of observations open. Pass weight_kind="counts" if a weight '
                'of k stands for k identical observations, or weight_kind="relative" if only '
                "their ratios matter, as with survey weights."
            )
        return False
    if kind == "counts" and total < 2 < rows:
        raise ValueError(
            f'sample_weight sums to {total:g}, which weight_kind="counts" takes for the '
            "number of observations"
        )
    return kind == "counts" or (kind == "auto" and bool(whole))
