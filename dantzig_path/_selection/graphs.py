"""Chooses CLIME's r on a grid: by held-out loss, or by the stability of the graph."""

from collections.abc import Callable, Sequence
from math import sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._data.factor import row_factor
from .._data.sample import Sample
from .._precision.columns import Columns, solve_columns
from .._precision.covariance import Covariance
from .._precision.gauss import refitted_columns
from .._precision.matrix import symmetrized
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress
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


def estimates(
    covariance: Covariance, grid: Floats, start: Columns | None = None
) -> tuple[list[sp.csr_array], Columns]:
    """The symmetrized ones at those of the decreasing r that are feasible, and where to go on."""
    columns = solve_columns(covariance, grid, start)
    least = max((end for end, _ in columns.ends.values()), default=0)
    feasible = columns.estimates()[: np.count_nonzero(grid >= least)]
    return list(map(symmetrized, feasible)), columns.last()


def held_out_losses(
    sample: Sample, n: float, recipe: Recipe, split: Split, grid: Floats, start: Columns | None
) -> tuple[Floats, Columns]:
    """b'S b / 2 - b_j over the test rows, averaged over the columns. inf where r is infeasible."""
    training = sample.take(split.training_rows(len(sample.Y)))
    covariance = recipe.covariance(training, n * split.train_share)
    test = sample.take(split.test)
    rows = row_factor(test, covariance.means, False) / covariance.scales / sqrt(test.total_weight())
    units = (covariance.norms**2 - covariance.ridge) / len(covariance.norms)
    losses = np.full(len(grid), np.inf)
    # The r that noise calls for grows as the rows get fewer.
    found, end = estimates(covariance, grid / sqrt(split.train_share), start)
    for i, estimate in enumerate(found):
        # Not averaged: for collinear variables that undoes cancellations, and the loss jumps.
        estimate = refitted_columns(estimate, covariance) if recipe.refit else estimate
        losses[i] = (((estimate @ rows.T) ** 2).sum(axis=1) / 2 - estimate.diagonal()) @ units
    return losses, end


def graphs(
    sample: Sample, n: float, recipe: Recipe, rows: Ints, grid: Floats, start: Columns | None
) -> tuple[list[sp.csr_array], Columns]:
    covariance = recipe.covariance(sample.take(rows), n * len(rows) / len(sample.Y))
    found, end = estimates(covariance, grid, start)
    return [sp.csr_array(sp.triu(one != 0, 1)).astype(np.int32) for one in found], end


class Subsets:
    """Runs `held_out_losses` or `graphs` on several subsets of the rows, down a grid in stages."""

    def __init__(
        self,
        function: Callable[..., tuple[Any, Columns]],
        tasks: list[tuple[Any, ...]],
        n_jobs: int | None,
        job: Progress,
    ) -> None:
        self._function, self._tasks, self._n_jobs, self._job = function, tasks, n_jobs, job
        self._starts: Sequence[Columns | None] = [None] * len(tasks)

    def advance(self, grid: Floats) -> list[Any]:
        """Each goes on from where it stopped."""
        tasks = [(*own, grid, at) for own, at in zip(self._tasks, self._starts, strict=True)]
        results = map_tasks(self._function, tasks, self._n_jobs, self._job)
        self._starts = [end for _, end in results]
        return [result for result, _ in results]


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
