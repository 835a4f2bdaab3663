"""Solves on a few columns, checks the result against all, and adds those that it violates.

A solution that is optimal on a working set is optimal, if no column outside breaks a constraint of
the primal or of the dual problem.
"""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from .._core import WorkingSet
from .._data.scaling import ROUNDING, Bounds, variant_bounds
from .._params import Options
from .._result.record import Record, Stats
from .._typing import Floats, Ints
from .driver import Tracer
from .problem import Problem

FIRST_ADDED, MOST_ADDED = 32, 100  # columns in a round; a large set may also grow by half
FAR_OFF = 2  # times a bound: while the residual is this far off, the multipliers mean little
SLACK = 1e-10  # of a bound: a tenth of what the certificate allows
CHECKED_ENTRIES = 2**21  # products at a time


class Pool(ABC):
    """All the columns of one problem. Correlations are over their `norms`."""

    norms: Floats
    marginal: Floats  # the correlations with y
    size: float  # what their rounding is relative to

    @abstractmethod
    def problem(self, columns: Ints) -> Problem:
        """On these columns alone. They begin with those of the call before."""

    @abstractmethod
    def correlations(self, places: Ints, weights: Floats, y_weights: Floats) -> Floats:
        """A row for each a y - X b, with b zero except at these places of the last problem."""

    @abstractmethod
    def described(self, record: Record) -> Record:
        """With what the last problem did not know of the data."""


def solve_on_working_set(
    pool: Pool, options: Options, factor: Floats | None, threads: int, most: float = np.inf
) -> Record | None:
    """A path or, for `one_r`, its end. None once the set and its violators pass `most` columns."""
    bounds = variant_bounds(pool.norms, options.variant, factor, options.lasso)
    working, counts = _first_set(pool, bounds), np.zeros(4, int)
    while True:
        columns = working.columns
        own_factor = None if factor is None else factor[columns]
        record = Tracer(pool.problem(columns), options, own_factor, None, threads, True).extend()
        record = record.end() if options.one_r else record
        assert record.stats is not None
        counts += record.stats[:4]
        null = len(record.features) == 0 and record.r[0] > 0  # the first set has proved that
        if null or not (violators := _admit(working, _closeness(pool, bounds, record, columns))):
            break
        if len(columns) + violators > most:
            return None
    stats = Stats._make((*counts.tolist(), *record.stats[4:]))._replace(route="working set")
    duplicates = sorted(tuple(sorted(columns[list(group)].tolist())) for group in record.duplicates)
    return pool.described(
        replace(
            record,
            features=columns[record.features],
            n_features=len(pool.norms),
            penalty_factor=factor,
            stats=stats,
            duplicates=tuple(duplicates),
        )
    )


def _admit(working: WorkingSet, closeness: Floats, first: bool = False) -> int:
    most = FIRST_ADDED if first else MOST_ADDED
    return working.admit(closeness[None], np.ones(len(closeness)), most)


def _first_set(pool: Pool, bounds: Bounds) -> WorkingSet:
    """The unpenalised columns, and those that come first on the path without them."""
    working = WorkingSet(np.flatnonzero(bounds.v == 0).astype(np.int64))
    with np.errstate(divide="ignore", invalid="ignore"):
        first_r = np.nan_to_num(np.abs(pool.marginal) / bounds.v, posinf=0)
        _admit(working, np.nan_to_num(first_r / (SLACK * first_r.max())), first=True)
    return working if len(working.columns) else WorkingSet(np.zeros(1, np.int64))


def _closeness(pool: Pool, bounds: Bounds, record: Record, columns: Ints) -> Floats:
    """The most for each column, over the knots down to where enough of them pass their bounds."""
    closeness, count = np.zeros(len(pool.norms)), len(record.r)
    own = variant_bounds(record.norms, record.variant, None, lasso=False)
    # Short of an exact fit, a tiny correlation can hide much of least squares.
    scales = np.where(record.rss > SLACK * record.total_squares, record.r, record.r_max)
    levels = np.maximum(record.r + SLACK * scales, np.finfo(float).tiny)
    step = min(max(CHECKED_ENTRIES // len(closeness), 1), MOST_ADDED // 2)
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count), dtype=np.int64)
        weights = record.coefs_at(rows, np.zeros(len(rows)), by_label=True)
        if record.method == "dantzig":
            duals = record.duals_at(rows, by_label=True) / (own.dual_units * own.divisors)
            weights = np.vstack((weights, duals))
        y_weights = (np.arange(len(weights)) < len(rows)).astype(float)
        sizes = np.abs(pool.correlations(record.features, weights, y_weights))
        sizes[:, columns] = 0
        with np.errstate(all="ignore"):  # only members have bounds of zero
            primal = (sizes[: len(rows)] - ROUNDING / 2 * pool.size) / levels[rows, None]
            np.fmax(closeness, primal.max(axis=0) / bounds.v, out=closeness)
            if closeness.max() <= FAR_OFF:
                dual = sizes[len(rows) :].max(axis=0, initial=0) / ((1 + SLACK) * bounds.w)
                np.fmax(closeness, dual, out=closeness)
        if np.count_nonzero(closeness > 1) >= MOST_ADDED:
            break
    return closeness
