"""The result: a piecewise-linear function of r."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from .._data.predict import Linear, predict
from .._params import require_number
from .._typing import Data, Floats, Ints, Names, Variant, Vector
from .certify import Certificate, certify
from .conditions import at_norm, at_size, at_uncertainty
from .plot import plot_path, plot_paths
from .record import Event, Record, Stats, Status
from .store import File, read_record, write_record
from .summaries import coef_table, summary
from .table import Table
from .truncation import truncate
from .view import Log

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array


class Path:
    """The solution for every r from the end of the path upwards.

    The path functions and `load_path` make these. Methods that take `r` accept one value or m
    values in any order. Above ``r[0]`` they give the null model; below ``r[-1]`` they raise
    ValueError. Coefficients are in the units of the data, which has p features.
    """

    def __init__(self, record: Record, chosen: float | None = None) -> None:
        self._record, self._chosen = record, chosen  # the r of an estimator, for plots

    def __repr__(self) -> str:
        return (
            f"Path({self.method}, {self.variant}, {self.n_features} features, {len(self.r)} knots, "
            f"r from {self.r[0]:.4g} to {self.r[-1]:.4g}, {self.status})"
        )

    @property
    def r(self) -> Floats:
        """The knots, strictly decreasing from r_max. A read-only array of shape (knots,)."""
        knots = self._record.r.view()
        knots.flags.writeable = False
        return knots

    @property
    def status(self) -> Status:
        """Why the path ends where it does."""
        return self._record.status

    @property
    def stats(self) -> Stats | None:
        """What the solver did. None for a path that was loaded from a file."""
        return self._record.stats

    @property
    def method(self) -> Literal["dantzig", "lasso"]:
        """Which problem was solved, "dantzig" or "lasso"."""
        return self._record.method

    @property
    def variant(self) -> Variant:
        """One of "normalized", "standard" and "raw"."""
        return self._record.variant

    @property
    def fit_intercept(self) -> bool:
        """Whether X and y were centred."""
        return self._record.fit_intercept

    @property
    def n_features(self) -> int:
        """The number of columns of X."""
        return self._record.n_features

    @property
    def feature_names(self) -> Names:
        """The p column names if X was a table, else None."""
        return self._record.feature_names

    def name(self, feature: int) -> str:
        """The name of a column: its own, or x0, x1 and so on."""
        return self._record.name(feature)

    def coef(self, r: ArrayLike) -> Floats:
        """The coefficients, of shape (p,) or (m, p). Inactive ones are exactly 0."""
        rows, shares, scalar = self._record.locate(r)
        coefs = self._record.coefs_at(rows, shares)
        return coefs[0] if scalar else coefs

    @overload
    def intercept(self, r: float) -> float: ...
    @overload
    def intercept(self, r: Vector) -> Floats: ...
    def intercept(self, r: float | Vector) -> float | Floats:
        """The intercept: a float, or of shape (m,)."""
        return self._record.y_mean - self._record.used_coefs(r) @ self._record.means

    def predict(self, X: Data, r: ArrayLike) -> Floats:
        """Predictions of shape (n,) or (n, m). A table's columns are matched by name."""
        record, coefs = self._record, self._record.used_coefs(r)
        active = np.flatnonzero(np.atleast_2d(coefs).any(axis=0))
        model = Linear(
            record.features[active], record.means[active], coefs.T[active], record.y_mean
        )
        return predict(model, X, self.feature_names, self.n_features)

    @overload
    def support(self, r: float) -> Ints: ...
    @overload
    def support(self, r: Vector) -> list[Ints]: ...
    def support(self, r: float | Vector) -> Ints | list[Ints]:
        """The sorted indices of the nonzero coefficients: an array, or a list of m arrays."""
        coefs = self._record.used_coefs(r)
        supports = [np.sort(self._record.features[row != 0]) for row in np.atleast_2d(coefs)]
        return supports[0] if coefs.ndim == 1 else supports

    def dual(self, r: ArrayLike) -> Floats:
        """The multipliers of the constraints, of shape (p,) or (m, p).

        They belong to the constraints as the variant states them. For the Dantzig selector they
        are constant on a segment, and a knot gets those of the segment above it.
        """
        record = self._record
        if self.method == "lasso":
            duals = self.coef(r)
            duals[..., record.features] *= 1 if self.variant == "raw" else record.norms
            return duals
        rows, _, scalar = record.locate(r)
        duals = record.duals_at(rows)
        return duals[0] if scalar else duals

    @overload
    def rss(self, r: float) -> float: ...
    @overload
    def rss(self, r: Vector) -> Floats: ...
    def rss(self, r: float | Vector) -> float | Floats:
        """The weighted residual sum of squares: a float, or of shape (m,). NaN for a Gram path."""
        rows, shares, scalar = self._record.locate(r)
        rss = self._record.rss_at(rows, shares)
        return rss[0] if scalar else rss

    def truncated(self, r: ArrayLike) -> Floats:
        """The two-stage truncated estimator, shaped like `coef`.

        With theta the coefficients times their column norms, S0 is where ``|theta| >= 3r``. Those
        with ``|theta| >= 3r sqrt(max(|S0|, 1))`` are kept, as in Theorem 7 of Mielniczuk and
        Szymanowski (2015). The raw variant and penalty factors scale each feature's threshold as
        they scale its bound.
        """
        record, coefs = self._record, self.coef(r)
        used = np.atleast_2d(coefs[..., record.features])
        np.atleast_2d(coefs)[:, record.features] = truncate(record, used, np.atleast_1d(r))
        return coefs

    @property
    def coefs(self) -> "csr_array":
        """The coefficients at all knots, as a new SciPy sparse array of shape (knots, p)."""
        from scipy.sparse import csr_array

        record = self._record
        parts = record.coefs.copy(), record.features[record.coef_labels], record.starts.copy()
        coefs = csr_array(parts, shape=(len(record.r), self.n_features))
        coefs.eliminate_zeros()
        coefs.sort_indices()
        return coefs

    @property
    def l1_norms(self) -> Floats:
        """The l1 norm of the coefficients at each knot, of shape (knots,)."""
        return self._record.l1_norms()

    @property
    def n_nonzero(self) -> Ints:
        """The number of nonzero coefficients at each knot, of shape (knots,)."""
        return self._record.n_nonzero()

    @property
    def events(self) -> list[Event]:
        """All entries and exits in order; at one knot, exits come first."""
        active = self.coefs.astype(bool).astype(np.int8)
        changes = (active[1:] - active[:-1]).tocoo()
        enters = changes.data > 0
        knots = changes.row + ~enters
        return [
            Event(float(self.r[knots[i]]), "enter" if enters[i] else "leave", j, self.name(j))
            for i in np.lexsort((changes.col, enters, knots))
            for j in [int(changes.col[i])]
        ]

    def r_at(
        self,
        *,
        l1_norm: float | None = None,
        n_features: int | None = None,
        noise: float | None = None,
        uncertainty: float | None = None,
    ) -> float:
        """The r at which the path meets one of three conditions.

        Parameters
        ----------
        l1_norm : float
            The largest r at which the coefficients have this l1 norm.
        n_features : int
            The largest knot with at least this many nonzero coefficients.
        noise, uncertainty : float
            The one r that equals ``noise + uncertainty * sum_j w_j |b_j(r)|``, where the sum is the
            variant's objective, penalty factors included. The model there is the matrix uncertainty
            selector, for errors in X. Either is 0 if only the other is given.

        References
        ----------
        M. Rosenbaum and A. B. Tsybakov, "Sparse recovery under matrix uncertainty", Annals of
        Statistics 38 (2010), 2620-2651.
        """
        errors = uncertainty if noise is None else noise
        if sum(given is not None for given in (l1_norm, n_features, errors)) != 1:
            raise TypeError("Give exactly one of l1_norm, n_features, and noise with uncertainty")
        if l1_norm is not None:
            require_number("l1_norm", l1_norm)
            return at_norm(self._record, l1_norm)
        if n_features is not None:
            require_number("n_features", n_features, Integral)
            return at_size(self._record, n_features)
        require_number("noise", noise := 0 if noise is None else noise)
        require_number("uncertainty", uncertainty := 0 if uncertainty is None else uncertainty)
        return at_uncertainty(self._record, noise, uncertainty)

    def until(self, r: float) -> Path:
        """The part of the path from r_max down to exactly r."""
        require_number("r", r)
        return Path(self._record.until(r))

    def summary(self, rows: int | None = 20) -> Table:
        """A table of up to `rows` evenly spread knots, or of all of them with None.

        Its columns are r, the number of features, the l1 norm, the share of variance explained
        and the features that enter (+) or leave (-) at the knot. If one that enters has duplicates,
        a last column names them, as in `coef_table`. A Gram path has no share of variance.
        """
        count = len(self.r)
        if rows is not None:
            require_number("rows", rows, Integral, 1)
        knots = np.linspace(count - 1, 0, min(rows or count, count)).round().astype(int)[::-1]
        return summary(self._record, self.events, knots)

    def coef_table(self, r: float) -> Table:
        """The intercept and the nonzero coefficients at one r, in columns "feature" and "coef".

        If a feature there has duplicates, a column "duplicates" names them: any of them would have
        served as well. They equal it up to sign and centring, and up to scale where the variant
        ignores that.
        """
        require_number("r", r, most=np.inf)
        return coef_table([self._record], [(self.coef(r), self.intercept(r))])

    def certify(
        self, X: Data, y: Data, *, sample_weight: Data = None, column_norms: Data = None
    ) -> Certificate:
        """Check optimality on every segment, from the data and without the solver.

        X has shape (n, p) and y shape (n,). Pass G and c for a path from `dantzig_path_gram`. The
        path remembers its penalty factors and its sample weights, unless those came from Dask.
        `column_norms` is for an operator, as in `dantzig_path`.
        """
        return certify(self._record, X, y, sample_weight, column_norms)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        x: Literal["r", "l1_norm"] = "r",
        labels: int = 10,
        log: Log = "auto",
        standardize: bool = True,
        trim: bool = True,
    ) -> "Axes":
        """Draw the coefficient profiles. An estimator's path also marks the r that was chosen.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        x : {"r", "l1_norm"}
            The horizontal axis.
        labels : int
            How many of the main features to colour and name.
        log : bool or "auto"
            Whether that axis is logarithmic. "auto" makes it so if the model changes much
            below 0.02 r_max, on its way to ten features or to the chosen r, or if most of a linear
            axis would be flat.
        standardize : bool
            Whether to draw each coefficient times its column's norm, so that units do not dominate.
        trim : bool
            Whether to leave out a last stretch that would hide the rest. The axis then says so.
        """
        return plot_path(self._record, self._chosen, ax, x, labels, log, standardize, trim)

    def save(self, file: File) -> None:
        """Write the path as one .npz file, under exactly this name. See `load_path`."""
        write_record(self._record, file)


def models_table(
    paths: list[Path], models: list[tuple[Floats, float]], heading: str, titles: Sequence[object]
) -> Table:
    """`Path.coef_table` for a model from each path, as its coefficients and its intercept."""
    return coef_table([path._record for path in paths], models, heading, titles)


def load_path(file: File) -> Path:
    """Read a path that `Path.save` wrote. Raises ValueError for any other file."""
    return Path(read_record(file))


def plot_comparison(
    paths: Sequence[Path] | Mapping[str, Path],
    ax: "Axes | None" = None,
    *,
    labels: int = 6,
    log: Log = "auto",
    standardize: bool = True,
    trim: bool = True,
) -> "Axes":
    """Draw two to four paths of one data set together, and mark where they part ways.

    A colour is a feature and a line style is a path. A vertical line stands at the r below which
    a path first differs from the first one.

    Parameters
    ----------
    paths : sequence of Path, or mapping from legend entry to Path
    ax : matplotlib Axes, optional
    labels : int
        How many of the main features to draw.
    log, standardize, trim
        As for `Path.plot`.
    """
    titled = paths.items() if isinstance(paths, Mapping) else [(None, path) for path in paths]
    records = [(title, path._record) for title, path in titled]
    return plot_paths(records, ax, labels, log, standardize, trim)
