"""Confidence intervals and p-values for the coefficients of a linear model."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtr, stdtrit

from .._data.cluster import fetch
from .._data.frames import is_pandas
from .._data.labels import by_position, feature_name, select_features
from .._data.sample import Sample
from .._params import require_choice, require_number
from .._result.plot import named_rows
from .._result.table import Table
from .._runtime.parallel import count_threads, one_blas_thread_each
from .._runtime.progress import Progress
from .._solver.prepared import Columnwise, prepare
from .._typing import Data, Floats, Ints, Names, ShowProgress
from .debiased import debiased_lasso
from .estimates import Estimates
from .ordinary import least_squares

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 30  # features


class ConfidenceIntervals:
    """Estimates with their uncertainty. `confidence_intervals` makes these.

    Each array has an entry for each requested feature. One that has no estimate has NaN for `coef`,
    an infinite standard error and interval, and a p-value of 1.

    Attributes
    ----------
    coef, standard_error, lower, upper : arrays
        In the units of X and y. Each interval has the confidence `level` on its own.
    p_value : array
        Two-sided, for a coefficient of zero.
    p_holm, p_bh : arrays
        The p-values adjusted over the requested features. Holm's limit the chance of any false
        finding, and Benjamini and Hochberg's the expected share of false ones.
    features : array of int
        The positions of the columns.
    feature_names : tuple of str
    level : float
    method : {"least squares", "debiased LASSO"}
    degrees_of_freedom : int
    """

    def __init__(
        self, found: Estimates, features: Ints, sample: Sample, level: float, method: str
    ) -> None:
        self.features, self.level, self.method = features, level, method
        self.feature_names = tuple(feature_name(sample.names, j) for j in features.tolist())
        self.degrees_of_freedom = freedom = found.freedom
        known, norms = ~np.isnan(found.coefs), found.norms + (found.norms == 0)
        self._deviations = norms / (len(sample.Y) - 1) ** 0.5
        self.coef = found.coefs / norms
        self.standard_error = np.where(known, np.sqrt(found.variances) / norms, np.inf)
        centre = np.where(known, self.coef, 0)
        reach = -stdtrit(freedom, (1 - level) / 2) * self.standard_error
        self.lower, self.upper = centre - reach, centre + reach
        t = np.divide(abs(centre), self.standard_error, out=0 * centre, where=centre != 0)
        self.p_value = 2 * stdtr(freedom, -t)
        self.p_holm, self.p_bh = _adjusted(self.p_value)

    def table(self) -> Table:
        """All the figures, with a row for each feature."""
        return self._table(np.arange(len(self.coef)))

    def _table(self, rows: Ints) -> Table:
        names = "coef", "standard_error", "lower", "upper", "p_value", "p_holm", "p_bh"
        figures = {name: getattr(self, name)[rows] for name in names}
        return Table({"feature": np.array(self.feature_names, object)[rows], **figures})

    def _shown(self, most: int) -> tuple[Ints, str]:
        """The rows, and words that say which they are."""
        title = f"{100 * self.level:g}% intervals by {self.method}"
        if (count := len(self.coef)) <= most:
            return np.arange(count), title
        rows = np.argsort(self.p_value, kind="stable")[:most]
        return rows, f"{title}: the {most} least p-values of {count:,}"

    def _footnote(self) -> str:
        count = np.count_nonzero(np.isnan(self.coef))
        return bool(count) * (
            f"Without an estimate: {count}. Such a column is constant, or a combination of others. "
            "Among dummies, drop one level of each factor."
        )

    def __repr__(self) -> str:
        rows, title = self._shown(MOST_SHOWN)
        return f"{title}\n{self._table(rows)}\n{self._footnote()}".rstrip()

    def _repr_html_(self) -> str:
        rows, title = self._shown(MOST_SHOWN)
        return f"<p>{escape(title)}</p>{self._table(rows)._repr_html_()}{self._footnote()}"

    def plot(
        self, ax: "Axes | None" = None, *, top: int = MOST_SHOWN, standardize: bool = True
    ) -> "Axes":
        """Draw the intervals, and mark those that are significant after Holm's correction.

        Parameters
        ----------
        top : int
            Of more features than this, those with the least p-values are drawn.
        standardize : bool
            Whether to draw the change in y for one standard deviation of each feature, which can be
            compared across features, instead of for one unit.
        """
        require_number("top", top, Integral, 1)
        require_choice("standardize", standardize, (True, False))
        rows, title = self._shown(top)
        units = self._deviations[rows] if standardize else 1
        coef, lower, upper = (
            values[rows] * units for values in (self.coef, self.lower, self.upper)
        )
        ax = named_rows(ax, [self.feature_names[i] for i in rows])
        alpha, known = 1 - self.level, ~np.isnan(coef)
        clear, words = self.p_holm[rows] <= alpha, f"significant at {100 * alpha:.3g}% (Holm)"
        for kind, colour, label in (
            (clear, "C3", words),
            (known & ~clear, "0.4", "not significant (Holm)"),
        ):
            if len(i := np.flatnonzero(kind)):
                ax.hlines(i, lower[i], upper[i], colour)
                ax.plot(coef[i], i, "o", color=colour, markersize=4, label=label)
        for place in np.flatnonzero(~known).tolist():
            ax.text(0, place, " no estimate", va="center", color="0.4", fontsize=8)
        ax.axvline(0, color="0.75", linewidth=1, zorder=0)
        ax.set_xlabel("change in y per " + ("standard deviation" if standardize else "unit"))
        ax.set_title(title, fontsize=10)
        if known.any():
            ax.legend(fontsize=9)
        return ax


def _adjusted(p_values: Floats) -> tuple[Floats, Floats]:
    """By Holm (1979), and by Benjamini and Hochberg (1995)."""
    order, count = np.argsort(p_values), len(p_values)
    ranks, places = np.arange(1, count + 1), np.argsort(order)
    holm = np.maximum.accumulate(p_values[order] * ranks[::-1])
    shares = np.minimum.accumulate((p_values[order] * count / ranks)[::-1])[::-1]
    return holm[places].clip(max=1), shares[places]


def _read_features(features: Data, p: int, names: Names) -> Ints:
    if features is None:
        return np.arange(p)
    several = isinstance(features, Iterable) and not isinstance(features, str)
    keys = list(features) if several else [features]
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != p:
            raise ValueError(f"As a mask, features needs {p} values, not {len(keys)}")
        mask = select_features(features, names, "features") if is_pandas(features) else keys
        keys, names = np.flatnonzero(mask).tolist(), None
    if not keys:
        raise ValueError("features is empty")
    if odd := [key for key in keys if not isinstance(key, Hashable) or isinstance(key, slice)]:
        raise TypeError(f"features must hold names, positions or booleans, not {odd[0]!r:.60}")
    if (repeated := Counter(map(str, keys)).most_common(1)[0])[1] > 1:
        raise ValueError(f"features names {repeated[0]!r} more than once. A mask must be boolean.")
    if all(isinstance(key, Integral) for key in keys) and not {*map(str, keys)} & {*(names or ())}:
        if outside := [key for key in keys if not 0 <= key < p]:
            raise ValueError(f"features has the position {outside[0]}, outside 0 to {p - 1}")
        return np.array(keys)
    return np.array(list(by_position(dict.fromkeys(keys), p, names, "features")))


def confidence_intervals(
    X: Data,
    y: Data,
    level: float = 0.95,
    features: Data = None,
    *,
    n_jobs: int | None = None,
    progress: ShowProgress = "auto",
) -> ConfidenceIntervals | Any:
    """Estimate the coefficients of a linear model with an intercept, with intervals and p-values.

    With at least twice as many rows as columns, this is least squares. Otherwise it debiases the
    LASSO, which assumes that few coefficients are large. The rows must be independent, but the
    noise may have uneven variances. docs/intervals.md has the formulas and the limits.

    Parameters
    ----------
    X : array, sparse matrix, table or Dask collection of shape (n, p)
    y : array, series or table of shape (n,) or (n, m)
    level : float
        The confidence of each interval, between 0 and 1.
    features : names, positions or a mask, optional
        The columns to report. The model always has all of them. Choose these without looking at y.
    n_jobs : int, optional
        The number of joblib workers for the features: threads by default.
    progress : bool or "auto"
        As for `dantzig_path`.

    Returns
    -------
    ConfidenceIntervals or list of ConfidenceIntervals
        A list of m if y has more than one column. On wide data they cost little more than one.

    References
    ----------
    C.-H. Zhang and S. S. Zhang, "Confidence intervals for low dimensional parameters in high
    dimensional linear models", Journal of the Royal Statistical Society B 76 (2014), 217-242.

    P. C. Bellec and C.-H. Zhang, "De-biasing the lasso with degrees-of-freedom adjustment",
    Bernoulli 28 (2022), 713-743.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((60, 200))
    >>> result = confidence_intervals(X, 2 * X[:, 7] + rng.standard_normal(60))
    >>> result.features[result.p_holm < 0.05]
    array([7])
    """
    require_number("level", level, most=1)
    if level in (0, 1):
        raise ValueError(f"level must be above 0 and below 1, not {level!r}")
    count_threads(n_jobs)
    with Progress(progress, "batches of features") as job:
        sample = Sample.read(X, y)
        (n, p), count = sample.shape, sample.Y.shape[1]
        if n < 4:
            raise ValueError(f"Confidence intervals need at least 4 rows, but X has {n}")
        wanted = _read_features(features, p, sample.names)
        if n >= 2 * p:
            method = "least squares"
            found = [least_squares(sample.response(k), wanted) for k in range(count)]
        else:
            if sample.layout == "dask":
                sample = replace(Sample.read(*fetch(sample.X, sample.Y)), names=sample.names)
            prepared = prepare(sample, True, "sparse" if sample.layout == "sparse" else "dense")
            assert isinstance(prepared, Columnwise)
            with one_blas_thread_each(n_jobs):
                found, method = debiased_lasso(prepared, wanted, n_jobs, job), "debiased LASSO"
    results = [ConfidenceIntervals(one, wanted, sample, float(level), method) for one in found]
    return results[0] if count == 1 else results
