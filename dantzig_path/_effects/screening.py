"""Which effects of a screening experiment are active."""

from collections.abc import Mapping
from numbers import Integral
from typing import Literal

import numpy as np

from .._data.frames import is_pandas
from .._data.labels import require_same_rows
from .._data.read import read_vector
from .._params import require_choice, require_number
from .._runtime.progress import Progress
from .._typing import Data, Floats, ShowProgress
from .factors import Factor, read_factors
from .model_search import INTERACTION_PENALTY, ModelSearch
from .screening_result import EffectScreening
from .terms import DEPENDENT, Terms, build_terms


def screen_effects(
    factors: Data,
    y: Data,
    interactions: Literal["auto", "none", "linear", "all"] = "auto",
    *,
    search_width: int | None = 30,
    progress: ShowProgress = "auto",
) -> EffectScreening:
    """Find the active main effects and two-factor interactions of an experiment.

    Dantzig paths propose models, a search improves on them, and a Bayesian posterior ranks them.
    It assumes that few effects are active, and that the runs are independent with equal variances.
    The result is deterministic. docs/screening.md has the formulas and the limits.

    Parameters
    ----------
    factors : table, mapping of columns, or array of shape (n, f)
        The setting of each factor in each run, as numbers or text. The columns of an array are
        named A, B, C and so on.
    y : array or series of shape (n,)
    interactions : {"auto", "none", "linear", "all"}
        "linear" adds the products of two factors, and "all" also those with quadratic terms.
        "auto" is "linear" if there are fewer factors than distinct runs, and otherwise "none".
    search_width : int or None
        The number of models of each size from which the search goes on. None scores every model,
        which is possible only with few terms.
    progress : bool or "auto"
        As for `dantzig_path`.

    Returns
    -------
    EffectScreening

    References
    ----------
    G. E. P. Box and R. D. Meyer, "Finding the active factors in fractionated screening
    experiments", Journal of Quality Technology 25 (1993), 94-105.

    H. Chipman, "Bayesian variable selection with related predictors", Canadian Journal of
    Statistics 24 (1996), 17-36.

    Examples
    --------
    >>> speed, heat = [10, 20] * 4, ["low", "low", "high", "high"] * 2
    >>> y = [5.1, 4.8, 9.0, 9.2, 4.9, 5.0, 9.1, 8.8]
    >>> screen_effects({"speed": speed, "heat": heat}, y).candidates
    ['heat']
    """
    require_choice("interactions", interactions, ("auto", "none", "linear", "all"))
    if search_width is not None:
        require_number("search_width", search_width, Integral, 1)
    columns = factors.items() if isinstance(factors, Mapping) else ()
    named = {f"factors[{name!r}]": column for name, column in columns if is_pandas(column)}
    require_same_rows(**named, factors=factors, y=y)
    coded = read_factors(factors)
    terms = build_terms(coded, interactions)
    response, spread = _unit_response(y, coded, terms)
    with Progress(progress, "searches", 2) as job:
        search = ModelSearch(terms, response, search_width)
        search.run(terms.mains, (1.0,))
        best_main = search.best()
        job.advance(1)
        if len(terms.names) > terms.mains:
            search.run(len(terms.names), (1.0, INTERACTION_PENALTY))
        job.advance(2)
    return EffectScreening(coded, terms, response, spread, search.found, *best_main)


def _unit_response(y: Data, factors: list[Factor], terms: Terms) -> tuple[Floats, float]:
    """y, centred and of unit norm, and that norm."""
    values = read_vector(y, terms.columns.shape[1], "y", "runs")
    if not (known := np.isfinite(values)).all():
        raise ValueError(
            f"y has a missing or infinite value in row {known.argmin()}. Drop that run: the design "
            "need not be balanced."
        )
    if (span := np.ptp(values)) == 0:
        raise ValueError("y is constant, so there is no effect to find")
    centred = (values - values[0]) / span
    centred -= centred.mean()
    centred /= (norm := np.linalg.norm(centred))
    for term in np.flatnonzero(np.abs(terms.columns[: terms.mains] @ centred) > 1 - DEPENDENT):
        if set(factors[terms.factors[term, 0]].coding) == set(values):
            raise ValueError(f"{terms.names[term]!r} is y itself. Drop it from the factors.")
    return centred, float(span * norm)
