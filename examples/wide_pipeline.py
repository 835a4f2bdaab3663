"""Wide data with missing values: impute, then choose r by exact cross-validation."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from dantzig_path import DantzigSelectorCV

rng = np.random.default_rng(0)
X = rng.standard_normal((200, 2000))
y = X[:, :5] @ [3, -3, 2, -2, 2] + rng.standard_normal(200)
X[rng.random(X.shape) < 0.01] = np.nan
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# No scaler is needed: the normalized variant does not depend on the units of the columns.
pipeline = make_pipeline(SimpleImputer(), DantzigSelectorCV(rule="1se", refit="gauss"))
pipeline.fit(X_train, y_train)

selector = pipeline[-1]
score = pipeline.score(X_test, y_test)
print(f"r = {selector.r_:.2f}, features {np.flatnonzero(selector.coef_)}, test R^2 {score:.2f}")
