"""The rows of a regression, local or on a Dask cluster, and reductions over blocks of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import or_
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .._runtime.progress import poll
from .._typing import Data, Floats, Ints, Names
from .cluster import fetch, reduce_rows
from .errors import require_finite, require_weights
from .genotypes import OTHER, contents, missing_code, require_called
from .labels import require_same_rows
from .operators import Operator
from .read import is_dask, is_sparse, read_matrix, read_responses, read_vector
from .scaling import LARGEST_NORM, SMALLEST_NORM, in_range, refuse_size

BLOCK_ENTRIES = 2**18
NO_RESPONSE = object()  # as y
type Layout = Literal["dense", "sparse", "dask", "operator"]


class Moments(NamedTuple):
    weight: float
    means: Floats  # of the columns of X, then of y


@dataclass(frozen=True)
class Sample:
    """X with its responses and weights, as `read` has checked them. Nothing later reads X again.

    A pass over a dense X would cost as much as a short path, so its values are checked through
    the norms that the first pass finds anyway: see `require_sizes`.
    """

    X: Data
    Y: Data  # a column per response
    weights: Data | None
    names: Names = None
    layout: Layout = "dense"
    rows: Ints | None = None  # those of X that are meant, increasing; Y and weights have no others
    columns: Ints | None = None  # likewise
    first_row: int = 0
    response_names: Names = None

    @classmethod
    def read(cls, X: Data, y: Data, sample_weight: Data = None) -> Self:
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        X, names = (X, None) if (operator := isinstance(X, Operator)) else read_matrix(X)
        (n, p), lazy = X.shape, is_dask(X)
        Y, titles = (np.empty((n, 0)), None) if y is NO_RESPONSE else read_responses(y, n, lazy)
        if sample_weight is not None:
            sample_weight = read_vector(sample_weight, n, "sample_weight", "rows of X", lazy)
        if lazy and n <= p:
            (X, Y, sample_weight), lazy = fetch(X, Y, sample_weight), False
        layout: Layout = "dask" if lazy else "sparse" if is_sparse(X) else "dense"
        layout = "operator" if operator else layout
        sample = cls(X, Y, sample_weight, names, layout, response_names=titles)
        if not lazy:
            sample._require_vectors()
        if sample_weight is not None and not fetch(sample_weight.any())[0]:
            raise ValueError("sample_weight is zero for every row")
        return sample

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.Y), self.X.shape[1] if self.columns is None else len(self.columns)

    def take(self, rows: Ints) -> Self:
        """These rows of a whole sample, each as often as it is named. X is not copied."""
        counts = np.bincount(rows, minlength=len(self.Y))
        weights = self.weights
        if self.layout == "dask" or counts.max() > 1:
            weights = counts * (1.0 if weights is None else weights)
        if self.layout == "dask":
            return replace(self, weights=weights)
        rows = np.flatnonzero(counts > 0)
        weights = None if weights is None else weights[rows]
        return replace(self, Y=self.Y[rows], weights=weights, rows=rows)

    def select(self, columns: Ints) -> Self:
        if self.layout == "sparse":
            return replace(self, X=self.X[:, columns].tocsr())
        return replace(self, columns=columns)

    def response(self, k: int) -> Self:
        return replace(self, Y=self.Y[:, k : k + 1], response_names=None)

    def matrix(self) -> Data:
        """X as a local matrix of its own, which is a copy if only some of it is meant."""
        if self.rows is not None and self.columns is not None:
            return self.X[np.ix_(self.rows, self.columns)]
        if self.rows is not None:
            return self.X[self.rows]
        return self.X if self.columns is None else self.X[:, self.columns]

    def _require_vectors(self) -> None:
        y = self.Y[:, 0] if self.Y.shape[1] == 1 else self.Y
        require_finite(y, "y", self.response_names, self.first_row)
        if self.weights is not None:
            require_weights(self.weights, self.first_row)

    def require_finite(self) -> None:
        """Raise for the first NaN, inf or negative weight."""
        if self.layout in ("dense", "dask"):  # the others are checked as they are read
            self.reduce_checking(_require_finite, max)

    def require_called(self) -> None:
        """Refuse coded missing genotypes. The first row of other data nearly always settles it."""
        whole = Sample(self.X, np.empty((self.X.shape[0], 0)), None, layout=self.layout)
        if self.layout == "dask" or contents(self.X[0]) != OTHER:
            require_called(whole.reduce(_contents, or_))

    def reduce_checking(
        self, function: Callable[[Sample], Any], merge: Callable[[Any, Any], Any]
    ) -> Any:
        """Like `reduce`, and looks for coded missing genotypes in the same pass."""
        checked = self.reduce(partial(_checked, function), partial(_merge_checked, merge))
        if missing_code(checked.contents) is not None:
            self.require_called()
        return checked.result

    def require_sizes(self, norms: Floats) -> None:
        """Given the norms of the columns and the responses, refuse NaN, inf and extreme sizes."""
        if SMALLEST_NORM <= norms[norms.argmin()] <= norms[norms.argmax()] <= LARGEST_NORM:
            return
        p, valid = self.shape[1], in_range(norms)
        if not valid.all():
            self.require_finite()
        else:  # the squares of tiny values underflow to zero, so look at the values themselves
            zero = np.flatnonzero(norms[:p] == 0)
            if self.layout == "sparse":
                sizes = np.append(abs(self.X[:, zero]).sum(axis=0), abs(self.Y).max(axis=0))
            else:
                sizes = self.select(zero).reduce(_sizes, np.maximum)
            valid[np.r_[zero, p : len(norms)]] = in_range(sizes.clip(max=1))
        if not valid[:p].all():
            raise refuse_size("X", int(valid.argmin()), self.names)
        if not valid.all():
            k = int(valid.argmin()) - p if self.Y.shape[1] > 1 else None
            raise refuse_size("y", k, self.response_names)

    def root_weights(self) -> Floats:
        return np.ones(len(self.Y)) if self.weights is None else np.sqrt(self.weights)

    def row_numbers(self) -> Ints:
        """Counting only the rows with weight. The others get -1."""
        if self.weights is None:
            return np.arange(len(self.Y))
        present = fetch(self.weights)[0] > 0
        return present.cumsum() * present - 1

    def total_weight(self) -> float:
        return float(len(self.Y) if self.weights is None else fetch(self.weights.sum())[0])

    def moments(self, centre: bool, shift: Floats | None = None) -> Moments:
        """The total weight, and the means less `shift` (zeros without centring)."""
        if not centre:
            return Moments(self.total_weight(), np.zeros(self.shape[1] + self.Y.shape[1]))
        totals = self.reduce(partial(_totals, shift=shift), np.add)
        return Moments(float(totals[0]), totals[1:] / totals[0])

    def centred(self, *shifts: Floats) -> Floats:
        """[1, X, Y] for a block of `reduce`, less each shift in turn, times the root weights."""
        p = self.X.shape[1]
        block = np.empty((len(self.Y), 1 + p + self.Y.shape[1]))
        block[:, 0] = 1
        np.subtract(self.X, shifts[0][:p], out=block[:, 1 : p + 1], casting="same_kind")
        block[:, p + 1 :] = self.Y - shifts[0][p:]
        for shift in shifts[1:]:
            block[:, 1:] -= shift
        if self.weights is not None:
            require_weights(self.weights, self.first_row)
            block *= self.root_weights()[:, None]
        return block

    def reduce(self, function: Callable[[Sample], Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Merge the function's results on small dense blocks, in pairs to limit rounding."""
        if self.layout == "dask":
            task = partial(_reduce_chunk, function, merge, self.names, self.columns)
            return reduce_rows(task, merge, self.X, self.Y, self.weights)
        sample = replace(self, X=self.X.tocsr()) if self.layout == "sparse" else self
        return sample._reduce(function, merge, 0, len(self.Y))

    def _reduce(
        self,
        function: Callable[[Sample], Any],
        merge: Callable[[Any, Any], Any],
        start: int,
        stop: int,
    ) -> Any:
        p, middle = self.shape[1], (start + stop) // 2
        if stop - start > max(BLOCK_ENTRIES // (p + 2), min(p, 1024) * (len(self.Y) > p), 16):
            halves = (start, middle), (middle, stop)
            return merge(*(self._reduce(function, merge, *half) for half in halves))
        poll()
        part = slice(start, stop)
        if self.rows is None:
            X = replace(self, X=self.X[part]).matrix()
        else:
            X = replace(self, rows=self.rows[part]).matrix()
        X = X.toarray() if self.layout == "sparse" else X
        weights = None if self.weights is None else self.weights[part]
        with np.errstate(over="ignore", invalid="ignore"):  # callers inspect the result
            return function(
                Sample(X, self.Y[part], weights, self.names, first_row=self.first_row + start)
            )


def _reduce_chunk(
    function: Callable[[Sample], Any],
    merge: Callable[[Any, Any], Any],
    names: Names,
    columns: Ints | None,
    first_row: int,
    X: Data,
    Y: Floats,
    weights: Floats | None,
) -> Any:
    chunk = Sample(X, Y, weights, names, columns=columns, first_row=first_row)
    return chunk.reduce(function, merge)


def _contents(block: Sample) -> int:
    return contents(block.X)


@dataclass
class _Checked:
    result: Any
    contents: int


def _checked(function: Callable[[Sample], Any], block: Sample) -> _Checked:
    return _Checked(function(block), contents(block.X))


def _merge_checked(merge: Callable[[Any, Any], Any], a: _Checked, b: _Checked) -> _Checked:
    return _Checked(merge(a.result, b.result), a.contents | b.contents)


def _require_finite(block: Sample) -> int:
    require_finite(block.X, "X", block.names, block.first_row)
    block._require_vectors()
    return 0


def _sizes(block: Sample) -> Floats:
    return np.abs(np.column_stack((block.X, block.Y))).max(axis=0)


def _totals(block: Sample, shift: Floats | None) -> Floats:
    if shift is not None:
        centred = block.centred(shift)
        return centred[:, 0] @ centred
    weights = np.ones(len(block.Y)) if block.weights is None else block.weights
    sums = np.einsum("i,ij->j", weights, block.X, dtype=np.float64, casting="same_kind")
    return np.concatenate(([weights.sum()], sums, np.einsum("i,ij->j", weights, block.Y)))
