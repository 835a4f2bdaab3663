"""The main effects and interactions of an experiment, and which of them are aliases."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Ints
from .factors import Factor

MOST_TERMS = 5000
DEPENDENT = 1e-10  # the share of a term's sum of squares that others leave, if it adds nothing


class Terms(NamedTuple):
    """The main effects come first. An effect is a term together with its aliases."""

    names: list[str]
    columns: Floats  # a centred row of unit norm for each term
    norms: Floats  # of the coded terms
    factors: Ints  # two for each term; a main effect has its own twice
    mains: int
    effect: Ints  # of each term
    leaders: Ints  # the first term of each effect
    aliases: list[tuple[str, ...]]  # the terms of each effect, with a minus where they are opposite


def build_terms(factors: list[Factor], interactions: str) -> Terms:
    mains = [_centred(factor.linear | factor.quadratic) for factor in factors]
    listed = [(name, x, (i, i)) for i, own in enumerate(mains) for name, x in own.items()]
    if interactions == "auto":
        runs = np.unique([x for _, x, _ in listed], axis=1).shape[1]
        interactions = "linear" if len(factors) < runs else "none"
    parents = {"none": [], "linear": [_centred(f.linear) for f in factors], "all": mains}
    _require_few(len(listed), list(map(len, parents[interactions])))
    count = len(listed)
    listed += _products(parents[interactions])
    names = [name for name, _, _ in listed]
    for name, times in (*Counter(f.name for f in factors).items(), *Counter(names).items()):
        if times > 1:
            raise ValueError(f"Two factors or terms are both named {name!r}. Rename one factor.")
    coded, pairs = np.array([x for _, x, _ in listed]), np.array([pair for _, _, pair in listed])
    norms = np.linalg.norm(coded, axis=1)
    columns = coded / norms[:, None]
    return Terms(names, columns, norms, pairs, count, *_alias_sets(names, columns))


def _centred(columns: dict[str, Floats]) -> dict[str, Floats]:
    return {name: x - x.mean() for name, x in columns.items()}


def _require_few(mains: int, sizes: list[int]) -> None:
    products = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    if mains + products > MOST_TERMS:
        advice = 'Pass interactions="none", or' if mains <= MOST_TERMS else "Use an estimator, or"
        raise ValueError(
            f"Too many terms: {mains:,} main effects and {products:,} interactions, where the "
            f"limit is {MOST_TERMS:,} in all. {advice} drop some factors."
        )


def _products(parents: list[dict[str, Floats]]) -> Iterator[tuple[str, Floats, tuple[int, int]]]:
    """A constant product, as of two equal factors, is left out."""
    for i, j in combinations(range(len(parents)), 2):
        for (first, a), (second, b) in product(parents[i].items(), parents[j].items()):
            centred = a * b - a @ b / len(a)
            if centred @ centred > DEPENDENT * (a @ a) * (b @ b) / len(a):
                yield f"{first}:{second}", centred, (i, j)


def _alias_sets(names: list[str], columns: Floats) -> tuple[Ints, Ints, list[tuple[str, ...]]]:
    effect = np.full(len(names), -1)
    aliases: list[tuple[str, ...]] = []
    for term in range(len(names)):
        if effect[term] < 0:
            cosines = columns[term:] @ columns[term]
            same = np.flatnonzero(1 - cosines**2 <= DEPENDENT)
            effect[term + same] = len(aliases)
            aliases.append(tuple("-" * int(cosines[i] < 0) + names[term + i] for i in same))
    return effect, np.unique(effect, return_index=True)[1], aliases
