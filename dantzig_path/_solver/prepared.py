"""X in the form that suits its shape, prepared once for all responses, folds and threads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._crossovers import MOST_KEPT_FOLDS, SHARED_COPY_ENTRIES
from .._data.factor import CrossProducts, row_factor
from .._data.gram import unit_gram
from .._data.sample import Sample
from .._data.scaling import live_norms
from .._runtime.progress import poll
from .._typing import Floats, Ints, Route
from .problem import Problem

BLIND = 1000  # times its usual rounding: a coarse column then rules nothing out
MOST_CANCELLED = 1e-3  # of a column's squares: a smaller rest is not found by subtraction

type Halves = tuple[Prepared, CrossProducts | None]


def prepare(sample: Sample, centre: bool, route: Route, parts: Sequence[Ints] = ()) -> Prepared:
    """`parts` may name sets of rows that will be held out in turn, if each is in exactly one."""
    if route == "dense":
        prepared: Prepared = Dense(sample, centre)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            prepared = (
                Tall(sample, centre, parts=parts) if route == "gram" else Sparse(sample, centre)
            )
    sample.require_sizes(np.concatenate((prepared.norms, prepared.total_squares**0.5)))
    return prepared


class Prepared(ABC):
    """The y's are arrays with an entry per response. `response` picks one of several."""

    norms: Floats
    means: Floats
    y_means: Floats
    total_squares: Floats
    weight: float
    products: CrossProducts | None = None
    _whole: Self | None = None  # with all responses, if this is one of them
    _k = 0

    def __init__(self, sample: Sample, centre: bool) -> None:
        self.sample, self.centre = sample, centre
        self._folds: dict[tuple[bytes | None, bytes], Halves] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process prepares the sample again."""
        return type(self), (self.sample, self.centre)

    def response(self, k: int) -> Self:
        """A view that shares all the work on X, and on its folds, with the other responses."""
        if self.sample.Y.shape[1] == 1:
            return self
        view = object.__new__(type(self))
        view.__dict__ = self.__dict__ | {"sample": self.sample.response(k), "_whole": self, "_k": k}
        view.products = self.products and self.products._replace(response=k)
        return view

    def responses(self) -> list[Self]:
        return [self.response(k) for k in range(self.sample.Y.shape[1])]

    @abstractmethod
    def problem(self) -> Problem:
        """That of the one response."""

    def split(self, train: Ints | None, test: Ints) -> Halves:
        """The training rows, by default all the others, and the test rows' cross-products."""
        if self._whole is None:
            return self._split(train, test)
        key = None if train is None else train.tobytes(), test.tobytes()
        with self._lock:
            if key not in self._folds and len(self._folds) < MOST_KEPT_FOLDS:
                self._folds[key] = self._whole._split(train, test)
        training, products = self._folds.get(key) or self._whole._split(train, test)
        return training.response(self._k), products and products._replace(response=self._k)

    def _split(self, train: Ints | None, test: Ints) -> Halves:
        return self._fold(self._training(train, test)), None

    def _fold(self, training: Sample) -> Prepared:
        return type(self)(training, self.centre)

    def _training(self, train: Ints | None, test: Ints) -> Sample:
        rest = np.delete(np.arange(len(self.sample.Y)), test) if train is None else train
        return self.sample.take(rest)

    def _problem(
        self, route: Route, design: _core.Design, response: _core.Response, **more: Any
    ) -> Problem:
        y = float(self.y_means[self._k]), float(self.total_squares[self._k])
        return Problem(
            route,
            design,
            response,
            self.norms,
            self.means,
            *y,
            self.weight,
            self.sample.names,
            **more,
        )

    def _centre_responses(self, root_weights: Floats) -> Floats:
        """Set their means and squares and the total weight. Returns them weighted, one in a row."""
        Y, self.y_means, self.total_squares = _core.centre_responses(
            self.sample.Y, root_weights, self.centre
        )
        self.weight = self.sample.total_weight()
        return Y


class Columnwise(Prepared):
    """The forms that keep the rows."""

    _Y: Floats

    def centred_y(self) -> Floats:
        return self._Y[self._k]

    @abstractmethod
    def unit_columns(self, index: Ints) -> Floats:
        """As rows."""

    @abstractmethod
    def correlations(self, vectors: Floats) -> Floats:
        """Of each centred row with all unit columns."""


class Dense(Columnwise):
    _X: NDArray[Any]
    _matrix: _core.DenseMatrix

    def __init__(self, sample: Sample, centre: bool, parent: Dense | None = None) -> None:
        super().__init__(sample, centre)
        root_weights, X = sample.root_weights(), sample.X if parent is None else parent._X
        if X.dtype == bool:
            X = X.view(np.uint8)
        elif X.dtype not in _core.ELEMENT_TYPES or not X.flags.aligned:
            X = X.astype(np.float64)
        self._X, self._Y = X, self._centre_responses(root_weights)
        rows = None if sample.rows is None else sample.rows.astype(np.intc)
        self._matrix = _core.DenseMatrix(X, root_weights, centre, self._Y, poll, rows)
        self.means = self._matrix.means
        self.norms = live_norms(self._matrix.norms, self.means, self.weight)
        if parent is None and sample.X.dtype.kind == "i" and not self._matrix.plain_counts:
            sample.require_called()
        if parent is not None and X.size >= SHARED_COPY_ENTRIES and self._resolved_by(parent):
            self._matrix.parent = parent._matrix

    def _resolved_by(self, parent: Dense) -> bool:
        """Whether the coarse copy of all rows is nearly as sharp as one of the fold's own.

        Without an outlying row, a column may be far shorter, and its rounding coarser by as much.
        """
        live = self.norms > 0
        blur = parent.norms[live] / self.norms[live] * (self.weight / parent.weight) ** 0.5
        return bool(blur.clip(max=BLIND).sum() <= 2 * len(blur))

    def problem(self) -> Problem:
        design, k = _core.DenseDesign(self._matrix), self._k
        marginal = self._matrix.marginals[k]
        response = _core.Response(design, self._Y[k], self.total_squares[k], marginal)
        return self._problem("dense", design, response, dense=self._matrix)

    def unit_columns(self, index: Ints) -> Floats:
        return self._matrix.unit_columns(index.astype(np.int64))

    def correlations(self, vectors: Floats) -> Floats:
        return self._matrix.products(vectors, poll) / np.where(self.norms > 0, self.norms, np.inf)

    def _fold(self, training: Sample) -> Dense:
        return Dense(training, self.centre, self)


class Sparse(Columnwise):
    def __init__(self, sample: Sample, centre: bool) -> None:
        from .._data.sparse import standardize, with_offset_row

        super().__init__(sample, centre)
        root_weights = sample.root_weights()
        self._Y, Z = (
            self._centre_responses(root_weights),
            standardize(sample.matrix(), root_weights, centre),
        )
        self._Z, self._arrays, self.means = Z, (*with_offset_row(Z), Z.unit), Z.means
        self.norms = live_norms(Z.norms, Z.means, self.weight)

    def problem(self) -> Problem:
        design, k = _core.SparseDesign(*self._arrays), self._k
        response = _core.Response(design, self._Y[k], self.total_squares[k])
        return self._problem("sparse", design, response)

    def unit_columns(self, index: Ints) -> Floats:
        return self._Z.S[:, index].T.toarray("C") - np.outer(self._Z.offsets[index], self._Z.unit)

    def correlations(self, vectors: Floats) -> Floats:
        return np.multiply(vectors @ self._Z.S, self.norms > 0, order="C")


class Tall(Prepared):
    """The rows reduced to the Gram matrix of [1, X, Y], shifted by about their means."""

    products: CrossProducts

    def __init__(
        self,
        sample: Sample,
        centre: bool,
        products: CrossProducts | None = None,
        parts: Sequence[Ints] = (),
    ) -> None:
        if sample.layout == "sparse":
            sample = replace(sample, X=sample.X.tocsr())
        super().__init__(sample, centre)
        self._parts: dict[bytes, CrossProducts] = {}
        self.products = self._cross_products(parts) if products is None else products
        (shift, gram, _), p = self.products, sample.shape[1]
        self.weight = float(gram[0, 0])
        errors = gram[0, 1:] * (centre / self.weight)
        gram = gram[1:, 1:] - np.outer(errors * self.weight, errors) if centre else gram[1:, 1:]
        means, squares = shift + errors, np.maximum(gram.diagonal(), 0)
        self.means, self.y_means = means[:p], means[p:]
        self.norms = live_norms(np.sqrt(squares[:p]), self.means, self.weight)
        varies = np.vectorize(_core.varies)(squares[p:], self.weight, self.y_means)
        divisors = np.where(self.norms > 0, self.norms, 1)
        self.total_squares = squares[p:] * varies
        self._marginals = gram[p:, :p] / divisors * varies[:, None]
        self._unit = unit_gram(gram[:p, :p], divisors)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._whole is not None:
            return Tall.response, (self._whole, self._k)
        return Tall, (self.sample, self.centre, self.products)

    def problem(self) -> Problem:
        design = _core.GramDesign(self._unit)
        response = _core.Response(design, self._marginals[self._k], self.total_squares[self._k])
        return self._problem("gram", design, response, factored=self._factored)

    def _factored(self) -> Problem:
        R = row_factor(self.sample, np.append(self.means, self.y_means[self._k]), self.centre)
        y = R[:, -1:] * (self.total_squares[self._k] > 0)
        reduced = Dense(Sample(R[:, :-1], y, None), centre=False).problem()
        problem = self._problem("factor", reduced.design, reduced.response, dense=reduced.dense)
        return problem._replace(norms=live_norms(reduced.norms, self.means, self.weight))

    def _split(self, train: Ints | None, test: Ints) -> Halves:
        """The training rows' cross-products are those of all rows less the test rows'."""
        if (held_out := self._parts.get(test.tobytes())) is None:
            held_out = CrossProducts.of(self.sample.take(test), self.products.shift)
        rest = held_out._replace(gram=self.products.gram - held_out.gram)
        known = train is None and _well_shifted(rest.gram, self.products.gram, self.centre)
        return Tall(self._training(train, test), self.centre, rest if known else None), held_out

    def _cross_products(self, parts: Sequence[Ints]) -> CrossProducts:
        """The means of a few rows serve as the shift, unless they turn out to be far off."""
        sample, n = self.sample, len(self.sample.Y)
        if self.centre and sample.layout != "dask" and sample.rows is None and n > 4096:
            some = sample.take(np.arange(0, n, n // 256))
            if some.total_weight() > 0:
                products = self._summed(parts, some.moments(centre=True).means)
                squares, sums = products.gram.diagonal(), products.gram[0]
                if (sums[1:] ** 2 <= squares[1:] * squares[0] / 4).all():
                    return products
        return self._summed(parts, sample.moments(self.centre).means)

    def _summed(self, parts: Sequence[Ints], shift: Floats) -> CrossProducts:
        if not parts or self.sample.layout == "dask":
            return CrossProducts.of(self.sample, shift)
        self._parts = {
            rows.tobytes(): CrossProducts.of(self.sample.take(rows), shift) for rows in parts
        }
        return CrossProducts(shift, np.add.reduce([part.gram for part in self._parts.values()]))


def _well_shifted(part: Floats, whole: Floats, centre: bool) -> bool:
    if not part[0, 0] >= MOST_CANCELLED * whole[0, 0]:
        return False
    squares = part.diagonal()[1:] - centre * part[0, 1:] ** 2 / part[0, 0]
    return bool((squares >= MOST_CANCELLED * whole.diagonal()[1:]).all())
