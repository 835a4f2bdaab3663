"""The restricted eigenvalue, by enumerating the faces of its cone."""

from itertools import combinations, product
from math import comb

import numpy as np

from .._typing import Floats

MOST_FACES = 2_500_000


def require_small(p: int, s: int) -> None:
    if p > 22 or comb(p, s) * 2 ** (s - 1) * 3 ** (p - s) > MOST_FACES:
        raise ValueError(
            f"kappa cannot be found exactly for p = {p} and s = {s}: the problem is not convex, "
            f"and C(p, s) 2^(s-1) 3^(p-s) faces are more than the limit of {MOST_FACES:,}. "
            "Every p up to 10 is within it."
        )


def kappa(Z: Floats, s: int, c: float) -> float:
    """A larger J widens the cone and the denominator, so only sets of exactly s matter.

    A minimizer has some support T outside J. It is an eigenvector of the problem on J and T,
    either with the cone's constraint slack, or with it tight for some signs. Every candidate is
    pulled into the cone before it is evaluated, so none can come out below kappa.
    """
    R = np.asarray(np.linalg.qr(Z, mode="r"))
    p, least = Z.shape[1], np.inf
    for J in combinations(range(p), s):
        others = [j for j in range(p) if j not in J]
        least = min(least, np.linalg.svd(R[:, J], compute_uv=False)[-1] if len(R) >= s else 0)
        for size in range(1, p - s + 1):
            outside = R[:, list(combinations(others, size))].transpose(1, 0, 2)
            least = min(least, _least_ratio(R[:, J], outside, c))
    return float(least)


def _signs(count: int) -> Floats:
    return np.array(list(product((1.0, -1.0), repeat=count)))


def _least_ratio(inside: Floats, outside: Floats, c: float) -> float:
    """The best candidate for the columns of J and a stack of column sets T of one size.

    Axes: the set T, the signs on T, the signs on J, then those of a matrix or a vector.
    """
    s = inside.shape[1]
    outside = outside[:, None, None]
    inverse = np.linalg.pinv(outside, 1e-13)
    free = -inverse @ inside  # delta_T = free delta_J is best without the constraint
    residual = inside + outside @ free
    form = residual.swapaxes(-1, -2) @ residual

    # With signs_T'delta_T = c signs_J'delta_J, delta_T moves by `push` per unit of shortfall.
    signs_T = _signs(outside.shape[-1])[:, None, :, None]
    signs_J = _signs(s)[: 2 ** (s - 1), None, :]
    root = inverse.swapaxes(-1, -2) @ signs_T
    softness = np.maximum(root.swapaxes(-1, -2) @ root, 1e-30)
    push = inverse @ root / softness
    shortfall = c * signs_J - signs_T.swapaxes(-1, -2) @ free
    tight_form = form + shortfall.swapaxes(-1, -2) * shortfall / softness

    ratios = []
    for matrix, moved in ((form, False), (tight_form, True)):
        on_J = np.linalg.eigh(matrix)[1][..., :1]
        on_T = free @ on_J + (push * (shortfall @ on_J) if moved else 0)
        room, used = (np.abs(x).sum(axis=-2, keepdims=True) for x in (c * on_J, on_T))
        on_T *= np.minimum(1, room / np.maximum(used, 1e-300))
        ratios.append(np.linalg.norm(inside @ on_J + outside @ on_T, axis=-2).min())
    return float(min(ratios))
