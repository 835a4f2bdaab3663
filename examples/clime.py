"""Which measurements of a tumour's cell nuclei depend on each other directly?

The data are the Wisconsin diagnostic breast cancer measurements (Street, Wolberg and Mangasarian,
1993), which ship with scikit-learn. Usage: python examples/clime.py [picture.png]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from dantzig_path import CLIME, CLIMECV

X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
# One class, since a mixture is not Gaussian; and roots, since the measurements are skewed.
train, test = train_test_split(np.sqrt(X[benign == 1]), random_state=0)

model = CLIMECV(rule="1se").fit(train)
independent = CLIME(r=1).fit(train)
edges = model.edge_table()
print(f"r = {model.r_:.3f} leaves {len(edges)} of 435 pairs. The strongest:")
print(*str(edges).splitlines()[:9], sep="\n")
print(
    f"Held-out log-likelihood {model.score(test):.1f}; independence {independent.score(test):.1f}"
)

picture = Path(sys.argv[1] if len(sys.argv) > 1 else "output/clime.png")
picture.parent.mkdir(parents=True, exist_ok=True)
model.plot_network(threshold=0.1).set_title("Benign tumours: partial correlations above 0.1")
plt.savefig(picture, dpi=110)
print(f"The plot is in {picture}")
