"""Information criteria. docs/selection.md has the formulas."""

from math import log
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaln

from .._data.weights import Observations
from .._result.record import Record
from .._solver.driver import Tracer
from .._typing import Floats, Ints
from .curve import Curve
from .refit import KNOTS_AT_ONCE, Model, middle, resolved_by_gram

type Criterion = Literal["aic", "aicc", "bic"]
EXACT_FIT = 1e-22  # of the total sum of squares: a residual this small is rounding, not noise
RARE = 1e-3


class Fits(NamedTuple):
    """Models of one sample, from r_max downwards."""

    r: Floats
    rss: Floats
    sizes: Floats | Ints  # the number of nonzero coefficients
    sample: Observations
    p: int  # the number of penalised features
    intercept: bool
    total_squares: float
    jumps: Floats | None = None  # the r at which a refitted model can change its support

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

    def error_bounds(self) -> Floats:
        """Generalized cross-validation (Craven and Wahba), plus two standard errors of its log."""
        freedom = self.freedom().clip(1)
        errors = self.rss / self.sample.n / self.sample.unit * (self.sample.distinct / freedom) ** 2
        return errors * np.exp(2 * np.sqrt(2 / freedom))

    def log_subsets(self) -> Floats:
        """log C(p, k), for the k penalised features of each model."""
        chosen = np.clip(self.sizes - self.sizes[0], 0, self.p)
        return gammaln(self.p + 1) - gammaln(chosen + 1) - gammaln(self.p - chosen + 1)

    def corrected(self, price: float, search: Floats | float = 0) -> Floats:
        """n log(RSS / n), plus the price of each parameter with the correction of AICc.

        The correction would bar a nearly saturated model however well it fits. So with more rows
        than features it is at most the gain that least squares has in noise with the chance RARE.
        """
        n, freedom = self.sample.n, self.freedom()
        K = self.sizes + self.intercept + 1  # the variance counts too
        correction = np.full(len(K), np.inf)
        terms = price * n / self.sample.distinct * K * (K + 1)
        np.divide(terms, freedom - 2, correction, where=freedom > 2)
        if freedom[0] > self.p and (full := (freedom >= 1) & (freedom <= K)).any():
            chances, spent = RARE * np.exp(-self.log_subsets()[full]), freedom[0] - freedom[full]
            left = betaincinv(freedom[full] / 2, spent.clip(1e-9) / 2, chances).clip(EXACT_FIT)
            correction[full] = np.minimum(correction[full], -n * np.log(left))
        return n * np.log(np.maximum(self.rss, self.floor) / n) + price * K + correction + search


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
        batches = (knots[i : i + KNOTS_AT_ONCE + 1] for i in range(0, len(knots), KNOTS_AT_ONCE))
        breaks = np.unique(np.concatenate([model.breaks(batch) for batch in batches]))[::-1]
        inside = middle(breaks)
    else:
        breaks, inside = curve.breaks, curve.minimizers(model.refit.jumps)
    r = np.union1d(knots, inside.clip(knots[-1], knots[0]))[::-1]
    rss = np.full(len(r), np.inf)
    fits = knot_fits(record, sample, tracer)._replace(r=r, rss=rss, sizes=model.sizes(r))
    needed = (fits.freedom() >= 1) | (r == r[0])
    rss[needed] = (
        model.squared_errors(model.rows, r[needed]) if model.refit.jumps else curve(r[needed])
    )
    return fits._replace(jumps=breaks) if model.refit.jumps else fits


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
