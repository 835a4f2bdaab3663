"""The options that every path function shares."""

import sys
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from ._typing import Variant

VARIANTS = get_args(Variant.__value__)
LIMITS = (
    ("r_min", Real, 0, sys.float_info.max),
    ("r_min_ratio", Real, 0, 1),
    ("max_features", Integral, 0, sys.maxsize),
    ("max_knots", Integral, 1, sys.maxsize),
)


@dataclass(frozen=True)
class Options:
    """Checked on construction. Of several limits, the first that the path meets ends it."""

    variant: Variant = "normalized"
    fit_intercept: bool = True
    r_min: float | None = None
    r_min_ratio: float | None = None
    max_features: int | None = None
    max_knots: int | None = None
    lasso: bool = False
    one_r: bool = False  # only the solution at r_min is wanted

    def __post_init__(self) -> None:
        require_choice("variant", self.variant, VARIANTS)
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise TypeError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        for name, kind, least, most in LIMITS:
            if (value := getattr(self, name)) is not None:
                require_number(name, value, kind, least, most)

    @property
    def limited(self) -> bool:
        return self.limits() != Options().limits()

    @property
    def crosses_over(self) -> bool:
        """The LASSO is a start for one r > 0, if the objective has the constraints' weights."""
        return self.one_r and bool(self.r_min) and self.variant != "standard"

    def limits(self) -> tuple[float, float, int, int]:
        """The four limits as the core takes them."""
        return (
            self.r_min or 0.0,
            self.r_min_ratio or 0.0,
            sys.maxsize if self.max_features is None else self.max_features,
            self.max_knots or sys.maxsize,
        )


def require_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def require_number(
    name: str, value: Any, kind: type = Real, least: float = 0, most: float = sys.float_info.max
) -> None:
    noun = "an integer" if kind is Integral else "a finite number"
    if isinstance(value, bool) or not isinstance(value, kind):
        raise TypeError(f"{name} must be {noun}, not {value!r}")
    if not float(least) <= float(value) <= float(most):  # type: ignore[arg-type]
        span = f"of at least {least}" if most >= sys.maxsize else f"from {least} to {most}"
        raise ValueError(f"{name} must be {noun} {span}, not {value!r}")


def require_number_or_auto(name: str, value: object) -> None:
    if isinstance(value, str):
        require_choice(name, value, ("auto",))
    else:
        require_number(name, value)
