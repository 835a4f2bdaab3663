"""From the scores of held-out rows to the probabilities of their classes."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from .._selection.evidence import LUCKY_GAIN
from .._selection.fitting import Plan
from .._typing import Floats, Ints
from .class_labels import Classes, logits

# Of each slope, for scores on which separated classes lie 2 apart. It keeps the probabilities of
# separable classes short of certainty. Held-out log loss hardly changes from 3 to 30.
PRIOR_VARIANCE = 8


class HeldOut(NamedTuple):
    """The rows that calibrate, each with the fold whose model scores it."""

    rows: Ints
    folds: Ints
    weights: Floats  # in observations

    @classmethod
    def of(cls, classes: Classes, plan: Plan) -> Self:
        """The classes keep their shares of the weight, whichever of their rows are held out.

        A class of one row cannot be held out, and makes do with the first fold's score.
        """
        codes, weights, tests = classes.codes, classes.row_weights(), [s.test for s in plan.splits]
        rows = np.concatenate(tests)
        unseen = np.bincount(codes[rows], weights[rows], len(classes.names)) == 0
        if (stuck := unseen & (np.bincount(codes[classes.distinct_rows()]) > 1)).any():
            raise ValueError(
                f"The class {classes.names[stuck].tolist()[0]!r} is never both learnt and held "
                "out, as when it lies in one group or one fold. Give cv folds that share it out."
            )
        tests[0] = np.append(tests[0], np.flatnonzero(unseen[codes]))
        rows, folds = np.concatenate(tests), np.repeat(range(len(tests)), list(map(len, tests)))
        shares = np.bincount(codes, weights) / weights.sum()
        n = plan.n * weights[np.unique(rows)].sum() / weights.sum()
        factors = n * shares / np.bincount(codes[rows], weights[rows])
        return cls(rows, folds, weights[rows] * factors[codes[rows]])


def calibrate(scores: Floats, codes: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets of the logits: one for two classes, else one for each, as the scores.

    Each logit uses all scores, because a class that lies between others shows only in theirs.
    """
    count, totals = scores.shape[1], np.bincount(codes, weights)
    centre = np.average(scores, axis=0, weights=weights)
    factors = _factors(scores - centre, codes, weights)
    slopes, used = np.zeros((count, count)), factors > 0
    if not used.any():
        return slopes, logits(totals)
    # Its prior has variance 1.
    model = LogisticRegression(solver="lbfgs", tol=1e-7, max_iter=10_000)
    model.fit(((scores - centre) * factors)[:, used], codes, weights)
    slopes[used] = (model.coef_ * factors[used]).T
    return slopes, model.intercept_ - centre @ slopes


def _factors(centred: Floats, codes: Ints, weights: Floats) -> Floats:
    """From each score to a unit prior's scale; 0 unless it rises clearly with its own class."""
    n, own = weights.sum(), np.equal.outer(codes, np.arange(codes.max() + 1)[-centred.shape[1] :])
    deviations = np.sqrt((weights @ own) * (weights @ ~own)) / n
    spreads = np.sqrt(weights @ centred**2 / n)
    spreads[spreads == 0] = np.inf
    correlations = (weights @ (centred * own) / (n * spreads * deviations)).clip(0, 1 - 1e-12)
    gains = -n * np.log1p(-(correlations**2))
    trust = (1 - LUCKY_GAIN / gains.clip(LUCKY_GAIN)) ** 2  # r was chosen on the same rows
    return PRIOR_VARIANCE**0.5 * trust * 2 * deviations / spreads
