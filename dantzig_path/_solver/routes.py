"""Chooses the form in which the core gets the data. `Stats.route` reports it."""

from .._crossovers import (
    FEW_KNOTS,
    LARGE_ENTRIES,
    NARROW_COLUMNS,
    SLIM,
    SLIM_FOR_ONE_R,
    SPARSE_KNOT_WORK,
    WORKING_SET_COLUMNS,
    WORKING_SET_ENTRIES,
    WORKING_SET_SHARE,
)
from .._data.sample import Sample
from .._typing import Route


def route_of_path(sample: Sample) -> Route:
    """For paths that may be long."""
    n, p = sample.shape
    if sample.layout == "sparse":
        return _sparse_route(sample, knots=p)
    tall = n > p and (p <= NARROW_COLUMNS or n >= SLIM * p)
    return "gram" if tall or sample.layout == "dask" else "dense"


def route_to_one_r(sample: Sample) -> Route:
    """Few knots are less likely to repay a Gram matrix."""
    n, p = sample.shape
    if sample.layout == "sparse":
        return _sparse_route(sample, FEW_KNOTS)
    modest = n < SLIM_FOR_ONE_R * p and n * p <= LARGE_ENTRIES
    return "dense" if modest and sample.layout == "dense" else route_of_path(sample)


def _sparse_route(sample: Sample, knots: int) -> Route:
    n, p = sample.shape
    pays = n * p * p < SPARSE_KNOT_WORK * sample.X.nnz * knots
    return "gram" if pays and n >= SLIM * p else "sparse"


def largest_working_set(sample: Sample) -> int:
    """Of the columns for one r, beyond which it is found sooner on all of them. It may be 0."""
    n, p = sample.shape
    cheap_gram = p < WORKING_SET_COLUMNS and route_of_path(sample) == "gram"
    if sample.layout != "dense" or n * p < WORKING_SET_ENTRIES or cheap_gram:
        return 0
    return int(WORKING_SET_SHARE * min(n, p))
