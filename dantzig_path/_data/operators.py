"""Matrices that are known only by their products with vectors."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from .._runtime.progress import poll
from .._typing import Data, Floats, Ints, Variant
from .errors import describe_column
from .read import is_operator, read_vector, require_shape
from .scaling import ROUNDING, in_range, live_norms, refuse_size

MISMATCH = 1e-10  # of two products, or of two norms, that should be equal: more is no rounding
NORM_PROBES = 8  # random products, which give a column's norm within a factor of about two

type Adjoint = Callable[[Floats], Floats]


class Operator:
    """Checks every product. It passes one flat vector at a time, which any operator takes."""

    def __init__(self, operator: Data, what: str, column_norms: Data = None) -> None:
        from scipy.sparse.linalg import aslinearoperator

        self._operator, self._what = aslinearoperator(operator), what
        self.shape: tuple[int, int] = int(operator.shape[0]), int(operator.shape[1])
        require_shape(self, what)
        self._require_real(self._operator.dtype)
        self.given_norms = None
        if column_norms is not None:
            self.given_norms = read_vector(column_norms, self.shape[1], "column_norms", "columns")
            if not ((self.given_norms >= 0) & (self.given_norms < np.inf)).all():
                raise ValueError("column_norms must be finite, and none may be negative")

    def combine(self, columns: Ints, weights: Floats) -> Floats:
        """A row for each row of weights: that combination of these columns."""
        vectors = (
            np.bincount(columns, row, self.shape[1]).astype(float, copy=False) for row in weights
        )
        return self._apply(self._operator.matvec, vectors, (len(weights), self.shape[0]))

    def column(self, j: int) -> Floats:
        return self.combine(np.array([j]), np.ones((1, 1)))[0]

    def products(self, vectors: Floats) -> Floats:
        """Of each row with all columns."""
        shape = len(vectors), self.shape[1]
        try:
            return self._apply(self._operator.rmatvec, map(np.copy, vectors), shape)
        except NotImplementedError:
            raise ValueError(f"The operator {self._what} has no adjoint: give it rmatvec") from None

    def require_adjoint(self, adjoint: Adjoint, fault: str, weights: Floats | float = 1) -> None:
        if (error := self._mismatch(adjoint, weights)) > MISMATCH:
            raise ValueError(
                f"{fault}: two products that must be equal differ by {error:.1e} of their "
                "size. They must agree to the precision of float64."
            )

    def _mismatch(self, adjoint: Adjoint, weights: Floats | float) -> float:
        """b'(X a) must equal (X'b)'a for random a and b. The weights are the sizes of a."""
        (n, p), rng = self.shape, np.random.default_rng(0)
        a, b = weights * rng.standard_normal((1, p)), rng.standard_normal((1, n))
        terms = np.append(b * self.combine(np.arange(p), a), -a * adjoint(b))
        if not in_range(np.asarray(size := np.abs(terms).max())):
            raise refuse_size(f"the operator {self._what}")
        return abs(terms.sum()) / np.linalg.norm(terms) if size else 0

    def noise(self, adjoint: Adjoint, sizes: Floats) -> NDArray[np.bool_]:
        """Which columns are zero, but come out as rounding, as they do from a fast transform.

        They are tiny, and unlike true tiny columns they do not agree with the adjoint.
        """
        tiny = sizes <= ROUNDING * sizes.max()
        return tiny & bool(tiny.any() and self._mismatch(adjoint, tiny.astype(float)) > MISMATCH)

    def require_resolved(self, adjoint: Adjoint, norms: Floats) -> None:
        """For the variants that scale each column to unit norm, and its rounding with it."""
        fault = (
            f"Some columns of the operator {self._what} are too small beside the others to be "
            'scaled to unit norm, which only variant="raw" avoids'
        )
        self.require_adjoint(adjoint, fault, (norms > 0) * norms.max() / (norms + (norms == 0)))

    def require_norms(self, columns: Ints, norms: Floats) -> None:
        """Compare the norms that the user gave with some true ones."""
        if self.given_norms is None:
            return
        given = self.given_norms[columns]
        allowed = MISMATCH * norms + ROUNDING * self.given_norms.max() * (given == 0)
        if (wrong := np.abs(given - norms) > allowed).any():
            i = int(wrong.argmax())
            raise ValueError(
                f"column_norms is {given[i]:.12g} for {describe_column(columns[i], None)}, but "
                f"its norm is {norms[i]:.12g}. The norms are those after any centring and weights."
            )

    def _apply(
        self, product: Callable[[Floats], Data], vectors: Iterable[Floats], shape: tuple[int, int]
    ) -> Floats:
        out = np.empty(shape)
        for row, vector in zip(out, vectors, strict=True):
            poll()
            self._require_real((result := np.asarray(product(vector))).dtype)
            row[:] = result
        if not np.isfinite(out).all():
            raise ValueError(f"The operator {self._what} returned NaN or inf for a finite vector")
        return out

    def _require_real(self, dtype: Data) -> None:
        if np.dtype(dtype).kind == "c":
            raise ValueError(
                f"The operator {self._what} is complex. For real coefficients, stack its real and "
                "imaginary parts: return np.r_[v.real, v.imag] for v = A @ x from matvec, and "
                "(A.H @ (u[:n] + 1j * u[n:])).real from rmatvec, and pass np.r_[y.real, y.imag]."
            )


def read_operator(data: Data, what: str, column_norms: Data = None) -> Operator | None:
    """None if the data is no operator."""
    if is_operator(data):
        return Operator(data, what, column_norms)
    if column_norms is not None:
        raise ValueError(f"column_norms applies only if {what} is a LinearOperator")
    return None


class CentredOperator:
    """X with its rows weighted and its columns centred.

    The raw variant's problem does not depend on the norms, so there they may be rough.
    """

    def __init__(self, X: Operator, root_weights: Floats, centre: bool, variant: Variant) -> None:
        X.require_adjoint(X.products, "The adjoint (rmatvec) of the operator X is wrong")
        self.X, self._root_weights = X, root_weights
        self.weight = float(root_weights @ root_weights)
        self._shares = centre * root_weights**2 / self.weight
        self.means = X.products(self._shares[None])[0] if centre else np.zeros(X.shape[1])
        norms = self._norms(variant)
        self._noise = X.noise(X.products, np.hypot(norms, self.weight**0.5 * self.means))
        self.norms = live_norms(norms, self.means, self.weight) * ~self._noise
        if X.given_norms is not None:
            self._check_least_likely_norms()
        if variant != "raw":
            X.require_resolved(X.products, self.norms)

    def centred(self, vectors: Floats) -> Floats:
        for _ in range(2):  # the second pass removes the rounding of the first mean
            vectors = vectors - (vectors @ self._shares)[..., None]
        return vectors * self._root_weights

    def columns(self, index: Ints) -> Floats:
        """As rows. Those that are constant up to rounding are zero."""
        rows = np.fromiter(
            (self.centred(self.X.column(j)) for j in index), (float, self.X.shape[:1]), len(index)
        )
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        norms = live_norms(norms, self.means[index], self.weight)
        self.X.require_norms(index, norms)
        rows[(norms == 0) | self._noise[index]] = 0
        return rows

    def products(self, vectors: Floats) -> Floats:
        """Of each row with all columns."""
        weighted = vectors * self._root_weights
        return self.X.products(weighted - np.outer(weighted.sum(axis=1), self._shares))

    def _norms(self, variant: Variant) -> Floats:
        n, p = self.X.shape
        if self.X.given_norms is not None:
            return self.X.given_norms
        if variant == "raw":
            return self._rough_norms()
        if p <= n:
            return np.array([np.linalg.norm(self.centred(self.X.column(j))) for j in range(p)])
        return self._root_sum_of_squares(np.eye(1, n, i) for i in range(n))

    def _rough_norms(self) -> Floats:
        probes = np.random.default_rng(0).standard_normal((NORM_PROBES, 1, self.X.shape[0]))
        return self._root_sum_of_squares(probes / NORM_PROBES**0.5)

    def _root_sum_of_squares(self, probes: Iterable[Floats]) -> Floats:
        squares = (self.products(probe)[0] ** 2 for probe in probes)
        return np.sqrt(sum(squares, np.zeros(self.X.shape[1])))

    def _check_least_likely_norms(self) -> None:
        """A wrong norm could keep its column from ever being computed and checked."""
        rough = live_norms(self._rough_norms(), self.means, self.weight)
        floor = ROUNDING * rough.max() or 1
        ratios = (rough + floor) / (self.norms + floor)
        self.columns(np.array([ratios.argmin(), ratios.argmax()]))
