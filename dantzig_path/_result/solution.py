"""The result for a single r."""

from .._typing import Data, Floats, Ints, Names
from .certify import Certificate
from .path import Path
from .record import Record, Stats
from .table import Table


class DantzigSolution:
    """The Dantzig selector at one r, as `dantzig_solve` and `dantzig_solve_gram` return it.

    Its members are those of a `Path` at that r. The data has p features.
    """

    def __init__(self, record: Record, r: float) -> None:
        self._path, self._r = Path(record), float(r)

    def __repr__(self) -> str:
        size = f"{len(self.support)} of {self._path.n_features} features"
        return f"DantzigSolution({self._path.variant}, r = {self.r:.4g}, {size})"

    @property
    def r(self) -> float:
        """The r that was asked for."""
        return self._r

    @property
    def coef(self) -> Floats:
        """The coefficients, of shape (p,). Inactive ones are exactly 0."""
        return self._path.coef(self.r)

    @property
    def intercept(self) -> float:
        """The intercept, which is 0 without `fit_intercept`."""
        return self._path.intercept(self.r)

    @property
    def dual(self) -> Floats:
        """The multipliers of the constraints as the variant states them, of shape (p,)."""
        return self._path.dual(self.r)

    @property
    def support(self) -> Ints:
        """The sorted indices of the nonzero coefficients."""
        return self._path.support(self.r)

    @property
    def feature_names(self) -> Names:
        """The p column names if X was a table, else None."""
        return self._path.feature_names

    @property
    def stats(self) -> Stats | None:
        """What the solver did."""
        return self._path.stats

    def predict(self, X: Data) -> Floats:
        """Predictions of shape (n,). A table's columns are matched by name."""
        return self._path.predict(X, self.r)

    def coef_table(self) -> Table:
        """The intercept and the nonzero coefficients, as in `Path.coef_table`."""
        return self._path.coef_table(self.r)

    def certify(
        self, X: Data, y: Data, *, sample_weight: Data = None, column_norms: Data = None
    ) -> Certificate:
        """Check optimality from the data and without the solver, as `Path.certify` does."""
        return self._path.certify(X, y, sample_weight=sample_weight, column_norms=column_norms)
