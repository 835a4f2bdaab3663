"""Reads CLIME's input: rows of data, or a covariance matrix."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from .._data.sample import NO_RESPONSE, Sample
from .._data.weights import WeightKind, count_observations
from .._params import require_choice, require_number
from .._typing import Data
from .covariance import Covariance


@dataclass(frozen=True)
class Source:
    covariance: Literal["precomputed"] | None
    n_samples: float | None
    weight_kind: WeightKind
    ridge: float | Literal["auto"]
    standardize: bool
    centre: bool = True

    def __post_init__(self) -> None:
        require_choice("covariance", self.covariance, (None, "precomputed"))
        if self.n_samples is not None:
            require_number("n_samples", self.n_samples, Real, 1)
            require_choice("With n_samples, covariance", self.covariance, ("precomputed",))

    def read(self, X: Data, sample_weight: Data, needs_n: bool = False) -> Covariance:
        if self.covariance is None:
            return self.of_rows(Sample.read(X, NO_RESPONSE, sample_weight), needs_n)
        if sample_weight is not None:
            raise ValueError("A covariance matrix takes no sample_weight")
        return self._prepared(Covariance.given(X, self.n_samples))

    def of_rows(self, sample: Sample, needs_n: bool) -> Covariance:
        needs_n |= self.ridge == "auto"
        n, _ = count_observations(len(sample.Y), sample.weights, self.weight_kind, needs_n)
        return self._prepared(Covariance.of(sample, n, self.centre))

    def _prepared(self, covariance: Covariance) -> Covariance:
        return covariance.require_variation().prepared(self.ridge, self.standardize)
