"""The arithmetics that a path may be tried in, and the reasons to give one up."""

from typing import NamedTuple

from .. import _core
from .._result.record import Status
from .problem import Problem


class Attempt(NamedTuple):
    name: str
    on_gram: bool = False  # only for data that was reduced to a Gram matrix
    extended: bool = False
    exact_ties: bool = False
    crossover: bool = False  # from the LASSO's solution, for the end of the path alone


ATTEMPTS = (
    Attempt("gram", on_gram=True),
    Attempt("float64"),
    Attempt("double-double", extended=True, exact_ties=True),
    Attempt("lenient double-double", extended=True),
)
# The core names its own reasons. With this one in double-double, no arithmetic can do better.
OVERSIZED = "oversized coefficients"
ILL_CONDITIONED = "ill-conditioned"
FALSE_INFEASIBILITY = "false infeasibility"
NOT_LEAST_SQUARES = "not least squares"
TINY_RESIDUAL = "tiny residual"
ENDS = (None, *Status)


def objection(attempt: Attempt, core: _core.Homotopy, problem: Problem) -> str | None:
    """Why the attempt must be given up, if it must."""
    if core.status not in ENDS or (attempt.crossover and core.status == Status.INFEASIBLE):
        return core.status
    if core.status == Status.INFEASIBLE:  # which a problem made from data never is
        return None if problem.from_gram and core.knots else FALSE_INFEASIBILITY
    if problem.from_gram:
        return None
    if attempt.on_gram and core.condition() > _core.GRAM_CONDITION_LIMIT:
        return ILL_CONDITIONED
    if core.status != Status.COMPLETE or (left := core.residual_correlation()) == 0:
        return None
    if not attempt.extended and core.condition() > _core.FLOAT64_CONDITION_LIMIT:
        return ILL_CONDITIONED
    return NOT_LEAST_SQUARES if left > _core.RESIDUAL_CORRELATION_LIMIT else None


def first_attempt(problem: Problem, crossover: bool) -> Attempt:
    attempt = ATTEMPTS[problem.factored is None]
    return attempt._replace(crossover=True) if crossover else attempt


def next_attempt(attempt: Attempt, reason: str, core: _core.Homotopy | None) -> Attempt | None:
    """The next one that could do better."""
    if attempt.extended and reason == OVERSIZED:
        return None
    float64_may_do = not core or core.condition() <= _core.FLOAT64_CONDITION_LIMIT
    later = ATTEMPTS[ATTEMPTS.index(attempt) + 1 :]
    return next((other for other in later if other.extended or float64_may_do), None)
