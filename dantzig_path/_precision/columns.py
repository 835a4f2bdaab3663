"""The paths of CLIME's columns, each solved on a small working set that is then verified."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.gram import Gram
from .._params import Options
from .._result.record import Record, Status
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress, poll
from .._solver.driver import Tracer
from .._solver.gram import PreparedGram
from .._typing import Floats, Ints
from .covariance import Covariance

Result = TypeVar("Result")

TASK_COLUMNS = 1000  # columns in a task
PRODUCT_ENTRIES = 2**19
FEWEST_VARIABLES = 32  # variables: with fewer, the working set is all of them
MOST_ADDED = 40  # columns in a round, on average
NEAR = 0.85  # of its bound: a constraint this close joins the working set


class Columns(NamedTuple):
    """Knots of several paths. Those of one owner are together, and their r falls from 1."""

    owners: Ints
    r: Floats
    coefs: sp.csr_array  # a row per knot
    duals: sp.csr_array  # on the segment above it
    cut_short: dict[int, Status]  # why, for each path that ends above the r that was asked for

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        owners, r, coefs, duals, ends = zip(*parts, strict=True)
        rows = (sp.csr_array(sp.vstack(part, format="csr")) for part in (coefs, duals))
        cut_short = {owner: status for end in ends for owner, status in end.items()}
        return cls(np.concatenate(owners), np.concatenate(r), *rows, cut_short)  # type: ignore[call-arg]

    def take(self, knots: Ints) -> "Columns":
        owners = self.owners[knots]
        cut_short = {j: self.cut_short[j] for j in self.cut_short.keys() & set(owners.tolist())}
        return Columns(owners, self.r[knots], self.coefs[knots], self.duals[knots], cut_short)

    def last_knots(self) -> Ints:
        return np.flatnonzero(np.diff(self.owners, append=-1))

    def at(self, r: float) -> sp.csr_array:
        """A p x p matrix with each owner's column in its row. All must reach r."""
        lasts, p = self.last_knots(), self.coefs.shape[1]
        firsts = np.append(0, lasts[:-1] + 1)
        below = np.minimum(firsts + np.add.reduceat(self.r > r, firsts), lasts)
        above = np.maximum(below - 1, firsts)
        lengths, shares = self.r[above] - self.r[below], np.zeros(len(below))
        np.divide(r - self.r[below], lengths, out=shares, where=lengths > 0)
        places = np.tile(self.owners[lasts], 2), np.r_[above, below]
        blend = sp.csr_array((np.r_[shares, 1 - shares], places), shape=(p, len(self.r)))
        return blend @ self.coefs

    def ends(self) -> dict[int, tuple[float, Status]]:
        return {j: (float(self.r[self.owners == j][-1]), why) for j, why in self.cut_short.items()}


def map_columns(
    function: Callable[[Columns], Result],
    covariance: Covariance,
    r_min: float,
    whole: bool,
    n_jobs: int | None,
    job: Progress | None,
) -> list[Result]:
    """Solve all columns down to r_min, in batches, and keep what the function makes of each.

    Unless `whole`, only the last knot of a column is verified, and only that is passed on.
    """
    p = len(covariance.norms)
    batches = np.array_split(
        np.arange(p), max(-(-p // TASK_COLUMNS), 2 if n_jobs and p > 100 else 1)
    )
    tasks = [(function, covariance, batch, r_min, whole) for batch in batches]
    return map_tasks(_solve_batch, tasks, n_jobs, job)


def _solve_batch(
    function: Callable[[Columns], Result],
    covariance: Covariance,
    targets: Ints,
    r_min: float,
    whole: bool,
) -> Result:
    return function(solve_columns(covariance, targets, r_min, whole))


def solve_columns(covariance: Covariance, targets: Ints, r_min: float, whole: bool) -> Columns:
    """A path that is optimal on a working set is optimal, if it breaks no constraint outside."""
    p, norms = len(covariance.norms), covariance.norms
    sets = sp.csr_array((np.ones(len(targets), bool), (targets, targets)), shape=(p, p))
    if p < FEWEST_VARIABLES:
        sets = sp.csr_array(np.ones((p, p), bool))
    elif r_min < 1:  # on its own, a column has (1 - r) / S_jj
        alone = sp.csr_array(
            ((1 - r_min) / norms[targets] ** 2, targets, np.arange(len(targets) + 1)),
            (len(targets), p),
        )
        sets += _near_bounds(covariance, targets, alone, np.full(len(targets), r_min), sets)[0]
    parts = []
    while len(targets):
        poll()
        found = _solve_on(covariance, targets, sets, r_min)
        found = found if whole else found.take(found.last_knots())
        V, owners = (
            sp.csr_array(sp.vstack([found.coefs, found.duals], format="csr")),
            np.tile(found.owners, 2),
        )
        near, targets = _near_bounds(
            covariance, owners, V, np.r_[found.r, np.ones(len(found.r))], sets
        )
        parts.append(found.take(np.flatnonzero(~np.isin(found.owners, targets))))
        sets += near
    return Columns.join(parts)


def _near_bounds(
    covariance: Covariance,
    owners: Ints,
    V: sp.csr_array,
    bounds: Floats,
    sets: sp.csr_array,
) -> tuple[sp.csr_array, Ints]:
    """For each owner, the columns outside its working set where |V S| is nearest its bound, and the
    owners for which it may pass that bound."""
    norms, p = covariance.norms, len(covariance.norms)
    units, height = (norms / norms.max()).astype(np.float32), max(PRODUCT_ENTRIES // p, 64)
    rows = np.flatnonzero((np.diff(V.indptr) > 0) & (np.diff(sets.indptr)[owners] < p))
    V, limits = (
        sp.csr_array((V.data * norms[V.indices], V.indices, V.indptr), V.shape),
        bounds / norms.max(),
    )
    most = min(max(MOST_ADDED * len(np.unique(owners)) // max(len(rows), 1), 3), p - 1)
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, bool))]
    for some in np.array_split(rows, len(rows) // height + 1) if len(rows) else ():
        poll()
        products, margins = covariance.rough_products(V[some])
        sizes, inside = np.abs(products, out=products), sets[owners[some]]
        if units.min() < 1:
            sizes *= units
        sizes[np.repeat(np.arange(len(some)), np.diff(inside.indptr)), inside.indices] = -np.inf
        near = sizes >= (NEAR * limits[some] - margins).astype(np.float32)[:, None]
        if len(places := np.flatnonzero(near)) > most * len(some):
            near &= sizes >= np.partition(sizes, -most, axis=1)[:, -most, None]
            places = np.flatnonzero(near)
        i, j = np.divmod(places, p)
        found.append((owners[some[i]], j, sizes[i, j] + margins[i] >= limits[some[i]]))
    owners, columns, passes = map(np.concatenate, zip(*found, strict=True))
    added = sp.csr_array((np.ones(len(owners), bool), (owners, columns)), shape=(p, p))
    return added, np.unique(owners[passes])


def _solve_on(covariance: Covariance, targets: Ints, sets: sp.csr_array, r_min: float) -> Columns:
    blocks, p = sets[targets], len(covariance.norms)
    # Arrays that came from another process may lie at odd addresses.
    source, norms = (np.require(a, requirements="A") for a in (covariance.source, covariance.norms))
    knots, entries, hard = _core.inverse_columns(
        *(source, covariance.factored, norms, targets.astype(np.int64)),
        *(blocks.indptr.astype(np.int64), blocks.indices.astype(np.intc), r_min, poll),
    )
    starts = np.append(0, knots[:, 2].cumsum()).astype(np.int64)
    coefs, duals = (
        sp.csr_array(
            (entries[:, i].copy(), entries[:, i + 1].astype(np.int64), starts), (len(knots), p)
        )
        for i in (0, 2)
    )
    easy = Columns(knots[:, 0].astype(np.int64), knots[:, 1].copy(), coefs, duals, {})
    rest = [_solve_with_care(covariance, j, sets[[j]].indices, r_min) for j in hard]
    return Columns.join([easy, *rest]) if rest else easy


def _solve_with_care(covariance: Covariance, target: int, block: Ints, r_min: float) -> Columns:
    """Through the driver, which has more arithmetics and tells infeasibility from rounding."""
    gram = Gram(covariance.blocks(block[None])[0].astype(covariance.dtype), "raw")
    problem = PreparedGram(gram, "gram").problem((block == target) / gram.norms)
    record: Record = Tracer(problem, Options("raw", False, r_min)).extend()
    shape, columns = (len(record.r), len(covariance.norms)), block[record.features]
    coefs, duals = (
        sp.csr_array((values, columns[labels], record.starts), shape, copy=True)
        for values, labels in (
            (record.coefs, record.coef_labels),
            (record.duals, record.dual_labels),
        )
    )
    cut_short = {target: record.status} if record.r[-1] > r_min else {}
    return Columns(np.full(len(record.r), target), record.r, coefs, duals, cut_short)
