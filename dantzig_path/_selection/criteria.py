"""Information criteria. docs/selection.md has the formulas."""

from math import log
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import betainc, gammaln

from .._data.weights import Observations
from .._result.record import Record
from .._solver.driver import Tracer
from .._typing import Floats, Ints
from .curve import Curve
from .refit import BATCH, Model, middle, resolved_by_gram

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

    def generalized_errors(self) -> Floats:
        """Craven and Wahba's estimates of the mean squared error on new rows."""
        n = self.sample.distinct
        return self.rss / self.sample.n / self.sample.unit * (n / self.freedom().clip(1)) ** 2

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


def knot_fits(record: Record, sample: Observations, tracer: Tracer) -> Fits:
    rss, sizes, p = record.rss.clip(0), record.n_nonzero(), int(tracer.penalised().sum())
    return Fits(record.r, rss, sizes, sample, p, record.fit_intercept, record.total_squares)


def candidate_fits(model: Model, sample: Observations, tracer: Tracer) -> Fits:
    """The model at each r at which a criterion can be least."""
    record, knots = model.record, model.record.r
    on_gram = record.stats is not None and record.stats.arithmetic == "gram"
    if model.refit.kind is None and (resolved_by_gram(record) or not on_gram):  # the path knows
        rss = record.rss.clip(0)
        curve = Curve(knots, rss[:-1], rss[1:], record.squared_changes[1:], rss[0])
    elif model.refit.kind != "gauss":
        curve = model.curve(model.rows)
    if model.refit.kind == "gauss":  # the fit is constant between breaks
        batches = (knots[i : i + BATCH + 1] for i in range(0, len(knots), BATCH))
        inside = np.concatenate([middle(model.breaks(batch)) for batch in batches])
    else:
        inside = curve.minimizers(model.refit.jumps)
    r = np.union1d(knots, inside.clip(knots[-1], knots[0]))[::-1]
    rss = np.full(len(r), np.inf)
    fits = knot_fits(record, sample, tracer)._replace(r=r, rss=rss, sizes=model.sizes(r))
    needed = (fits.freedom() >= 1) | (r == r[0])
    rss[needed] = (
        model.squared_errors(model.rows, r[needed]) if model.refit.jumps else curve(r[needed])
    )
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
