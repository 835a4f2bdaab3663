"""Piecewise-quadratic functions of r, such as a squared error along a path."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data.scaling import ROUNDING
from .._typing import Floats, Ints

INSIDE = 1e-6  # of a piece: how far a choice keeps from a jump, so that rounding cannot cross it
NARROW = 1e-8  # of r: between jumps this close, no r is safely inside


@dataclass(frozen=True, eq=False)
class Curve:
    """On piece i, at the share s of the way up from breaks[i + 1] to breaks[i], the value is

        (1 - s) bottom[i] + s top[i] - s (1 - s) curvature[i].

    Pieces need not join up. Above breaks[0] the value is `above`.
    """

    breaks: Floats
    top: Floats
    bottom: Floats
    curvature: Floats
    above: float

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Each part must start where the one before it ends."""
        breaks = np.concatenate([parts[0].breaks[:1], *(part.breaks[1:] for part in parts)])
        top, bottom, curvature = np.hstack(
            [(part.top, part.bottom, part.curvature) for part in parts]
        )
        return cls(breaks, top, bottom, curvature, parts[0].above)

    @classmethod
    def mean(cls, curves: Sequence[Self], shares: Floats, start: float, end: float) -> Self:
        """The weighted mean from `start`, or the highest break, down to `end`, which all reach.

        It sums by halves, so that many curves never stand on all their common breaks at once.
        """
        if (half := len(curves) // 2) > 1:
            parts = slice(half), slice(half, None)
            curves, shares = [cls.mean(curves[i], shares[i], start, end) for i in parts], np.ones(2)
        breaks = np.unique(np.concatenate([[start, end], *(c.breaks for c in curves)]))[::-1]
        breaks = breaks[breaks >= end]
        top, bottom, curvature = np.einsum(
            "c,cpi->pi", shares, [c._refined(breaks) for c in curves]
        )
        return cls(
            breaks, top, bottom, curvature, float(shares @ [curve.above for curve in curves])
        )

    def _pieces(self, r: Floats) -> Ints:
        """The piece just above each r, or -1 above all of them."""
        return len(self.breaks) - 1 - np.searchsorted(self.breaks[::-1], r, "right")

    def _on(self, pieces: Ints, r: Floats) -> Floats:
        values, inside = np.full(len(r), self.above), pieces >= 0
        i = pieces[inside]
        s = (r[inside] - self.breaks[i + 1]) / (self.breaks[i] - self.breaks[i + 1])
        values[inside] = (
            (1 - s) * self.bottom[i] + s * self.top[i] - s * (1 - s) * self.curvature[i]
        )
        return values

    def __call__(self, r: Floats) -> Floats:
        return self._on(self._pieces(r), r)

    def _refined(self, breaks: Floats) -> tuple[Floats, Floats, Floats]:
        """top, bottom and curvature for breaks that include this curve's own."""
        pieces = self._pieces(breaks[1:])
        shares = np.diff(breaks) / np.append(np.diff(self.breaks), -np.inf)[pieces]
        curvature = np.append(self.curvature, 0)[pieces] * shares**2
        return self._on(pieces, breaks[:-1]), self._on(pieces, breaks[1:]), curvature

    def _r(self, pieces: Ints, shares: Floats, jumps: bool) -> Floats:
        shares = shares.clip(INSIDE, 1 - INSIDE) if jumps else shares.clip(0, 1)
        return (1 - shares) * self.breaks[pieces + 1] + shares * self.breaks[pieces]

    def _lowest(self, jumps: bool) -> tuple[Ints, Floats]:
        """The pieces that can be chosen, and the best r of each; the middle of a flat one."""
        shares = (self.top <= self.bottom).astype(np.float64)
        np.divide(
            self.curvature - self.top + self.bottom,
            2 * self.curvature,
            shares,
            where=self.curvature > 0,
        )
        if jumps:
            level = np.abs(self.top - self.bottom) <= ROUNDING * self.top
            shares[(self.curvature == 0) & level] = 0.5
        pieces = np.flatnonzero(-np.diff(self.breaks) > jumps * NARROW * self.breaks[:-1])
        return pieces, self._r(pieces, shares[pieces], jumps)

    def minimizers(self, jumps: bool) -> Floats:
        """breaks[0], then the best r of each piece. With `jumps`, they lie strictly inside."""
        return np.append(self.breaks[0], self._lowest(jumps)[1])

    def minimizer(self, jumps: bool) -> float:
        """The largest r at which the curve is least, up to rounding."""
        r = self.minimizers(jumps)
        return float(r[first_least(self(r))])

    def first_below(self, level: float, jumps: bool) -> float | None:
        """The largest r up to breaks[0] at which the curve is at most `level`, if there is one."""
        if self.above <= level:
            return float(self.breaks[0])
        pieces, lowest = self._lowest(jumps)
        reached = pieces[self(lowest) <= level]
        if not len(reached):
            return None
        i = reached[0]
        # The crossing nearest the top solves a s^2 + b s + c = 0, with the curve rising through it.
        slope = self.top[i] - self.bottom[i] - self.curvature[i]
        terms = np.array([self.curvature[i], slope, self.bottom[i] - level])
        a, b, c = terms / (np.abs(terms).max() or 1)  # so that their products stay in range
        root = np.sqrt(max(b * b - 4 * a * c, 0))
        if self.top[i] <= level:
            share = 1.0
        elif b > 0:
            share = -2 * c / (b + root)
        else:
            share = (root - b) / (2 * a) if a > 0 else 0.0
        return float(self._r(np.array([i]), np.array([share]), jumps)[0])


def first_least(values: Floats) -> int:
    """The first position of the least value, up to rounding."""
    return int((values <= values.min() + 1e-13 * abs(values.min())).argmax())
