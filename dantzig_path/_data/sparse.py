"""Checks a sparse X and standardizes it without making it dense."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._typing import Floats, Names
from .errors import refuse_value
from .genotypes import CALLS, CODES, contents, require_called


def checked_sparse(X: Any, what: str, names: Names) -> Any:
    """A finite float64 copy with sorted indices and no duplicates: CSR if X is, else CSC.

    SciPy's conversions trust the index arrays, so those are checked first, on a copy.
    """
    try:
        copy = _checked_copy(X).asformat("csr" if X.format == "csr" else "csc")
    except (ValueError, IndexError) as error:
        raise ValueError(f"{what} is a malformed sparse matrix: {error}") from None
    copy.sum_duplicates()
    if what == "X" and X.dtype.kind == "i" and copy.data.min(initial=0) in CODES:
        require_called(contents(copy.data.astype(X.dtype)) | CALLS)
    if X.dtype == bool:
        np.minimum(copy.data, 1, out=copy.data)
    if not np.isfinite(copy.data).all():
        entries = copy.tocoo()
        i = int(np.isfinite(entries.data).argmin())
        refuse_value(entries.data[i], what, int(entries.row[i]), int(entries.col[i]), names)
    return copy


def _checked_copy(X: Any) -> Any:
    if X.format == "lil":
        if list(map(len, X.rows)) != list(map(len, X.data)) or len(X.rows) != X.shape[0]:
            raise ValueError("its rows and data differ in length")
        X = X.tocsr()
    if X.format not in ("csr", "csc", "bsr"):
        X = X.copy().tocoo()
        return sp.coo_array((X.data.astype(np.float64), (X.row, X.col)), shape=X.shape)
    if (X.indptr[1:] < X.indptr[:-1]).any():
        raise ValueError("its index pointer decreases")
    parts = X.data.astype(np.float64), X.indices.copy(), X.indptr.copy()
    copy = getattr(sp, f"{X.format}_array")(parts, shape=X.shape)
    copy.check_format(full_check=True)
    return copy


class Standardized(NamedTuple):
    """Unit columns Z = S - outer(unit, offsets), with the means and norms that they came from."""

    S: Any
    unit: Floats
    offsets: Floats
    means: Floats
    norms: Floats


def standardize(X: Any, root_weights: Floats, centre: bool) -> Standardized:
    """Centring stays implicit, except where it would cancel most of a column.

    Only a column that is nonzero for over half the weight can be such, so filling those in
    costs little.
    """
    X, weight = X.tocsc(), root_weights @ root_weights
    unit = root_weights / np.sqrt(weight)
    S = sp.csc_array((X.data * root_weights[X.indices], X.indices, X.indptr), shape=X.shape)
    offsets = centre * (S.T @ unit)
    means = offsets / np.sqrt(weight)
    squares = _column_squares(S)
    full = np.flatnonzero(offsets**2 > squares / 2)
    if len(full):
        block = X[:, full].toarray() - means[full]
        errors = unit**2 @ block
        block = (block - errors) * root_weights[:, None]
        means[full] += errors
        offsets[full] = 0
        order = np.arange(X.shape[1])
        order[full] = X.shape[1] + np.arange(len(full))
        S = sp.hstack([S, sp.csc_array(block)], format="csc")[:, order]
        squares = _column_squares(S)
    norms = np.sqrt(squares - offsets**2)
    divisors = np.where(norms > 0, norms, 1)
    S.data /= np.repeat(divisors, np.diff(S.indptr))
    return Standardized(S, unit, offsets / divisors, means, norms)


def _column_squares(S: Any) -> Floats:
    squares = np.zeros(S.shape[1])
    filled = np.flatnonzero(np.diff(S.indptr))
    squares[filled] = np.add.reduceat(S.data**2, S.indptr[filled])
    return squares


def with_offset_row(Z: Standardized) -> tuple[Floats, Any, Any]:
    """The CSC arrays of S with the offsets as one more row, as the core takes them."""
    n, p = Z.S.shape
    ends = Z.S.indptr[1:]
    return (
        np.insert(Z.S.data, ends, Z.offsets),
        np.insert(Z.S.indices.astype(np.intc, copy=False), ends, n),
        Z.S.indptr + np.arange(p + 1, dtype=np.int64),
    )
