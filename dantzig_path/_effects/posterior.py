"""The evidence for a model of an experiment, and its prior. docs/screening.md has the formulas.

A model is a row of term numbers. All probabilities are logarithms.
"""

import numpy as np
from scipy.special import gammaln

from .._typing import Floats, Ints
from .terms import Terms

EFFECT_SIZES = 2.0 ** np.arange(7)  # in standard deviations of the noise
# The shares that are active among interactions with no, one and two active parents, and among main
# effects, after Li, Sudarsanam and Frey (2006).
ACTIVE_RATES = np.array([0.0048, 0.045, 0.33, 0.41])
MAIN = 3  # the class of the main effects


def log_evidence(unexplained: Floats, size: int, n: int) -> Floats:
    """The Bayes factor against no effect, of models whose 1 - R^2 is given."""
    g = n * EFFECT_SIZES[:, None] ** 2
    logs = (n - 1 - size) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * unexplained.clip(0))
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).mean(axis=0))


class HeredityPrior:
    def __init__(self, terms: Terms) -> None:
        factors = terms.factors * (len(terms.names) > terms.mains)  # only interactions need them
        self._mains, (self._first, self._second) = terms.mains, factors.T
        self._pairs = np.zeros((self._first.max() + 1,) * 2)  # the interactions of two factors
        np.add.at(self._pairs, tuple(factors[terms.mains :].T), 1)
        counts, b = np.arange(len(terms.names) + 2), 1 / ACTIVE_RATES[:, None] - 1
        self._log_factorials = gammaln(counts + 1)
        self._unused, self._all = gammaln(counts + b), np.log(b) - gammaln(counts + b + 1)

    def __call__(self, models: Ints) -> Floats:
        return self._of_counts(*self._counts(models)[1:])

    def grown(self, models: Ints, count: int) -> Floats:
        """That of each model with each of the first `count` terms added.

        The main effects of one factor give the same value. An interaction changes no other term's
        class, so it gives one of only three.
        """
        m, owners = len(models), self._first[: self._mains]
        mains = np.unique(owners, return_index=True)[1]
        by_factor = self(np.column_stack((models.repeat(len(mains), axis=0), np.tile(mains, m))))
        active, used, available = self._counts(models)
        by_class = self._of_counts(used[:, None] + np.eye(MAIN, 4, dtype=int), available[:, None])
        rest = slice(self._mains, count)
        classes = active[:, self._first[rest]] + active[:, self._second[rest]]
        return np.hstack(
            (by_factor.reshape(m, -1)[:, owners], np.take_along_axis(by_class, classes, axis=1))
        )

    def _counts(self, models: Ints) -> tuple[Ints, Ints, Ints]:
        """The factors with a main effect, and the used and the available terms of each class."""
        rows, main = np.arange(len(models))[:, None], models < self._mains
        first, second = self._first[models], self._second[models]
        active = np.zeros((len(models), len(self._pairs)), np.int64)
        active[main.nonzero()[0], first[main]] = 1
        classes = np.where(main, MAIN, active[rows, first] + active[rows, second])
        used = np.bincount((4 * rows + classes).ravel(), minlength=4 * len(models)).reshape(-1, 4)
        available = np.zeros(used.shape, np.int64)
        if total := len(self._first) - self._mains:
            available[:, 2] = (active @ self._pairs * active).sum(axis=1)
            touching = active @ (self._pairs.sum(axis=0) + self._pairs.sum(axis=1))
            available[:, 1] = touching - 2 * available[:, 2]
            available[:, 0] = total - available.sum(axis=1)
        available[:, MAIN] = self._mains
        return active, used, available

    def _of_counts(self, used: Ints, available: Ints) -> Floats:
        """b Beta(used + 1, available - used + b) for each class, from tables."""
        classes, unused = np.arange(4), (available - used).clip(0)
        parts = self._log_factorials[used] + self._unused[classes, unused]
        parts += self._all[classes, available]
        interactions = parts[..., :MAIN].sum(axis=-1)
        none = np.where(used[..., :MAIN].any(axis=-1), -np.inf, 0)
        return parts[..., MAIN] + np.logaddexp(interactions, none) - np.log(2)
