"""The functions for a single r."""

from typing import Any

from .._params import Options
from .._result.record import Record, Status
from .._result.solution import DantzigSolution
from .._typing import Data, ShowProgress, Variant, Vector
from .dispatch import solve_data, solve_gram
from .working_set import SLACK


def dantzig_solve(
    X: Data,
    y: Data,
    r: float | Vector,
    variant: Variant = "normalized",
    fit_intercept: bool = True,
    *,
    sample_weight: Data = None,
    penalty_factor: Data = None,
    column_norms: Data = None,
    progress: ShowProgress = "auto",
    n_jobs: int | None = None,
) -> DantzigSolution | Any:
    """Compute the Dantzig selector at one r, exactly and without the path that leads there.

    It has the objective of `dantzig_path` at that r, and takes the same parameters.

    Parameters
    ----------
    X : array, sparse matrix, table, Dask collection or LinearOperator of shape (n, p)
        An operator needs only its products with vectors and those of its adjoint.
    y : array, series or table of shape (n,) or (n, m)
    r : float, or array of shape (m,)
        The bound on the residual's correlations, for all responses or for each.

    Returns
    -------
    DantzigSolution or list of DantzigSolution
        A list of m if y has more than one column.

    Raises
    ------
    ValueError
        If the columns are too nearly dependent for a solution at r to be verified.

    Examples
    --------
    >>> dantzig_solve([[1, 0], [0, 1]], [3, -1], 0.5, fit_intercept=False).coef
    array([ 2.5, -0.5])
    """
    options = Options(variant, fit_intercept, one_r=True)
    inputs = X, y, options, sample_weight, penalty_factor, column_norms
    return _solutions(*solve_data(*inputs, progress, n_jobs, r))


def dantzig_solve_gram(
    G: Data,
    c: Data,
    r: float | Vector,
    variant: Variant = "normalized",
    *,
    penalty_factor: Data = None,
    column_norms: Data = None,
    progress: ShowProgress = "auto",
    n_jobs: int | None = None,
) -> DantzigSolution | Any:
    """Compute the Dantzig selector at one r from G = X'X and c = X'y alone.

    The parameters that are not described here are those of `dantzig_path_gram`.

    Parameters
    ----------
    G : symmetric array, table or LinearOperator of shape (p, p)
    c : array of shape (p,) or (p, m)
    r : float, or array of shape (m,)

    Returns
    -------
    DantzigSolution or list of DantzigSolution
        A list of m if c is a matrix.

    Raises
    ------
    ValueError
        If no coefficients are feasible at r. The message gives the least r at which some are.

    Examples
    --------
    >>> dantzig_solve_gram([[2, 0], [0, 1]], [3, 0.5], 1, "raw").coef
    array([1., 0.])
    """
    options = Options(variant, False, one_r=True)
    return _solutions(*solve_gram(G, c, options, penalty_factor, column_norms, progress, n_jobs, r))


def _solutions(
    records: list[Record], single: bool, each: list[Options]
) -> DantzigSolution | list[DantzigSolution]:
    solutions = []
    for k, (record, options) in enumerate(zip(records, each, strict=True)):
        end, r = float(record.r[-1]), float(options.r_min or 0)
        if end > (1 + SLACK) * r:  # the least feasible r has its rounding, which varies by route
            place = f"r = {r}" + ("" if single else f" for response {k}")
            raise ValueError(
                f"The problem is infeasible at {place}. The least feasible r is {end}."
                if record.status == Status.INFEASIBLE
                else f"No solution can be verified at {place}, because the active columns are too "
                f"nearly dependent. The least r with a verified one is {end}."
            )
        solutions.append(DantzigSolution(record.end(), r))
    return solutions[0] if single else solutions
