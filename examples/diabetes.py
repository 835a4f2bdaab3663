"""The exact Dantzig path of the diabetes data (Efron, Hastie, Johnstone and Tibshirani, 2004).

Usage: python examples/diabetes.py [picture.png]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from dantzig_path import dantzig_path

X, y = load_diabetes(return_X_y=True, as_frame=True)
path = dantzig_path(X, y)
print(path, path.summary(), path.certify(X, y), sep="\n\n")

picture = Path(sys.argv[1] if len(sys.argv) > 1 else "output/diabetes.png")
picture.parent.mkdir(parents=True, exist_ok=True)
path.plot(x="l1_norm").set_title("Diabetes progression: the exact Dantzig path")
plt.savefig(picture, dpi=110)
print(f"\nThe plot is in {picture}")
