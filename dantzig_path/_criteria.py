"""Information criteria. docs/selection.md has the formulas."""

from math import log
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from ._model import BATCH, Model, middle
from ._path import Path
from ._types import Floats, Ints

Criterion: TypeAlias = Literal["aic", "aicc", "bic"]
EXACT_FIT = 1e-22  # of the total sum of squares: a residual this small is rounding, not noise


class Fits(NamedTuple):
    """Models of one sample, from r_max downwards."""

    r: Floats
    rss: Floats
    sizes: Floats | Ints  # the number of nonzero coefficients
    n: float
    intercept: bool
    total_squares: float

    @property
    def floor(self) -> float:
        return max(EXACT_FIT * self.total_squares, float(np.finfo(np.float64).tiny))

    def freedom(self) -> Floats:
        """The residual degrees of freedom."""
        return self.n - self.sizes - float(self.intercept)

    def judgeable(self) -> NDArray[np.bool_]:
        """Which models leave enough of the data unfitted. In a tiny sample, a sparse one does."""
        freedom = self.freedom()
        return (freedom > 2) | ((freedom >= 1) & (2 * self.sizes <= self.n))

    def corrected(self, price: float) -> Floats:
        """n log(RSS / n), plus the price of each parameter with the correction of AICc."""
        parameters = self.sizes + self.intercept + 1  # the variance counts too
        penalty = parameters * self.n / np.maximum(self.freedom() - 2, 1)
        scores = self.n * np.log(np.maximum(self.rss, self.floor) / self.n) + price * penalty
        return np.where(self.judgeable(), scores, np.inf)

    def variance(self, model: int) -> float:
        """That of the noise, as this model estimates it; 0 for an exact fit."""
        rss = self.rss[model]
        return float(rss / max(self.freedom()[model], 1)) if rss > self.floor else 0.0


def knot_fits(path: Path, n: float) -> Fits:
    rss = path.rss(path.r)
    return Fits(path.r, rss, path.n_nonzero, n, path.fit_intercept, path._record.total_squares)


def candidate_fits(path: Path, model: Model, n: float) -> Fits:
    """The model at each r at which a criterion can be least."""
    rows = model.compress(model.sample)
    if model.finish.refit == "gauss":  # the fit is constant between breaks
        batches = (path.r[i : i + BATCH + 1] for i in range(0, len(path.r), BATCH))
        inside = np.concatenate([middle(model.breaks(knots)) for knots in batches])
    else:
        inside = model.curve(rows).minimizers(model.finish.jumps)
    r = np.union1d(path.r, inside.clip(path.r[-1], path.r[0]))[::-1]
    rss = np.full(len(r), np.inf)
    fits = Fits(r, rss, model.sizes(r), n, path.fit_intercept, path._record.total_squares)
    needed = fits.judgeable() | (r == r[0])
    rss[needed] = model.squared_errors(rows, r[needed])
    return fits


def score(
    fits: Fits, criterion: Criterion, multiplicity: float | None, p: int
) -> tuple[Floats, Floats]:
    """The criterion, inf where a model is too large to be judged, and its form in log RSS.

    p counts penalised features. Without a `multiplicity`, the search among them is paid for by
    raising a feature's price to 2 log p.
    """
    price = log(fits.n) if criterion == "bic" else 2
    if multiplicity is None:
        multiplicity = max(1 - price / (2 * log(max(p, 2))), 0)
    chosen = np.clip(fits.sizes - fits.sizes[0], 0, p)
    search = 2 * multiplicity * (gammaln(p + 1) - gammaln(chosen + 1) - gammaln(p - chosen + 1))
    scores = fits.corrected(price) + search
    if criterion == "aic":
        variance = max(fits.variance(int(scores.argmin())), fits.floor)
        mallows = np.maximum(fits.rss, fits.floor) / variance + 2 * fits.sizes + search
        return np.where(fits.judgeable(), mallows, np.inf), scores
    return scores, scores
