"""Seeded awkward regressions, by kind."""

import numpy as np
from scipy.linalg import hadamard, toeplitz

KINDS = {}


def kind(function):
    KINDS[function.__name__] = function
    return function


def awkward(name, seed, largest=40, smallest=2):
    """(X, y) of one kind, tall, square or wide by chance."""
    rng = np.random.default_rng([seed, *name.encode()])
    n, p = rng.integers(smallest, largest, 2)
    made = KINDS[name](rng, rng.standard_normal((n, p)))
    return made if isinstance(made, tuple) else (made, response(rng, made))


def response(rng, X, noise=0.5):
    spreads = X.std(axis=0)
    beta = rng.standard_normal(X.shape[1]) * (rng.random(X.shape[1]) < 0.3)
    beta = np.divide(beta, spreads, out=0 * beta, where=spreads > 1e-14 * abs(X).max(axis=0))
    return X @ beta + noise * rng.standard_normal(len(X))


def ledger(seed):
    """An ID, a timestamp in nanoseconds and a cubic in the year, each also within one group."""
    rng = np.random.default_rng(seed)
    years, noise = rng.integers(1990, 2020, 36) * 1.0, rng.standard_normal((36, 3))
    group = np.arange(36) % 2 == rng.integers(2, size=36)
    times = 1.7e18 + rng.exponential(6e10, 36).cumsum()
    large = np.c_[1e9 + rng.integers(1, 3, 36).cumsum(), times, np.vander(years, 4)[:, :3]]
    return np.c_[noise[:, 1:], group, ~group, large, large * group[:, None]], noise.sum(axis=1)


def some_columns(rng, X):
    return X[:, rng.integers(X.shape[1], size=rng.integers(1, X.shape[1] + 1))]


def mixed(rng, *parts):
    return rng.permutation(np.hstack(parts), axis=1)


def small_integers(rng, n):
    return rng.integers(-2, 3, n).astype(float)


@kind
def gaussian(rng, X):
    return X


@kind
def binary(rng, X):
    return (rng.uniform(0, 1.5) < X) * 1.0, small_integers(rng, len(X))


@kind
def signs(rng, X):
    return np.sign(X), np.sign(rng.standard_normal(len(X)))


@kind
def integers(rng, X):
    return X.round(), small_integers(rng, len(X))


@kind
def equal_effects(rng, X):
    H = hadamard(2 ** int(np.log2(2 * len(X)))).astype(float)
    return H, H @ rng.integers(-1, 2, len(H))


@kind
def interactions(rng, X):
    main = np.sign(X[:, :8])
    i, j = np.triu_indices(main.shape[1], 1)
    X = np.hstack([main, main[:, i] * main[:, j]])
    return X, X[:, :3].sum(axis=1) + rng.integers(-1, 2, len(X))


@kind
def steps(rng, X):
    return np.tril(np.ones_like(X)), small_integers(rng, len(X)).cumsum()


@kind
def duplicates(rng, X):
    copies = some_columns(rng, X)
    return mixed(rng, X, copies * rng.choice([1, -1, 0.1, -3, 1e3], copies.shape[1]))


@kind
def near_duplicates(rng, X):
    copies = some_columns(rng, X)
    return mixed(rng, X, copies + 10 ** -rng.uniform(2, 16) * rng.standard_normal(copies.shape))


@kind
def near_duplicates_at_many_distances(rng, X):
    copies = some_columns(rng, X)
    distances = 10 ** -rng.uniform(2, 16, copies.shape[1])
    return mixed(rng, X, copies + distances * rng.standard_normal(copies.shape))


@kind
def dependent(rng, X):
    return mixed(rng, X, X @ rng.integers(-1, 2, (X.shape[1], 6)), (X[:, :1] + X[:, 1:2]) / 2)


@kind
def dependent_in_float32(rng, X):
    return dependent(rng, X).astype(np.float32).astype(float)


@kind
def one_hot(rng, X):
    levels = rng.integers(2, 7, rng.integers(1, 6))
    X = np.hstack([np.eye(k)[rng.integers(k, size=len(X))] for k in levels])
    return X, response(rng, X).round(rng.choice([0, 8]))


@kind
def low_rank(rng, X):
    rank = rng.integers(1, min(X.shape))
    return X[:, :rank] @ rng.standard_normal((rank, X.shape[1]))


@kind
def nearly_low_rank(rng, X):
    return low_rank(rng, X) + 10 ** -rng.uniform(2, 16) * rng.standard_normal(X.shape)


@kind
def polynomial(rng, X):
    return np.vander(rng.uniform(0, 2, len(X)), min(X.shape[1], 14))


@kind
def correlated(rng, X):
    rho = 1 - 10 ** -rng.uniform(0.5, 5)
    return X @ np.linalg.cholesky(toeplitz(rho ** np.arange(X.shape[1]))).T


@kind
def repeated_rows(rng, X):
    return X[rng.integers(len(X), size=len(X))]


@kind
def noiseless(rng, X):
    return X, response(rng, X, noise=0)


@kind
def nearly_noiseless(rng, X):
    return X, response(rng, X, noise=10 ** -rng.uniform(4, 16))


@kind
def constant_columns(rng, X):
    return mixed(rng, X, np.tile([0, 0.1, 1, -7e5], (len(X), 1)))


@kind
def constant_y(rng, X):
    return X, np.full(len(X), rng.choice([0, 0.1, 3e7]))


@kind
def one_row(rng, X):
    return X[:1]


@kind
def one_column(rng, X):
    return X[:, :1]


@kind
def extreme_scale(rng, X):
    x_scale, y_scale = rng.choice([1e-12, 1, 1e12], 2)
    return X * x_scale, response(rng, X) * y_scale


@kind
def mixed_units(rng, X):
    return X * 10 ** (rng.choice([2, 6, 12]) * rng.uniform(-1, 1, X.shape[1]))


@kind
def degenerate_in_mixed_units(rng, X):
    X = dependent(rng, X.round())
    return X * 10.0 ** rng.choice([-6, 0, 6], X.shape[1]), small_integers(rng, len(X))


@kind
def large_offsets(rng, X):
    offsets = 10 ** rng.uniform(0, 9, X.shape[1])
    return X + offsets, response(rng, X) + 10 ** rng.uniform(0, 9)


@kind
def dependent_with_offsets(rng, X):
    return large_offsets(rng, dependent(rng, X))
