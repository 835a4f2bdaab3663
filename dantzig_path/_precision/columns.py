"""CLIME's columns: the whole path of one, or all of them at a few values of r."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._core import GramDesign, Response, WorkingSet
from .._crossovers import WHOLE_MARGIN, WHOLE_SHARE
from .._params import Options
from .._result.record import Record, Status
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress, poll
from .._solver.driver import Tracer
from .._solver.pools import GramPool
from .._solver.problem import Problem
from .._solver.working_set import FIRST_ADDED, MOST_ADDED, SLACK, solve_on_working_set
from .._typing import Floats, Ints, SparseRows
from .covariance import Covariance

TASK_COLUMNS = 1000
PRODUCT_ENTRIES, PRODUCT_ROWS = 2**18, 128  # at a time: about the first, and at least the second

type Ends = dict[int, tuple[float, Status]]  # the r and the reason, for paths that end early


def batches(p: int, n_jobs: int | None) -> list[Ints]:
    count = max(-(-p // TASK_COLUMNS), 2 if n_jobs and p > 100 else 1)
    return np.array_split(np.arange(p, dtype=np.int64), count)


def column_paths(covariance: Covariance, targets: Ints, r_min: float) -> list[Record]:
    """To check every knot against a formed S would cost as much as to use all of S."""
    options, norms, records = Options("raw", False, r_min), covariance.norms, []
    known = norms, np.zeros(len(norms)), 0, np.nan, np.nan, None
    rounding = covariance.suspected_rounding()
    for target in targets.tolist():
        poll()
        c = np.zeros(len(norms))
        c[target] = 1 / norms[target]
        if covariance.factored:
            record = solve_on_working_set(GramPool(covariance, c, "raw"), options, None, 1)
        else:
            design = GramDesign(np.require(covariance.source, requirements="A"))
            response = Response(design, c, np.nan)
            problem = Problem("gram", design, response, *known, from_gram=True, rounding=rounding)
            record = Tracer(problem, options).extend()
        assert record is not None
        records.append(record)
    return records


class Columns(NamedTuple):
    """For each column, its coefficients and then its multipliers at each decreasing stop."""

    stops: Floats
    rows: list[SparseRows]
    ends: Ends

    def estimates(self) -> list[sp.csr_array]:
        """For each stop, a p x p matrix with a column's coefficients in each row."""
        stacked, step = _stacked(self.rows, len(self.rows)), 2 * len(self.stops)
        return [stacked[first::step] for first in range(0, step, 2)]

    def last(self) -> Columns:
        """What is needed to go on."""
        rows = []
        for sizes, columns, values in self.rows:
            own = slice(len(columns) - 2 * sizes[-1], None)
            rows.append((sizes[-2:], columns[own].copy(), values[own].copy()))
        return Columns(self.stops[-1:], rows, self.ends)


def solve_columns(
    covariance: Covariance,
    stops: Floats,
    start: Columns | None = None,
    n_jobs: int | None = None,
    job: Progress | None = None,
) -> Columns:
    """`start` is the `last` of an earlier call, with higher stops."""
    tasks = [
        (covariance, some, stops, start and start._replace(rows=[start.rows[j] for j in some]))
        for some in batches(len(covariance.norms), n_jobs)
    ]
    parts = map_tasks(_solve_batch, tasks, n_jobs, job)
    ends = {j: end for part in parts for j, end in part.ends.items()}
    return Columns(stops, [rows for part in parts for rows in part.rows], ends)


def _solve_batch(
    covariance: Covariance, targets: Ints, stops: Floats, start: Columns | None
) -> Columns:
    """Each column has a working set, and one product checks many of them."""
    solver, p = covariance.solver(), len(covariance.norms)
    largest = np.inf if covariance.factored else WHOLE_SHARE * (p - WHOLE_MARGIN)
    sets = _first_sets(covariance, targets, stops[-1], start, largest)
    levels = np.column_stack((stops, np.ones(len(stops)))).ravel() + SLACK
    ends: Ends = {}
    found, pending = dict[int, SparseRows](), list(range(len(targets)))
    while pending:
        unchecked = []
        for i in pending:
            own, before = sets[i], start and (start.stops[0], start.rows[i])
            rows = solver.solve(targets[i], own.columns if own else None, stops, before)
            found[i] = rows or _with_care(covariance, int(targets[i]), stops, ends)
            if own and rows:
                unchecked.append(i)
        some = [sets[i] for i in unchecked]
        counts = _admit(covariance, [found[i] for i in unchecked], levels, some, MOST_ADDED)
        pending = []
        for i, own, violators in zip(unchecked, some, counts, strict=True):
            if own and violators:
                pending.append(i)
                sets[i] = own if len(own.columns) + violators <= largest else None
    return Columns(stops, [found[i] for i in range(len(targets))], ends)


def _first_sets(
    covariance: Covariance, targets: Ints, r: float, start: Columns | None, largest: float
) -> list[WorkingSet | None]:
    """From the earlier solutions, or from each variable alone. None stands for all columns."""
    if start is None:
        one, alone = np.ones(1, np.int64), max(1 - r, 0) / covariance.norms[targets] ** 2
        guesses = [(one, *own) for own in zip(targets[:, None], alone[:, None], strict=True)]
        sets, levels = list(map(WorkingSet, targets[:, None])), np.array([r + SLACK])
    else:
        guesses, levels = start.rows, np.array([r + SLACK, 1])
        members = (np.union1d(rows[1], j) for rows, j in zip(guesses, targets, strict=True))
        sets = [WorkingSet(columns.astype(np.int64)) for columns in members]
    if largest < 1:
        return [None] * len(sets)
    sizes = np.array([len(own.columns) for own in sets])
    sizes += _admit(covariance, guesses, levels, sets, FIRST_ADDED)
    return [own if size <= largest else None for own, size in zip(sets, sizes, strict=True)]


def _admit(
    covariance: Covariance,
    solutions: list[SparseRows],
    levels: Floats,
    sets: Sequence[WorkingSet | None],
    most: int,
) -> list[int]:
    """Count each set's violators, and add them. `levels` bound |S v| for a solution's rows v."""
    norms, counts = covariance.norms, list[int]()
    step = -(-max(PRODUCT_ENTRIES // len(norms), PRODUCT_ROWS) // len(levels))
    for first in range(0, len(sets), step):
        poll()
        V = _stacked(some := solutions[first : first + step], len(norms))
        V.data *= norms[V.indices] / np.tile(levels, len(some)).repeat(np.diff(V.indptr))
        products = covariance.products(V).reshape(len(some), len(levels), -1)
        for own, rows in zip(sets[first : first + step], products, strict=True):
            counts.append(own.admit(rows, norms, most) if own else 0)
    return counts


def _stacked(solutions: list[SparseRows], p: int) -> sp.csr_array:
    sizes, columns, values = map(np.concatenate, zip(*solutions, strict=True))
    return sp.csr_array((values, columns, np.append(0, sizes.cumsum())), (len(sizes), p))


def _with_care(covariance: Covariance, target: int, stops: Floats, ends: Ends) -> SparseRows:
    """Through the driver, which has more arithmetics. A path that ends early is noted in `ends`."""
    (record,) = column_paths(covariance, np.array([target]), stops[-1])
    if record.r[-1] > stops[-1]:
        ends[target] = float(record.r[-1]), record.status
    knots = [record.until(max(r, record.r[-1])).end() for r in stops]
    labels = np.concatenate([side for at in knots for side in (at.coef_labels, at.dual_labels)])
    values = np.concatenate([side for at in knots for side in (at.coefs, at.duals)])
    sizes = np.repeat([len(at.coefs) for at in knots], 2).astype(np.int64)
    return sizes, record.features[labels].astype(np.intc), values
