"""Finds the probable models of an experiment: paths propose some, and a beam search goes on."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from .._runtime.progress import poll
from .._solver.functions import dantzig_path
from .._typing import Floats, Ints
from .posterior import HeredityPrior, log_evidence
from .terms import DEPENDENT, Terms

IMPROBABLE = 15.0  # below the best log posterior: a model with under a millionth of its probability
MOST_PROPOSING = 200  # features on a path, and knots of it: a large design would take minutes
INTERACTION_PENALTY = 2.0
MOST_MODELS = 2_000_000  # that are scored without a limit on the search


class Scored(NamedTuple):
    """Distinct models of one size, the most probable first."""

    models: Ints
    scores: Floats  # the log of prior times evidence
    keys: Ints


def model_keys(models: Ints, count: int) -> Ints:
    """A 64-bit hash of each row, whatever its order, for numbers below count."""
    return np.random.default_rng(0).bit_generator.random_raw(count).view(np.int64)[models].sum(-1)


class ModelSearch:
    def __init__(self, terms: Terms, y: Floats, width: int | None) -> None:
        """y is centred and of unit norm."""
        self._terms, self._width, self._n = terms, width, len(y)
        stacked = np.vstack((terms.columns, y)).T
        rows = np.transpose(np.linalg.qr(stacked, mode="r"))  # with the same inner products
        self._columns, self._y = np.ascontiguousarray(rows), rows[-1]  # y is the last
        self._prior = HeredityPrior(terms)
        self._keys = model_keys(np.arange(len(rows))[:, None], len(rows))
        self._count = terms.mains  # of the terms that are in play
        self._best, self._best_size = -np.inf, 0  # without the empty model
        self.found: dict[int, Scored] = {}
        self._add(np.zeros((1, 0), np.int64), np.ones(1))

    def run(self, count: int, penalties: tuple[float, ...]) -> None:
        """Search among the first `count` terms, from a path for each penalty on interactions."""
        self._count, n = count, self._n
        largest = min(max(n // 2 + 1, n - 4 if count < n else 0), count)
        if self._width is None and sum(comb(count, k) for k in range(largest + 1)) > MOST_MODELS:
            raise ValueError(
                f"Too many terms for search_width=None: {count} make over {MOST_MODELS:,} models"
            )
        self._seed(penalties, largest)
        for size in range(largest):
            if len(beam := self._beam(size)):
                self._grow(beam)
        for size in range(largest, 1, -1):
            if len(beam := self._beam(size)):
                self._shrink(beam)

    def best(self) -> tuple[Ints, float]:
        """The most probable model that is not empty, and its score."""
        return self.found[self._best_size].models[0], self._best

    def _beam(self, size: int) -> Ints:
        """Small models lead to better ones however poor they are, but large ones do not."""
        poll()
        scored = self.found.get(size)
        if scored is None or (size > self._best_size and scored.scores[0] < self._floor(2)):
            return np.zeros((0, size), np.int64)
        return scored.models[: self._width]

    def _floor(self, times: int = 1) -> float:
        return -np.inf if self._width is None else self._best - times * IMPROBABLE

    def _seed(self, penalties: tuple[float, ...], largest: int) -> None:
        """Each knot proposes its k largest coefficients, for every k."""
        orders = list(dict.fromkeys(self._orders(penalties, largest)))
        models = np.zeros((len(orders), largest), np.int64)
        unexplained = np.full(models.shape, np.nan)
        for i, order in enumerate(orders):
            poll()
            L = np.linalg.qr(self._columns[[*order, -1]].T, mode="raw")[0]  # R, transposed
            size = (L.diagonal()[: len(order)] ** 2 > DEPENDENT).cumprod().sum()
            models[i, :size], unexplained[i, :size] = order[:size], 1 - (L[-1, :size] ** 2).cumsum()
        for k in range(largest):
            if (long := ~np.isnan(unexplained[:, k])).any():
                self._add(models[long, : k + 1], unexplained[long, k])

    def _orders(self, penalties: tuple[float, ...], largest: int) -> Iterator[tuple[int, ...]]:
        main = np.arange(self._count) < self._terms.mains
        for penalty in penalties:
            path = dantzig_path(
                self._columns[: self._count].T,
                self._y,
                fit_intercept=False,
                max_features=MOST_PROPOSING,
                progress=False,
                penalty_factor=np.where(main, 1, penalty),
            )
            sizes = np.abs(path.coef(path.r[:: -(1 + len(path.r) // MOST_PROPOSING)]))
            orders = np.argsort(-sizes, kind="stable")[:, :largest].tolist()
            for order, nonzero in zip(orders, np.count_nonzero(sizes, axis=1), strict=True):
                yield tuple(order[:nonzero])

    def _fitted(self, models: Ints) -> tuple[Floats, Floats, Floats]:
        """Q and R of each model's columns, and Q'y."""
        Q, R = np.linalg.qr(self._columns[models].swapaxes(1, 2))
        return Q, R, self._y @ Q

    def _grow(self, models: Ints) -> None:
        Q, _, along = self._fitted(models)
        columns, size = self._columns[: self._count], models.shape[1] + 1
        residuals = self._y - (Q @ along[..., None])[..., 0]
        inside = columns @ Q
        left = 1 - np.einsum("mtk,mtk->mt", inside, inside)
        parent, term = np.nonzero(left > DEPENDENT)
        if len(parent):
            gains = (residuals @ columns.T)[parent, term] ** 2 / left[parent, term]
            unexplained = (residuals**2).sum(axis=1)[parent] - gains
            scores = self._prior.grown(models, self._count)[parent, term]
            scores += log_evidence(unexplained, size, self._n)
            keys = self._keys[models].sum(axis=1)[parent] + self._keys[term]
            kept = self._worth_keeping(scores, keys, size)
            self._store(np.column_stack((models[parent[kept]], term[kept])), scores[kept])

    def _shrink(self, models: Ints) -> None:
        _, R, along = self._fitted(models)
        inverse, size = np.linalg.inv(R), models.shape[1]
        losses = (inverse @ along[..., None])[..., 0] ** 2 / (inverse**2).sum(axis=2)
        others = np.nonzero(~np.eye(size, dtype=bool))[1].reshape(size, -1)
        unexplained = 1 - (along**2).sum(axis=1, keepdims=True) + losses
        self._add(models[:, others].reshape(-1, size - 1), unexplained.ravel())

    def _add(self, models: Ints, unexplained: Floats) -> None:
        evidence = log_evidence(unexplained, models.shape[1], self._n)
        self._store(models, self._prior(models) + evidence)

    def _worth_keeping(self, scores: Floats, keys: Ints, size: int) -> Ints:
        """One copy of each model that matters or could be in a beam, the most probable first."""
        if size and scores.max() > self._best:
            self._best, self._best_size = scores.max(), size
        order = np.argsort(keys)
        distinct = order[np.append(True, keys[order[1:]] != keys[order[:-1]])]
        ranked = distinct[np.argsort(-scores[distinct])]
        return ranked[: max(np.count_nonzero(scores[ranked] >= self._floor()), self._width or 0)]

    def _store(self, models: Ints, scores: Floats) -> None:
        size, keys = models.shape[1], self._keys[models].sum(axis=1)
        if old := self.found.get(size):
            models, scores = np.vstack((old.models, models)), np.append(old.scores, scores)
            keys = np.append(old.keys, keys)
        kept = self._worth_keeping(scores, keys, size)
        self.found[size] = Scored(models[kept], scores[kept], keys[kept])
