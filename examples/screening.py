"""A screening experiment: 20 runs, 7 factors, their 21 interactions, Gauss-Dantzig with BIC."""

from itertools import combinations

import numpy as np

from dantzig_path import DantzigSelectorIC

# A Plackett-Burman design: the cyclic shifts of the squares modulo 19, and a row of low levels.
generator = np.where(np.isin(np.arange(19), np.arange(19) ** 2 % 19), 1.0, -1.0)
design = np.vstack([*(np.roll(generator, shift) for shift in range(19)), -np.ones(19)])
effects = dict(zip("ABCDEFG", design.T, strict=False))
effects |= {f"{a}:{b}": effects[a] * effects[b] for a, b in combinations("ABCDEFG", 2)}
X = np.column_stack(list(effects.values()))

noise = np.random.default_rng(0).normal(0, 0.5, 20)
y = 10 + 3 * effects["A"] - 2 * effects["D"] + 1.5 * effects["A:D"] + noise

# Effects below 0.5 are of no practical interest, so they are dropped before the refit.
model = DantzigSelectorIC("bic", refit="gauss", threshold=0.5).fit(X, y)
active = {name: coef for name, coef in zip(effects, model.coef_, strict=True) if coef}
for name, coef in active.items():
    print(f"{name:4}{coef:6.2f}")
