"""Chooses CLIME's r on a grid: by held-out loss, or by the stability of the graph."""

from collections.abc import Callable
from functools import partial
from math import sqrt
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._data.factor import row_factor
from .._data.sample import Sample
from .._precision.columns import Columns, map_columns
from .._precision.covariance import Covariance
from .._precision.gauss import refitted_columns
from .._precision.matrix import symmetrized
from .._result.record import Status
from .._typing import Floats, Ints
from .splits import Split

GRID_STEP = 2**-0.25  # between two values of the grid
STEPS_AT_A_TIME = 3


class Recipe(NamedTuple):
    ridge: float | Literal["auto"]
    standardize: bool
    refit: bool
    centre: bool

    def covariance(self, sample: Sample, n: float) -> Covariance:
        return Covariance.of(sample, n, self.centre).prepared(self.ridge, self.standardize)


def _on_grid(
    grid: Floats, columns: Columns
) -> tuple[list[sp.csr_array], dict[int, tuple[float, Status]]]:
    return [columns.at(r) for r in grid], columns.ends()


def estimates(covariance: Covariance, grid: Floats) -> list[sp.csr_array]:
    """The symmetrized estimates at those of the decreasing values of r that are feasible."""
    parts = map_columns(partial(_on_grid, grid), covariance, grid[-1], True, None, None)
    least = max((end for _, ends in parts for end, _ in ends.values()), default=0)
    return [symmetrized(sum(part[0][i] for part in parts)) for i in np.flatnonzero(grid >= least)]


def held_out_losses(sample: Sample, n: float, recipe: Recipe, split: Split, grid: Floats) -> Floats:
    """b'S b / 2 - b_j over the test rows, averaged over the columns. inf where r is infeasible."""
    rest = np.delete(np.arange(len(sample.Y)), split.test)
    covariance = recipe.covariance(
        sample.take(rest if split.train is None else split.train), n * split.train_share
    )
    test = sample.take(split.test)
    rows = row_factor(test, covariance.means, False) / covariance.scales / sqrt(test.total_weight())
    units = (covariance.norms**2 - covariance.ridge) / len(covariance.norms)
    losses = np.full(len(grid), np.inf)
    # The r that noise calls for grows as the rows get fewer.
    for i, estimate in enumerate(estimates(covariance, grid / sqrt(split.train_share))):
        # Not averaged: for collinear variables that undoes cancellations, and the loss jumps.
        estimate = refitted_columns(estimate, covariance) if recipe.refit else estimate
        losses[i] = (((estimate @ rows.T) ** 2).sum(axis=1) / 2 - estimate.diagonal()) @ units
    return losses


def graphs(
    sample: Sample, n: float, recipe: Recipe, rows: Ints, grid: Floats
) -> list[sp.csr_array]:
    covariance = recipe.covariance(sample.take(rows), n * len(rows) / len(sample.Y))
    return [
        sp.csr_array(sp.triu(estimate != 0, 1)).astype(np.int32)
        for estimate in estimates(covariance, grid)
    ]


def instabilities(subsamples: list[list[sp.csr_array]], size: int) -> Floats:
    """The mean over pairs of variables of the chance that two subsamples disagree on the edge."""
    values = np.full(size, np.inf)
    for i, found in enumerate(zip(*subsamples, strict=False)):
        shares, p = sum(found[1:], found[0]).data / len(found), found[0].shape[0]
        values[i] = 2 * shares @ (1 - shares) / max(p * (p - 1) / 2, 1)
    return values


def least_stable(grid: Floats, stable: NDArray[np.bool_], usual: float) -> int:
    """The position of the last stable r before the first unstable one from `usual` down.

    Below `usual`, noise enters, and a dense graph is stable only for lack of pairs to differ on.
    Above it, a graph is unstable while its true edges enter, which is no reason to stop.
    """
    spoilt = np.logical_or.accumulate(~stable & (grid <= usual))
    return int(np.flatnonzero(stable & ~spoilt).max(initial=0))


def descend(
    scores: Callable[[Floats], Floats], go_on: Callable[[Floats], bool], usual: float, lowest: float
) -> tuple[Floats, Floats]:
    """The grid and its scores (in the last axis): past `usual`, and on while they say so."""
    grid = GRID_STEP ** np.arange(1, max(np.log(lowest) / np.log(GRID_STEP), 4) + 1)
    stop = int(np.searchsorted(-grid, -usual)) + STEPS_AT_A_TIME
    values = scores(grid[:stop])
    while stop < len(grid) and np.isfinite(values).all() and go_on(values):
        values = np.concatenate(
            [values, scores(grid[stop : (stop := stop + STEPS_AT_A_TIME)])], axis=-1
        )
    return grid[:stop], values
