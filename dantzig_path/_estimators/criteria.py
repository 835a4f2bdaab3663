"""Information criteria. docs/selection.md has the formulas."""

from math import log
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import betainc, gammaln

from .._data.weights import Observations
from .._result.path import Path
from .._typing import Floats, Ints
from .refit import BATCH, Model, middle

Criterion: TypeAlias = Literal["aic", "aicc", "bic"]
EXACT_FIT = 1e-22  # of the total sum of squares: a residual this small is rounding, not noise
LEVEL, CLEARLY_BETTER = 1e-3, 4  # of an F test, and a factor in the estimated prediction error


class Fits(NamedTuple):
    """Models of one sample, from r_max downwards."""

    r: Floats
    rss: Floats
    sizes: Floats | Ints  # the number of nonzero coefficients
    sample: Observations
    p: int  # the number of penalised features
    intercept: bool
    total_squares: float

    @property
    def floor(self) -> float:
        return max(EXACT_FIT * self.total_squares, float(np.finfo(np.float64).tiny))

    def freedom(self) -> Floats:
        """The residual degrees of freedom of the distinct rows."""
        return self.sample.distinct - self.sizes - float(self.intercept)

    def variance(self, model: int) -> float:
        """That of the noise, as this model estimates it; 0 for an exact fit."""
        rss, copies = self.rss[model], self.sample.n / self.sample.distinct
        return float(rss / copies / max(self.freedom()[model], 1)) if rss > self.floor else 0.0

    def log_subsets(self, base: int = 0) -> Floats:
        """log C(p, k), for the features that each model has beyond those of the base."""
        pool = max(self.p - (self.sizes[base] - self.sizes[0]), 0)
        chosen = np.clip(self.sizes - self.sizes[base], 0, pool)
        return gammaln(pool + 1) - gammaln(chosen + 1) - gammaln(pool - chosen + 1)

    def corrected(self, price: float, search: Floats | float = 0) -> Floats:
        """n log(RSS / n), plus the price of each parameter with the correction of AICc."""
        n, freedom = self.sample.n, self.freedom()
        K = self.sizes + self.intercept + 1  # the variance counts too
        penalty = K + n / self.sample.distinct * K * (K + 1) / np.maximum(freedom - 2, 1e-9)
        scores = n * np.log(np.maximum(self.rss, self.floor) / n) + price * penalty + search
        scores[freedom <= 2] = np.inf
        return self._with_overwhelming(scores)

    def _with_overwhelming(self, scores: Floats) -> Floats:
        """The correction bars a nearly saturated model however well it fits. One that predicts
        far better than the best, by an F test over all subsets, wins by the margin of that test."""
        best, freedom = int(scores.argmin()), self.freedom()
        ratios = np.maximum(self.rss, self.floor) / max(self.rss[best], self.floor)
        # Among the many saturated fits of wide data, some to whole numbers are exact by chance.
        credible = (self.rss > self.floor) | (freedom[0] > self.p)
        rivals = credible & (freedom >= 1) & (freedom < freedom[best]) & (freedom < self.sizes + 3)
        rivals &= CLEARLY_BETTER * ratios * freedom[best] ** 2 < freedom**2
        if not rivals.any():
            return scores
        chance = betainc(freedom[rivals] / 2, (freedom[best] - freedom[rivals]) / 2, ratios[rivals])
        margins = np.log(np.maximum(chance, 1e-300) / LEVEL) + self.log_subsets(best)[rivals]
        start = scores[best] if scores[best] < np.inf else 0
        scores[rivals] = np.minimum(
            scores[rivals], np.where(margins < 0, start + 2 * margins, np.inf)
        )
        return scores


def knot_fits(path: Path, sample: Observations, p: int) -> Fits:
    total = path._record.total_squares
    return Fits(path.r, path.rss(path.r), path.n_nonzero, sample, p, path.fit_intercept, total)


def candidate_fits(path: Path, model: Model, sample: Observations, p: int) -> Fits:
    """The model at each r at which a criterion can be least."""
    rows = model.compress(model.sample)
    if model.finish.refit == "gauss":  # the fit is constant between breaks
        batches = (path.r[i : i + BATCH + 1] for i in range(0, len(path.r), BATCH))
        inside = np.concatenate([middle(model.breaks(knots)) for knots in batches])
    else:
        inside = model.curve(rows).minimizers(model.finish.jumps)
    r = np.union1d(path.r, inside.clip(path.r[-1], path.r[0]))[::-1]
    rss, total = np.full(len(r), np.inf), path._record.total_squares
    fits = Fits(r, rss, model.sizes(r), sample, p, path.fit_intercept, total)
    needed = (fits.freedom() >= 1) | (r == r[0])
    rss[needed] = model.squared_errors(rows, r[needed])
    return fits


def score(fits: Fits, criterion: Criterion, multiplicity: float | None) -> tuple[Floats, Floats]:
    """The criterion, inf where a model is too large to be judged, and its form in log RSS.

    Without a `multiplicity`, the search among features is paid for by raising their price to
    2 log p.
    """
    price = log(fits.sample.n) if criterion == "bic" else 2
    if multiplicity is None:
        multiplicity = max(1 - price / (2 * log(max(fits.p, 2))), 0)
    search = 2 * multiplicity * fits.log_subsets()
    scores = fits.corrected(price, search)
    if criterion == "aic":
        variance = max(fits.variance(int(scores.argmin())), fits.floor)
        mallows = np.maximum(fits.rss, fits.floor) / variance + 2 * fits.sizes + search
        return np.where(scores < np.inf, mallows, np.inf), scores
    return scores, scores
