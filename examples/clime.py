"""A sparse precision matrix by CLIME (Cai, Liu and Luo, 2011).

Column j minimizes |b|_1 subject to |S b - e_j|_inf <= r, which is the raw variant.
"""

import numpy as np

from dantzig_path import dantzig_path_gram

n, p, r = 400, 30, 0.15
truth = np.eye(p) + 0.4 * (np.eye(p, k=1) + np.eye(p, k=-1))
samples = np.random.default_rng(0).multivariate_normal(np.zeros(p), np.linalg.inv(truth), n)
S = np.cov(samples, rowvar=False)

paths = dantzig_path_gram(S, np.eye(p), "raw", r_min=r)
columns = np.column_stack([path.coef(r) for path in paths])
precision = np.where(abs(columns) <= abs(columns.T), columns, columns.T)  # the smaller of a pair

found, edges = np.triu(precision, 1) != 0, np.triu(truth, 1) != 0
print(f"{(found & edges).sum()} of {edges.sum()} edges found, {(found & ~edges).sum()} false")
