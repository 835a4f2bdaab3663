"""Times adelie's cross-validation. It needs NumPy 1, so another interpreter runs this file.

Usage: python adelie_cv.py data.npz. Prints the best time and the least mean squared error.
"""

import sys
import time

import adelie
import numpy as np

data = np.load(sys.argv[1])
best, started = float("inf"), time.perf_counter()
while time.perf_counter() - started < 3:
    start = time.perf_counter()
    X = np.asfortranarray((data["X"] - data["X"].mean(axis=0)) / data["X"].std(axis=0))
    glm = adelie.glm.gaussian(data["y"])
    result = adelie.cv_grpnet(X, glm, min_ratio=0.01, seed=0, progress_bar=False)
    result.fit(X, glm, progress_bar=False)
    best = min(best, time.perf_counter() - start)
print(best, 2 * result.avg_losses.min() + np.mean(data["y"] ** 2))
